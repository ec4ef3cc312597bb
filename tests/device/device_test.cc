// Runs the real code objects on HIP's current device, and skips if there is
// none. The problems are small enough for an emulator.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "bench/reference/device_run.h"
#include "bench/reference/elements.h"
#include "bench/reference/kernel_problem.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/verify.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kernels/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/hip_context.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"
#include "lib/hip/api.h"
#include "tests/support/random_operation.h"
#include "tests/support/random_problem.h"

namespace kiln {
namespace {

using reference::DeviceBuffer;
using reference::Operands;

constexpr DataType kFloatTypes[] = {DataType::kFp32, DataType::kFp16,
                                    DataType::kBf16};
constexpr Direction kDirections[] = {
    Direction::kForward, Direction::kBackwardData, Direction::kBackwardWeights};
constexpr Packed kLayouts[] = {Packed::kChannelsFirst, Packed::kChannelsLast};

class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (hip::GetDeviceCount(&count) == hip::Error::kNoDevice) {
      GTEST_SKIP() << "HIP finds no AMD GPU, so no code object has been run";
    }
    auto opened = client::OpenHipBackend();
    ASSERT_EQ(opened.status(), absl::OkStatus());
    device_ = *std::move(opened);
  }

  Target target() const { return device_->target(); }

  // Whether the build has the plan's type.
  bool IsBuilt(const Plan& plan) const { return device_->CheckRuns(plan).ok(); }

  absl::Status Execute(const Plan& plan, const Operands& operands) const {
    const auto run = reference::DeviceRun::Create(*device_, plan, operands);
    if (!run.ok()) return run.status();
    const absl::Status status = run->Time(1).status();
    return status.ok() ? run->CopyBack() : status;
  }

  void Check(const Convolution& convolution, const Plan& plan,
             const reference::OperandOptions& options = {
                 .small_integers = true}) const {
    if (!IsBuilt(plan)) return;
    SCOPED_TRACE(test::ToString(convolution) + " with " + plan.config());
    const auto operands = Operands::Create(plan, options).value();
    ASSERT_EQ(Execute(plan, operands), absl::OkStatus());
    EXPECT_EQ(reference::Verify(convolution, operands).failure, "");
  }

  // Returns the outputs' bytes.
  std::string Check(
      const reference::OperationSpec& spec,
      size_t workspace_size = HipContext::kOperationWorkspace) const {
    SCOPED_TRACE(spec.ToString());
    const auto data = reference::OperationData::Create(spec, {}).value();
    const auto run =
        reference::DeviceRun::Create(*device_, data, workspace_size);
    EXPECT_EQ(run.value().Time(1).status(), absl::OkStatus());
    EXPECT_EQ(run->CopyBack(), absl::OkStatus());
    EXPECT_EQ(reference::Verify(data).failure, "");
    return test::OutputBytes(data);
  }

 private:
  std::unique_ptr<client::Backend> device_;
};

TEST_F(DeviceTest, ThePublicApiRunsOnTheNullStream) {
  const HipContext context = HipContext::Create().value();
  std::cout << "The device is a " << target().architecture() << " with "
            << target().compute_units() << " CUs.\n";
  for (const DataType type : test::OperandTypes()) {
    const Convolution convolution = {.type = type,
                                     .in_channels = 3,
                                     .out_channels = 8,
                                     .input = {9, 9},
                                     .filter = {3}};
    const Plan plan =
        Plan::Create(convolution, context.target(), {.workspace_limit = 0})
            .value();
    if (!IsBuilt(plan)) continue;
    const auto operands = Operands::Create(plan).value();
    const auto x = DeviceBuffer::CopyOf(operands.bytes(reference::kX)).value();
    const auto w = DeviceBuffer::CopyOf(operands.bytes(reference::kW)).value();
    const auto y = DeviceBuffer::CopyOf(operands.bytes(reference::kY)).value();
    ASSERT_EQ(context.Run(plan, Buffers::Forward(x.data(), w.data(), y.data())),
              absl::OkStatus());
    ASSERT_EQ(y.CopyBack(operands.bytes(reference::kY)), absl::OkStatus());
    EXPECT_EQ(reference::Verify(convolution, operands).failure, "");
  }
}

// Each crosses a tile's edge, a step's and a chunk's, and has padding.
TEST_F(DeviceTest, EveryConvolutionKernelIsExact) {
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    if (!kernel.IsConvolution()) continue;
    SCOPED_TRACE(kernel.name);
    const int chunk = gpu::ChunkElements(kernel.type());
    Convolution convolution = {
        .in_channels = chunk + 3,
        .out_channels = std::max(kernel.shape.columns - 1, 17),
        .input = {kernel.shape.rows / (2 * chunk) + 1, 2 * chunk - 1},
        .filter = {1, 3},
        .pad = {0, 1}};
    if (kernel.kind == gpu::Kernel::Kind::kWinograd) {
      convolution.in_channels = 34;
      convolution.input = {3, 9};
    } else if (kernel.kind == gpu::Kernel::Kind::kDirect) {
      convolution.groups = convolution.out_channels = convolution.in_channels;
    } else if (kernel.kind == gpu::Kernel::Kind::kRepack) {
      convolution.input = {2, 2 * chunk - 1};
    } else if (kernel.shape.IsDeep()) {
      convolution.in_channels += int64_t{5} * chunk;
    } else if (kernel.shape.IsLarge()) {
      // Three steps or more, so that a buffer of LDS is used twice.
      convolution.in_channels += int64_t{4} * chunk;
    }
    const auto plan = reference::PlanForKernel(
        kernel, target(),
        kernel.kind == gpu::Kernel::Kind::kReduce ? gpu::kReduceLoads + 1 : 1,
        convolution);
    ASSERT_EQ(plan.status(), absl::OkStatus());
    Check(convolution, *plan);
  }
}

