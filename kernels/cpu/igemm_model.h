// What a task of the implicit GEMM costs.

#ifndef KILN_KERNELS_CPU_IGEMM_MODEL_H_
#define KILN_KERNELS_CPU_IGEMM_MODEL_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/task_shape.h"

namespace kiln::cpu {

class IgemmModel final : public TaskModel {
 public:
  IgemmModel(const KernelSet& kernels, const Correlation& correlation,
             const Blocking& blocking, int64_t max_columns);

 private:
  Cycles TaskCycles(int64_t rows, int64_t columns,
                    int64_t depth) const override;
  int64_t MaxRows(int64_t columns) const override;

  const Correlation& correlation_;
  // Roughly, how many products of one column use each word of a patch.
  int64_t patch_reuse_ = 1;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_MODEL_H_
