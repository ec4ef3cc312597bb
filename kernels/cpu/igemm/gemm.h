// A Correlation as the implicit GEMM takes it: with all groups, perhaps with
// all phases, and with K counted in words.

#ifndef KILN_KERNELS_CPU_IGEMM_GEMM_H_
#define KILN_KERNELS_CPU_IGEMM_GEMM_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// The index that the lanes of a vector run along.
enum class InLanes : uint8_t {
  kColumns,  // A is broadcast. This suits most layers.
  kRows,     // B is broadcast. For few columns, or channels first.
  kGroups,   // Nothing is broadcast. For depthwise layers and narrow groups.
  kK,        // Nor here. For weight gradients with few channels.
};

// With K in the lanes, an output has this many partial sums, whatever the
// vector's width. Term i along W goes to sum i % kPartialSums.
inline constexpr int64_t kPartialSums = kMaxLanes;

// One axis of strided backward data, with its phases *folded* into the columns.
// The phases read the same A, so they can share a patch and the lanes, and
// their outputs can be interleaved before they are stored.
//
// Row i and phase p give output i * stride + p, and k's part t stands for tap
// first_tap + p + t * stride. Each phase takes only the t whose taps exist.
// With 3 taps, a stride of 2 and a padding of 1, first_tap is -1:
//
//             t = 0      t = 1
//   A         dy[i + 1]  dy[i]
//   phase 0   -          w[1]
//   phase 1   w[0]       w[2]
//
// The defaults are for an axis that is not folded.
struct FoldedAxis {
  int64_t stride = 1;
  int64_t first_tap = 0;
  int64_t taps = std::numeric_limits<int64_t>::max();
  int64_t last_row_phases = 1;  // C may end before the last row's last phase.
  int64_t c_stride = 0;         // From one phase to the next.
  int64_t b_stride = 0;
};

// How values of k share words. They are taken along one axis, which has no rows
// and no padding. Five channels in pairs make three words, in one of two ways:
//
//   neighbouring slots   (0, 1) (2, 3) (4, -)
//   spread slots         (0, 3) (1, 4) (2, -)
//
// An empty slot is 0. Spreading keeps the copy of a channels-first filter long:
// channels 0 to 2, with all their taps, are one contiguous range.
struct WordPacking {
  // Calls `visit(words, slots)` for the parts of `words` with the same count.
  template <typename Visitor>
  void ForEachPart(Range words, Visitor visit) const {
    const int64_t edge = std::clamp(fuller_words, words.begin, words.end);
    if (words.begin < edge) visit(Range{words.begin, edge}, fuller_slots);
    if (edge < words.end) visit(Range{edge, words.end}, other_slots);
  }

  size_t axis = kKAxis;
  int64_t a_slot_stride = 0;
  int64_t b_slot_stride = 0;
  // The first words have `fuller_slots` in use, and the rest `other_slots`.
  int64_t fuller_words = std::numeric_limits<int64_t>::max();
  int32_t fuller_slots = 1;
  int32_t other_slots = 1;
};

// The Correlation is that of group 0 and, if they are folded, of phase 0.
struct Gemm : Correlation {
  // For each part of a column; see kGroupAxis.
  PerAxis BColumnStrides() const {
    return {b_group_stride, b_column_stride, folded[kDAxis].b_stride,
            folded[kHAxis].b_stride, folded[kWAxis].b_stride};
  }
  PerAxis CColumnStrides() const {
    return {columns * c_column_stride, c_column_stride, folded[kDAxis].c_stride,
            folded[kHAxis].c_stride, folded[kWAxis].c_stride};
  }

  bool IsLanewise() const {
    return in_lanes == InLanes::kGroups || in_lanes == InLanes::kK;
  }

  // Whether any row reads the padding on this axis.
  bool ReachesPadding(size_t axis) const {
    const int64_t taps = (k[axis] - 1) * k_step[axis];
    return origin[axis] + std::min<int64_t>(taps, 0) < 0 ||
           origin[axis] + std::max<int64_t>(taps, 0) +
                   (rows[axis] - 1) * row_step[axis] >=
               extent[axis];
  }
  bool ReachesPadding() const {
    return ReachesPadding(kDAxis) || ReachesPadding(kHAxis) ||
           ReachesPadding(kWAxis);
  }

  // The format with a flip multiplies an unsigned operand, which is broadcast,
  // by a signed one. These give the bits that make A the kind that it must be,
  // and what its zero point then is, as a word.
  uint32_t FlipOfA() const {
    return a_is_unsigned == (in_lanes == InLanes::kRows) ? InfoOf(format).flip
                                                         : 0;
  }
  uint32_t ZeroOfA() const {
    if (InfoOf(format).flip == 0) return 0;
    return static_cast<uint8_t>(zero_point) * 0x01010101U ^ FlipOfA();
  }

