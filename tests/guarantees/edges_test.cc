// Lengths, strides, spans and grids on both sides of 2^16, 2^24, 2^31 and 2^32.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "tests/guarantees/any_target.h"
#include "tests/support/launch_limits.h"
#include "tests/support/machines.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

constexpr Direction kDirections[] = {
    Direction::kForward, Direction::kBackwardData, Direction::kBackwardWeights};

Convolution SmallLayer(Direction direction) {
  return {.direction = direction,
          .type = DataType::kFp16,
          .batch = 2,
          .in_channels = 2,
          .out_channels = 2,
          .input = {2, 2},
          .filter = {2, 2},
          .stride = {1, 1},
          .dilation = {1, 1},
          .pad = {0, 0},
          .pad_end = {1, 1}};
}

// One of its lengths is `length`, and the others are as small as can be.
enum class Length : uint8_t {
  kBatch,
  kChannels,
  kFilters,
  kGroups,
  kHeight,
  kWidth,
  kTaps
};
constexpr int kLengths = 7;

Convolution LongLayer(Direction direction, Length which, int64_t length) {
  const auto only = [&](Length wanted) { return which == wanted ? length : 1; };
  const int64_t groups = only(Length::kGroups);
  const int64_t taps = which == Length::kWidth ? 3 : only(Length::kTaps);
  return {.direction = direction,
          .type = DataType::kFp16,
          .batch = only(Length::kBatch),
          .in_channels = only(Length::kChannels) * groups,
          .out_channels = only(Length::kFilters) * groups,
          .groups = groups,
          .input = {only(Length::kHeight), only(Length::kWidth)},
          .filter = {1, taps},
          .pad = {0, taps / 2},
          .pad_end = {0, (taps - 1) / 2}};
}

bool IsSummed(Direction direction, Length which) {
  if (direction == Direction::kBackwardWeights) {
    return which == Length::kBatch || which == Length::kHeight ||
           which == Length::kWidth;
  }
  return which == Length::kTaps ||
         which == (direction == Direction::kForward ? Length::kChannels
                                                    : Length::kFilters);
}

// How many there are, up to a thousand.
int CheckedLaunches(const Plan& plan) {
  int count = 0;
  internal::ForEachLaunch(plan, {}, [&](const internal::Launch& launch) {
    EXPECT_TRUE(FitsHip(launch, plan.target()));
    return ++count < 1000 ? absl::OkStatus() : absl::CancelledError();
  }).IgnoreError();
  return count;
}

class EdgesTest : public testing::TestWithParam<int> {
 protected:
  int64_t edge() const { return int64_t{1} << GetParam(); }

  // A plan of each solver that takes the problem. Each back end must have one.
  std::vector<Plan> PlansOf(const Convolution& convolution) {
    const Target cpu = NativeMachine().target;
    const Target gpu = FamilyTargets()[++turn_ % FamilyTargets().size()];
    EXPECT_TRUE(Plan::Create(convolution, cpu).ok() &&
                Plan::Create(convolution, gpu).ok());
    std::vector<Plan> plans;
    for (const internal::Solver* solver : internal::Solvers()) {
      const absl::StatusOr<Plan> plan = Plan::Create(
          convolution,
          solver->traits().backend == internal::Backend::kGpu ? gpu : cpu,
          {.winograd = Winograd::kRoundedTransforms,
           .solver = std::string(solver->traits().name)});
      if (plan.ok()) plans.push_back(*plan);
    }
    return plans;
  }

  void RunAllSparsely(const Convolution& convolution) {
    std::vector<Plan> plans = PlansOf(convolution);
    // Only a block that starts past the first element has a large offset of its
    // own.
    plans.push_back(
        Plan::Create(convolution, plans.front().target(),
                     {.config = "block_rows=1,block_depth=1,across_rows=0"})
            .value());
    for (const Plan& plan : plans) ASSERT_TRUE(RunsSparsely(convolution, plan));
  }

  size_t turn_ = 0;
};

