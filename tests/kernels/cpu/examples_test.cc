// Worked examples of how the CPU kernels cut and copy a problem. The examples
// in the headers' comments and in docs/cpu-kernels.md are among them.

#include <cstdint>
#include <numeric>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/row_lanes.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/strided_ranges.h"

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

TEST(BoxTest, ListOffsetsFollowsTheGivenOrder) {
  const Box box = {.size = {1, 1, 1, 2, 3}};
  const PerAxis strides = {0, 0, 0, 10, 1};
  Indexes offsets(6);
  ListOffsets(box, kAxisOrder, strides, offsets.data());
  EXPECT_EQ(offsets, (Indexes{0, 1, 2, 10, 11, 12}));
  ListOffsets(box, {kRowAxis, kKAxis, kDAxis, kWAxis, kHAxis}, strides,
              offsets.data());
  EXPECT_EQ(offsets, (Indexes{0, 10, 1, 11, 2, 12}));
}

TEST(TaskTest, TheFirstSlicesTakeTheOddBlocks) {
  Indexes counts;
  for (const int64_t slice : {0, 1, 2}) {
    counts.push_back(Task{{}, 0, 1, slice, 3}.SliceOf(7).count());
  }
  EXPECT_EQ(counts, (Indexes{3, 2, 2}));
}

TEST(PackedKTest, FiveChannelsMakeThreePairs) {
  const PackedK k({}, OperandFormat::kInt16Pairs, {.size = {1, 5, 1, 1, 1}});
  EXPECT_EQ(k.lines(), 3);
  EXPECT_EQ(k.High().begin[kKAxis], 2);
  EXPECT_EQ(
      PackedK({}, OperandFormat::kFp32, {.size = {1, 5, 1, 1, 1}}).lines(), 5);
}

TEST(RowLanesTest, EachWRangeTakesWholeVectors) {
  EXPECT_EQ(SlotCount({1, 1, 1, 3, 14}, 8), 6);
}

// Patches. Each element of A is 100 plus its offset, so 0 is padding.

class PatchTest : public testing::Test {
 protected:
  PatchTest() { std::iota(a_.begin(), a_.end(), 100.0F); }

  // Loads the patch of all of `c`.
  Patch Load(const Correlation& c, InLanes in_lanes = InLanes::kColumns) {
    return LoadPatch(*CompiledKernels(kInstructionSets[0]),
                     {c, DataType::kFp32, a_.data(), in_lanes},
                     {.size = c.rows}, {.size = c.k},
                     reinterpret_cast<Word*>(buffer_.data()));
  }

  std::vector<float> Copied(const Patch& patch) const {
    return {buffer_.begin(), buffer_.begin() + patch.words};
  }

  const void* a() const { return a_.data(); }

 private:
  std::vector<float> a_ = std::vector<float>(64);
  std::vector<float> buffer_ = std::vector<float>(64, -1.0F);
};

TEST_F(PatchTest, OverlappingWindowsShareTheirElements) {
  const Patch patch = Load(AlongW({.outputs = 4, .taps = 3}));
  EXPECT_EQ(Copied(patch), (std::vector<float>{100, 101, 102, 103, 104, 105}));
  EXPECT_EQ(patch.row_strides[kWAxis], 1);
  EXPECT_EQ(patch.k_strides[kWAxis], 1);
}

TEST_F(PatchTest, PaddingIsWrittenOutAsZeros) {
  const Correlation c = AlongW({.outputs = 4, .taps = 3, .padding = 1});
  EXPECT_EQ(Copied(Load(c)), (std::vector<float>{0, 100, 101, 102, 103, 0}));
  const Box bounds = PatchBounds(c, {.size = c.rows}, {.size = c.k});
  EXPECT_EQ(bounds.begin[kWAxis], 0);
  EXPECT_EQ(bounds.size[kWAxis], 4);
}

TEST_F(PatchTest, ASmallStrideOnlySpacesTheRows) {
  const Patch patch = Load(AlongW({.outputs = 4, .taps = 3, .stride = 2}));
  EXPECT_EQ(Copied(patch),
            (std::vector<float>{100, 101, 102, 103, 104, 105, 106, 107, 108}));
  EXPECT_EQ(patch.row_strides[kWAxis], 2);
  EXPECT_EQ(patch.k_strides[kWAxis], 1);
}

TEST_F(PatchTest, ALargeStrideLeavesOutTheGaps) {
  const Patch patch = Load(AlongW({.outputs = 4, .taps = 3, .stride = 8}));
  EXPECT_EQ(Copied(patch), (std::vector<float>{100, 108, 116, 124,  //
                                               101, 109, 117, 125,  //
                                               102, 110, 118, 126}));
  EXPECT_EQ(patch.row_strides[kWAxis], 1);
  EXPECT_EQ(patch.k_strides[kWAxis], 4);
}

TEST_F(PatchTest, RowsInTheLanesAreNeighboursWhateverTheStride) {
  const Patch patch =
      Load(AlongW({.outputs = 4, .taps = 3, .stride = 2}), InLanes::kRows);
  EXPECT_EQ(Copied(patch), (std::vector<float>{100, 102, 104, 106,  //
                                               101, 103, 105, 107,  //
                                               102, 104, 106, 108}));
  EXPECT_EQ(patch.row_strides[kWAxis], 1);
}

TEST_F(PatchTest, AChannelsLast1x1LayerIsReadInPlace) {
  Correlation c = AlongW({.outputs = 4, .taps = 1});
  c.k[kKAxis] = c.extent[kKAxis] = 16;
  c.k_step[kKAxis] = 1;
  c.a_strides[kKAxis] = 1;
  c.a_strides[kWAxis] = 16;
  const Patch patch = Load(c);
  EXPECT_EQ(patch.first, a());
  EXPECT_EQ(patch.words, 0);
  EXPECT_EQ(patch.row_strides[kWAxis], 16);
  EXPECT_EQ(patch.k_strides[kKAxis], 1);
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
