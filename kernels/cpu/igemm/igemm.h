// The cache-blocked implicit GEMM: one thread's share of a Correlation.
//
//   for each block of K:
//     pack B into panels                    (stays in L2)
//     for each block of rows:
//       load the patch of A                 (stays in L2)
//       for each strip of rows:
//         multiply, adding to the sums      (a tile's rows of A stay in L1)
//         meanwhile, prefetch what the next blocks will copy
//         after the last block of K, round and store the strip
//
// The two outer loops are in block_loop.h. What is inside them depends on what
// the lanes hold: columns (column_lanes.cc), rows (row_lanes.cc) or groups
// (group_lanes.cc).
//
// The order of a sum: the blocks of K in turn, each summed from zero and then
// added to the total. Within a block, k goes in the order of B's memory, or
// with groups in the lanes, in the order of the axes. So it follows from the
// correlation and `Blocking::k` alone. Tiles, vectors and the cutting of rows
// and columns into tasks play no part in it.

#ifndef KILN_KERNELS_CPU_IGEMM_IGEMM_H_
#define KILN_KERNELS_CPU_IGEMM_IGEMM_H_

#include <array>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/row_lanes.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// Bounds a task's rows times its columns, rounded up to whole tiles.
inline constexpr int64_t kMaxTaskSums = int64_t{256} * 1024;

// With groups in the lanes, a block has fewer rows to stay within this.
inline constexpr int64_t kMaxPatchWords =
    MaxPatchWords(kMaxBlockRows, kMaxBlockK, 1);
static_assert(MaxPatchWords(1, kMaxBlockK, kMaxTaskColumns) <= kMaxPatchWords);

struct IgemmScratch {
  // Each panel may be followed by one cache line of padding, and has at least
  // four columns.
  static constexpr int64_t kPanelPadding =
      kCacheLineWords * kMaxTaskColumns / 4;

  // `b` and `patch` are doubled for int16 pairs, whose low and high halves are
  // first copied apart. See PackedK.
  static constexpr int64_t kBWords =
      kMaxBlockK * kMaxTaskColumns + kPanelPadding;

  alignas(64) std::array<Word, 2 * kBWords> b;
  alignas(64) std::array<Word, kMaxTaskSums + kPanelPadding> sums;
  alignas(64) std::array<Word, 2 * kMaxPatchWords> patch;
  std::array<int64_t, kMaxBlockK> k_offsets;
  std::array<int64_t, kMaxBlockK> pair_places;
  std::array<int64_t, kMostLaneRows> a_row_offsets;
  std::array<int64_t, kMostLaneRows> c_row_offsets;
  std::array<DepthwiseArgs::FilterRow, kMaxBlockK> filter_rows;
  OutputScratch output;
  PrefetchList prefetch;
};

// Cuts K into blocks of at most `limit`.
inline Tiling KBlocks(const Correlation& correlation, int64_t limit) {
  return Tiling({.size = correlation.k}, FitSizes(correlation.k, limit));
}

void RunIgemmTask(const KernelSet& kernels, const Correlation& correlation,
                  const Blocking& blocking, const Operands& operands,
                  const Task& task, IgemmScratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_IGEMM_H_
