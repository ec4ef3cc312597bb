// The cache-blocked implicit GEMM: one thread's share of a Correlation.
//
//   for each block of depth:
//     pack B into panels                    (stays in L2)
//     for each block of rows:
//       load the patch of A                 (stays in L2)
//       for each strip of rows:
//         multiply, adding to the sums      (a tile of A stays in L1)
//         meanwhile, fetch what the next blocks will copy
//         after the last block of depth, round and store the strip
//
// The lanes hold columns, or rows (row_lanes.h), or if A has columns, those
// (direct.h).
//
// The order of a sum: the blocks of depth in turn, each summed from zero in the
// order of B's memory, or for the direct sum of the axes, and then added to the
// total. It follows from the correlation and `Blocking::depth` alone. Tiles,
// vectors and the cutting of rows and columns into tasks play no part in it.

#ifndef KILN_KERNELS_CPU_IGEMM_IGEMM_H_
#define KILN_KERNELS_CPU_IGEMM_IGEMM_H_

#include <array>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/row_lanes.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/lookahead.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// Bounds a task's rows times its columns, rounded up to whole tiles.
inline constexpr int64_t kMaxTaskSums = int64_t{256} * 1024;

// Where A has columns, a block has fewer rows to stay within this.
inline constexpr int64_t kMaxPatchWords =
    MaxPatchWords(kMaxBlockRows, kMaxBlockK, 1);
static_assert(MaxPatchWords(1, kMaxBlockK, kMaxTaskColumns) <= kMaxPatchWords);

struct IgemmScratch {
  // Each panel may be followed by one cache line of padding.
  static constexpr int64_t kPanelPadding = 16 * kMaxTaskColumns / 4;

  // int8 makes its pairs from two halves of a block, each of which may be all
  // of it.
  static constexpr int64_t kBWords =
      kMaxBlockK * kMaxTaskColumns + kPanelPadding;

  alignas(64) std::array<Word, 2 * kBWords> b;
  alignas(64) std::array<Word, kMaxTaskSums + kPanelPadding> sums;
  alignas(64) std::array<Word, 2 * kMaxPatchWords> patch;
  std::array<int64_t, kMaxBlockK> k_offsets;
  std::array<int64_t, kMaxBlockK> digits;
  std::array<int64_t, kMostLaneRows> a_row_offsets;
  std::array<int64_t, kMostLaneRows> c_row_offsets;
  std::array<Slide::Run, kMaxBlockK> runs;
  OutputScratch output;
  Lookahead lookahead;
};

inline Tiling KBlocks(const Correlation& correlation, int64_t limit) {
  return Tiling({.size = correlation.k}, FitSizes(correlation.k, limit));
}

void RunTask(const KernelSet& kernels, const Correlation& correlation,
             const Blocking& blocking, const Operands& operands,
             const Task& task, IgemmScratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_IGEMM_H_
