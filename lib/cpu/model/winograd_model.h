// What a task of Winograd costs, and so how to block it and cut it into tasks.

#ifndef KILN_LIB_CPU_MODEL_WINOGRAD_MODEL_H_
#define KILN_LIB_CPU_MODEL_WINOGRAD_MODEL_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kiln/data_type.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/task_model.h"

namespace kiln::cpu {

class WinogradModel final : public TaskModel {
 public:
  WinogradModel(const InstructionSet& set, const Costs& costs,
                const Correlation& correlation, int64_t groups,
                const WinogradForm& form, DataType type,
                const Blocking& blocking)
      : TaskModel({form.rows, {groups, correlation.columns, 1, 1, 1}}),
        set_(set),
        costs_(costs),
        correlation_(correlation),
        form_(form),
        type_(type),
        blocking_(blocking) {}

  Picoseconds TaskTime(const TaskShape& task, int64_t slices) const override;

 private:
  PerAxis CutRows(int64_t limit) const override;
  PerAxis CutColumns(int64_t limit) const override;

  const InstructionSet& set_;
  const Costs& costs_;
  const Correlation& correlation_;
  const WinogradForm& form_;
  const DataType type_;
  const Blocking blocking_;
};

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_WINOGRAD_MODEL_H_
