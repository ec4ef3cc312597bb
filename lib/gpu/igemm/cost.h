// The modelled time of the GPU's implicit GEMM.

#ifndef KILN_LIB_GPU_IGEMM_COST_H_
#define KILN_LIB_GPU_IGEMM_COST_H_

#include <cstdint>

#include "kernels/gpu/family.h"
#include "kiln/internal/shape.h"
#include "kiln/target.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {

StepWork IgemmStep(gpu::Family family, const IgemmMapping& mapping);

int64_t IgemmNanoseconds(const Shape& shape, const Target& target,
                         const IgemmMapping& mapping, int32_t slices);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_COST_H_
