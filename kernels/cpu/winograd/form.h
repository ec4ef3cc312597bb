// A Correlation in Winograd's terms: tiles for rows, and pieces for taps.

#ifndef KILN_KERNELS_CPU_WINOGRAD_FORM_H_
#define KILN_KERNELS_CPU_WINOGRAD_FORM_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {

// The height; the width follows. The other axes are summed directly.
inline constexpr size_t kFirstTiledAxis = 3;
inline constexpr int64_t kMaxAxisPoints = 6;
inline constexpr int64_t kMaxPoints = kMaxAxisPoints * kMaxAxisPoints;
// Blocks take channels in multiples of this, whatever the vector's width.
inline constexpr int64_t kChannelGranule = 16;

// F(m, r) along one axis, with m + r - 1 points. One point is the direct sum.
struct TiledAxis {
  int64_t points() const { return tiles.length + pieces.length - 1; }

  kernels::StridedRanges tiles;
  kernels::StridedRanges pieces;
};

// The taps of a tiled axis count in the order in which they ascend in A. This
// goes from that order to the Correlation's, and back.
inline int64_t AscendingTap(const Correlation& c, size_t axis, int64_t tap) {
  return c.k_step[axis] < 0 ? c.k[axis] - 1 - tap : tap;
}

struct WinogradForm {
  // Each of `points` is 1, 4 or 6. An axis takes the r that needs the fewest
  // multiplications, or one point if it has one row or one tap.
  WinogradForm(const Correlation& correlation, std::array<int32_t, 2> points,
               size_t channels);

  int64_t points() const { return axes[0].points() * axes[1].points(); }
  // In backward weights, the channels are among the rows.
  bool sums_channels() const { return channel_axis == 1; }

  // The sizes of blocks of at most `limit`, which is at least kChannelGranule
  // if they have the channels. Their channels count as whole granules.
  PerAxis FitRows(const PerAxis& whole, int64_t limit) const;
  Tiling KBlocks(int64_t limit) const;

  // The boxes of the Correlation's own rows and depth that hold some tiles or
  // pieces.
  Box RowsOf(Box tiles) const;
  Box TapsOf(const Correlation& correlation, Box pieces) const;

  size_t channel_axis;  // Of A. Its transform's vectors run along it.
  std::array<TiledAxis, 2> axes;
  PerAxis rows;
  PerAxis k;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_FORM_H_