TEST_F(DeviceTest, EachDirectionTypeAndLayoutIsAccurate) {
  const Convolution shapes[] = {
      {.batch = 2,
       .in_channels = 17,
       .out_channels = 18,
       .input = {5, 19},
       .filter = {3},
       .pad = {1}},
      {.in_channels = 32,
       .out_channels = 20,
       .groups = 2,
       .input = {7, 18},
       .filter = {3},
       .stride = {2},
       .pad = {1}},
      {.in_channels = 70, .out_channels = 16, .input = {35}, .filter = {1}},
      {.in_channels = 3,
       .out_channels = 9,
       .input = {3, 4, 5},
       .filter = {2},
       .stride = {1, 1, 3},
       .dilation = {2, 1, 1},
       .pad = {1},
       .transposed = true}};
  for (Convolution convolution : shapes) {
    for (const Direction direction : kDirections) {
      for (const DataType type : test::OperandTypes()) {
        if (!internal::HasBackward(type) && direction != Direction::kForward) {
          continue;
        }
        for (const Packed layout : kLayouts) {
          convolution.direction = direction;
          convolution.type = type;
          convolution.x_layout = convolution.w_layout = convolution.y_layout =
              layout;
          Check(convolution, Plan::Create(convolution, target()).value(), {});
          Check(convolution,
                Plan::Create(
                    convolution, target(),
                    {.solver = "gpu_igemm",
                     .config = "tile_rows=64,tile_columns=64,split=1,wide_a=1"})
                    .value());
        }
      }
    }
  }
}

// On gfx90a that takes Policy::fp16_as_bf16.
TEST_F(DeviceTest, SmallGradientsSurvive) {
  constexpr double kSubnormal = 0x1p-20;
  const Convolution convolution = {.direction = Direction::kBackwardData,
                                   .type = DataType::kFp16,
                                   .in_channels = 32,
                                   .out_channels = 32,
                                   .input = {4, 8},
                                   .filter = {1}};
  const Plan plan =
      Plan::Create(convolution, target(), {.solver = "gpu_igemm"}).value();
  if (!IsBuilt(plan)) GTEST_SKIP() << "this build has no fp16";
  const auto operands = Operands::Create(plan).value();
  for (int i = 0; i < 32 * 32; ++i) {
    reference::WriteElement(DataType::kFp16, 1,
                            operands.bytes(reference::kW).data(), i);
    reference::WriteElement(DataType::kFp16, kSubnormal,
                            operands.bytes(reference::kY).data(), i);
  }
  ASSERT_EQ(Execute(plan, operands), absl::OkStatus());
  EXPECT_EQ(reference::ReadElement(DataType::kFp16,
                                   operands.bytes(reference::kX).data(), 0),
            32 * kSubnormal);
}

TEST_F(DeviceTest, WinogradAndDirectServeEachDirectionAndLayout) {
  test::Random random(3);
  int turn = 0;
  for (const std::string solver : {"gpu_winograd_f2x3", "gpu_winograd_f3x2",
                                   "gpu_winograd_rounded", "gpu_direct"}) {
    const bool is_direct = solver == "gpu_direct";
    for (const Direction direction : kDirections) {
      for (const Packed layout : kLayouts) {
        ++turn;
        const int64_t groups = is_direct ? 9 : 1;
        const Convolution convolution = {
            .direction = direction,
            .type = kFloatTypes[solver.ends_with("rounded") ? 1 + turn / 2 % 2
                                                            : turn % 3],
            .batch = 2,
            .in_channels = groups * (is_direct ? 1 : 4),
            .out_channels = groups * 2,
            .groups = groups,
            .input = {6, 7},
            .filter = {3, 4},
            .stride = {1, 2},
            .pad = {1},
            .x_layout = layout,
            .w_layout = layout,
            .y_layout = layout};
        const bool splits =
            is_direct && direction == Direction::kBackwardWeights;
        reference::OperandOptions options;
        if (direction == Direction::kForward) {
          options.fusion =
              test::RandomFusion(random, convolution, Activation::kLeakyRelu);
        }
        Check(convolution,
              Plan::Create(convolution, target(),
                           {.winograd = Winograd::kRoundedTransforms,
                            .solver = solver,
                            .config = splits      ? "block_samples=1,split=2"
                                      : is_direct ? ""
                                      : turn % 3 == 0 ? "n_groups=1,split=2"
                                                      : "n_groups=1,split=1"})
                  .value(),
              options);
      }
    }
  }
}

