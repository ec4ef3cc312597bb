// What a task of the implicit GEMM costs.

#ifndef KILN_LIB_CPU_MODEL_IGEMM_MODEL_H_
#define KILN_LIB_CPU_MODEL_IGEMM_MODEL_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kiln/data_type.h"
#include "lib/cpu/model/task_shape.h"

namespace kiln::cpu {

class IgemmModel final : public TaskModel {
 public:
  IgemmModel(const InstructionSet& set, const Correlation& correlation,
             const Blocking& blocking, int64_t max_columns);

 private:
  Cycles TaskCycles(int64_t rows, int64_t columns, int64_t k) const override;
  int64_t MaxRows(int64_t columns) const override;

  Cycles SumCost(int64_t rows, int64_t columns, int64_t k) const;
  Cycles OutputCost(int64_t rows, int64_t columns) const;

  const Correlation& correlation_;
  // Of loading the patch, for 16 products of one column; or with groups in
  // the lanes, how many words that is.
  int64_t patch_cost_;
};

// Sizes that suit the caches. `is_weights` means backward weights.
BlockSizes ChooseIgemmBlocks(const Correlation& correlation, DataType type,
                             bool is_weights, bool across_rows);

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_IGEMM_MODEL_H_
