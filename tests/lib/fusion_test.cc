// The output stage and a bias's gradient, on the CPU and on the simulator.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "bench/simulator/spot_check.h"
#include "gtest/gtest.h"
#include "kernels/epilogue.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

using reference::OperandOptions;
using reference::Operands;
using test::Fails;
using test::Random;

constexpr int kActivations = kernels::kActivationCount;

Convolution RandomFloatConvolution(Random& random) {
  while (true) {
    Convolution convolution = test::RandomConvolution(random);
    if (convolution.type != DataType::kInt8) return convolution;
  }
}

TEST(FusionTest, RandomProblemsOnTheCpu) {
  Random random(1);
  for (int i = 0; i < 30 * kActivations; ++i) {
    Convolution convolution = RandomFloatConvolution(random);
    if (random.OneIn(3)) convolution = test::Unusual(random, convolution);
    const Problem problem = Problem::Create(convolution).value();
    const test::Machine& machine =
        test::Machines()[i % test::Machines().size()];
    const Plan plan =
        Plan::Create(problem, machine.target,
                     {.config = (random.OneIn(3) ? test::RandomWinogradConfig
                                                 : test::RandomConfig)(
                          random, problem, machine.target)})
            .value();
    const auto operands =
        Operands::Create(
            plan, {.guard = static_cast<reference::Guard>(random.Between(1, 2)),
                   .fusion = test::RandomFusion(
                       random, convolution,
                       static_cast<Activation>(i % kActivations))})
            .value();
    machine.Run(plan, operands);
    ASSERT_EQ(reference::Verify(convolution, operands).failure, "")
        << i << ": " << test::ToString(convolution) << " on " << machine
        << " with " << plan.config();
  }
}

TEST(FusionTest, RandomProblemsOnTheSimulator) {
  Random random(2);
  for (int i = 0; i < 12 * kActivations; ++i) {
    Convolution convolution = RandomFloatConvolution(random);
    if (random.OneIn(3)) convolution = test::Unusual(random, convolution);
    const Plan plan =
        Plan::Create(convolution, test::FamilyTargets()[i % 6],
                     {.config = random.OneIn(3) ? "split=2" : "split=1"})
            .value();
    ASSERT_TRUE(test::SimulatesCorrectly(
        convolution, plan,
        {.fusion = test::RandomFusion(
             random, convolution, static_cast<Activation>(i % kActivations))}))
        << i;
  }
}

TEST(FusionTest, AResidualAndABiasFollowAnOutputOver4GiB) {
  const Convolution convolution = {.type = DataType::kFp16,
                                   .in_channels = 4,
                                   .out_channels = 40,
                                   .groups = 2,
                                   .input = {15001, 13001},
                                   .filter = {1}};
  const auto check = simulator::CheckChosenWorkgroups(
      convolution, Plan::Create(convolution, test::FamilyTargets()[1]).value(),
      {.fusion = {{.residual = reference::FusionOptions::Residual::kSeparate,
                   .has_bias = true}}});
  EXPECT_EQ(check.value().verdict.failure, "");
}

// y = activation(x), for x from the least to the greatest and then no number.
TEST(FusionTest, ActivationsAreAccurateEverywhereAndAlikeOnEveryCpu) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<double> values = {0, kInfinity, -kInfinity, NAN};
  for (int i = -1000; i < 1000; ++i) {
    values.insert(values.end(),
                  {i / 9.0, std::exp2(i / 8.1), -std::exp2(i / 8.1)});
  }
  const Convolution convolution = {.in_channels = 1,
                                   .out_channels = 1,
                                   .input = {std::ssize(values)},
                                   .filter = {1}};
  for (int activation = 0; activation < kActivations; ++activation) {
    SCOPED_TRACE(activation);
    const auto prepare = [&](const Plan& plan) {
      auto operands =
          Operands::Create(
              plan,
              {.fusion = {{{.activation = static_cast<Activation>(activation),
                            .a = 0.3F,
                            .b = 1.7F,
                            .g = 0.6F}}}})
              .value();
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        reference::WriteElement(DataType::kFp32, values[i],
                                operands.bytes(reference::kX).data(), i);
      }
      reference::WriteElement(DataType::kFp32, 1,
                              operands.bytes(reference::kW).data(), 0);
      return operands;
    };
    std::optional<std::string> first;
    for (const test::Machine& machine : test::Machines()) {
      const Plan plan = Plan::Create(convolution, machine.target).value();
      const Operands operands = prepare(plan);
      machine.Run(plan, operands);
      EXPECT_EQ(reference::Verify(convolution, operands).failure, "")
          << machine;
      if (!first.has_value()) first = test::OutputBytes(operands);
      EXPECT_TRUE(first == test::OutputBytes(operands)) << machine;
    }
    const Plan plan =
        Plan::Create(convolution, test::FamilyTargets()[0]).value();
    const Operands operands = prepare(plan);
    simulator::Simulator machine;
    ASSERT_EQ(Simulate(machine, plan, operands), absl::OkStatus());
    EXPECT_EQ(reference::Verify(convolution, operands).failure, "");
  }
}

