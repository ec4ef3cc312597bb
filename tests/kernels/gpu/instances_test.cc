// Runs every convolution kernel of every family on the simulator.

#include <algorithm>
#include <cstdint>
#include <string>

#include "bench/reference/kernel_problem.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln {
namespace {

class InstancesTest : public testing::TestWithParam<Target> {
 protected:
  static void Check(const gpu::Kernel& kernel, Convolution convolution,
                    int split = 1,
                    const reference::OperandOptions& options = {
                        .small_integers = true}) {
    const auto plan =
        reference::PlanForKernel(kernel, GetParam(), split, convolution);
    ASSERT_TRUE(plan.ok()) << plan.status();
    EXPECT_TRUE(test::SimulatesCorrectly(convolution, *plan, options))
        << kernel.name;
  }

  static gpu::Family family() {
    return internal::Access::GpuOf(GetParam()).family;
  }

  static Convolution Gemm(int64_t rows, int64_t columns, int64_t k) {
    return {.in_channels = k,
            .out_channels = columns,
            .input = {1, rows},
            .filter = {1}};
  }
};

TEST_P(InstancesTest, AreExactAtAndAroundTheirTileEdges) {
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    if (kernel.kind != gpu::Kernel::Kind::kIgemm) continue;
    const int rows = kernel.shape.rows;
    const int columns = kernel.shape.columns;
    const int step = kernel.shape.StepElements(family());
    const int chunk = gpu::ChunkElements(kernel.type());
    Check(kernel, Gemm(rows, columns, step));
    Check(kernel, Gemm(rows - 1, columns + 1, step - 1));
    Check(kernel, Gemm(rows + 1, columns - 1, step + 1));
    Check(kernel, Gemm(chunk, chunk, chunk));
  }
}

TEST_P(InstancesTest, AreExactAtAndAroundTheirItemsAndPacks) {
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    for (const int64_t more : {-1, 0, 1}) {
      if (kernel.kind == gpu::Kernel::Kind::kWinograd) {
        const gpu::WinogradShape& shape = kernel.winograd;
        const int64_t side = shape.Side(family());
        Check(kernel,
              {.in_channels = 2 * (shape.StepChannels(family()) + more),
               .out_channels = side - more,
               .input = {shape.outputs + more, side * shape.outputs + more},
               .filter = {3},
               .pad = {1}});
      } else if (kernel.kind == gpu::Kernel::Kind::kDirect) {
        const int64_t groups = gpu::ChunkElements(kernel.type()) + more;
        Check(kernel, {.in_channels = groups,
                       .out_channels = groups,
                       .groups = groups,
                       .input = {32, 32 - more},
                       .filter = {3},
                       .pad = {1}});
      } else if (kernel.kind == gpu::Kernel::Kind::kRepack) {
        // A workgroup has 8 chunks along K, and 32 across the lines.
        const int64_t chunk = gpu::ChunkElements(kernel.type());
        Check(kernel, Gemm(32 * chunk - more, 3, 8 * chunk + more));
      }
    }
  }
}

// The sum is longer than either K table.
TEST_P(InstancesTest, AreAccurateOnALongSumWithPadding) {
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    if (kernel.kind != gpu::Kernel::Kind::kIgemm) continue;
    const int chunk = gpu::ChunkElements(kernel.type());
    Check(
        kernel,
        {.in_channels = (2 * kernel.shape.StepChunks(family()) - 1) * chunk + 1,
         .out_channels = std::max(chunk, 9),
         .input = {2, chunk + 1},
         .filter = {3},
         .pad = {1}},
        1, {});
  }
}

TEST_P(InstancesTest, SplitTheirSums) {
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    if (kernel.kind == gpu::Kernel::Kind::kWinograd) {
      // The last slice is short, and the last tile of the reduction ragged.
      Check(kernel,
            {.in_channels = 4 * kernel.winograd.StepChannels(family()) + 2,
             .out_channels = 35,
             .input = {5, 9},
             .filter = {3},
             .pad = {1}},
            3);
    }
    if (kernel.kind != gpu::Kernel::Kind::kIgemm &&
        kernel.kind != gpu::Kernel::Kind::kReduce) {
      continue;
    }
    const int step = kernel.shape.StepElements(family());
    // The last of the reduction's slices is empty.
    Check(
        kernel, Gemm(17, 19, 2 * step + 1),
        kernel.kind == gpu::Kernel::Kind::kReduce ? gpu::kReduceLoads + 1 : 2);
  }
}

TEST_P(InstancesTest, FuseTheirOutputStage) {
  test::Random random(1);
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    if (!kernel.IsConvolution() || !gpu::IsFloat(kernel.type())) {
      continue;
    }
    const Convolution gemm =
        Gemm(kernel.shape.rows + 9, kernel.shape.columns + 9, 8);
    Check(kernel, gemm, kernel.kind == gpu::Kernel::Kind::kReduce ? 2 : 1,
          {.fusion = test::RandomFusion(
               random, gemm, static_cast<Activation>(random.Between(0, 10)))});
  }
}

INSTANTIATE_TEST_SUITE_P(Families, InstancesTest,
                         testing::ValuesIn(test::FamilyTargets()),
                         [](const auto& target) {
                           return std::string(target.param.architecture());
                         });

}  // namespace
}  // namespace kiln
