#include "lib/gpu/winograd/tiling.h"

#include <cstdint>

#include "kernels/combs.h"
#include "kernels/correlation.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

PerDigit<int64_t> SizesOf(const gpu::Numbering& index) {
  return {index.sizes[0], index.sizes[1], index.sizes[2], index.sizes[3]};
}

}  // namespace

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
    const auto rows =
        kernels::Combs::Of(tiles[row_digit], row_step, pieces[depth_digit],
                           depth_step, kernel.outputs);
    const auto taps =
        kernels::Combs::Of(pieces[depth_digit], depth_step, tiles[row_digit],
                           row_step, kernel.taps());
    const auto row_spacing = static_cast<int32_t>(rows.spacing);
    const auto tap_spacing = static_cast<int32_t>(taps.spacing);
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
    tiles[row_digit] = rows.count();
    pieces[depth_digit] = taps.count();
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
