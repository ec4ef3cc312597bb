// Every register tile that is compiled. Dispatch, tests and benchmarks all get
// theirs from here, through KernelSet::tiles.
//
// A tile of R rows and V vectors needs R * V accumulators, V registers for a
// line of B and one for a broadcast of A. It also needs a general register for
// each row, which limits R to 8.

#ifndef KILN_KERNELS_CPU_ISA_TILE_SHAPES_H_
#define KILN_KERNELS_CPU_ISA_TILE_SHAPES_H_

#include <algorithm>
#include <array>

namespace kiln::cpu {

struct TileShape {
  int rows;
  int vectors;
};

// 16 registers, one of which holds a product, for want of a fused multiply-add.
inline constexpr std::array kPortableTiles = {TileShape{6, 2}};
// 16 registers.
inline constexpr std::array kAvx2Tiles = {TileShape{6, 2}, TileShape{4, 3}};
// 32 registers.
inline constexpr std::array kAvx512Tiles = {TileShape{6, 4}, TileShape{8, 3}};

// With rows in the lanes, a tile has this many columns, or the last few. It
// divides every panel's width.
inline constexpr int kRowTileColumns = 4;
constexpr int RowTileVectors(int lanes, int columns) {
  return std::min((lanes == 16 ? 24 : 12) / columns, 8);
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_ISA_TILE_SHAPES_H_
