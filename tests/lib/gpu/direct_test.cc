// The direct solver: its plans, and its kernel on the simulator.

#include <cmath>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "bench/reference/elements.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

constexpr Direction kDirections[] = {
    Direction::kForward, Direction::kBackwardData, Direction::kBackwardWeights};

Convolution Depthwise(int64_t channels, const Dims& input, int64_t filter,
                      Packed layout = Packed::kChannelsFirst) {
  return {.type = DataType::kFp16,
          .in_channels = channels,
          .out_channels = channels,
          .groups = channels,
          .input = input,
          .filter = {filter},
          .pad = {filter / 2},
          .x_layout = layout,
          .w_layout = layout,
          .y_layout = layout};
}

class GpuDirectTrafficTest : public testing::TestWithParam<Packed> {};

TEST_P(GpuDirectTrafficTest, DepthwiseLayersAskForEachByteAboutOnce) {
  int turn = 0;
  for (const int64_t filter : {3, 7}) {
    for (const int64_t stride : {1, 2}) {
      for (const Direction direction : kDirections) {
        Convolution layer = Depthwise(32, {112, 112}, filter, GetParam());
        layer.type = static_cast<DataType>(++turn / 2 % 2);
        layer.direction = direction;
        layer.stride = {stride};
        layer.batch = 2;
        const Plan plan =
            Plan::Create(
                layer,
                Target::Parse(turn % 2 == 0 ? "gfx942" : "gfx1151").value())
                .value();
        SCOPED_TRACE(test::ToString(layer) + " with " + plan.config());
        ASSERT_EQ(plan.solver(), "gpu_direct");
        const auto operands = reference::Operands::Create(plan).value();
        simulator::Simulator machine;
        ASSERT_EQ(Simulate(machine, plan, operands), absl::OkStatus());
        const Problem& p = plan.problem();
        const double ratio =
            static_cast<double>(machine.counters().bytes()) /
            static_cast<double>(p.x().bytes() + p.w().bytes() + p.y().bytes());
        RecordProperty(absl::StrFormat("ratio%d", turn),
                       absl::StrFormat("%.2f", ratio));
        EXPECT_LE(ratio, 1.5);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Layouts, GpuDirectTrafficTest,
                         testing::Values(Packed::kChannelsFirst,
                                         Packed::kChannelsLast));

TEST(GpuDirectTest, LargeLayersPassOnChosenWorkgroups) {
  int turn = 0;
  Convolution five_taps = Depthwise(128, {32, 32}, 1);
  five_taps.filter = {1, 5};
  Convolution over_4gib = Depthwise(24, {500, 500}, 3);
  over_4gib.batch = 400;
  for (Convolution layer :
       {Depthwise(1536, {32, 32}, 3), Depthwise(16, {65500, 8}, 3),
        Depthwise(16, {8, 65500}, 3), Depthwise(512, {32, 32}, 5),
        Depthwise(256, {64, 64}, 7), five_taps, Depthwise(64, {9, 30, 30}, 5),
        over_4gib}) {
    for (const Direction direction : kDirections) {
      if (layer.batch > 1 && direction == Direction::kBackwardWeights) continue;
      ++turn;
      layer.direction = direction;
      layer.type = static_cast<DataType>((turn + turn / 3) % 3);
      layer.x_layout = layer.w_layout = layer.y_layout =
          static_cast<Packed>(turn % 2);
      EXPECT_TRUE(test::PassesOnChosenWorkgroups(
          layer, Plan::Create(layer, test::FamilyTargets()[turn / 2 % 6],
                              {.solver = "gpu_direct"})
                     .value()));
    }
  }
}

TEST(GpuDirectTest, LimitsNameThemselves) {
  const auto plan = [](const Convolution& layer, const char* config = "") {
    return Plan::Create(layer, Target::Parse("gfx1100").value(),
                        {.solver = "gpu_direct", .config = config});
  };
  const Convolution layer = Depthwise(64, {200, 200}, 3);
  EXPECT_TRUE(test::Fails(plan(layer, "block_taps=0"), "block is 0"));
  EXPECT_TRUE(test::Fails(plan(layer, "split=2"), "split is 2"));
  EXPECT_TRUE(
      test::Fails(plan(layer, "block_packs=8,block_pixels=900"), "lds_bytes"));
  EXPECT_TRUE(
      test::Fails(plan(layer, "block_packs=1,block_pixels=1300"), "threads"));
  EXPECT_TRUE(
      test::Fails(plan(Depthwise(8, {(1 << 28) + 1}, 3)), "longest_axis"));
  EXPECT_TRUE(test::Fails(plan(Depthwise(8, {20000, 20000}, 3)), "block_span"));
}

TEST(GpuDirectTest, EachBlockUpToTheLastThatHasThreadsRuns) {
  int served = 0;
  for (int64_t pixels = 1020; pixels <= 1032; ++pixels) {
    const Convolution layer = Depthwise(2, {pixels}, 1);
    const auto plan = Plan::Create(
        layer, Target::Parse("gfx1100").value(),
        {.solver = "gpu_direct",
         .config = absl::StrFormat("block_packs=1,block_pixels=%d", pixels)});
    if (!plan.ok()) continue;
    ++served;
    EXPECT_TRUE(test::SimulatesCorrectly(layer, *plan));
  }
  EXPECT_EQ(served, 5);
}

class GpuDirectRandomTest : public testing::TestWithParam<int> {
 protected:
  struct Case {
    Convolution convolution;
    Plan plan;
  };

  // Half of them have tiny blocks, so that a small problem crosses their edges.
  Case Draw(bool is_unusual = false) {
    while (true) {
      Convolution c = test::CheapConvolution(random_, 200);
      if (is_unusual) c = test::Unusual(random_, c);
      const auto problem = Problem::Create(c).value();
      if (c.groups == 1 && reference::FlopCount(c, problem) > 2e5) continue;
      std::string config;
      if (random_.OneIn(2) && reference::FlopCount(c, problem) < 1e5) {
        const int64_t fields[] = {random_.Between(1, 3),
                                  random_.Between(1, 3),
                                  random_.Between(2, 9),
                                  random_.Between(9, 200),
                                  random_.Between(2, 30),
                                  c.direction == Direction::kBackwardWeights
                                      ? random_.Between(1, 3)
                                      : 1};
        config = absl::StrFormat(
            "block_packs=%d,block_samples=%d,block_channels=%d,block_pixels=%d,"
            "block_taps=%d,split=%d",
            fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]);
      }
      const auto plan =
          Plan::Create(c, test::RandomFamily(random_),
                       {.solver = "gpu_direct", .config = config});
      if (plan.ok()) return {c, *plan};
    }
  }

  test::Random random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(GpuDirectRandomTest, SmallIntegersAreExact) {
  for (int i = 0; i < 100; ++i) {
    const auto [convolution, plan] = Draw(/*is_unusual=*/i >= 60);
    ASSERT_TRUE(test::SimulatesCorrectly(convolution, plan));
  }
}

TEST_P(GpuDirectRandomTest, TheOutputStageIsFused) {
  for (int i = 0; i < 30; ++i) {
    const auto [convolution, plan] = Draw();
    if (convolution.direction != Direction::kForward ||
        convolution.type == DataType::kInt8) {
      continue;
    }
    ASSERT_TRUE(test::SimulatesCorrectly(
        convolution, plan,
        {.fusion = test::RandomFusion(
             random_, convolution,
             static_cast<Activation>(random_.Between(0, 10)))}));
  }
}

TEST_P(GpuDirectRandomTest, ANanReachesOnlyItsOwnSums) {
  for (int i = 0; i < 20; ++i) {
    const auto [convolution, plan] = Draw();
    // A NaN in the other input also meets the padding's zeros.
    const bool is_y = convolution.direction == Direction::kBackwardWeights
                          ? convolution.transposed
                          : convolution.direction == Direction::kBackwardData;
    const reference::Role role = is_y ? reference::kY : reference::kX;
    const auto operands = reference::Operands::Create(plan).value();
    reference::WriteElement(convolution.type, NAN, operands.bytes(role).data(),
                            operands.tensor(role).size() - 1);
    test::SimulatedOutput(plan, operands);
    ASSERT_EQ(reference::Verify(convolution, operands).failure, "")
        << test::ToString(convolution) << " " << plan.config();
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GpuDirectRandomTest, testing::Range(0, 4));

}  // namespace
}  // namespace kiln
