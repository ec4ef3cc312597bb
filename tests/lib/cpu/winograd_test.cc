// The solver at its limits, its accuracy, and where dispatch takes it.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

using reference::Operands;

Policy Forcing(const std::string& config) {
  return {.solver = "cpu_winograd", .config = config};
}

Convolution Layer(int64_t channels, int64_t side) {
  return {.in_channels = channels,
          .out_channels = channels,
          .input = {side, side},
          .filter = {3},
          .pad = {1}};
}

std::span<float> Floats(const Operands& operands, reference::Role role) {
  return {reinterpret_cast<float*>(operands.bytes(role).data()),
          operands.tensor(role).size()};
}

void ExpectCorrect(const Convolution& convolution, const std::string& config) {
  SCOPED_TRACE(ToString(convolution) + " " + config);
  const Machine& native = NativeMachine();
  const auto plan = Plan::Create(convolution, native.target, Forcing(config));
  ASSERT_TRUE(plan.ok()) << plan.status();
  const Operands operands =
      Operands::Create(*plan, {.guard = reference::Guard::kAfter}).value();
  native.Run(*plan, operands, 1);
  EXPECT_EQ(
      reference::Verify(convolution, operands, {.max_flops = 1e8}).failure, "");
}

TEST(CpuWinogradTest, EachLimitRefusesTheFirstValuePastIt) {
  Convolution c = Layer(8, 8);
  const Target avx2 = Target::Parse("avx2").value();
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"points_h=4", "points_h=5", "must each be 1, 4, 6 or 8"},
      {"points_w=6", "points_w=7", "must each be 1, 4, 6 or 8"},
      {"block_rows=16", "block_rows=15", "block_rows is 15"},
      {"block_rows=384,block_columns=96,block_depth=16", "block_rows=385",
       "block_rows is 385"},
      {"block_depth=16", "block_depth=15", "block_depth is 15"},
      {"points_h=1,block_rows=384,block_columns=384,block_depth=256",
       "points_h=6,points_w=6,block_rows=384,block_columns=384,block_depth=256",
       "scratch_words is"},
  };
  for (const auto& [inside, outside, message] : cases) {
    EXPECT_TRUE(Plan::Create(c, avx2, Forcing(inside)).ok()) << inside;
    EXPECT_TRUE(Fails(Plan::Create(c, avx2, Forcing(outside)), message));
  }
  c.type = DataType::kInt8;
  EXPECT_TRUE(Fails(Plan::Create(c, avx2, Forcing("")),
                    "takes only floating-point types"));
}

TEST(CpuWinogradTest, TheLargestBlocksFitTheScratch) {
  for (const int direction : {0, 1, 2}) {
    Convolution c = Layer(384, 48);
    c.direction = static_cast<Direction>(direction);
    c.batch = 2;
    for (const std::string start : {"block_columns=384,block_depth=128",
                                    "block_columns=96,block_depth=256"}) {
      std::string config;
      int rows = 384;
      do {
        config = start + ",points_h=6,points_w=6,split=1,block_rows=" +
                 std::to_string(rows--);
      } while (rows > 0 &&
               !Plan::Create(c, Target::Cpu(), Forcing(config)).ok());
      ExpectCorrect(c, config);
    }
  }
}

TEST(CpuWinogradTest, ServesHugeStridesDilationsAndPads) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  for (const int direction : {0, 1, 2}) {
    Convolution c = Layer(3, 9);
    c.direction = static_cast<Direction>(direction);
    c.stride = {kHuge, 1};
    ExpectCorrect(c, "");
    c.pad = {kHuge, 0};
    ExpectCorrect(c, "");
    c.dilation = {kHuge, kHuge};
    ExpectCorrect(c, "");
    c.stride = {1};
    ExpectCorrect(c, "");
  }
}

// Random problems seldom have the long sums that eight points need.
TEST(CpuWinogradTest, EightPointsAreAccurateAndTheSameOnEveryVectorWidth) {
  for (int64_t taps = 2; taps <= 8; ++taps) {
    for (const int direction : {0, 1, 2}) {
      // Enough channels, or samples, for sums of 1024 terms.
      const int64_t outputs = 2 * (9 - taps);
      Convolution c = Layer(1023 / (taps * taps) + 1, outputs + taps - 1);
      c.direction = static_cast<Direction>(direction);
      c.filter = {taps};
      c.pad = {0};
      c.batch = direction == 2 ? 1023 / (outputs * outputs) + 1 : 1;
      if (direction != 1) c.out_channels = 19;
      if (direction != 0) c.in_channels = 3;
      SCOPED_TRACE(ToString(c));
      std::set<std::string> bits;
      for (const Machine& machine : Machines()) {
        if (machine.kernels->own_transforms == nullptr) continue;
        const Plan plan =
            Plan::Create(c, machine.target,
                         Forcing("points_h=8,points_w=8,block_rows=48,block_"
                                 "columns=128,block_depth=32,split=1"))
                .value();
        const Operands operands =
            Operands::Create(plan, {.guard = reference::Guard::kAfter}).value();
        machine.Run(plan, operands);
        const reference::Verdict verdict = reference::Verify(c, operands);
        EXPECT_EQ(verdict.failure, "") << machine;
        EXPECT_LT(verdict.relative_error, 2e-5) << machine;
        if (machine.name != "portable") bits.insert(OutputBytes(operands));
      }
      EXPECT_EQ(bits.size(), 1);
    }
  }
  EXPECT_TRUE(
      Fails(Plan::Create(Layer(113, 12), Target::Cpu(), Forcing("points_w=8")),
            "at least 1024 terms"));
}

