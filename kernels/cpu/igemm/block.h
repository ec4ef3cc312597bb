// One block of the implicit GEMM: where its words are, and how micro-kernels
// go through them.

#ifndef KILN_KERNELS_CPU_IGEMM_BLOCK_H_
#define KILN_KERNELS_CPU_IGEMM_BLOCK_H_

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/igemm/sums.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/multiply.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// Bounds the sums of a block, and those that wait for further blocks of K.
inline constexpr int64_t kMaxSumWords = int64_t{256} * 1024;

// Blocking::rows bounds the table of rows, in which joined pixels count as one.
inline int64_t MostRows(const Gemm& gemm, const Blocking& blocking) {
  return blocking.rows * std::min(gemm.joined_pixels, gemm.rows[kWAxis]);
}

// Where a task gets B from.
enum class SourceOfB : uint8_t { kPacked, kInPlace, kPrepared };

// What all the blocks of a task have in common.
struct BlockLayout {
  // The sizes are the largest that `blocking` allows and the scratch holds.
  // `c_takes_sums` is Output::TakesSums.
  static BlockLayout Of(const Gemm& gemm, const Blocking& blocking,
                        const Task& task, DataType type, int64_t lanes,
                        SourceOfB source, bool c_takes_sums);

  PerAxis rows;
  PerAxis columns;
  PerAxis k;
  PatchLayout a;
  BLayout b;
  SumLayout sums;
};

struct Block {
  Box rows;
  Box columns;
  Box k;
  // In each array, the block's first row, column and k are at `origin`.
  const Word* a;
  const Word* b;
  Word* sums;
  Offsets origin;
  bool accumulates;  // An earlier block of K has begun the sums.
  PrefetchQueue* prefetch;
};

// Adds a block's products to its sums.
void MultiplyBlock(const Multiplier& multiplier, const Gemm& gemm,
                   const BlockLayout& layout, const Block& block,
                   Scratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_BLOCK_H_
