#include "lib/gpu/winograd_tiling.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "kernels/correlation.h"
#include "kernels/gpu/igemm_arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/winograd_arguments.h"
#include "kernels/gpu/winograd_shape.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

// As gpu::Comb numbers them.
int64_t CountCombs(int64_t size, int64_t spacing, int64_t length) {
  return size / (spacing * length) * spacing +
         std::min(size % (spacing * length), spacing);
}

PerDigit<int64_t> SizesOf(const gpu::Numbering& index) {
  return {index.sizes[0], index.sizes[1], index.sizes[2], index.sizes[3]};
}

}  // namespace

AxisTiling::AxisTiling(const gpu::WinogradShape& kernel,
                       const AxisToTile& axis) {
  if (axis.rows > 1 && axis.taps > 1) {
    const int64_t common = std::gcd(axis.row_step, axis.depth_step);
    // Any larger spacing also leaves one to a comb.
    row_spacing = std::min(std::abs(axis.depth_step) / common, axis.rows);
    tap_spacing = std::min(std::abs(axis.row_step) / common, axis.taps);
  }
  tiles = CountCombs(axis.rows, row_spacing, kernel.outputs);
  pieces = CountCombs(axis.taps, tap_spacing, kernel.taps());
}

gpu::Tiling TileJob(const gpu::WinogradShape& kernel, int side,
                    const gpu::Job& job) {
  gpu::Tiling tiling = {};
  PerDigit<int64_t> tiles = SizesOf(job.rows);
  PerDigit<int64_t> pieces = SizesOf(job.depth);
  for (int i = 0; i < 2; ++i) {
    const int row_digit = gpu::kFirstTiledRowDigit + i;
    const int depth_digit = gpu::kFirstTiledDepthDigit + i;
    const int32_t row_step = job.a.outer.border[1 + i];
    const int32_t depth_step = job.a.depth.border[1 + i];
    const AxisTiling axis(
        kernel, {tiles[row_digit], pieces[depth_digit], row_step, depth_step});
    const auto row_spacing = static_cast<int32_t>(axis.row_spacing);
    const auto tap_spacing = static_cast<int32_t>(axis.tap_spacing);
    gpu::TiledAxis& tiled = tiling.axes[i];
    tiled = {gpu::Divisor(row_spacing), gpu::Divisor(tap_spacing), 0, 0};
    // A step is known to fit only if the job takes it.
    if (row_spacing < tiles[row_digit]) {
      tiled.coordinate_step = row_spacing * row_step;
      tiled.offset_step = row_spacing * job.a.outer.offset[row_digit];
    } else if (tap_spacing < pieces[depth_digit]) {
      tiled.coordinate_step = tap_spacing * depth_step;
      tiled.offset_step = tap_spacing * job.a.depth.offset[depth_digit];
    }
    tiles[row_digit] = axis.tiles;
    pieces[depth_digit] = axis.pieces;
  }
  const auto across =
      static_cast<int32_t>(kernels::DivideRoundingUp(job.columns.size, side));
  tiling.groups = job.tiles / job.group_tiles.value();
  tiling.items = across * static_cast<int32_t>(
                              kernels::DivideRoundingUp(Product(tiles), side));
  tiling.column_items = gpu::Divisor(across);
  tiling.tiles = IndexLayout().Number(tiles);
  tiling.pieces = IndexLayout().Number(pieces);
  tiling.piece_count = static_cast<int32_t>(Product(pieces));
  return tiling;
}

}  // namespace kiln::internal