  PerAxis column_parts = {1, 1, 1, 1, 1};
  int64_t a_group_stride = 0;
  int64_t b_group_stride = 0;
  // In elements, from the pointers of Operands.
  int64_t a_offset = 0;
  int64_t b_offset = 0;
  int64_t c_offset = 0;
  std::array<FoldedAxis, kAxes> folded = {};

  OperandFormat format = OperandFormat::kFp32;
  // Of an int8 layer's A. With rows in the lanes, ZeroOfA must be 0.
  bool a_is_unsigned = false;
  int32_t zero_point = 0;
  WordPacking packing = {};
  InLanes in_lanes = InLanes::kColumns;
  // Whether a row leaves out its taps in the padding, instead of multiplying
  // them by zero.
  bool skips_padding = false;
  // If above 1, a row of the micro-kernel is this many neighbours along W. That
  // fills the lanes when a depthwise layer has few groups: for an RGB filter,
  // 21 pixels make 63 lanes, and a tap's three weights are repeated to match.
  int64_t joined_pixels = 1;
  // Whether a vector of groups may run on into the next pixel of A, as it can
  // in a channels-last tensor without gaps. RunIgemmTask clears this for the
  // rows that are too near the tensor's end.
  bool may_read_next_pixel = false;
  // Whether the filter has its channels last, and those are K's or the rows'.
  bool k_has_channels_last = false;
  bool rows_have_channels_last = false;
};

// Drops the values of k at either end of an axis that only ever read padding,
// as the outer taps do if the dilation exceeds the image.
void TrimTaps(Gemm& gemm);

// Sets `joined_pixels`, for a Gemm whose B is the filter.
void JoinPixels(Gemm& gemm);

// Recounts one axis of K in words of `format`. It comes after TrimTaps.
void PackWords(OperandFormat format, Gemm& gemm);

// The sizes of blocks of at most `limit`. Those of K depend only on the plan,
// never on the task, so they fix the order of every sum. With K in the lanes,
// `limit` counts kPartialSums neighbours along W as one.
PerAxis FitK(const Gemm& gemm, int64_t limit);
PerAxis FitRows(const Gemm& gemm, const PerAxis& whole, int64_t limit);
// A block of columns may exceed a limit that is too small to fill the lanes.
PerAxis FitColumns(const Gemm& gemm, const Tile& tile, const PerAxis& whole,
                   int64_t limit);

// A part of a block's rows or columns, and the part of its K that they all use.
struct Region {
  Box box;
  Box k;
};

// Cuts `region.box`, on D, H and W, into regions whose indexes use the same
// taps, and visits each. `taps_of(axis, index, k)` narrows the Range `k`.
template <size_t kAxis = kDAxis, typename TapsOf, typename Visitor>
void ForEachRegion(const Region& region, TapsOf taps_of, Visitor visit) {
  if constexpr (kAxis == kAxes) {
    visit(region);
  } else {
    const Range all = {region.k.begin[kAxis], region.k.end(kAxis)};
    const int64_t end = region.box.end(kAxis);
    Region part = region;
    for (int64_t i = region.box.begin[kAxis]; i < end;) {
      const Range taps = taps_of(kAxis, i, all);
      part.box.begin[kAxis] = i;
      do {
        ++i;
      } while (i < end && taps_of(kAxis, i, all) == taps);
      part.box.size[kAxis] = i - part.box.begin[kAxis];
      part.k.begin[kAxis] = taps.begin;
      part.k.size[kAxis] = taps.count();
      ForEachRegion<kAxis + 1>(part, taps_of, visit);
    }
  }
}

// The t in `k` for which first + t * step is in [0, extent).
inline Range TapsInside(int64_t first, int64_t step, Range k, int64_t extent) {
  const Range taps =
      Inside(first + k.begin * step, step, k.count(), {0, extent});
  return {k.begin + taps.begin, k.begin + taps.end};
}

// Visits the columns in regions whose phases have the same taps.
template <typename Visitor>
void ForEachPhaseRegion(const Gemm& gemm, const Region& columns,
                        Visitor visit) {
  ForEachRegion(
      columns,
      [&](size_t axis, int64_t phase, Range k) {
        const FoldedAxis& folded = gemm.folded[axis];
        return TapsInside(folded.first_tap + phase, folded.stride, k,
                          folded.taps);
      },
      visit);
}

// Visits the rows in regions that have the same taps inside A, or all at once
// if the padding is not skipped. A 3x3 filter with a padding of 1 has nine: the
// middle with 9 taps, four edges with 6, and four corners with 4.
template <typename Visitor>
void ForEachRowRegion(const Gemm& gemm, const Region& rows, Visitor visit) {
  if (!gemm.skips_padding) return visit(rows);
  ForEachRegion(
      rows,
      [&](size_t axis, int64_t row, Range k) {
        return TapsInside(gemm.origin[axis] + row * gemm.row_step[axis],
                          gemm.k_step[axis], k, gemm.extent[axis]);
      },
      visit);
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_GEMM_H_
