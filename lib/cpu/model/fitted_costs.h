// The constants of the CPU's cost model, in sixteenths of a cycle of a core
// that does 16 multiply-adds in each.
//
// They are fitted to the tuner's timings, as docs/performance.md describes, so
// each also absorbs the cache misses that go with what it counts.

#ifndef KILN_LIB_CPU_MODEL_FITTED_COSTS_H_
#define KILN_LIB_CPU_MODEL_FITTED_COSTS_H_

#include <cstdint>

namespace kiln::cpu::costs {

// A tile of the multiply. A step takes at least the latency of its sums, and
// then a little more.
inline constexpr int64_t kLeastStep = 72;
inline constexpr int64_t kPerStep = 16;
inline constexpr int64_t kPerTile = 460;
// With rows in the lanes: a step's load of one vector, and one column's W-range
// of outputs.
inline constexpr int64_t kRowLoad = 9;
inline constexpr int64_t kPerWRange = 27;
// The direct sum: a step of one vector, and a W-range of rows for each vector.
inline constexpr int64_t kDirectStep = 22;
inline constexpr int64_t kDirectWRange = 1200;

// Moving a word between a tensor and panels.
inline constexpr int64_t kContiguousWord = 3;
inline constexpr int64_t kTransposedWord = 8;
inline constexpr int64_t kScalarWord = 81;
// A word of a patch, by how it is copied, and one innermost loop of that copy.
inline constexpr int64_t kWordInPlace = 2;
inline constexpr int64_t kPatchWord = 5;
inline constexpr int64_t kTransposedPatchWord = 12;
inline constexpr int64_t kStridedPatchWord = 31;
inline constexpr int64_t kPatchCopyLoop = 91;
// A patch's layout and offsets; and starting a task.
inline constexpr int64_t kPerBlock = 32000;
inline constexpr int64_t kPerTask = 56000;

// Winograd's transforms, for each word of each point and for each point of an
// input tile, a piece or a tile.
inline constexpr int64_t kInputPoint = 6;
inline constexpr int64_t kTapPoint = 5;
inline constexpr int64_t kOutputPoint = 6;
inline constexpr int64_t kPerInputTile = 210;
inline constexpr int64_t kPerPiece = 56;
inline constexpr int64_t kPerOutputTile = 120;
inline constexpr int64_t kPerWinogradBlock = 7800;

// What a phase costs whatever its taps, in sixteenths of what the most taps do.
inline constexpr int64_t kPerPhase = 1;

// A word of a slice of a split sum: stored, and then read and added.
inline constexpr int64_t kSliceWord = 64;

}  // namespace kiln::cpu::costs

#endif  // KILN_LIB_CPU_MODEL_FITTED_COSTS_H_
