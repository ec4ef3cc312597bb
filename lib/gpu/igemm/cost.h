// The modelled time of the GPU's implicit GEMM.

#ifndef KILN_LIB_GPU_IGEMM_COST_H_
#define KILN_LIB_GPU_IGEMM_COST_H_

#include <cstdint>

#include "kernels/gpu/kernels.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {

// A step of the main loop. `kernel` must be one of gpu::kKernels, here and
// below.
StepWork IgemmStep(const CostModel& model, const gpu::Kernel& kernel,
                   const IgemmLayout& layout);

// Lower bounds, which need no mapping: on the cost with one instance, whatever
// the split; and on the cost with any instance.
int64_t LeastIgemmCost(const CostModel& model, const Request& request,
                       const gpu::Kernel& kernel);
int64_t LeastIgemmCost(const CostModel& model, const Request& request);

// The cost of one mapping, for any split. It refers to its arguments.
class IgemmCost {
 public:
  IgemmCost(const CostModel& model, const gpu::Kernel& kernel,
            const IgemmMapping& mapping);

  int64_t WithSlices(int32_t slices) const;

 private:
  const CostModel& model_;
  const IgemmMapping& mapping_;
  Residency residency_;
  int64_t step_clocks_;
  int64_t other_clocks_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_COST_H_
