// The solver at its limits, and on problems at the edges of the scope.

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/dispatch/solver.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

void ExpectCorrect(const Convolution& convolution,
                   const std::string& config = "") {
  SCOPED_TRACE(ToString(convolution) + " " + config);
  CpuContext context = CpuContext::Create(2).value();
  const absl::StatusOr<Plan> plan = Plan::Create(
      convolution, Target::Cpu(), {.solver = "cpu_igemm", .config = config});
  ASSERT_TRUE(plan.ok()) << plan.status();
  const reference::Operands operands =
      reference::Operands::Create(*plan, {.guard = reference::Guard::kAfter})
          .value();
  ASSERT_TRUE(
      context.Run(*plan, operands.buffers(), operands.workspace()).ok());
  EXPECT_EQ(
      reference::Verify(convolution, operands, {.max_flops = 1e8}).failure, "");
}

TEST(CpuIgemmTest, EachLimitRefusesTheFirstValuePastIt) {
  Convolution c = {
      .in_channels = 8, .out_channels = 8, .input = {8}, .filter = {3}};
  const Target avx2 = Target::Parse("avx2").value();
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"tile_rows=4,tile_columns=24", "tile_rows=4,tile_columns=16",
       "is not a tile of the target"},
      {"across_rows=1,block_rows=16384", "across_rows=1,block_rows=16385",
       "block_rows is 16385"},
      {"block_rows=384", "across_rows=0,block_rows=385",
       "block_rows is 385, above the bound 384"},
      {"block_rows=1", "block_rows=0", "block_rows is 0"},
      {"block_columns=384", "block_columns=385", "block_columns is 385"},
      {"across_rows=0,tile_rows=6,tile_columns=16,block_columns=16",
       "across_rows=0,tile_rows=6,tile_columns=16,block_columns=15",
       "block_columns is 15"},
      {"block_depth=768", "block_depth=769", "block_depth is 769"},
      {"block_depth=1", "block_depth=0", "block_depth is 0"},
      {"split=64", "split=65", "split is 65"},
      {"split=1", "split=0", "split is 0"},
      {"across_groups=0", "across_groups=1", "across_groups is 1"},
      {"across_k=0", "across_k=1", "needs backward weights"},
      {"fold_phases=0", "fold_phases=1", "needs strided backward data"},
      {"skip_padding=1", "skip_padding=1,across_rows=1", "skip_padding is 1"},
      {"dot_product=0", "dot_product=1", "needs the target's instruction"},
  };
  for (const auto& [inside, outside, message] : cases) {
    EXPECT_TRUE(
        Plan::Create(c, avx2, {.solver = "cpu_igemm", .config = inside}).ok())
        << inside;
    EXPECT_TRUE(
        Fails(Plan::Create(c, avx2, {.solver = "cpu_igemm", .config = outside}),
              message));
  }
  EXPECT_TRUE(
      Fails(Plan::Create(c, avx2,
                         {.batch_invariant = true,
                          .solver = "cpu_igemm",
                          .config = "split=2,across_rows=0,block_rows=9"}),
            "a batch-invariant plan cannot be split"));
  c.direction = Direction::kBackwardData;
  c.stride = {2};
  EXPECT_TRUE(
      Fails(Plan::Create(c, avx2, {.solver = "cpu_igemm", .config = "split=2"}),
            "strided backward data cannot be split"));
}

TEST(CpuIgemmTest, TheLargestBlocksFitTheScratch) {
  const std::string largest =
      "block_rows=384,block_columns=384,block_depth=768";
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    // fp16 is always copied, and a stride past the filter leaves no overlap.
    Convolution c = {.type = DataType::kFp16,
                     .batch = 2,
                     .in_channels = 384,
                     .out_channels = 768,
                     .input = {48, 64},
                     .filter = {2},
                     .stride = {2},
                     .x_layout = layout,
                     .w_layout = layout,
                     .y_layout = layout};
    ExpectCorrect(c, largest + ",across_rows=0");
    ExpectCorrect(c, largest + ",across_rows=1,block_rows=16384");
    c.direction = Direction::kBackwardWeights;
    ExpectCorrect(c, largest + ",across_k=1");
    c.groups = 384;
    ExpectCorrect(c, largest + ",across_groups=1");
  }
}

