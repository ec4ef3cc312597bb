// What a task costs, and so how to cut C into tasks.

#ifndef KILN_LIB_CPU_MODEL_TASK_MODEL_H_
#define KILN_LIB_CPU_MODEL_TASK_MODEL_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "lib/cpu/model/costs.h"

namespace kiln::cpu {

// The sizes of a box of C.
struct TaskShape {
  PerAxis rows;
  PerAxis columns;
};

// Each algorithm says what a task costs. The same costs choose among plans, and
// cut a run into tasks.
class TaskModel {
 public:
  // All of C.
  const TaskShape& whole() const { return whole_; }

  // For a task that sums one of `slices` parts of K.
  virtual Picoseconds TaskTime(const TaskShape& task, int64_t slices) const = 0;

  // The shape that finishes soonest when `threads` share `copies` problems like
  // this one, each in `slices`. It affects no bits.
  TaskShape Choose(int64_t copies, int64_t slices, int threads) const;

 protected:
  explicit TaskModel(const TaskShape& whole) : whole_(whole) {}
  ~TaskModel() = default;

 private:
  // Nearly equal parts of the whole, of about `limit` at most.
  virtual PerAxis CutRows(int64_t limit) const = 0;
  virtual PerAxis CutColumns(int64_t limit) const = 0;

  const TaskShape whole_;
};

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_TASK_MODEL_H_
