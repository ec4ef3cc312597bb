// What a task of the implicit GEMM costs, and so how to cut C into tasks.

#ifndef KILN_KERNELS_CPU_TASK_SHAPE_H_
#define KILN_KERNELS_CPU_TASK_SHAPE_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/igemm.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// A problem has fewer than 2^63 multiply-adds, so these cannot overflow.
using Cycles = __int128_t;

struct TaskShape {
  Digits rows;
  int64_t columns;
};

// A model of a core with two vector multiply-adds a cycle, of latency 4.
class TaskModel {
 public:
  // `max_columns` is at most kMaxTaskColumns, and at least the tile's.
  TaskModel(const KernelSet& kernels, const Correlation& correlation,
            const Blocking& blocking, int64_t max_columns);

  // For all of C on one thread.
  Cycles SerialCycles() const;

  // The shape that finishes soonest when `threads` share `copies` correlations
  // like this one, each summing one of `slices` parts. It affects no bits.
  TaskShape Choose(int64_t copies, int64_t slices, int threads) const;

 private:
  int64_t LineCost(int64_t columns, int64_t stride) const;
  Cycles TaskCycles(int64_t rows, int64_t columns, int64_t depth) const;
  int64_t FitColumns(int64_t limit) const;
  int64_t MaxRows(int64_t columns) const;

  const Correlation& correlation_;
  const Blocking blocking_;
  const int64_t lanes_;
  const int64_t max_columns_;
  // Roughly, how many products of one column use each word of a patch.
  int64_t patch_reuse_ = 1;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_TASK_SHAPE_H_
