// Problems beyond 32 bits, on the simulator, over sparse memory.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/simulator/spot_check.h"
#include "gtest/gtest.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kiln/kiln.h"
#include "lib/gpu/gpu_solver.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln {
namespace {

constexpr size_t k2GiB = size_t{1} << 31;

struct Cuts {
  int64_t jobs = 0;
  int64_t segments = 0;  // Of the job with the most.
};

Cuts CutsOf(const Plan& plan) {
  Cuts cuts;
  internal::ForEachLaunch(plan, {}, [&](const internal::Launch& launch) {
    const auto& arguments =
        *static_cast<const gpu::IgemmArguments*>(launch.arguments);
    for (uint32_t z = 0; z < launch.grid[2]; ++z) {
      cuts.jobs += launch.kernel->kind == gpu::Kernel::Kind::kIgemm ? 1 : 0;
      cuts.segments =
          std::max<int64_t>(cuts.segments, arguments.jobs[z].segments.count);
    }
    return absl::OkStatus();
  }).IgnoreError();
  return cuts;
}

void CheckChosen(const Convolution& convolution, const Target& target,
                 const Policy& policy = {}) {
  SCOPED_TRACE(test::ToString(convolution) + " on " +
               std::string(target.architecture()));
  const auto check = simulator::CheckChosenWorkgroups(
      convolution, Plan::Create(convolution, target, policy).value());
  ASSERT_TRUE(check.ok()) << check.status();
  EXPECT_EQ(check->verdict.failure, "");
  EXPECT_EQ(check->landmarks_touched, check->landmarks);
  EXPECT_GT(check->verdict.compared, 0);
}

TEST(GpuHugeTest, ReportsWithATensorOver2GiB) {
  const std::vector<Target> targets = test::FamilyTargets();
  size_t count = 0;
  for (const Convolution& convolution :
       test::ReadList("tests/data/reports.txt")) {
    const Problem problem = Problem::Create(convolution).value();
    if (std::max(problem.x().bytes(), problem.y().bytes()) <= k2GiB) continue;
    CheckChosen(convolution, targets[count++ % targets.size()]);
  }
  EXPECT_EQ(count, 4);
}

// Most of these are layers of video models, far too large to simulate whole.
// The long run checks every ninth, which makes 206 plans. The short run keeps
// those of them whose sums are short.
TEST(GpuHugeTest, ImportedPlansForGfx942AndGfx950) {
  int checked = 0;
  for (const test::ShippedPerfDb& file : test::kCdnaPerfDbs) {
    const std::vector<Convolution> layers = test::ReadList(file.path);
    for (size_t i = 0; i < layers.size(); i += 9) {
      const Plan plan =
          Plan::Create(layers[i], Target::Parse(file.target).value(),
                       {.solver = "gpu_igemm"})
              .value();
      const Tensor& w = plan.problem().w();
      const int64_t terms = static_cast<int64_t>(w.size()) / w.lengths()[0];
      if (terms > 200 && !test::RunsLong()) continue;
      EXPECT_TRUE(test::PassesOnChosenWorkgroups(layers[i], plan));
      ++checked;
    }
  }
  EXPECT_GE(checked, test::RunsLong() ? 200 : 10);
}

TEST(GpuHugeTest, TheLastKnownFault) {
  // Each tile is a million terms deep, and a small one keeps that affordable.
  CheckChosen(test::ReadList("tests/data/known-faults.txt").back(),
              Target::Parse("gfx1030").value(),
              {.solver = "gpu_igemm",
               .config = "tile_rows=16,tile_columns=16,split=4"});
}

TEST(GpuHugeTest, OneImageOver4GiBInEachLayout) {
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    for (const Direction direction :
         {Direction::kForward, Direction::kBackwardData}) {
      for (const int64_t stride : {1, 2}) {
        CheckChosen({.direction = direction,
                     .type = DataType::kFp16,
                     .in_channels = 24,
                     .out_channels = 40,
                     .input = {15001, 13001},
                     .filter = {3},
                     .stride = {stride},
                     .pad = {1},
                     .x_layout = layout,
                     .w_layout = layout,
                     .y_layout = layout},
                    test::FamilyTargets()[stride == 1 ? 1 : 4]);
      }
    }
  }
}

