// The implicit GEMM's instances, grouped by their tile.

#ifndef KILN_LIB_GPU_IGEMM_TILES_H_
#define KILN_LIB_GPU_IGEMM_TILES_H_

#include <span>

#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {

// The instances of one tile, in the order of kernel_list.h.
using Tile = std::span<const gpu::Kernel>;

// In that order too.
std::span<const Tile> TilesOf(DataType type);

// Empty if the type has no such tile.
Tile FindTile(DataType type, int rows, int columns);

// The tile's first instance whose loads are both asked for and possible. It is
// null if there is none, which only a large tile can give.
const gpu::Kernel* InstanceOf(Tile tile, const IgemmMapper& mapper, bool wide_a,
                              bool wide_b);

// Of the tiles that can serve the layout, the one whose sides differ from these
// by the least product of factors; of equals, the first listed.
Tile NearestTile(DataType type, const IgemmMapper& mapper, int rows,
                 int columns);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_TILES_H_
