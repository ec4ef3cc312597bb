// Cuts a stencil's outputs into tiles, for the CPU and the GPU alike.

#ifndef KILN_KERNELS_OPS_TILE_H_
#define KILN_KERNELS_OPS_TILE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/ops/reach.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// The lengths of a box along the three axes.
using TileSizes = std::array<int64_t, 3>;

constexpr int64_t Places(const TileSizes& sizes) {
  return sizes[0] * sizes[1] * sizes[2];
}

// The largest box of the source that a tile can take.
inline TileSizes SourcesOf(const internal::Windows& windows,
                           const TileSizes& tile) {
  TileSizes sources;
  for (size_t i = 0; i < tile.size(); ++i) {
    sources[i] = StencilAxis(windows, i).MostSources(tile[i]);
  }
  return sources;
}

// Shrinks a tile until `fits(tile, its sources)`, or until it is one output. It
// always cuts the longest axis, since a cube has the least halo. The last axis
// counts as `w_weight` times shorter, to keep its ranges of memory long.
template <typename Fits>
TileSizes FitTile(const internal::Windows& windows, int64_t w_weight,
                  Fits fits) {
  TileSizes whole;
  for (size_t i = 0; i < whole.size(); ++i) {
    whole[i] = StencilAxis(windows, i).outputs();
  }
  TileSizes tile = whole;
  while (Places(tile) > 1 && !fits(tile, SourcesOf(windows, tile))) {
    size_t axis = tile[0] >= tile[1] ? 0 : 1;
    if (tile[axis] == 1 || tile[2] > w_weight * tile[axis]) axis = 2;
    // As many parts as a slightly smaller tile needs, of nearly equal sizes.
    // An axis of 56 thus goes through 28, 19, 14, 12, 10 and so on.
    const int64_t parts = DivideRoundingUp(whole[axis], tile[axis] * 7 / 8);
    tile[axis] = DivideRoundingUp(whole[axis], parts);
  }
  return tile;
}

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_TILE_H_
