// Worked examples of how the CPU kernels cut and copy a problem. The examples
// in the headers' comments and in docs/cpu-kernels.md are among them.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bench/reference/elements.h"
#include "gtest/gtest.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/igemm/sums.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/strided_ranges.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/cpu/solvers/gemm_lowering.h"

namespace kiln::cpu {
namespace {

using kernels::StridedRanges;
using Indexes = std::vector<int64_t>;
using Ranges = std::vector<Indexes>;

// One axis of a forward pass.
struct Window {
  int64_t outputs;
  int64_t taps;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

// One sample and one channel, with this window on W.
Correlation AlongW(const Window& window) {
  Correlation c;
  c.extent = {1, 1, 1, 1,
              (window.outputs - 1) * window.stride +
                  (window.taps - 1) * window.dilation + 1 - 2 * window.padding};
  c.rows[kWAxis] = window.outputs;
  c.k[kWAxis] = window.taps;
  c.origin[kWAxis] = -window.padding;
  c.row_step[kWAxis] = window.stride;
  c.k_step[kWAxis] = window.dilation;
  c.a_strides[kWAxis] = 1;
  return c;
}

// Boxes.

TEST(BoxTest, FitSizesKeepsTheLastAxesWholeAndCutsOne) {
  // Six rows of 56 fit in 384.
  EXPECT_EQ(FitSizes({8, 1, 1, 56, 56}, 384), (PerAxis{1, 1, 1, 6, 56}));
  // Seven whole images would fit, but 4 + 4 is more even than 7 + 1.
  EXPECT_EQ(FitSizes({8, 1, 1, 7, 7}, 384), (PerAxis{4, 1, 1, 7, 7}));
  // A third of 1000 is rounded up to whole cache lines.
  EXPECT_EQ(FitSizes({1, 1, 1, 1, 1000}, 384), (PerAxis{1, 1, 1, 1, 336}));
  // A K of 64 channels and 3 x 3 taps is cut between channels.
  EXPECT_EQ(FitSizes({1, 64, 1, 3, 3}, 384), (PerAxis{1, 32, 1, 3, 3}));
}

TEST(BoxTest, ATilingCountsTheLastAxisFastestAndShrinksAtTheEdges) {
  const Tiling tiling({.begin = {0, 0, 0, 10, 0}, .size = {1, 1, 1, 5, 8}},
                      {1, 1, 1, 2, 4});
  EXPECT_EQ(tiling.count(), 3 * 2);
  EXPECT_EQ(tiling[1].begin, (PerAxis{0, 0, 0, 10, 4}));
  EXPECT_EQ(tiling[1].size, (PerAxis{1, 1, 1, 2, 4}));
  EXPECT_EQ(tiling[4].begin, (PerAxis{0, 0, 0, 14, 0}));
  EXPECT_EQ(tiling[4].size, (PerAxis{1, 1, 1, 1, 4}));
}

TEST(BoxTest, AChannelsLastTensorHasItsKAxisFastest) {
  const PerAxis sizes = {2, 8, 3, 4, 5};
  const PerAxis strides = {480, 1, 160, 40, 8};
  const AxisOrder order = MemoryOrder(strides);
  EXPECT_EQ(order, (AxisOrder{kRowAxis, kDAxis, kHAxis, kWAxis, kKAxis}));
  EXPECT_EQ(Pitches(sizes, order), strides);
}

TEST(BoxTest, FitSizesAroundKeepsAGranuleOfChannels) {
  EXPECT_EQ(FitSizesAround({1, 256, 1, 3, 3}, 384, kKAxis, 16),
            (PerAxis{1, 32, 1, 3, 3}));
  EXPECT_EQ(FitSizesAround({1, 21, 1, 64, 64}, 384, kKAxis, 32),
            (PerAxis{1, 21, 1, 1, 16}));
}

TEST(BoxTest, ListOffsetsFollowsTheGivenOrder) {
  const auto list = [](const AxisOrder& order) {
    std::vector<Step> steps(6);
    ListOffsets(
        {.size = {1, 1, 1, 2, 3}}, order, Step{100, 0},
        [](size_t axis, int64_t i) {
          return Step{axis == kHAxis ? 10 * i : i, 0};
        },
        steps.data());
    Indexes offsets(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) offsets[i] = steps[i].a;
    return offsets;
  };
  EXPECT_EQ(list(kAxisOrder), (Indexes{100, 101, 102, 110, 111, 112}));
  EXPECT_EQ(list({kRowAxis, kKAxis, kDAxis, kWAxis, kHAxis}),
            (Indexes{100, 110, 101, 111, 102, 112}));
}

TEST(TaskTest, TheFirstSlicesTakeTheOddBlocks) {
  Indexes counts;
  for (const int64_t slice : {0, 1, 2}) {
    counts.push_back(Task{{}, {}, slice, 3}.SliceOf(7).count());
  }
  EXPECT_EQ(counts, (Indexes{3, 2, 2}));
}

// The implicit GEMM's view of a layer.

Gemm GemmOf(const Convolution& convolution,
            const internal::GemmOptions& options = {}) {
  return LowerToGemm(
      internal::Access::ShapeOf(Problem::Create(convolution).value()), options,
      0);
}

TEST(GemmTest, FiveChannelsMakeThreePairs) {
  Convolution c = {.type = DataType::kInt8,
                   .in_channels = 5,
                   .out_channels = 2,
                   .input = {8},
                   .filter = {3}};
  const Gemm spread = GemmOf(c);
  EXPECT_EQ(spread.k[kKAxis], 3);
  EXPECT_EQ(spread.packing.b_slot_stride, 3 * 3);
  EXPECT_EQ(spread.packing.fuller_words, 2);
  c.w_layout = Packed::kChannelsLast;
  EXPECT_EQ(GemmOf(c).packing.b_slot_stride, 1);
  EXPECT_EQ(GemmOf(c).b_strides[kKAxis], 2);
}

TEST(GemmTest, TapsThatOnlyReadPaddingAreDropped) {
  const Gemm gemm = GemmOf({.in_channels = 1,
                            .out_channels = 1,
                            .input = {33, 40},
                            .filter = {3},
                            .dilation = {36},
                            .pad = {36}});
  EXPECT_EQ(gemm.k, (PerAxis{1, 1, 1, 1, 3}));
  EXPECT_EQ(gemm.b_offset, 3);
}

TEST(GemmTest, EachFoldedPhaseHasItsOwnTaps) {
  const Gemm gemm = GemmOf({.direction = Direction::kBackwardData,
                            .in_channels = 1,
                            .out_channels = 1,
                            .input = {8},
                            .filter = {3},
                            .stride = {2},
                            .pad = {1}},
                           {.folds_phases = true});
  EXPECT_EQ(gemm.origin[kWAxis], 1);
  Ranges taps;
  ForEachPhaseRegion(gemm, {{.size = gemm.column_parts}, {.size = gemm.k}},
                     [&](const Region& region) {
                       taps.emplace_back();
                       for (int64_t t = region.k.begin[kWAxis];
                            t < region.k.end(kWAxis); ++t) {
                         taps.back().push_back(gemm.folded[kWAxis].first_tap +
                                               region.box.begin[kWAxis] +
                                               2 * t);
                       }
                     });
  EXPECT_EQ(taps, (Ranges{{1}, {0, 2}}));
}

TEST(GemmTest, SkippingThePaddingOf3x3MakesNineRegions) {
  const Gemm gemm = GemmOf({.in_channels = 1,
                            .out_channels = 1,
                            .input = {7, 7},
                            .filter = {3},
                            .pad = {1}},
                           {.skips_padding = true});
  Indexes rows;
  Indexes taps;
  ForEachRowRegion(gemm, {{.size = gemm.rows}, {.size = gemm.k}},
                   [&](const Region& region) {
                     rows.push_back(Volume(region.box.size));
                     taps.push_back(Volume(region.k.size));
                   });
  EXPECT_EQ(rows, (Indexes{1, 5, 1, 5, 25, 5, 1, 5, 1}));
  EXPECT_EQ(taps, (Indexes{4, 6, 4, 6, 9, 6, 4, 6, 4}));
}

TEST(SumLayoutTest, ASpanRunsOnThroughThePatchsPadding) {
  const Gemm gemm = GemmOf({.in_channels = 1,
                            .out_channels = 1,
                            .input = {14, 14},
                            .filter = {3},
                            .pad = {1}},
                           {.in_lanes = InLanes::kRows});
  const PatchLayout patch(gemm, DataType::kFp32, 8, gemm.rows, gemm.k, 1);
  const SumLayout sums(gemm, patch, false, 8, gemm.rows, gemm.column_parts, 9);
  EXPECT_EQ(sums.SpanOf(gemm.rows), 13 * 16 + 14);
}

TEST(PatchLayoutTest, AGroupsChannelsContinueThoseOfTheLast) {
  const Gemm gemm = GemmOf({.in_channels = 32,
                            .out_channels = 32,
                            .groups = 16,
                            .input = {16, 16},
                            .filter = {1}},
                           {.in_lanes = InLanes::kRows});
  const PatchLayout patch(gemm, DataType::kFp32, 8, gemm.rows, gemm.k, 16);
  // A channel's 256 words are padded to 17 cache lines, but a group is not.
  EXPECT_EQ(patch.KOffset(kKAxis, 1), 17 * 16);
  EXPECT_EQ(patch.group_pitch(), 2 * 17 * 16);
}

// Patches. Each element of A is 100 plus its offset, so 0 is padding.

struct LoadedPatch {
  std::vector<float> words;
  Indexes tap_offsets;
};

// The patch of a whole window, without the spare words after it.
LoadedPatch PatchOf(const Window& window, InLanes in_lanes) {
  Gemm gemm = {AlongW(window)};
  gemm.in_lanes = in_lanes;
  // An fp16 tensor is always copied.
  std::vector<uint16_t> a(64);
  for (int64_t i = 0; i < 64; ++i) {
    reference::WriteElement(DataType::kFp16, static_cast<double>(100 + i),
                            a.data(), i);
  }
  // One lane, so that no pitch is rounded up.
  const PatchLayout layout(gemm, DataType::kFp16, 1, gemm.rows, gemm.k, 1);
  LoadedPatch patch = {std::vector<float>(layout.words(), -1), {}};
  Patch(*CompiledKernels(kInstructionSets[0]), gemm, layout,
        {DataType::kFp16, reinterpret_cast<const std::byte*>(a.data())},
        reinterpret_cast<Word*>(patch.words.data()))
      .Load({.size = gemm.rows}, {.size = gemm.k}, {0, 1});
  patch.words.resize(layout.words() - kMaxLanes);
  for (int64_t tap = 0; tap < window.taps; ++tap) {
    patch.tap_offsets.push_back(layout.KOffset(kWAxis, tap));
  }
  return patch;
}

TEST(PatchTest, WindowsOverlapAndPaddingIsWrittenOut) {
  const LoadedPatch patch =
      PatchOf({.outputs = 4, .taps = 3, .padding = 1}, InLanes::kColumns);
  EXPECT_EQ(patch.words, (std::vector<float>{0, 100, 101, 102, 103, 0}));
  EXPECT_EQ(patch.tap_offsets, (Indexes{0, 1, 2}));
}

TEST(PatchTest, RowsInTheLanesAreNeighboursWhateverTheStride) {
  const LoadedPatch patch =
      PatchOf({.outputs = 4, .taps = 3, .stride = 2}, InLanes::kRows);
  // The last position is beyond A.
  EXPECT_EQ(patch.words, (std::vector<float>{100, 102, 104, 106, 108,  //
                                             101, 103, 105, 107, 0}));
  EXPECT_EQ(patch.tap_offsets, (Indexes{0, 5, 1}));
}

TEST(PatchTest, ALargeStrideLeavesOutTheGaps) {
  const LoadedPatch patch =
      PatchOf({.outputs = 4, .taps = 3, .stride = 8}, InLanes::kRows);
  EXPECT_EQ(patch.words, (std::vector<float>{100, 108, 116, 124,  //
                                             101, 109, 117, 125,  //
                                             102, 110, 118, 126}));
  EXPECT_EQ(patch.tap_offsets, (Indexes{0, 4, 8}));
}

TEST(PatchTest, OtherwiseTheSectionsKeepTheOrderOfA) {
  const LoadedPatch patch =
      PatchOf({.outputs = 3, .taps = 3, .stride = 8}, InLanes::kColumns);
  EXPECT_EQ(patch.words,
            (std::vector<float>{100, 101, 102, 108, 109, 110, 116, 117, 118}));
}

TEST(PatchTest, ChannelsLastIsReadInPlaceUnlessItNeedsZeros) {
  Convolution c = {.in_channels = 16,
                   .out_channels = 4,
                   .input = {8},
                   .filter = {3},
                   .pad = {1}};
  c.x_layout = Packed::kChannelsLast;
  EXPECT_FALSE(ReadsAInPlace(GemmOf(c), DataType::kFp32, 8));
  EXPECT_TRUE(
      ReadsAInPlace(GemmOf(c, {.skips_padding = true}), DataType::kFp32, 8));
}

// Strided ranges.

Ranges List(const StridedRanges& ranges) {
  Ranges all(ranges.count());
  for (int64_t number = 0; number < ranges.count(); ++number) {
    const int64_t first = ranges.First(number);
    for (int64_t i = 0; i < ranges.ValidCount(first); ++i) {
      all[number].push_back(first + i * ranges.spacing);
    }
  }
  return all;
}

TEST(StridedRangesTest, TheLastRangesAreShort) {
  const StridedRanges ranges = {.size = 9, .spacing = 2, .length = 3};
  EXPECT_EQ(List(ranges), (Ranges{{0, 2, 4}, {1, 3, 5}, {6, 8}, {7}}));
  EXPECT_EQ(ranges.End(1), 6);
  EXPECT_EQ(ranges.End(3), 9);
}

// F(2, 3) on 8 outputs and 5 taps.
TEST(StridedRangesTest, AStrideSpacesTheTapsAndADilationTheOutputs) {
  const auto tiles = [](int64_t stride, int64_t dilation) {
    return List(StridedRanges::Of(8, stride, 5, dilation, 2));
  };
  const auto pieces = [](int64_t stride, int64_t dilation) {
    return List(StridedRanges::Of(5, dilation, 8, stride, 3));
  };
  EXPECT_EQ(tiles(2, 1), (Ranges{{0, 1}, {2, 3}, {4, 5}, {6, 7}}));
  EXPECT_EQ(pieces(2, 1), (Ranges{{0, 2, 4}, {1, 3}}));
  EXPECT_EQ(tiles(1, 2), (Ranges{{0, 2}, {1, 3}, {4, 6}, {5, 7}}));
  EXPECT_EQ(pieces(1, 2), (Ranges{{0, 1, 2}, {3, 4}}));
  // Equal steps cancel.
  EXPECT_EQ(tiles(2, 2), tiles(1, 1));
  EXPECT_EQ(pieces(2, 2), pieces(1, 1));
}

// Winograd's forms.

TiledAxis Cut(const Window& window, int32_t points) {
  return WinogradForm(AlongW(window), {points, points}, kKAxis).w;
}

TEST(WinogradFormTest, FourPointsCutFiveTapsInto2And2And1) {
  const TiledAxis axis = Cut({.outputs = 12, .taps = 5}, 4);
  EXPECT_EQ(List(axis.tiles),
            (Ranges{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {9, 10, 11}}));
  EXPECT_EQ(List(axis.pieces), (Ranges{{0, 1}, {2, 3}, {4}}));
}

TEST(WinogradFormTest, SixPointsCutFiveTapsInto3And2) {
  const TiledAxis axis = Cut({.outputs = 12, .taps = 5}, 6);
  EXPECT_EQ(List(axis.tiles),
            (Ranges{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}}));
  EXPECT_EQ(List(axis.pieces), (Ranges{{0, 1, 2}, {3, 4}}));
}

TEST(WinogradFormTest, TheCutDependsOnTheOutputsToo) {
  EXPECT_EQ(List(Cut({.outputs = 14, .taps = 5}, 4).pieces),
            (Ranges{{0, 1, 2}, {3, 4}}));
  EXPECT_EQ(List(Cut({.outputs = 14, .taps = 5}, 6).pieces),
            (Ranges{{0, 1, 2, 3, 4}}));
}

TEST(WinogradFormTest, AStrideOfTwoPartsEvenTapsFromOdd) {
  const Window window = {.outputs = 12, .taps = 5, .stride = 2};
  EXPECT_EQ(Cut(window, 4).tiles.length, 3);
  EXPECT_EQ(List(Cut(window, 4).pieces), (Ranges{{0, 2}, {1, 3}, {4}}));
  EXPECT_EQ(Cut(window, 6).tiles.length, 4);
  EXPECT_EQ(List(Cut(window, 6).pieces), (Ranges{{0, 2, 4}, {1, 3}}));
}

TEST(WinogradFormTest, AnAxisWithOneTapIsSummedDirectly) {
  const WinogradForm form(AlongW({.outputs = 12, .taps = 7}), {6, 6}, kKAxis);
  EXPECT_EQ(form.h.points(), 1);
  EXPECT_EQ(form.points(), 6);
}

TEST(WinogradFormTest, TilesBecomeRowsAndPiecesJoinK) {
  Correlation c;
  c.rows = {1, 1, 1, 12, 12};
  c.k = {1, 64, 1, 5, 5};
  c.row_step = c.k_step = {1, 1, 1, 1, 1};
  const WinogradForm form(c, {6, 6}, kKAxis);
  EXPECT_EQ(form.points(), 36);
  EXPECT_EQ(form.rows, (PerAxis{1, 1, 1, 3, 3}));
  EXPECT_EQ(form.k, (PerAxis{1, 64, 1, 2, 2}));

  // Piece 1 on H and piece 0 on W are the taps {3, 4} x {0, 1, 2}.
  const Box taps = form.TapsOf(c, {{0, 0, 0, 1, 0}, {1, 64, 1, 1, 1}});
  EXPECT_EQ(taps.begin, (PerAxis{0, 0, 0, 3, 0}));
  EXPECT_EQ(taps.size, (PerAxis{1, 64, 1, 2, 3}));
  const Box rows = form.RowsOf({{0, 0, 0, 1, 2}, {1, 1, 1, 1, 1}});
  EXPECT_EQ(rows.begin, (PerAxis{0, 0, 0, 4, 8}));
  EXPECT_EQ(rows.size, (PerAxis{1, 1, 1, 4, 4}));
}

}  // namespace
}  // namespace kiln::cpu
