// The output's bits depend on the plan and the inputs, and on nothing else.

#include <pmmintrin.h>
#include <xmmintrin.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

using reference::Guard;
using reference::OperandOptions;
using reference::Operands;

std::string Bits(const Machine& machine, const Plan& plan, int threads,
                 const OperandOptions& options = {}) {
  const Operands operands = Operands::Create(plan, options).value();
  machine.Run(plan, operands, threads);
  return OutputBytes(operands);
}

// Large enough to be cut into tasks differently for each thread count.
Convolution Layer(Direction direction, Packed layout, int64_t groups = 1) {
  return {.direction = direction,
          .batch = 3,
          .in_channels = 72,
          .out_channels = groups > 1 ? 72 : 100,
          .groups = groups,
          .input = {19, 23},
          .filter = {3},
          .pad = {1},
          .x_layout = layout,
          .w_layout = layout,
          .y_layout = layout};
}

TEST(SameBitsTest, ThreadCountAndAlignmentDoNotMatter) {
  const auto expect_same = [](const Plan& plan) {
    const std::string expected = Bits(NativeMachine(), plan, 1);
    for (const int threads : {2, 3, 7, 16}) {
      ASSERT_TRUE(Bits(NativeMachine(), plan, threads,
                       {.guard = Guard::kAfter}) == expected)
          << threads << " threads, " << plan.config();
    }
  };
  for (const char* config : {"across_k=1", "across_k=1,split=3"}) {
    expect_same(
        Plan::Create(Layer(Direction::kBackwardWeights, Packed::kChannelsFirst),
                     NativeMachine().target, {.config = config})
            .value());
  }
  for (const int direction : {0, 1, 2}) {
    for (const Packed layout :
         {Packed::kChannelsFirst, Packed::kChannelsLast}) {
      for (const int64_t groups : {1, 72}) {
        for (const char* config :
             {"", "split=3,across_rows=0,block_rows=384",
              "split=1,across_groups=0,across_rows=1", "points_h=6"}) {
          expect_same(Plan::Create(Layer(static_cast<Direction>(direction),
                                         layout, groups),
                                   NativeMachine().target, {.config = config})
                          .value());
        }
      }
    }
  }
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Problem problem = Problem::Create(RandomConvolution(random)).value();
    const Target& target = NativeMachine().target;
    expect_same(Plan::Create(problem, target).value());
    expect_same(Plan::Create(problem, target,
                             {.config = RandomConfig(random, problem, target)})
                    .value());
  }
}

// The fields that fix the bits, to follow and override those of a random
// configuration.
std::string RandomOrder(Random& random, const Problem& problem,
                        int64_t least_k) {
  const bool may_split =
      Plan::Create(problem, NativeMachine().target, {.config = "split=2"}).ok();
  const int64_t k = least_k + random.Between(1, 40);
  return absl::StrCat(",block_depth=", k,
                      ",split=", may_split ? random.Between(1, 3) : 1);
}

TEST(SameBitsTest, TilesAndBlocksOfOutputsDoNotOrderTheSums) {
  int order_mattered = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Convolution convolution = RandomConvolution(random);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", ToString(convolution)));
    const Problem problem = Problem::Create(convolution).value();
    const std::string fields =
        RandomOrderFields(random, problem, EmulatedMachine().target);
    const std::string order = fields + RandomOrder(random, problem, 1);
    // Each run gets another tile and other blocks of rows and columns.
    const auto bits = [&](const Machine& machine, const std::string& config,
                          int width) {
      const Policy policy = {
          .config = RandomConfigWith(random, problem, machine.target, config)};
      return Bits(machine,
                  Plan::Create(problem, machine.target, policy).value(), 2,
                  {.significant_bits = width});
    };
    // With 12-bit inputs the products are exact but the sums are not, so even
    // the portable kernel's separate multiply and add must agree with a fused
    // one.
    const std::string exact_products = bits(EmulatedMachine(), order, 12);
    const std::string any_products = bits(EmulatedMachine(), order, 24);
    for (const Machine& machine : Machines()) {
      // A machine may lack the dot product.
      if (!Plan::Create(problem, machine.target,
                        {.config = RandomConfigWith(random, problem,
                                                    machine.target, order)})
               .ok()) {
        ASSERT_TRUE(absl::StrContains(order, "dot_product=1")) << machine;
        continue;
      }
      ASSERT_TRUE(bits(machine, order, 12) == exact_products) << machine;
      if (machine.name == "portable") continue;
      ASSERT_TRUE(bits(machine, order, 24) == any_products) << machine;
    }
    if (bits(EmulatedMachine(), fields + ",block_depth=1,split=1", 12) !=
        exact_products) {
      ++order_mattered;
    }
  }
  // Otherwise the comparisons above could not have failed.
  EXPECT_GT(order_mattered, 40);
}

