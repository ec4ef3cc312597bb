// What a task of the implicit GEMM costs.

#ifndef KILN_LIB_CPU_MODEL_IGEMM_MODEL_H_
#define KILN_LIB_CPU_MODEL_IGEMM_MODEL_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kiln/data_type.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/task_model.h"

namespace kiln::cpu {

class IgemmModel final : public TaskModel {
 public:
  IgemmModel(const InstructionSet& set, const Costs& costs, const Gemm& gemm,
             DataType type, DataType output_type, const Blocking& blocking)
      : TaskModel({gemm.rows, gemm.column_parts}),
        set_(set),
        costs_(costs),
        gemm_(gemm),
        type_(type),
        output_type_(output_type),
        blocking_(blocking) {}

  Picoseconds TaskTime(const TaskShape& task, int64_t slices) const override;

  // The share of the lanes that hold a product, on one thread. Tiles shrink at
  // the edges of C, so only the index in the lanes is rounded up.
  double LaneShare() const;

 private:
  PerAxis CutRows(int64_t limit) const override {
    return FitRows(gemm_, gemm_.rows, limit);
  }
  PerAxis CutColumns(int64_t limit) const override {
    return FitColumns(gemm_, blocking_.tile, gemm_.column_parts, limit);
  }

  const InstructionSet& set_;
  const Costs& costs_;
  const Gemm& gemm_;
  const DataType type_;
  const DataType output_type_;
  const Blocking blocking_;
};

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_IGEMM_MODEL_H_
