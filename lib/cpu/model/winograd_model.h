// What a task of Winograd costs, and so how to block it and cut it into tasks.

#ifndef KILN_LIB_CPU_MODEL_WINOGRAD_MODEL_H_
#define KILN_LIB_CPU_MODEL_WINOGRAD_MODEL_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kiln/data_type.h"
#include "lib/cpu/model/task_shape.h"

namespace kiln::cpu {

class WinogradModel final : public TaskModel {
 public:
  WinogradModel(const InstructionSet& set, const Correlation& correlation,
                const WinogradForm& form, DataType type,
                const Blocking& blocking, int64_t max_columns);

 private:
  Cycles TaskCycles(int64_t rows, int64_t columns, int64_t k) const override;
  int64_t MaxRows(int64_t columns) const override;
  PerAxis FitRows(int64_t limit) const override;

  const Correlation& correlation_;
  const WinogradForm& form_;
  const DataType type_;
};

// Sizes that fit WinogradScratch.
BlockSizes ChooseWinogradBlocks(const WinogradForm& form, int64_t columns);

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_WINOGRAD_MODEL_H_
