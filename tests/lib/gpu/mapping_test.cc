// Worked examples of how a convolution is laid onto the GPU's kernels, and the
// soundness of the bounds that let the dispatcher skip work.

#include "lib/gpu/igemm/mapping.h"

#include <array>
#include <cstdint>
#include <optional>

#include "gtest/gtest.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/direct/blocks.h"
#include "lib/gpu/index_layout.h"
#include "tests/support/random_problem.h"

namespace kiln::internal {
namespace {

using gpu::Load;
using Sizes = PerDim<int64_t>;

TEST(IndexLayoutTest, HolesRoundEachTapsChannelsUpToWholeChunks) {
  const IndexLayout k = {.order = {kKAxis, /*spatial_first=*/true},
                         .box = {1, 3, 3, 20},
                         .first_contiguous_dim = 3,
                         .chunk = 8};
  EXPECT_EQ(k.Count(k.box), 9 * 24);
  const gpu::Numbering numbering = k.Number(k.box);
  EXPECT_TRUE(numbering[100].exists);
  EXPECT_EQ(numbering[100].dims, (gpu::DimValues{0, 1, 1, 4}));
  EXPECT_FALSE(numbering[22].exists);
}

TEST(IndexLayoutTest, AContiguousRangeEndsAtAGapOrABorder) {
  const auto length = [](const PerDim<Wide>& strides, bool w_has_border) {
    return FindContiguous({1, 3, 3, 20}, strides, {false, false, w_has_border})
        .value_or(ContiguousRange())
        .length;
  };
  EXPECT_EQ(length({0, 60, 20, 1}, false), 180);
  EXPECT_EQ(length({0, 200, 20, 1}, false), 60);
  EXPECT_EQ(length({0, 200, 20, 1}, true), 20);
  EXPECT_EQ(length({0, 10, 1, 100}, false), 0);
}

TEST(IndexLayoutTest, ABoxIsCutEvenlyAlongOneDim) {
  EXPECT_EQ(FitBox({4, 1, 10, 8}, 50, {}), (Sizes{1, 1, 5, 8}));

  // The last dim takes 7 of the 100, and three more steps of 30 fit the rest.
  std::array budget = {Budget{.steps = {0, 0, 30, 1}, .left = 100}};
  EXPECT_EQ(FitBox({4, 1, 10, 8}, 1000, budget), (Sizes{1, 1, 4, 8}));
  EXPECT_EQ(static_cast<int64_t>(budget[0].left), 3);
}

// A problem, and the request that a solver would get for it.
struct Example {
  explicit Example(const Convolution& convolution)
      : problem(Problem::Create(convolution).value()) {}

  // With a tile of 64x64.
  std::optional<IgemmMapping> Map(Load a, Load b) const {
    const gpu::IgemmShape kernel = {request.shape.type, 64, 64, a, b};
    const IgemmMapper mapper(request);
    if (!mapper.Allows(kernel)) return std::nullopt;
    return mapper.Map(kernel);
  }