TEST(SameBitsTest, WinogradIsTheSameOnEveryVectorWidth) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Convolution convolution = RandomConvolution(random);
    if (convolution.type == DataType::kInt8) continue;
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", ToString(convolution)));
    const Problem problem = Problem::Create(convolution).value();
    std::string order = RandomOrder(random, problem, 15);
    absl::StrAppend(&order, ",points_h=", 4 + seed % 2 * 2,
                    ",points_w=", 4 + seed / 2 % 2 * 2);
    const auto bits = [&](const Machine& machine) {
      const Policy policy = {
          .config =
              RandomWinogradConfig(random, problem, machine.target) + order};
      return Bits(machine,
                  Plan::Create(problem, machine.target, policy).value(),
                  static_cast<int>(random.Between(1, 3)));
    };
    const std::string expected = bits(EmulatedMachine());
    for (const Machine& machine : Machines()) {
      if (machine.name == "portable") {
        continue;  // It has no fused multiply-add.
      }
      ASSERT_TRUE(bits(machine) == expected) << machine;
    }
  }
}

TEST(SameBitsTest, EveryNanComesOutTheSame) {
  for (const Machine& machine : Machines()) {
    for (const Packed layout :
         {Packed::kChannelsFirst, Packed::kChannelsLast}) {
      const Plan plan =
          Plan::Create(Layer(Direction::kForward, layout), machine.target)
              .value();
      const Operands operands = Operands::Create(plan).value();
      const auto words = [&](reference::Role role) {
        return std::span(
            reinterpret_cast<uint32_t*>(operands.bytes(role).data()),
            operands.tensor(role).size());
      };
      std::ranges::fill(words(reference::kX), 0x7fc00001);
      std::ranges::fill(words(reference::kW), 0xffc00002);
      machine.Run(plan, operands);
      EXPECT_EQ(std::ranges::count(words(reference::kY), 0x7fc00000),
                plan.problem().y().size())
          << machine;
    }
  }
}

TEST(SameBitsTest, CallersFloatingPointModeIsIgnoredAndKept) {
  const Plan plan =
      Plan::Create(Layer(Direction::kForward, Packed::kChannelsFirst),
                   Target::Cpu())
          .value();
  const Operands operands = Operands::Create(plan).value();
  // One sample of subnormals, which flushing would turn into zeros.
  std::ranges::fill(
      operands.bytes(reference::kX).first(plan.problem().x().bytes() / 3),
      std::byte{0});
  operands.bytes(reference::kX)[1] = std::byte{0x7f};
  const auto run = [&] {
    // New threads inherit the mode too.
    CpuContext context = CpuContext::Create(2).value();
    EXPECT_TRUE(
        context.Run(plan, operands.buffers(), operands.workspace()).ok());
    return OutputBytes(operands);
  };
  const std::string expected = run();

  const unsigned saved = _mm_getcsr();
  const unsigned unusual =
      _MM_MASK_MASK | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
  _mm_setcsr(unusual);
  const std::string actual = run();
  const unsigned after = _mm_getcsr();
  _mm_setcsr(saved);
  EXPECT_TRUE(actual == expected);
  EXPECT_EQ(after, unusual);
}

// Whether each sample has the bits that it has alone.
bool IsBatchInvariant(Convolution convolution, const Policy& policy,
                      const Machine& machine = NativeMachine()) {
  const int64_t batch = convolution.batch;
  const Plan together =
      Plan::Create(convolution, machine.target, policy).value();
  convolution.batch = 1;
  const Plan alone = Plan::Create(convolution, machine.target, policy).value();
  const Operands all = Operands::Create(together).value();
  const Operands one = Operands::Create(alone).value();
  machine.Run(together, all);

  const reference::Role input =
      all.output() == reference::kY ? reference::kX : reference::kY;
  const auto sample = [&](reference::Role role, int64_t number) {
    const size_t size = one.bytes(role).size();
    return all.bytes(role).subspan(number * size, size);
  };
  for (int64_t number = 0; number < batch; ++number) {
    std::ranges::copy(sample(input, number), one.bytes(input).begin());
    machine.Run(alone, one);
    if (!std::ranges::equal(one.bytes(one.output()),
                            sample(all.output(), number))) {
      return false;
    }
  }
  return true;
}

TEST(BatchInvarianceTest, HoldsForRandomProblems) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Convolution convolution = RandomConvolution(random);
    if (convolution.direction == Direction::kBackwardWeights) continue;
    convolution.batch = random.Between(2, 11);
    convolution.x_layout = static_cast<Packed>(random.Between(0, 1));
    convolution.y_layout = static_cast<Packed>(random.Between(0, 1));
    const Machine& machine = Machines()[seed % Machines().size()];
    const std::string forced =
        RandomConfig(random, Problem::Create(convolution).value(),
                     machine.target) +
        ",split=1";
    for (const std::string& config : {std::string(), forced}) {
      EXPECT_TRUE(IsBatchInvariant(
          convolution, {.batch_invariant = true, .config = config}, machine))
          << machine << " " << ToString(convolution) << " " << config;
    }
  }
}

TEST(BatchInvarianceTest, HoldsWhereTheDefaultPlanChangesWithTheBatch) {
  // One sample has so few outputs that its long sums are split.
  for (const auto& [direction, c, kk] :
       {std::tuple(Direction::kForward, 1024, 16),
        {Direction::kBackwardData, 16, 1024}}) {
    const Convolution convolution = {.direction = direction,
                                     .batch = 72,
                                     .in_channels = c,
                                     .out_channels = kk,
                                     .input = {96},
                                     .filter = {3},
                                     .pad = {1}};
    EXPECT_FALSE(IsBatchInvariant(convolution, {}));
    EXPECT_TRUE(IsBatchInvariant(convolution, {.batch_invariant = true}));
  }
}

}  // namespace
}  // namespace kiln::test
