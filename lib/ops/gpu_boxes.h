// What the launches of sweeps and stencils share.

#ifndef KILN_LIB_OPS_GPU_BOXES_H_
#define KILN_LIB_OPS_GPU_BOXES_H_

#include <cstdint>

#include "kernels/gpu/ops/arguments.h"
#include "kiln/internal/traversal.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// The most workgroups along a grid's x. HIP's limit is on their threads.
inline constexpr int64_t kMaxBoxes = int64_t{1} << 23;

// The last four of the five.
inline PerDim<int64_t> Inner(const PerDimension& values) {
  return {values[1], values[2], values[3], values[4]};
}

int64_t CountBoxes(const PerDimension& lengths, const PerDim<int64_t>& box);

// Requires fewer than 2^31 boxes.
gpu::Boxes CutIntoBoxes(const PerDimension& lengths,
                        const PerDim<int64_t>& box);

// What its strides are multiplied by.
int BytesOf(const Operand& operand);

// The operand spans `elements`, the launch starts at the element `first`, and
// one box spans `box_elements`.
gpu::OpOperand Describe(const Operand& operand, int64_t elements, int64_t first,
                        int64_t box_elements);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_GPU_BOXES_H_
