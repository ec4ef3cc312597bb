// The modelled time of the GPU's implicit GEMM.

#ifndef KILN_LIB_GPU_IGEMM_COST_H_
#define KILN_LIB_GPU_IGEMM_COST_H_

#include <cstdint>

#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// A step of the main loop. `kernel` must be one of gpu::kKernels, here and
// below.
StepWork IgemmStep(const CostModel& model, const gpu::Kernel& kernel,
                   const IgemmLayout& layout);

// Lower bounds on the cost, which need no mapping. They count the steps that
// there would be with no holes and no cuts. It refers to the model.
class IgemmBounds {
 public:
  IgemmBounds(const CostModel& model, const Request& request);

  // With either of two instances of one tile, and any split.
  int64_t WithEither(const gpu::Kernel& one, const gpu::Kernel& other) const;
  // With any instance at all.
  int64_t WithAny() const;

 private:
  Wide Steps(int tile_rows, int tile_columns) const;

  const CostModel& model_;
  DataType type_;
  int64_t rows_;
  int64_t columns_;
  Wide steps_;  // Of one tile in each group and phase.
};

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
