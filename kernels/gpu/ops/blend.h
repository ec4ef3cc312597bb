#ifndef KILN_KERNELS_GPU_OPS_BLEND_H_
#define KILN_KERNELS_GPU_OPS_BLEND_H_

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/math.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/gpu/quad.h"

namespace kiln::gpu {

// Stores alpha * values + beta * what was there.
template <Family kFamily>
KILN_DEVICE void StoreBlended(const OpOperand& operand,
                              const QuadAccess<kFamily>& access,
                              const Buffer<kFamily>& buffer,
                              QuadMath::Value values) {
  if (operand.alpha != 1) values *= operand.alpha;
  if (operand.beta != 0) values += operand.beta * access.Load(buffer);
  access.Store(buffer, values);
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_BLEND_H_
