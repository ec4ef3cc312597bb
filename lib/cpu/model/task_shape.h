// What a task costs, and so how to cut C into tasks.

#ifndef KILN_LIB_CPU_MODEL_TASK_SHAPE_H_
#define KILN_LIB_CPU_MODEL_TASK_SHAPE_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// A problem has fewer than 2^63 multiply-adds, so these cannot overflow.
using Cycles = __int128_t;

struct BlockSizes {
  int32_t rows;
  int32_t columns;
  int32_t k;
};

struct TaskShape {
  PerAxis rows;
  int64_t columns;
};

// The first tile whose last panel is whole, or failing that has more than one
// vector.
const Tile& FittingTile(const InstructionSet& set, OperandFormat format,
                        int64_t columns);

// Each algorithm says what a task costs, in terms of fitted_costs.h. The same
// costs choose among plans, and cut a run into tasks.
class TaskModel {
 public:
  // For all of C on one thread.
  Cycles SerialCycles() const;

  // The shape that finishes soonest when `threads` share `copies` correlations
  // like this one, each summing one of `slices` parts. It affects no bits.
  TaskShape Choose(int64_t copies, int64_t slices, int threads) const;

 protected:
  // `max_columns` is at most kMaxTaskColumns, and at least the tile's.
  TaskModel(const InstructionSet& set, const PerAxis& rows, int64_t k,
            int64_t columns, const Blocking& blocking, int64_t max_columns)
      : rows_(rows),
        k_(k),
        columns_(columns),
        blocking_(blocking),
        lanes_(set.lanes),
        max_columns_(max_columns) {}
  ~TaskModel() = default;

  // In sixteenths of a cycle: moving a line between a tensor and panels, and
  // all the blocks of one Product.
  int64_t LineCost(int64_t columns, int64_t stride,
                   const PerAxis& line_strides) const;
  Cycles ProductCost(int64_t rows, int64_t columns, int64_t k,
                     int64_t k_blocks) const;

  const Blocking& blocking() const { return blocking_; }
  int64_t lanes() const { return lanes_; }

 private:
  // For a task of this size.
  virtual Cycles TaskCycles(int64_t rows, int64_t columns, int64_t k) const = 0;
  // The most rows that a task with these columns may have.
  virtual int64_t MaxRows(int64_t columns) const = 0;
  virtual PerAxis FitRows(int64_t limit) const {
    return FitSizes(rows_, limit);
  }

  // The width, in whole tiles, of nearly equal parts of at most `limit`
  // columns.
  int64_t FitColumns(int64_t limit) const;

  const PerAxis& rows_;
  const int64_t k_;
  const int64_t columns_;
  const Blocking blocking_;
  const int64_t lanes_;
  const int64_t max_columns_;
};

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_TASK_SHAPE_H_
