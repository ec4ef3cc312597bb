#include "lib/gpu/winograd/tiling.h"

#include <cstdint>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"
#include "kernels/strided_ranges.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

PerDim<int64_t> SizesOf(const gpu::Numbering& index) {
  return {index.sizes[0], index.sizes[1], index.sizes[2], index.sizes[3]};
}

}  // namespace

gpu::Tiling TileJob(gpu::Family family, const gpu::WinogradShape& kernel,
                    int32_t slices, const gpu::Job& job) {
  const int side = kernel.Side(family);
  KILN_DCHECK(job.rows.spatial_first == 0 && job.k.spatial_first == 1);
  gpu::Tiling tiling = {};
  PerDim<int64_t> tiles = SizesOf(job.rows);
  PerDim<int64_t> pieces = SizesOf(job.k);
  for (int i = 0; i < 2; ++i) {
    const int row_dim = gpu::kFirstTiledRowDim + i;
    const int k_dim = gpu::kFirstTiledKDim + i;
    const int32_t row_step = job.a.outer.border[1 + i];
    const int32_t k_step = job.a.k.border[1 + i];
    const auto rows = kernels::StridedRanges::Of(
        tiles[row_dim], row_step, pieces[k_dim], k_step, kernel.outputs);
    const auto taps = kernels::StridedRanges::Of(
        pieces[k_dim], k_step, tiles[row_dim], row_step, kernel.taps());
    const auto row_spacing = static_cast<int32_t>(rows.spacing);
    const auto tap_spacing = static_cast<int32_t>(taps.spacing);
    gpu::TiledAxis& tiled = tiling.axes[i];
    tiled = {gpu::Divisor(row_spacing), gpu::Divisor(tap_spacing), 0, 0};
    // A step is known to fit only if the job takes it.
    if (row_spacing < tiles[row_dim]) {
      tiled.coordinate_step = row_spacing * row_step;
      tiled.offset_step = row_spacing * job.a.outer.offset[row_dim];
    } else if (tap_spacing < pieces[k_dim]) {
      tiled.coordinate_step = tap_spacing * k_step;
      tiled.offset_step = tap_spacing * job.a.k.offset[k_dim];
    }
    tiles[row_dim] = rows.count();
    pieces[k_dim] = taps.count();
  }
  const auto across =
      static_cast<int32_t>(kernels::DivideRoundingUp(job.columns.size, side));
  tiling.groups = job.tiles / job.group_tiles.value();
  tiling.items = across * static_cast<int32_t>(
                              kernels::DivideRoundingUp(Product(tiles), side));
  tiling.column_items = gpu::Divisor(across);
  tiling.tiles = IndexLayout().Number(tiles);
  tiling.pieces = IndexLayout().Number(pieces);
  tiling.slice_pieces = static_cast<int32_t>(
      kernels::RoundUp(kernels::DivideRoundingUp(tiling.piece_count(), slices),
                       kernel.StepChannels(family)));
  return tiling;
}

}  // namespace kiln::internal