TEST(GpuHugeTest, MoreThanOneGridOrOneCoordinateHolds) {
  const Target target = test::FamilyTargets()[5];
  const Convolution long_row = {.in_channels = 1,
                                .out_channels = 1,
                                .input = {(int64_t{1} << 32) + 5},
                                .filter = {3},
                                .pad = {1}};
  CheckChosen(long_row, target);
  constexpr int64_t kMany = 9'000'000;
  const Convolution many_groups = {.in_channels = kMany,
                                   .out_channels = kMany,
                                   .groups = kMany,
                                   .input = {2},
                                   .filter = {1}};
  EXPECT_GE(
      CutsOf(Plan::Create(many_groups, target, {.solver = "gpu_igemm"}).value())
          .jobs,
      3);
  for (const char* solver : {"gpu_igemm", "gpu_winograd_f2x3", "gpu_direct"}) {
    CheckChosen(many_groups, target, {.solver = solver});
  }
  CheckChosen({.in_channels = 2,
               .out_channels = 100'000'000,
               .input = {2},
               .filter = {1}},
              target);
}

// Stretches one or two dimensions, in the order of a packed layout.
Dims StretchedStrides(test::Random& random, const Tensor& tensor) {
  std::vector<size_t> order(tensor.lengths().size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random.OneIn(2)) {
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  }
  Dims strides(order.size());
  int64_t span = 1;
  for (const size_t dimension : order) {
    const bool stretches = span < 1 << 26 && random.OneIn(3);
    strides[dimension] = stretches ? random.Between(1 << 26, 1 << 29) : span;
    span += (tensor.lengths()[dimension] - 1) * strides[dimension];
  }
  return strides;
}

// Few elements, far apart: jobs and segments by the dozen, and all of them run.
TEST(GpuHugeTest, SmallProblemsWithHugeSteps) {
  test::Random random(3);
  int segmented = 0;
  int cut = 0;
  int others = 0;
  for (int i = 0; i < 400; ++i) {
    Convolution c = {.direction = static_cast<Direction>(random.Between(0, 2)),
                     .type = static_cast<DataType>(random.Between(0, 2)),
                     .batch = random.Between(1, 3),
                     .groups = random.Between(1, 2),
                     .input = {random.Between(1, 4), random.Between(1, 20)},
                     .filter = {random.Between(1, 3), random.Between(1, 3)},
                     .stride = {random.Between(1, 2), random.OneOf({1, 1, 2})},
                     .dilation = {1, 1},
                     .pad = {random.Between(0, 1), random.Between(0, 2)}};
    c.in_channels = c.groups * random.Between(1, 12);
    c.out_channels = c.groups * random.Between(1, 12);
    if (const int64_t axis = random.Between(0, 4); axis < 2) {
      // Most taps, and most outputs' windows, are then far out in the padding.
      const int64_t far = random.OneOf(
          {1 << 25, (1 << 28) + 1, int64_t{1} << 33, int64_t{1} << 55});
      c.pad[axis] = far;
      c.filter[axis] = 3;
      (random.OneIn(2) ? c.dilation : c.stride)[axis] = far;
    }
    const Problem packed = Problem::Create(c).value();
    c.x_layout = StretchedStrides(random, packed.x());
    c.w_layout = StretchedStrides(random, packed.w());
    c.y_layout = StretchedStrides(random, packed.y());
    const Target target = test::FamilyTargets()[i % 6];
    const Plan plan =
        Plan::Create(c, target,
                     {.solver = "gpu_igemm",
                      .config = "tile_rows=64,tile_columns=64,split=" +
                                std::to_string(1 + i % 5 / 4)})
            .value();
    const Cuts cuts = CutsOf(plan);
    if (cuts.jobs * cuts.segments > 200) continue;
    segmented += cuts.segments > 1 ? 1 : 0;
    cut += cuts.jobs > 4 ? 1 : 0;
    ASSERT_TRUE(test::SimulatesCorrectly(
        c, plan, {.small_integers = true, .sparse = true}));
    // Winograd takes the same cuts, and the direct kernel what it can.
    const auto other = Plan::Create(
        c, target,
        {.solver = std::array{"gpu_winograd_f2x3", "gpu_winograd_f3x2",
                              "gpu_direct"}[i / 6 % 3]});
    if (!other.ok() || cuts.jobs * cuts.segments > 40) continue;
    ++others;
    ASSERT_TRUE(test::SimulatesCorrectly(
        c, *other, {.small_integers = true, .sparse = true}));
  }
  EXPECT_GT(others, 70);
  EXPECT_GT(segmented, 100);
  EXPECT_GT(cut, 50);
}

}  // namespace
}  // namespace kiln