TEST(CpuWinogradTest, ErrorIsSmallBesideTheLargestOutput) {
  for (const Direction direction :
       {Direction::kForward, Direction::kBackwardData}) {
    for (const auto& [channels, taps] :
         {std::tuple(64, 3), {1024, 3}, {192, 5}, {128, 7}, {256, 2}}) {
      Convolution c = Layer(channels, 12);
      c.direction = direction;
      c.filter = {taps};
      c.pad = {taps / 2};
      (direction == Direction::kForward ? c.out_channels : c.in_channels) = 24;
      const Machine& machine = NativeMachine();
      const Plan plan =
          Plan::Create(c, machine.target, Forcing("points_h=6,points_w=6"))
              .value();
      const Operands operands = Operands::Create(plan).value();
      machine.Run(plan, operands);
      const double error = reference::Verify(c, operands).relative_error;
      EXPECT_LT(error, 1e-5) << ToString(c);
      EXPECT_GT(error, 1e-8) << ToString(c);
    }
  }
}

TEST(CpuWinogradTest, ANanStaysInTheTilesThatReadIt) {
  constexpr int64_t kSide = 16;
  const Convolution c = Layer(1, kSide);
  for (const Machine& machine : Machines()) {
    const Plan plan =
        Plan::Create(c, machine.target, Forcing("points_h=6,points_w=6"))
            .value();
    const Operands operands = Operands::Create(plan).value();
    // Only the tile of outputs 4 to 7 reads input 5.
    Floats(operands, reference::kX)[5 * kSide + 5] =
        std::numeric_limits<float>::quiet_NaN();
    machine.Run(plan, operands);
    const std::span<float> y = Floats(operands, reference::kY);
    EXPECT_TRUE(std::isnan(y[5 * kSide + 5]));
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      if (i / kSide / 4 == 1 && i % kSide / 4 == 1) continue;
      EXPECT_FALSE(std::isnan(y[i])) << machine << " at " << i;
    }
  }
}

// What Policy::winograd warns of, with and without Winograd. All weights are 1.
TEST(CpuWinogradTest, APolicyOfNoneHasNoneOfItsSurprises) {
  constexpr int64_t kSide = 24;
  Convolution causal = Layer(64, kSide);
  causal.pad = {2};
  causal.pad_end = {0};
  for (const bool transforms : {false, true}) {
    const Plan plan =
        Plan::Create(causal, NativeMachine().target,
                     transforms ? Forcing("points_h=6,points_w=6")
                                : Policy{.winograd = Winograd::kNone})
            .value();
    const Operands operands = Operands::Create(plan).value();
    const std::span<float> x = Floats(operands, reference::kX);
    const std::span<float> y = Floats(operands, reference::kY);
    std::ranges::fill(Floats(operands, reference::kW), 1);
    const auto run_and_find = [&](auto is_surprise) {
      NativeMachine().Run(plan, operands);
      return std::ranges::any_of(y, is_surprise);
    };

    std::ranges::fill(x, 1);
    EXPECT_EQ(run_and_find([](float v) { return v != std::round(v); }),
              transforms);

    // The first row's outputs before column 10 do not read that input.
    const std::vector<float> past(y.begin(), y.begin() + 10);
    x[10] = 12345.678F;
    NativeMachine().Run(plan, operands);
    EXPECT_EQ(!std::ranges::equal(past, y.first(10)), transforms);

    std::ranges::fill(x, 0);
    for (int64_t i = 0; i < kSide; ++i) x[i * kSide + i] = 0.7F;
    EXPECT_EQ(run_and_find([](float v) { return v < 0; }), transforms);

    std::ranges::fill(x, 0);
    for (int64_t i = 0; i < kSide; i += 5) x[i * kSide + i] = 3e38F;
    EXPECT_EQ(run_and_find([](float v) { return !std::isfinite(v); }),
              transforms);
  }
}

TEST(CpuWinogradTest, DispatchTakesItWhereItSavesWorkAndIsAllowed) {
  for (const Target& target : CpuTargets()) {
    if (target.architecture() == "portable") continue;
    for (const int direction : {0, 1, 2}) {
      Convolution c = Layer(160, 60);
      c.direction = static_cast<Direction>(direction);
      EXPECT_EQ(Plan::Create(c, target)->solver(), "cpu_winograd");
      EXPECT_EQ(
          Plan::Create(c, target, {.winograd = Winograd::kNone})->solver(),
          "cpu_igemm");
      c.groups = 160;
      EXPECT_EQ(Plan::Create(c, target)->solver(), "cpu_igemm");
      c.groups = 1;
      c.filter = {1};
      EXPECT_EQ(Plan::Create(c, target)->solver(), "cpu_igemm");
    }
  }
}

}  // namespace
}  // namespace kiln::test
