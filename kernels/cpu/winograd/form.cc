#include "kernels/cpu/winograd/form.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {
namespace {

using kernels::StridedRanges;

// Chooses r, by the rule in form.h.
TiledAxis TileAxis(const Correlation& c, size_t i, int64_t points) {
  if (points == 1 || c.rows[i] <= 1 || c.k[i] <= 1) {
    return {{c.rows[i], 1, 1}, {c.k[i], 1, 1}};
  }
  TiledAxis axis = {
      StridedRanges::Of(c.rows[i], c.row_step[i], c.k[i], c.k_step[i], 0),
      StridedRanges::Of(c.k[i], c.k_step[i], c.rows[i], c.row_step[i], 0)};
  TiledAxis best = axis;
  std::pair<int64_t, int64_t> least;
  for (int64_t taps = 2; taps < points; ++taps) {
    axis.tiles.length = points + 1 - taps;
    axis.pieces.length = taps;
    const int64_t tiles = axis.tiles.count();
    const int64_t pieces = axis.pieces.count();
    const std::pair work = {tiles * pieces, tiles + pieces};
    if (taps == 2 || work < least) {
      best = axis;
      least = work;
    }
  }
  return best;
}

// As FitSizes, but the other axes first get all the room that one granule of
// channels leaves. The channels, on `axis`, then get what remains.
PerAxis FitWithChannels(PerAxis whole, size_t axis, int64_t limit) {
  KILN_DCHECK(limit >= kChannelGranule);
  const int64_t channels = std::exchange(whole[axis], 1);
  PerAxis sizes = FitSizes(whole, limit / kChannelGranule);
  const int64_t most =
      limit / Volume(sizes) / kChannelGranule * kChannelGranule;
  sizes[axis] = std::min(
      channels,
      RoundUp(DivideRoundingUp(channels, DivideRoundingUp(channels, most)),
              kChannelGranule));
  return sizes;
}

// Turns one axis of `box` from numbers of ranges into the indexes that they
// span.
void Cover(const StridedRanges& ranges, size_t axis, Box& box) {
  const int64_t end = ranges.End(box.end(axis) - 1);
  box.begin[axis] = ranges.First(box.begin[axis]);
  box.size[axis] = end - box.begin[axis];
}

}  // namespace

WinogradForm::WinogradForm(const Correlation& correlation,
                           std::array<int32_t, 2> points, size_t channels)
    : channel_axis(channels),
      h(TileAxis(correlation, kHAxis, points[0])),
      w(TileAxis(correlation, kWAxis, points[1])),
      rows(correlation.rows),
      k(correlation.k) {
  KILN_DCHECK(channels == kRowAxis || channels == kKAxis);
  for (const size_t axis : kTiledAxes) {
    rows[axis] = on(axis).tiles.count();
    k[axis] = on(axis).pieces.count();
  }
}

PerAxis WinogradForm::FitRows(const PerAxis& whole, int64_t limit) const {
  return sums_channels() ? FitSizes(whole, limit)
                         : FitWithChannels(whole, channel_axis, limit);
}

Box WinogradForm::RowsOf(Box tiles) const {
  for (const size_t axis : kTiledAxes) Cover(on(axis).tiles, axis, tiles);
  return tiles;
}

Box WinogradForm::TapsOf(const Correlation& correlation, Box pieces) const {
  for (const size_t axis : kTiledAxes) {
    Cover(on(axis).pieces, axis, pieces);
    int64_t& begin = pieces.begin[axis];
    begin = std::min(
        AscendingTap(correlation, axis, begin),
        AscendingTap(correlation, axis, begin + pieces.size[axis] - 1));
  }
  return pieces;
}

Tiling WinogradForm::KBlocks(int64_t limit) const {
  return {{.size = k},
          sums_channels() ? FitWithChannels(k, channel_axis, limit)
                          : FitSizes(k, limit)};
}

}  // namespace kiln::cpu