TEST(FusionTest, BadOnesAreRefused) {
  CpuContext context = CpuContext::Create(1).value();
  std::vector<float> x(8), w(8), y(8, 5);
  const auto run = [&](const Fusion& fusion,
                       Direction direction = Direction::kForward,
                       DataType type = DataType::kFp32) {
    const Plan plan = Plan::Create({.direction = direction,
                                    .type = type,
                                    .in_channels = 1,
                                    .out_channels = 1,
                                    .input = {4},
                                    .filter = {1}},
                                   Target::Cpu())
                          .value();
    return context.Run(
        plan, (direction == Direction::kForward
                   ? Buffers::Forward(x.data(), w.data(), y.data())
                   : Buffers::BackwardData(x.data(), w.data(), y.data()))
                  .With(fusion));
  };
  EXPECT_TRUE(Fails(run({.residual = &y[1]}), "y overlaps the residual"));
  EXPECT_TRUE(Fails(run({.bias = y.data()}), "y overlaps the bias"));
  EXPECT_TRUE(Fails(run({.bias = reinterpret_cast<char*>(x.data()) + 1}),
                    "the bias is not aligned"));
  EXPECT_TRUE(Fails(run({.bias = x.data()}, Direction::kBackwardData),
                    "a bias is forward only"));
  EXPECT_TRUE(Fails(run({.activation = Activation{16}}), "activation is 16"));
  EXPECT_TRUE(Fails(run({.scale = 2}, Direction::kForward, DataType::kInt8),
                    "int8", absl::StatusCode::kUnimplemented));
  EXPECT_EQ(y, std::vector<float>(8, 5));
}

TEST(FusionTest, TheWorkspaceMustNotHoldTheBiasOrTheResidual) {
  CpuContext context = CpuContext::Create(1).value();
  for (const Layout& layout :
       {Layout(Packed::kChannelsFirst), Layout(Dims{8, 8, 2})}) {
    const Plan plan = Plan::Create({.in_channels = 8,
                                    .out_channels = 1,
                                    .input = {4},
                                    .filter = {1},
                                    .y_layout = layout},
                                   Target::Cpu(),
                                   {.solver = "cpu_igemm", .config = "split=2"})
                          .value();
    ASSERT_GT(plan.workspace_size(), 0);
    const std::vector<float> x(32, 1);
    const std::vector<float> w(8, 1);
    std::vector<float> y(8, 5);
    // The workspace is at its start.
    std::vector<float> arena(1000, 2);
    const float* past = &arena[(plan.workspace_size() + 3) / 4];
    const auto run = [&](const Fusion& fusion) {
      return context.Run(
          plan, Buffers::Forward(x.data(), w.data(), y.data()).With(fusion),
          {arena.data(), plan.workspace_size()});
    };
    EXPECT_TRUE(
        Fails(run({.bias = past - 1}), "the workspace overlaps the bias"));
    EXPECT_TRUE(Fails(run({.residual = past - 1}),
                      "the workspace overlaps the residual"));
    EXPECT_EQ(y, std::vector<float>(8, 5));
    EXPECT_EQ(run({.residual = past, .bias = past}), absl::OkStatus());
    EXPECT_EQ(y[0], 8 + 2 + 2);
  }
}

TEST(BiasGradientTest, IsExact) {
  Random random(3);
  const OperandOptions options = {.guard = reference::Guard::kAfter,
                                  .small_integers = true,
                                  .bias_gradient = true};
  for (int i = 0; i < 72; ++i) {
    const Convolution layer = RandomFloatConvolution(random);
    const Problem problem = Problem::Create(layer).value();
    const auto lengths = problem.y().lengths();
    const Convolution convolution = {
        .direction = Direction::kBackwardWeights,
        .type = static_cast<DataType>(i / 6 % 3),
        .batch = layer.batch,
        .in_channels = 1,
        .out_channels = layer.out_channels,
        .input = Dims(lengths.begin() + 2, lengths.end()),
        .filter = {1},
        .y_layout = layer.y_layout};
    ASSERT_TRUE(test::SimulatesCorrectly(
        convolution,
        Plan::Create(convolution, test::FamilyTargets()[i % 6]).value(),
        options));
    for (const test::Machine& machine : test::Machines()) {
      const Plan plan = Plan::Create(convolution, machine.target).value();
      const auto operands = Operands::Create(plan, options).value();
      machine.Run(plan, operands);
      ASSERT_EQ(reference::Verify(convolution, operands).failure, "")
          << test::ToString(convolution);
    }
  }
}

}  // namespace
}  // namespace kiln