TEST(CpuIgemmTest, BlocksShrinkWhereEmptyLanesWouldOverfillTheScratch) {
  const Convolution c = {.direction = Direction::kBackwardWeights,
                         .in_channels = 384,
                         .out_channels = 384,
                         .groups = 384,
                         .input = {4000},
                         .filter = {31}};
  for (const char* lanes : {"across_groups=0,across_rows=0,across_k=0",
                            "across_groups=1", "across_rows=1", "across_k=1"}) {
    ExpectCorrect(
        c, std::string("block_rows=384,block_columns=384,block_depth=768,") +
               lanes);
  }
}

// The page after each tensor faults.
TEST(CpuIgemmTest, VectorsThatRunIntoTheNextPixelStopAtTheTensorsEnd) {
  for (const int64_t groups : {2, 3, 8, 19, 40}) {
    for (const Dims& input :
         {Dims{9000}, Dims{2200, 4}, Dims{4, 2200}, Dims{21, 20, 21}}) {
      for (const int64_t stride : {1, 2}) {
        for (const Direction direction :
             {Direction::kForward, Direction::kBackwardData}) {
          Convolution c = {.direction = direction,
                           .batch = groups % 2 + 1,
                           .in_channels = groups,
                           .out_channels = groups,
                           .groups = groups,
                           .input = input,
                           .filter = {3},
                           .stride = {stride}};
          c.x_layout = c.w_layout = c.y_layout = Packed::kChannelsLast;
          ExpectCorrect(c, "across_groups=1,skip_padding=1");
          c.pad = {1};
          ExpectCorrect(c, "across_groups=1,skip_padding=1");
        }
      }
    }
  }
}

TEST(CpuIgemmTest, ServesHugeStridesDilationsAndPads) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  for (const int direction : {0, 1, 2}) {
    Convolution c = {.direction = static_cast<Direction>(direction),
                     .batch = 2,
                     .in_channels = 3,
                     .out_channels = 5,
                     .input = {4, 5},
                     .filter = {3}};
    c.stride = {kHuge, 1};
    ExpectCorrect(c);
    c.pad = {kHuge, 0};
    ExpectCorrect(c);
    c.dilation = {kHuge, kHuge};
    ExpectCorrect(c);
    c.stride = {1};
    ExpectCorrect(c);
    c.stride = {kHuge << 20, 1};
    c.pad = {kHuge << 20, 0};
    ExpectCorrect(c);
  }
}

TEST(CpuIgemmTest, AddressesElementsBeyondThirtyTwoBits) {
  // Only the pages that are touched are committed.
  constexpr int64_t kFar = (int64_t{1} << 32) + 16;
  const Convolution c = {.batch = 2,
                         .in_channels = 1,
                         .out_channels = 1,
                         .input = {2},
                         .filter = {1},
                         .x_layout = Dims{kFar, 1, 1},
                         .y_layout = Dims{1, 1, kFar}};
  const Plan plan = Plan::Create(c, Target::Cpu()).value();
  const size_t bytes = plan.problem().x().bytes() + 32;
  void* const mapping =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) {
    GTEST_SKIP() << "cannot reserve 16 GiB of addresses";
  }
  auto* const x = static_cast<float*>(mapping);
  float* const y = x + 4;
  x[0] = 1;
  x[1] = 2;
  x[kFar] = 3;
  x[kFar + 1] = 4;
  const float w = 10;
  EXPECT_TRUE(
      CpuContext::Create(1)->Run(plan, Buffers::Forward(x, &w, y)).ok());
  EXPECT_EQ(std::vector({y[0], y[kFar], y[1], y[kFar + 1]}),
            std::vector<float>({10, 20, 30, 40}));
  munmap(mapping, bytes);
}

TEST(CpuIgemmTest, Int8SumsWrapModuloTwoToThe32) {
  constexpr int64_t kTerms = (1 << 17) + 3;
  const Convolution c = {.type = DataType::kInt8,
                         .in_channels = kTerms,
                         .out_channels = 1,
                         .input = {1},
                         .filter = {1}};
  for (const Machine& machine : Machines()) {
    const Plan plan = Plan::Create(c, machine.target,
                                   {.solver = "cpu_igemm", .config = "split=2"})
                          .value();
    const reference::Operands operands =
        reference::Operands::Create(plan).value();
    std::ranges::fill(operands.bytes(reference::kX), std::byte{0x80});
    std::ranges::fill(operands.bytes(reference::kW), std::byte{0x80});
    machine.Run(plan, operands);
    EXPECT_EQ(
        *reinterpret_cast<const int32_t*>(operands.bytes(reference::kY).data()),
        static_cast<int32_t>(kTerms * 128 * 128));
  }
}

