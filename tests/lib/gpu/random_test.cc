// Seeded random problems over the whole scope, on the simulator.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln {
namespace {

using test::Random;

class GpuRandomTest : public testing::TestWithParam<int> {
 protected:
  Target RandomTarget() { return test::RandomFamily(random_); }
  Convolution CheapConvolution() { return test::CheapConvolution(random_, 48); }

  // Stride 1 and rows of a chunk or more, so that loads run along the width.
  Convolution RowConvolution() {
    Convolution c = {
        .direction = static_cast<Direction>(random_.Between(0, 2)),
        .type = static_cast<DataType>(random_.Between(0, 2)),
        .batch = random_.Between(1, 2),
        .in_channels = random_.Between(1, 20),
        .out_channels = random_.Between(1, 20),
        .input = {random_.Between(1, 3), random_.Between(4, 36)},
        .filter = {random_.Between(1, 3),
                   random_.OneOf({1, 2, 3, 5, 9, 16, 19})},
        .dilation = {random_.OneOf({1, 1, 1, 3})},
        .pad = {random_.Between(0, 1), random_.OneOf({0, 1, 2, 9, 20})}};
    c.pad_end = {c.pad[0], random_.OneOf({0, 1, 2, 9})};
    if (random_.OneIn(2)) {  // A gap after each row.
      const int64_t row = c.input[1] + 1;
      c.x_layout =
          Dims{row * c.input[0] * c.in_channels, row * c.input[0], row, 1};
    }
    return c;
  }

  Plan Forced(const Convolution& convolution) {
    const Target target = RandomTarget();
    return Plan::Create(convolution, target,
                        {.workspace_limit = SIZE_MAX,
                         .solver = "gpu_igemm",
                         .config = test::RandomGpuConfig(random_, convolution)})
        .value();
  }

  Random random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(GpuRandomTest, DefaultPlansMatchTheReference) {
  for (int i = 0; i < 40; ++i) {
    const Convolution convolution = test::RandomConvolution(random_);
    // The guard leaves the pointers aligned only to their elements.
    ASSERT_TRUE(test::SimulatesCorrectly(
        convolution, Plan::Create(convolution, RandomTarget()).value(),
        {.guard = reference::Guard::kAfter}));
  }
}

TEST_P(GpuRandomTest, ForcedConfigurationsAreExact) {
  for (int i = 0; i < 40; ++i) {
    const Convolution convolution = CheapConvolution();
    ASSERT_TRUE(test::SimulatesCorrectly(convolution, Forced(convolution)));
  }
}

TEST_P(GpuRandomTest, RowsWithPaddingAndRaggedEndsAreExact) {
  for (int i = 0; i < 100; ++i) {
    const Convolution convolution = RowConvolution();
    ASSERT_TRUE(test::SimulatesCorrectly(convolution, Forced(convolution)));
  }
}

TEST_P(GpuRandomTest, UnusualProblemsAreExact) {
  for (int i = 0; i < 90; ++i) {
    const Convolution convolution = test::Unusual(
        random_, i % 3 == 0 ? CheapConvolution() : RowConvolution());
    ASSERT_TRUE(test::SimulatesCorrectly(convolution, Forced(convolution)));
  }
}

// Wide loads bring in neighbours that must not count, even as 0 times NaN.
TEST_P(GpuRandomTest, ANanReachesOnlyItsOwnSums) {
  for (int i = 0; i < 40; ++i) {
    const Convolution convolution = RowConvolution();
    const Plan plan = Forced(convolution);
    const auto operands = reference::Operands::Create(plan).value();
    const reference::Role role =
        operands.output() == reference::kX ? reference::kY : reference::kX;
    const Tensor& tensor = operands.tensor(role);
    const int64_t column = random_.OneIn(2) ? tensor.lengths()[3] - 1 : 0;
    reference::WriteElement(convolution.type, NAN, operands.bytes(role).data(),
                            column * tensor.strides()[3]);
    test::SimulatedOutput(plan, operands);
    ASSERT_EQ(reference::Verify(convolution, operands).failure, "")
        << test::ToString(convolution) << " " << plan.config();
  }
}

TEST_P(GpuRandomTest, TheOrderOfWorkgroupsChangesNoBit) {
  const auto backwards = [](const simulator::PendingLaunch& launch) {
    const simulator::Grid& grid = launch.grid;
    std::vector<simulator::Grid> order;
    for (uint32_t i = grid[0] * grid[1] * grid[2]; i-- > 0;) {
      order.push_back(
          {i % grid[0], i / grid[0] % grid[1], i / grid[0] / grid[1]});
    }
    return order;
  };
  for (int i = 0; i < 4; ++i) {
    const Plan plan = Forced(CheapConvolution());
    const auto operands = reference::Operands::Create(plan).value();
    ASSERT_TRUE(test::SimulatedOutput(plan, operands) ==
                test::SimulatedOutput(plan, operands, {.choose = backwards}));
  }
}

TEST_P(GpuRandomTest, BatchInvarianceKeepsASamplesBits) {
  for (int i = 0; i < 8; ++i) {
    Convolution convolution =
        random_.OneIn(2) ? RowConvolution() : CheapConvolution();
    if (convolution.direction == Direction::kBackwardWeights) continue;
    convolution.x_layout = convolution.y_layout =
        static_cast<Packed>(random_.Between(0, 1));
    const Target target = RandomTarget();
    // A packed tensor's first sample holds the same pattern in any batch.
    const auto output = [&](int64_t batch) {
      convolution.batch = batch;
      const Plan plan =
          Plan::Create(convolution, target, {.batch_invariant = true}).value();
      return test::SimulatedOutput(plan,
                                   reference::Operands::Create(plan).value());
    };
    const std::vector<std::byte> alone = output(1);
    ASSERT_TRUE(std::ranges::equal(
        alone, std::span<const std::byte>(output(3)).first(alone.size())))
        << test::ToString(convolution);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GpuRandomTest, testing::Range(0, 8));

}  // namespace
}  // namespace kiln
