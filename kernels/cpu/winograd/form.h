// A Correlation in Winograd's terms: tiles for rows, and pieces for taps.
//
// H and W are treated separately, and alike. On one axis, F(m, r) gives m
// outputs of an r-tap filter from m + r - 1 points, with a multiply for each.
// The plan fixes the points at 4, 6 or 8, which leaves r to choose, from 2 up
// to one less than the points. The outputs are cut into tiles of m and the taps
// into pieces of r, and every tile meets every piece. A last tile or piece that
// is too short is filled up with zeros.
//
// So an axis costs tiles * pieces * points multiplies, and it takes the r with
// the least tiles * pieces. A tie goes to the least tiles + pieces, which is
// the fewest transforms of the outputs and the filter, and then to the smaller
// r.
//
// Example: one axis of a 5x5 filter, with 12 outputs. Summed plainly, that is
// 60 multiplies.
//
//   points  form     tiles  pieces  product  the pieces' taps
//   4       F(3, 2)  4      3       12       {0,1} {2,3} {4}   taken, as 7 < 8
//   4       F(2, 3)  6      2       12       {0,1,2} {3,4}
//   6       F(5, 2)  3      3       9        {0,1} {2,3} {4}
//   6       F(4, 3)  3      2       6        {0,1,2} {3,4}     taken, as 5 < 7
//   6       F(3, 4)  4      2       8        {0,1,2,3} {4}
//   6       F(2, 5)  6      1       6        {0,1,2,3,4}
//
// That is 48 multiplies with 4 points, and 36 with 6. The choice depends on the
// outputs too: 14 of them take F(2, 3) with 4 points, and F(2, 5) with 6.
//
// At a stride of 2, neighbouring outputs read inputs that are 2 apart, so a
// piece's taps must be 2 apart as well (strided_ranges.h). With 12 outputs, 4
// points take F(3, 2) and the pieces {0,2} {1,3} {4}. Six take F(4, 3) and
// {0,2,4} {1,3}.
//
// In two dimensions a tile, a piece and a point each have a part on H and a
// part on W. With 6 points on both, the 5x5 filter at a stride of 1 is four
// pieces: 3x3, 3x2, 2x3 and 2x2 taps. Pieces take the place of taps in K, so
// the multiply adds them up along with the channels, and only the total is
// transformed back. With 12 x 12 outputs and 64 channels, each of the 36 points
// has a product of 9 rows for each sample, and a K of 64 * 4.

#ifndef KILN_KERNELS_CPU_WINOGRAD_FORM_H_
#define KILN_KERNELS_CPU_WINOGRAD_FORM_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {

// H and W are tiled. The other axes are summed plainly.
inline constexpr std::array kTiledAxes = {kHAxis, kWAxis};
inline constexpr int64_t kMaxAxisPoints = 8;
inline constexpr int64_t kMaxPoints = kMaxAxisPoints * kMaxAxisPoints;
// Blocks take channels in multiples of this, whatever the vector's width.
inline constexpr int64_t kChannelGranule = 16;

// F(m, r) along one axis, with m + r - 1 points. One point is the plain sum.
struct TiledAxis {
  int64_t points() const { return tiles.length + pieces.length - 1; }

  kernels::StridedRanges tiles;
  kernels::StridedRanges pieces;
};

// Pieces count taps in the order in which they ascend in A, which in backward
// data is the reverse of the Correlation's. This goes from either to the other.
inline int64_t AscendingTap(const Correlation& c, size_t axis, int64_t tap) {
  return c.k_step[axis] < 0 ? c.k[axis] - 1 - tap : tap;
}

struct WinogradForm {
  // `points` are those of H and of W, and each is 1, 4, 6 or 8. An axis with
  // only one row or one tap takes one point regardless. `channels` is the axis
  // that has A's channels: kKAxis, or in backward weights kRowAxis.
  WinogradForm(const Correlation& correlation, std::array<int32_t, 2> points,
               size_t channels);

  // Requires one of kTiledAxes.
  const TiledAxis& on(size_t axis) const { return axis == kHAxis ? h : w; }

  int64_t points() const { return h.points() * w.points(); }
  int64_t outputs_per_tile() const { return h.tiles.length * w.tiles.length; }
  int64_t taps_per_piece() const { return h.pieces.length * w.pieces.length; }
  bool sums_channels() const { return channel_axis == kKAxis; }

  // The sizes of blocks of at most `limit`, which is at least kChannelGranule
  // if they have the channels. Their channels count as whole granules.
  PerAxis FitRows(const PerAxis& whole, int64_t limit) const;
  Tiling KBlocks(int64_t limit) const;

  // Boxes of the Correlation's own rows and k that hold these tiles or pieces.
  Box RowsOf(Box tiles) const;
  Box TapsOf(const Correlation& correlation, Box pieces) const;

  size_t channel_axis;  // The vectors of A's transform lie along it.
  TiledAxis h;
  TiledAxis w;
  // As the Correlation's, but counting tiles and pieces on H and W.
  PerAxis rows;
  PerAxis k;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_FORM_H_
