// Quantized int8 layers, on the CPU and on the simulator.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

constexpr DataType kInt8[] = {DataType::kInt8};

TEST(Int8Test, RandomLayersAreAccurateAndAlikeOnEveryCpu) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    Convolution convolution = RandomConvolution(random, kInt8);
    if (random.OneIn(4)) convolution = Unusual(random, convolution);
    const reference::OperandOptions options = {
        .guard = static_cast<reference::Guard>(random.Between(1, 2)),
        .fusion = Quantize(random, convolution)};
    const Problem problem = Problem::Create(convolution).value();
    std::string first;
    for (const Machine* machine :
         {&NativeMachine(), &Machines()[seed % Machines().size()]}) {
      const auto plan = Plan::Create(
          problem, machine->target,
          {.config = random.OneIn(3)
                         ? ""
                         : RandomConfig(random, problem, machine->target)});
      SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", ToString(convolution),
                                " on ", machine->name));
      ASSERT_EQ(plan.status(), absl::OkStatus());
      const auto operands = reference::Operands::Create(*plan, options).value();
      machine->Run(*plan, operands);
      ASSERT_EQ(reference::Verify(convolution, operands).failure, "")
          << plan->config();
      if (first.empty()) first = OutputBytes(operands);
      ASSERT_TRUE(OutputBytes(operands) == first);
    }
  }
}

TEST(Int8Test, RandomLayersOnTheSimulator) {
  for (uint64_t seed = 0; seed < 240; ++seed) {
    Random random(seed);
    Convolution convolution = CheapConvolution(random, 40, kInt8);
    if (random.OneIn(4)) convolution = Unusual(random, convolution);
    const auto fusion = Quantize(random, convolution);
    const Target target = FamilyTargets()[seed % 6];
    Policy policy;
    if (random.OneIn(2)) {
      policy = {.solver = "gpu_igemm",
                .config = RandomGpuConfig(random, convolution)};
    } else {
      policy.solver = random.OneIn(2) ? "gpu_direct" : "gpu_igemm_repacked";
    }
    // Those two solvers refuse some problems.
    const Plan plan = Plan::Create(convolution, target, policy)
                          .value_or(Plan::Create(convolution, target).value());
    ASSERT_TRUE(SimulatesCorrectly(convolution, plan, {.fusion = fusion}))
        << seed;
  }
}

// The example in the specification of ONNX's QLinearConv (Apache licence), cut
// to its first two rows. Its weight of 0, with a zero point of 255, is -255. So
// here it is -85, on three equal channels.
TEST(Int8Test, GivesQLinearConvsExample) {
  const std::vector<uint8_t> x = {255, 174, 162, 25, 203, 168, 58,
                                  15,  59,  237, 95, 129, 0,   64};
  const std::vector<int8_t> w(3, -85);
  std::vector<uint8_t> y(x.size());
  const float w_scale = 0.00172794575F;
  const Plan plan =
      Plan::Create({.type = DataType::kInt8,
                    .in_channels = 3,
                    .out_channels = 1,
                    .input = {2, 7},
                    .filter = {1},
                    .x_layout = Dims{0, 0, 7, 1},
                    .quantization = {DataType::kUint8, 132, DataType::kUint8}},
                   Target::Cpu(), {.workspace_limit = 0})
          .value();
  ASSERT_EQ(CpuContext::Create(1)->Run(
                plan, Buffers::Forward(x.data(), w.data(), y.data())
                          .With({.scale = 0.00369204697F,
                                 .channel_scales = &w_scale,
                                 .output_scale = 1 / 0.00162681262F,
                                 .output_zero_point = 123})),
            absl::OkStatus());
  EXPECT_EQ(y, std::vector<uint8_t>({0, 81, 93, 230, 52, 87, 197, 240, 196, 18,
                                     160, 126, 255, 191}));
}

TEST(Int8Test, PaddingIsZeroAndTiesGoToEvenAndOutputsSaturate) {
  const std::vector<int8_t> x = {11, 13, 15, 127, -128};
  const int8_t w = 2;
  const int32_t bias = 0;
  std::vector<int8_t> y(7);
  const Plan plan =
      Plan::Create({.type = DataType::kInt8,
                    .in_channels = 1,
                    .out_channels = 1,
                    .input = {5},
                    .filter = {1},
                    .pad = {1},
                    .quantization = {DataType::kInt8, 10, DataType::kInt8}},
                   Target::Cpu())
          .value();
  CpuContext context = CpuContext::Create(1).value();
  const auto run = [&](const Fusion& fusion) {
    return context.Run(plan,
                       Buffers::Forward(x.data(), &w, y.data()).With(fusion));
  };
  ASSERT_EQ(run({.scale = 0.25, .bias = &bias, .output_zero_point = 101}),
            absl::OkStatus());
  EXPECT_EQ(y, std::vector<int8_t>({101, 101, 103, 103, 127, 32, 101}));

  EXPECT_TRUE(
      Fails(run({.output_zero_point = 128}), "output_zero_point is 128"));
  EXPECT_FALSE(run({.residual = y.data()}).ok());
}

TEST(Int8Test, BadQuantizationsAreRefused) {
  const auto create = [](DataType type, const Quantization& quantization) {
    return Problem::Create({.type = type,
                            .in_channels = 1,
                            .out_channels = 1,
                            .input = {5},
                            .filter = {1},
                            .quantization = quantization});
  };
  EXPECT_TRUE(Fails(create(DataType::kInt8, {DataType::kUint8, -1}),
                    "x_zero_point is -1"));
  EXPECT_TRUE(
      Fails(create(DataType::kInt8, {DataType::kFp16}), "x_type is fp16"));
  EXPECT_TRUE(Fails(create(DataType::kInt8, {.y_type = DataType::kUint16}),
                    "y_type is uint16"));
  EXPECT_TRUE(
      Fails(create(DataType::kFp32, {.x_zero_point = 1}), "quantization"));
}

}  // namespace
}  // namespace kiln::test
