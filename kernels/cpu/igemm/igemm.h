// The cache-blocked implicit GEMM: one thread's share of a Gemm.
//
//   for each block of columns:
//     for each block of K:
//       pack B                                     (pack.h)
//       for each block of rows:
//         copy the patch of A                      (patch.h)
//         multiply, adding to the sums             (block.h)
//         meanwhile, prefetch what the next block will copy
//         after the last block of K, store         (sums.h)
//
// If the sums of all the rows would not stay in cache, the loop over K is run
// for as many of them at a time as do.
//
// The order of a sum: the blocks of K in turn, each summed from zero in the
// order of B's memory, and then added to the total. With K in the lanes, the
// remainder of W counts as a further block. Tiles, vectors and the cutting of
// rows and columns play no part in it.

#ifndef KILN_KERNELS_CPU_IGEMM_IGEMM_H_
#define KILN_KERNELS_CPU_IGEMM_IGEMM_H_

#include <cstdint>

#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// Rows or groups that are in the lanes need no table, so a block may have more.
inline constexpr int64_t kMaxLaneRows = 16384;
inline constexpr int64_t kMaxLaneGroups = 4096;

void RunIgemmTask(const KernelSet& kernels, const Gemm& gemm,
                  const Blocking& blocking, const Operands& operands,
                  const Task& task, Scratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_IGEMM_H_