constexpr char kColumnsInLanes[] = "across_groups=0,across_rows=0,across_k=0";
constexpr char kRowsInLanes[] = "across_groups=0,across_rows=1,split=1";
constexpr char kGroupsInLanes[] = "across_groups=1,across_rows=0";

double RoundUpShare(const Convolution& c, const char* target,
                    const std::string& config) {
  return internal::RoundUpShare(
      Plan::Create(c, Target::Parse(target).value(),
                   {.solver = "cpu_igemm", .config = config})
          .value());
}

TEST(CpuIgemmTest, WholeVectorsHaveNoRoundUp) {
  // The 16 columns are one vector, though the tile has three or four.
  Convolution narrow = {.batch = 8,
                        .in_channels = 64,
                        .out_channels = 16,
                        .input = {56, 56},
                        .filter = {1, 1}};
  narrow.x_layout = narrow.w_layout = narrow.y_layout = Packed::kChannelsLast;
  EXPECT_EQ(RoundUpShare(narrow, "avx512", ""), 0);
  EXPECT_EQ(RoundUpShare(narrow, "avx512", kColumnsInLanes), 0);

  // The gradient of an image has only 3 columns, but its rows fill the lanes,
  // apart from the 2 words of padding after each 224.
  Convolution image = {.batch = 8,
                       .in_channels = 3,
                       .out_channels = 64,
                       .input = {224, 224},
                       .filter = {3, 3}};
  image.direction = Direction::kBackwardData;
  image.pad = {1, 1};
  EXPECT_LT(RoundUpShare(image, "avx512", ""), 0.01);
  EXPECT_LT(RoundUpShare(image, "avx512", kRowsInLanes), 0.01);
  EXPECT_DOUBLE_EQ(RoundUpShare(image, "avx512", kColumnsInLanes),
                   1 - 3.0 / 16);
}

TEST(CpuIgemmTest, RoundUpIsTheEmptyLanes) {
  // It has 13 x 13 outputs, which is no multiple of any tile's rows.
  Convolution c = {.in_channels = 20,
                   .out_channels = 20,
                   .input = {15, 15},
                   .filter = {3, 3}};
  EXPECT_DOUBLE_EQ(RoundUpShare(c, "avx2", kColumnsInLanes), 1 - 20.0 / 24);
  // One span runs through all 13 lines of a patch that is 15 wide.
  EXPECT_NEAR(RoundUpShare(c, "avx2", kRowsInLanes), 1 - 169.0 / 200, 1e-12);
  // With no window, it has no gaps.
  c.filter = {1, 1};
  EXPECT_NEAR(RoundUpShare(c, "avx2", kRowsInLanes), 1 - 225.0 / 232, 1e-12);
  // Three pixels of 20 groups share four vectors.
  c.groups = 20;
  c.filter = {3, 3};
  EXPECT_NEAR(RoundUpShare(c, "avx512", kGroupsInLanes), 1 - 60.0 / 64, 1e-12);
}

TEST(CpuIgemmTest, RoundUpCountsTheEmptySlotsOfWords) {
  Convolution c = {.type = DataType::kInt8,
                   .in_channels = 5,
                   .out_channels = 8,
                   .input = {9},
                   .filter = {1}};
  EXPECT_DOUBLE_EQ(RoundUpShare(c, "avx2", kColumnsInLanes), 1 - 5.0 / 6);
  EXPECT_DOUBLE_EQ(RoundUpShare(c, "avx_vnni", kColumnsInLanes), 1 - 5.0 / 8);
  // A depthwise layer has one channel for each pair.
  c.in_channels = c.out_channels = c.groups = 16;
  EXPECT_DOUBLE_EQ(RoundUpShare(c, "avx2", kGroupsInLanes), 0.5);
}

TEST(CpuIgemmTest, EveryProblemHasAPlanWithNoWorkspaceThatItsTextReproduces) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    Convolution c = RandomConvolution(random);
    c.x_layout = c.w_layout = c.y_layout = Packed::kChannelsLast;
    c.batch <<= random.Between(0, 36);
    for (const Target& target : CpuTargets()) {
      EXPECT_EQ(Plan::Create(c, target, {.workspace_limit = 0})
                    .value()
                    .workspace_size(),
                0);
      const Plan plan = Plan::Create(c, target).value();
      const Policy same = {.solver = std::string(plan.solver()),
                           .config = plan.config()};
      EXPECT_EQ(Plan::Create(c, target, same).value().config(), plan.config());
    }
  }
}

}  // namespace
}  // namespace kiln::test
