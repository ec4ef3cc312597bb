// The one table of CPU instruction sets.
//
// It is only data. Planning reads nothing else about a CPU, so any build can
// plan for every row, whether or not it has that row's code (isa/).

#ifndef KILN_KERNELS_CPU_INSTRUCTION_SETS_H_
#define KILN_KERNELS_CPU_INSTRUCTION_SETS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

#include "kernels/cpu/operand_format.h"

namespace kiln::cpu {

// A set of the bits below. None of them implies another.
// lib/cpu/platform_x86.cc detects them.
using Features = uint64_t;

namespace feature {
inline constexpr Features kAvx = 1 << 0;
inline constexpr Features kFma = 1 << 1;
inline constexpr Features kF16c = 1 << 2;
inline constexpr Features kAvx2 = 1 << 3;
inline constexpr Features kBmi1 = 1 << 4;
inline constexpr Features kBmi2 = 1 << 5;
inline constexpr Features kAvx512F = 1 << 6;
inline constexpr Features kAvx512Cd = 1 << 7;
inline constexpr Features kAvx512Vl = 1 << 8;
inline constexpr Features kAvx512Dq = 1 << 9;
inline constexpr Features kAvx512Bw = 1 << 10;

// What Highway may use in code for its targets HWY_AVX2 and HWY_AVX3.
inline constexpr Features kHighwayAvx2 =
    kAvx | kFma | kF16c | kAvx2 | kBmi1 | kBmi2;
inline constexpr Features kHighwayAvx3 =
    kHighwayAvx2 | kAvx512F | kAvx512Cd | kAvx512Vl | kAvx512Dq | kAvx512Bw;
}  // namespace feature

// The part of C that a micro-kernel sums in registers, with columns in the
// lanes. Its columns are a whole number of vectors.
struct Tile {
  friend constexpr bool operator==(const Tile&, const Tile&) = default;

  int32_t rows;
  int32_t columns;
};

// With rows in the lanes instead, a tile has this many columns, or the last few
// of C.
inline constexpr int kRowTileColumns = 4;

struct InstructionSet {
  constexpr bool RunsOn(Features features) const {
    return (features & needs) == needs;
  }

  constexpr std::span<const Tile> tiles_for(OperandFormat format) const {
    return tiles[IndexOf(format)];
  }

  // How many vectors of rows a tile has with rows in the lanes. Three quarters
  // of the registers are its accumulators.
  constexpr int RowTileVectors(int columns) const {
    return std::min(registers * 3 / 4 / columns, 8);
  }

  std::string_view name;
  Features needs;
  int32_t lanes;      // Words in a vector.
  int32_t registers;  // Vector registers.
  // For each OperandFormat, the best first. Empty if the set lacks the format.
  std::array<std::span<const Tile>, kOperandFormatCount> tiles;
};

// SSE2 has no fused multiply-add, so one more register holds each product.
inline constexpr Tile kPortableTiles[] = {{6, 8}};
inline constexpr Tile kAvx2Tiles[] = {{6, 16}, {4, 24}};
inline constexpr Tile kAvx512Tiles[] = {{6, 64}, {8, 48}};

// Target::Cpu() takes the last row whose needs the machine meets and whose code
// the build has. That preference is all that the order means: a machine that
// runs one row need not run those above it.
// clang-format off
inline constexpr InstructionSet kInstructionSets[] = {
    // name      needs                  lanes  registers  tiles: fp32, int16 pairs
    {"portable", 0,                     4,     16,        {kPortableTiles, kPortableTiles}},
    {"avx2",     feature::kHighwayAvx2, 8,     16,        {kAvx2Tiles, kAvx2Tiles}},
    {"avx512",   feature::kHighwayAvx3, 16,    32,        {kAvx512Tiles, kAvx512Tiles}},
};
// clang-format on

inline constexpr size_t kInstructionSetCount = std::size(kInstructionSets);

// The row with this name. An unknown name does not compile.
consteval size_t IndexOfInstructionSet(std::string_view name) {
  size_t index = 0;
  while (kInstructionSets[index].name != name) ++index;
  return index;
}

// Whether `holds(set, tile)` for all tiles of all rows. Code that assumes
// something of tiles asserts it with this.
template <typename Predicate>
constexpr bool EveryTile(Predicate holds) {
  for (const InstructionSet& set : kInstructionSets) {
    for (const std::span<const Tile> tiles : set.tiles) {
      for (const Tile& tile : tiles) {
        if (!holds(set, tile)) return false;
      }
    }
  }
  return true;
}

// Scratch memory is sized for these.
inline constexpr int64_t kMaxLanes = 16;
inline constexpr int64_t kMaxTileColumns = 64;

static_assert(EveryTile([](const InstructionSet& set, const Tile& tile) {
  return set.lanes <= kMaxLanes && tile.columns <= kMaxTileColumns &&
         tile.columns % set.lanes == 0 && tile.columns % kRowTileColumns == 0;
}));

// A tile of R rows and V vectors needs R * V accumulators, V registers for a
// line of B and one for a broadcast of A. It also needs a general register for
// each row, which limits R to 8.
static_assert(EveryTile([](const InstructionSet& set, const Tile& tile) {
  const int32_t vectors = tile.columns / set.lanes;
  return tile.rows <= 8 && (tile.rows + 1) * vectors + 1 <= set.registers;
}));

static_assert(
    [] {
      for (const InstructionSet& set : kInstructionSets) {
        for (const internal::TypeInfo& type : internal::kTypes) {
          if (set.tiles_for(FormatFor(type.type)).empty()) return false;
        }
      }
      return true;
    }(),
    "every instruction set needs a tile for every type");

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_INSTRUCTION_SETS_H_