TEST_F(DeviceTest, RepackedAndFoldedPlansAreExact) {
  int turn = 0;
  for (const Direction direction : kDirections) {
    for (const Packed layout : kLayouts) {
      const Convolution convolution = {.direction = direction,
                                       .type = kFloatTypes[turn++ % 3],
                                       .batch = 9,
                                       .in_channels = 9,
                                       .out_channels = 10,
                                       .input = {3, 9},
                                       .filter = {3},
                                       .stride = {2},
                                       .pad = {1},
                                       .x_layout = layout,
                                       .y_layout = layout};
      Check(convolution, Plan::Create(convolution, target(),
                                      {.solver = "gpu_igemm_repacked",
                                       .config = "repack_a=1,repack_b=1"})
                             .value());
      if (direction == Direction::kBackwardWeights) continue;
      Check(convolution,
            Plan::Create(convolution, target(),
                         {.solver = "gpu_igemm_folded", .config = "fold_w=2"})
                .value());
    }
  }
}

// A dilation this large cuts the sum into segments, or the outputs into jobs.
TEST_F(DeviceTest, SegmentsAndJobsAreRebased) {
  for (const Direction direction : kDirections) {
    for (const DataType type : kFloatTypes) {
      const Convolution convolution = {.direction = direction,
                                       .type = type,
                                       .in_channels = 9,
                                       .out_channels = 10,
                                       .input = {3, 11},
                                       .filter = {3},
                                       .dilation = {int64_t{1} << 33, 1},
                                       .pad = {int64_t{1} << 33, 1}};
      Check(convolution, Plan::Create(convolution, target()).value());
    }
  }
}

TEST_F(DeviceTest, TheOutputStageScalesAddsAndActivates) {
  test::Random random(1);
  int turn = 0;
  for (int activation = 0; activation < kernels::kActivationCount;
       ++activation) {
    for (const DataType type : kFloatTypes) {
      const Convolution convolution = {.type = type,
                                       .in_channels = 12,
                                       .out_channels = 20,
                                       .groups = 2,
                                       .input = {4, 4},
                                       .filter = {3},
                                       .pad = {1},
                                       .y_layout = kLayouts[++turn / 2 % 2]};
      Check(convolution,
            Plan::Create(convolution, target(),
                         {.solver = "gpu_igemm",
                          .config = turn % 2 == 0 ? "split=1" : "split=2"})
                .value(),
            {.fusion = test::RandomFusion(
                 random, convolution, static_cast<Activation>(activation))});
    }
  }
}

TEST_F(DeviceTest, ABiasGradientIsExact) {
  for (const DataType type : kFloatTypes) {
    for (const Packed layout : kLayouts) {
      const Convolution convolution = {.direction = Direction::kBackwardWeights,
                                       .type = type,
                                       .batch = 3,
                                       .in_channels = 1,
                                       .out_channels = 3,
                                       .input = {29, 31},
                                       .filter = {1},
                                       .y_layout = layout};
      Check(convolution, Plan::Create(convolution, target()).value(),
            {.small_integers = true, .bias_gradient = true});
    }
  }
}

TEST_F(DeviceTest, QuantizedLayersAreAccurate) {
  test::Random random(4);
  for (int i = 0; i < 24; ++i) {
    const bool is_direct = i % 3 == 2;
    Convolution convolution = {.type = DataType::kInt8,
                               .in_channels = 20,
                               .out_channels = 20,
                               .groups = is_direct ? 20 : 1,
                               .input = {4, 5},
                               .filter = {3},
                               .pad = {1},
                               .x_layout = kLayouts[i % 2],
                               .y_layout = kLayouts[i % 2]};
    const auto fusion = test::Quantize(random, convolution);
    Check(convolution,
          Plan::Create(convolution, target(),
                       {.solver = is_direct ? "gpu_direct" : "gpu_igemm",
                        .config = i % 3 == 1 ? "split=2" : ""})
              .value(),
          {.fusion = fusion});
  }
}

TEST_F(DeviceTest, EveryOperationIsAccurate) {
  for (int i = 0; i < 16 * reference::kOperationKindCount; ++i) {
    test::Random random(i);
    Check(test::RandomOperation(random, test::NthKind(i), 2000));
  }
}

// These are long enough for several workgroups to share a set.
TEST_F(DeviceTest, LongSumsHaveTheSameBitsWithNoWorkspace) {
  using enum reference::OperationKind;
  for (const auto kind : {kReduce, kBatchNormTraining, kBatchNormBackward}) {
    for (const Packed layout : kLayouts) {
      reference::OperationSpec spec = {.kind = kind, .mean = 100};
      if (kind == kReduce) spec.reduced = {0, 2};
      spec.AddTensors({nullptr, {2, 3, 9001}, DataType::kFp32, layout});
      EXPECT_TRUE(Check(spec) == Check(spec, /*workspace_size=*/0));
    }
  }
}

}  // namespace
}  // namespace kiln
