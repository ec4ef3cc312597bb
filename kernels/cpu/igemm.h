// The cache-blocked implicit GEMM: one thread's share of a Correlation.
//
//   for each block of depth:
//     pack B into panels                    (stays in L2)
//     for each block of rows:
//       load the patch of A                 (stays in L2)
//       for each strip of rows:
//         multiply, adding to the sums      (a tile of A stays in L1)
//         after the last block of depth, round and store the strip
//
// The order of a sum: the blocks of depth in turn, each summed from zero in the
// order of B's memory and then added to the total. It follows from the
// correlation and `Blocking::depth` alone. Tiles, vectors and the cutting of
// rows and columns into tasks play no part in it.

#ifndef KILN_KERNELS_CPU_IGEMM_H_
#define KILN_KERNELS_CPU_IGEMM_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"

namespace kiln::cpu {

inline constexpr int64_t kMaxBlockRows = 384;
inline constexpr int64_t kMaxBlockDepth = kMaxScatterLines;
// A multiple of every tile's columns.
inline constexpr int64_t kMaxTaskColumns = kMaxOutputColumns;
// Bounds a task's rows times its columns, rounded up to whole tiles.
inline constexpr int64_t kMaxTaskSums = int64_t{256} * 1024;

// Where A has columns, a block has fewer rows to stay within this.
inline constexpr int64_t kMaxPatchWords =
    MaxPatchWords(kMaxBlockRows, kMaxBlockDepth, 1);
static_assert(MaxPatchWords(1, kMaxBlockDepth, kMaxTaskColumns) <=
              kMaxPatchWords);

// One thread's working memory. Its size does not depend on the problem, and it
// carries nothing from one task to the next.
struct IgemmScratch {
  // Each panel may be followed by one cache line of padding.
  static constexpr int64_t kPanelPadding = 16 * kMaxTaskColumns / 4;

  alignas(
      64) std::array<Word, kMaxBlockDepth * kMaxTaskColumns + kPanelPadding> b;
  alignas(64) std::array<Word, kMaxTaskSums + kPanelPadding> sums;
  alignas(64) std::array<Word, kMaxPatchWords> patch;
  std::array<int64_t, kMaxBlockDepth> depth_offsets;
  std::array<int64_t, kMaxBlockRows> a_row_offsets;
  std::array<int64_t, kMaxBlockRows> c_row_offsets;
  OutputScratch output;
};

// Upper bounds on the size of a block; FitSizes gives its shape.
struct Blocking {
  const Tile* tile;
  int64_t rows;
  int64_t depth;
};

struct Operands {
  Element input;  // Of A and B.
  const std::byte* a;
  const std::byte* b;
  Output output;
};

// A box of C, and which of `slices` consecutive parts of the sum to put there.
// The parts are whole blocks of depth.
struct Task {
  Box rows;
  int64_t first_column;
  int64_t columns;
  int64_t slice;
  int64_t slices;
};

inline Tiling DepthBlocks(const Correlation& correlation, int64_t limit) {
  return Tiling({.size = correlation.depth},
                FitSizes(correlation.depth, limit));
}

void RunTask(const KernelSet& kernels, const Correlation& correlation,
             const Blocking& blocking, const Operands& operands,
             const Task& task, IgemmScratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_H_