  const Problem problem;
  const Target target = Target::Parse("gfx1100").value();
  const Request request = {Access::ShapeOf(problem), target};
};

Convolution TwentyChannels(Packed layout) {
  return {.type = DataType::kFp16,
          .in_channels = 20,
          .out_channels = 64,
          .input = {14, 14},
          .filter = {3, 3},
          .pad = {1},
          .x_layout = layout,
          .w_layout = layout,
          .y_layout = layout};
}

TEST(MappingTest, ChannelsLastLoadsBothInputsAlongOneTapsChannels) {
  const Example example(TwentyChannels(Packed::kChannelsLast));
  const IgemmMapping mapping =
      example.Map(Load::kAlongK, Load::kAlongK).value_or(IgemmMapping());
  // w is contiguous through all 180, but must have the holes that x has.
  EXPECT_EQ(mapping.a_contiguous.length, 20);
  EXPECT_EQ(mapping.b_contiguous.length, 20);
  EXPECT_EQ(mapping.steps, 7);
  EXPECT_TRUE(mapping.shifts_a);
  EXPECT_EQ(mapping.tiles, 4);  // 196 rows.
  EXPECT_FALSE(example.Map(Load::kOuter, Load::kAlongK).has_value());
}

TEST(MappingTest, ChannelsFirstLoadsXAlongTheLinesOfTheImage) {
  const Example example(TwentyChannels(Packed::kChannelsFirst));
  const IgemmMapping mapping =
      example.Map(Load::kOuter, Load::kAlongK).value_or(IgemmMapping());
  EXPECT_TRUE(mapping.a_contiguous.has_border);
  EXPECT_EQ(mapping.rows.Count(mapping.rows.box), 14 * 16);
  EXPECT_EQ(mapping.steps, 6);  // 180 and 4 holes.
  EXPECT_FALSE(example.Map(Load::kAlongK, Load::kAlongK).has_value());
}

TEST(MappingTest, AFourGibibyteImageIsCutIntoSegmentsAndJobs) {
  const Example example({.in_channels = 4,
                         .out_channels = 1,
                         .input = {16384, 16384},
                         .filter = {1}});
  const IgemmMapping mapping =
      example.Map(Load::kGather, Load::kGather).value_or(IgemmMapping());
  EXPECT_EQ(mapping.segments, 2);
  EXPECT_EQ(mapping.k.box, (Sizes{1, 1, 1, 2}));
  EXPECT_EQ(mapping.jobs, 4);
  EXPECT_EQ(mapping.rows.box, (Sizes{1, 1, 4096, 16384}));
}

TEST(MappingTest, EachPhaseOfBackwardDataIsAJobWithItsOwnTaps) {
  const Example example({.direction = Direction::kBackwardData,
                         .in_channels = 1,
                         .out_channels = 1,
                         .input = {9},
                         .filter = {3},
                         .stride = {2}});
  EXPECT_EQ(
      example.Map(Load::kGather, Load::kGather).value_or(IgemmMapping()).jobs,
      2);
  const Lowering lowering(example.request.shape, false);
  const SubProblem even = lowering.Lower(0, 0);
  EXPECT_EQ(even.correlation.rows.back(), 5);
  EXPECT_EQ(even.correlation.k.back(), 2);  // w[0] and w[2].
  EXPECT_EQ(even.correlation.k_step.back(), -1);
  const SubProblem odd = lowering.Lower(0, 1);
  EXPECT_EQ(odd.correlation.rows.back(), 4);
  EXPECT_EQ(odd.correlation.k.back(), 1);
  EXPECT_EQ(odd.b_offset, 1);  // w[1].
}

TEST(DirectBlocksTest, ABudgetGivesEqualBlocksWithAHalo) {
  const Example example({.type = DataType::kFp16,
                         .in_channels = 32,
                         .out_channels = 32,
                         .groups = 32,
                         .input = {28, 28},
                         .filter = {3, 3},
                         .pad = {1}});
  const DirectBlocks blocks(
      example.request.shape, example.request.largest,
      {.packs = 2, .samples = 1, .channels = 1, .pixels = 200, .taps = 9});
  EXPECT_EQ(blocks.c, (PerCoordinate{1, 1, 14, 14, 1, 2}));
  EXPECT_EQ(blocks.b, (PerCoordinate{1, 1, 3, 3, 1, 2}));
  EXPECT_EQ(blocks.a, (PerCoordinate{1, 1, 16, 16, 1, 2}));
  EXPECT_EQ(static_cast<int64_t>(blocks.TilesPerLeadingBlock()), 8);
}

// ListCandidates skips nothing, so it shows what the bounds might have hidden.
TEST(BoundsTest, NoConfigurationCostsLessThanItsBoundOrThanTheChoice) {
  const Catalog without_tables = {Solvers(), {}};
  const Policy policy = {.winograd = Winograd::kRoundedTransforms};
  test::Random random(11);
  for (int i = 0; i < 600; ++i) {
    Convolution c = test::RandomConvolution(random);
    // Bounds bite only on large problems, and packed ones can simply grow.
    c.x_layout = c.w_layout = c.y_layout =
        i % 2 == 0 ? Packed::kChannelsFirst : Packed::kChannelsLast;
    c.batch <<= random.Between(0, 12);
    c.in_channels <<= random.Between(0, 5);
    c.out_channels <<= random.Between(0, 5);
    const Problem problem = Problem::Create(c).value();
    const Target target =
        Target::Parse(std::array{"gfx942", "gfx1030", "gfx1151@5"}[i % 3])
            .value();
    SCOPED_TRACE(test::ToString(c));

    const Request request = {Access::ShapeOf(problem), target};
    const Choice chosen =
        Dispatch(without_tables, problem, target, policy).value();
    for (const Choice& other :
         ListCandidates(without_tables, problem, target, policy)) {
      ASSERT_GE(other.cost, other.solver->Screen(request).cost);
      // The tuner's further configurations of Winograd may be cheaper.
      if (other.source == Source::kModel ||
          other.solver->traits().algorithm != Algorithm::kWinograd) {
        ASSERT_GE(other.cost, chosen.cost);
      }
    }
  }
}

}  // namespace
}  // namespace kiln::internal