// The other dimensions span 8 elements, so these put the stride, and the
// tensor's end, at the edge in elements and in bytes.
TEST_P(EdgesTest, StridesAndSpans) {
  for (const auto layout : {&Convolution::x_layout, &Convolution::w_layout,
                            &Convolution::y_layout}) {
    for (size_t dimension = 0; dimension < 4; ++dimension) {
      for (const int64_t elements : {edge(), edge() / 2}) {
        for (const int64_t stride : {elements - 9, elements - 8, elements - 7,
                                     elements - 1, elements, elements + 1}) {
          Convolution c = SmallLayer(kDirections[(turn_ + turn_ / 6) % 3]);
          Dims strides = {4, 2, 1};
          strides.insert(strides.begin() + static_cast<ptrdiff_t>(dimension),
                         stride);
          c.*layout = strides;
          RunAllSparsely(c);
        }
      }
    }
  }
}

TEST_P(EdgesTest, StepsAndPadding) {
  for (const Direction direction : kDirections) {
    for (const auto step : {&Convolution::stride, &Convolution::dilation}) {
      for (size_t axis = 0; axis < 2; ++axis) {
        for (const int64_t value : {edge() - 1, edge(), edge() + 1}) {
          Convolution c = SmallLayer(direction);
          (c.*step)[axis] = c.pad[axis] = value;
          RunAllSparsely(c);
        }
      }
    }
  }
}

// All that the filter meets is far outside x.
TEST_P(EdgesTest, NegativePadding) {
  for (const Direction direction : kDirections) {
    for (size_t axis = 0; axis < 2; ++axis) {
      for (const int64_t value : {edge() - 1, edge(), edge() + 1}) {
        Convolution c = SmallLayer(direction);
        c.pad[axis] = -value;
        c.pad_end[axis] = value + 1;
        RunAllSparsely(c);
      }
    }
  }
}

// Every solver gets each kind, with null pointers for the empty tensors.
TEST(EmptyTest, SumsOfNothingAreZeroAndTakeAFusion) {
  using Residual = reference::FusionOptions::Residual;
  size_t turn = 0;
  for (int kind = 0; kind < 5 * 3 * 2; ++kind) {
    Convolution c = SmallLayer(kDirections[kind / 2 % 3]);
    c.transposed = kind % 2 == 1;
    c.pad = {c.transposed ? -1 : 1, 0};
    int64_t* const sizes[] = {&c.batch, &c.in_channels, &c.out_channels,
                              &c.input.front(), &c.filter.front()};
    *sizes[kind / 6] = 0;
    for (const internal::Solver* solver : internal::Solvers()) {
      // These two refuse a problem that has nothing to repack.
      if (solver->traits().name.starts_with("gpu_igemm_")) continue;
      const Target target =
          solver->traits().backend == internal::Backend::kGpu
              ? FamilyTargets()[++turn % FamilyTargets().size()]
              : NativeMachine().target;
      const Plan plan =
          Plan::Create(c, target,
                       {.winograd = Winograd::kRoundedTransforms,
                        .solver = std::string(solver->traits().name)})
              .value();
      SCOPED_TRACE(ToString(c) + " with " + std::string(plan.solver()));
      EXPECT_EQ(plan.workspace_size(), 0);
      const auto operands =
          reference::Operands::Create(
              plan, {.guard = reference::Guard::kAfter,
                     .fusion = {{{.activation = Activation::kAbs},
                                 Residual::kSeparate,
                                 c.direction == Direction::kForward}}})
              .value();
      RunAnywhere(plan, operands);
      ASSERT_EQ(reference::Verify(c, operands).failure, "");
    }
  }
}

// With one element for each, these are also the counts of elements, and for
// groups, of workgroups.
TEST_P(EdgesTest, Lengths) {
  for (int i = 0; i < kLengths * 3 * 3; ++i) {
    const auto which = static_cast<Length>(i / 9);
    const Direction direction = kDirections[i / 3 % 3];
    const int64_t length = edge() + i % 3 - 1;
    // The quick run takes each length and direction on only one side.
    if (!RunsLong() && (i + i / 3 + i / 9) % 3 != 0) continue;
    const Convolution c = LongLayer(direction, which, length);
    for (const Plan& plan : PlansOf(c)) {
      if (!plan.target().is_gpu()) {
        if (GetParam() <= (RunsLong() ? 24 : 16)) {
          EXPECT_TRUE(RunsWhole(c, plan));
        }
      } else if (CheckedLaunches(plan) <= (RunsLong() ? 100 : 9) &&
                 (!IsSummed(direction, which) ||
                  (GetParam() <= 16 && RunsLong()))) {
        EXPECT_TRUE(PassesOnChosenWorkgroups(c, plan));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(PowersOfTwo, EdgesTest,
                         testing::Values(16, 24, 31, 32),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace kiln::test
