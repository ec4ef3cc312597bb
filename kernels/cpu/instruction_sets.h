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
inline constexpr Features kAvxVnni = 1 << 11;
inline constexpr Features kAvx512Vnni = 1 << 12;
inline constexpr Features kAvx512Bf16 = 1 << 13;
inline constexpr Features kAvx512Vbmi = 1 << 14;
inline constexpr Features kAvx512Vbmi2 = 1 << 15;
inline constexpr Features kAvx512Popcnt = 1 << 16;
inline constexpr Features kAvx512Bitalg = 1 << 17;
inline constexpr Features kGfni = 1 << 18;
inline constexpr Features kVaes = 1 << 19;
inline constexpr Features kVpclmul = 1 << 20;
// Not an instruction: the bf16 dot product is faster than fp32 multiply-adds.
// It has twice their rate on AMD's Zen 4, but half on Intel's Sapphire Rapids.
inline constexpr Features kFastBf16 = 1 << 21;

// What Highway may use in code for its targets HWY_AVX2, HWY_AVX3 and
// HWY_AVX3_ZEN4.
inline constexpr Features kHighwayAvx2 =
    kAvx | kFma | kF16c | kAvx2 | kBmi1 | kBmi2;
inline constexpr Features kHighwayAvx3 =
    kHighwayAvx2 | kAvx512F | kAvx512Cd | kAvx512Vl | kAvx512Dq | kAvx512Bw;
inline constexpr Features kHighwayZen4 =
    kHighwayAvx3 | kAvx512Vnni | kAvx512Bf16 | kAvx512Vbmi | kAvx512Vbmi2 |
    kAvx512Popcnt | kAvx512Bitalg | kGfni | kVaes | kVpclmul;
}  // namespace feature

// The sums that a micro-kernel keeps in registers: `rows` broadcast words by
// `columns` lanes, which are a whole number of vectors.
struct Tile {
  friend constexpr bool operator==(const Tile&, const Tile&) = default;

  int32_t rows;
  int32_t columns;
};

// A set of OperandFormats.
using Formats = uint32_t;
constexpr Formats Only(OperandFormat format) { return 1U << IndexOf(format); }

struct InstructionSet {
  constexpr bool RunsOn(Features features) const {
    return (features & needs) == needs;
  }
  constexpr bool Has(OperandFormat format) const {
    return (formats & Only(format)) != 0;
  }

  std::string_view name;
  // The row that this one adds formats to, if any. Plans and tuned records of
  // that row are good for this one too.
  std::string_view base;
  Features needs;
  Features wants;     // Without these it runs, but is no faster than its base.
  int32_t lanes;      // Words in a vector.
  int32_t registers;  // Vector registers.
  Formats formats;
  std::span<const Tile> tiles;  // The best first.
};

inline constexpr Formats kPlainFormats =
    Only(OperandFormat::kFp32) | Only(OperandFormat::kInt16Pairs);
inline constexpr Formats kVnniFormats =
    kPlainFormats | Only(OperandFormat::kInt8Quads);
inline constexpr Formats kAllFormats =
    kVnniFormats | Only(OperandFormat::kBf16Pairs);

// The last tile of each keeps enough sums in flight when there are only one or
// two words to broadcast. SSE2 has no fused multiply-add, so there one more
// register holds each product.
inline constexpr Tile kPortableTiles[] = {{6, 8}, {2, 16}};
inline constexpr Tile kAvx2Tiles[] = {{6, 16}, {4, 24}, {1, 56}};
inline constexpr Tile kAvx512Tiles[] = {{6, 64}, {8, 48}, {2, 128}};

// Target::Cpu() takes the last row whose needs and wants the machine meets, and
// whose code the build has. That preference is all that the order means: a
// machine that runs one row need not run those above it.
// clang-format off
inline constexpr InstructionSet kInstructionSets[] = {
    // name         base           needs                                          wants          lanes  registers
    {"portable",    "",            0,                                             0,                  4,  16, kPlainFormats, kPortableTiles},
    {"avx2",        "",            feature::kHighwayAvx2,                         0,                  8,  16, kPlainFormats, kAvx2Tiles},
    {"avx_vnni",    "avx2",        feature::kHighwayAvx2 | feature::kAvxVnni,     0,                  8,  16, kVnniFormats,  kAvx2Tiles},
    {"avx512",      "",            feature::kHighwayAvx3,                         0,                  16, 32, kPlainFormats, kAvx512Tiles},
    {"avx512_vnni", "avx512",      feature::kHighwayAvx3 | feature::kAvx512Vnni,  0,                  16, 32, kVnniFormats,  kAvx512Tiles},
    {"avx512_bf16", "avx512_vnni", feature::kHighwayZen4,                         feature::kFastBf16, 16, 32, kAllFormats,   kAvx512Tiles},
};
// clang-format on

inline constexpr size_t kInstructionSetCount = std::size(kInstructionSets);

// The row with this name. An unknown name does not compile.
consteval size_t IndexOfInstructionSet(std::string_view name) {
  size_t index = 0;
  while (kInstructionSets[index].name != name) ++index;
  return index;
}

// Null if it has none.
constexpr const InstructionSet* BaseOf(const InstructionSet& set) {
  for (const InstructionSet& other : kInstructionSets) {
    if (other.name == set.base) return &other;
  }
  return nullptr;
}

inline constexpr int64_t kMaxLanes = 16;
// A micro-kernel has a general register for each row, which limits the rows.
inline constexpr int kMaxTileRows = 8;
inline constexpr int kMaxTileVectors = 8;
inline constexpr int64_t kMaxTileColumns = kMaxTileVectors * kMaxLanes;

// A tile of R rows and V vectors needs R * V accumulators, V registers for a
// line of B and one for a broadcast of A.
static_assert(
    std::ranges::all_of(kInstructionSets, [](const InstructionSet& set) {
      return kMaxLanes % set.lanes == 0 &&
             (set.formats & kPlainFormats) == kPlainFormats &&
             std::ranges::all_of(set.tiles, [&](const Tile& tile) {
               const int32_t vectors = tile.columns / set.lanes;
               return tile.columns % set.lanes == 0 &&
                      tile.rows <= kMaxTileRows && vectors <= kMaxTileVectors &&
                      (tile.rows + 1) * vectors + 1 <= set.registers;
             });
    }));

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_INSTRUCTION_SETS_H_
