// The modelled time of the GPU's implicit GEMM. Its constants come from the
// hardware's nominal rates and the kernel's instruction counts; none has been
// fitted to a measurement.

#ifndef KILN_LIB_GPU_IGEMM_COST_H_
#define KILN_LIB_GPU_IGEMM_COST_H_

#include <cstdint>

#include "kiln/internal/shape.h"
#include "kiln/target.h"
#include "lib/gpu/igemm_mapping.h"

namespace kiln::internal {

int64_t IgemmNanoseconds(const Shape& shape, const Target& target,
                         const IgemmMapping& mapping, int32_t slices);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_COST_H_
