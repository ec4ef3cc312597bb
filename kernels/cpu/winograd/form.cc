#include "kernels/cpu/winograd/form.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/combs.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"

namespace kiln::cpu {
namespace {

using kernels::Combs;

TiledAxis TileAxis(const Correlation& c, size_t i, int64_t points) {
  if (points == 1 || c.rows[i] <= 1 || c.depth[i] <= 1) {
    return {{c.rows[i], 1, 1}, {c.depth[i], 1, 1}};
  }
  TiledAxis axis = {
      Combs::Of(c.rows[i], c.row_step[i], c.depth[i], c.depth_step[i], 0),
      Combs::Of(c.depth[i], c.depth_step[i], c.rows[i], c.row_step[i], 0)};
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

// The channels are cut last, but keep at least a granule.
Digits FitWithChannels(Digits whole, size_t axis, int64_t limit) {
  const int64_t channels = std::exchange(whole[axis], 1);
  Digits sizes = FitSizes(whole, limit / kChannelGranule);
  const int64_t most =
      limit / Volume(sizes) / kChannelGranule * kChannelGranule;
  sizes[axis] = std::min(
      channels,
      RoundUp(DivideRoundingUp(channels, DivideRoundingUp(channels, most)),
              kChannelGranule));
  return sizes;
}

void Cover(const Combs& combs, size_t axis, Box& box) {
  const int64_t end = combs.End(box.begin[axis] + box.size[axis] - 1);
  box.begin[axis] = combs.First(box.begin[axis]);
  box.size[axis] = end - box.begin[axis];
}

}  // namespace

WinogradForm::WinogradForm(const Correlation& correlation,
                           std::array<int32_t, 2> points, size_t channels)
    : channel_axis(channels),
      axes{TileAxis(correlation, kFirstTiledAxis, points[0]),
           TileAxis(correlation, kFirstTiledAxis + 1, points[1])},
      rows(correlation.rows),
      depth(correlation.depth) {
  for (size_t i = 0; i < axes.size(); ++i) {
    rows[kFirstTiledAxis + i] = axes[i].tiles.count();
    depth[kFirstTiledAxis + i] = axes[i].pieces.count();
  }
}

Digits WinogradForm::FitRows(const Digits& whole, int64_t limit) const {
  return sums_channels() ? FitSizes(whole, limit)
                         : FitWithChannels(whole, channel_axis, limit);
}

Box WinogradForm::RowsOf(Box tiles) const {
  for (size_t i = 0; i < axes.size(); ++i) {
    Cover(axes[i].tiles, kFirstTiledAxis + i, tiles);
  }
  return tiles;
}

Box WinogradForm::TapsOf(const Correlation& correlation, Box pieces) const {
  for (size_t axis = kFirstTiledAxis; axis < kAxes; ++axis) {
    Cover(axes[axis - kFirstTiledAxis].pieces, axis, pieces);
    int64_t& begin = pieces.begin[axis];
    begin = std::min(
        AscendingTap(correlation, axis, begin),
        AscendingTap(correlation, axis, begin + pieces.size[axis] - 1));
  }
  return pieces;
}

Tiling WinogradForm::DepthBlocks(int64_t limit) const {
  return {{.size = depth},
          sums_channels() ? FitWithChannels(depth, channel_axis, limit)
                          : FitSizes(depth, limit)};
}

}  // namespace kiln::cpu
