#include "lib/ops/gpu_boxes.h"

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/indexing.h"
#include "kernels/gpu/ops/arguments.h"
#include "kiln/internal/traversal.h"
#include "kiln/internal/type_table.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {

int64_t CountBoxes(const PerDimension& lengths, const PerDim<int64_t>& box) {
  return lengths[0] * Product(CountBoxes(Inner(lengths), box));
}

gpu::Boxes CutIntoBoxes(const PerDimension& lengths,
                        const PerDim<int64_t>& box) {
  const PerDim<int64_t> counts = CountBoxes(Inner(lengths), box);
  gpu::Boxes boxes = {};
  boxes.count = static_cast<int32_t>(CountBoxes(lengths, box));
  for (size_t i = 0; i < gpu::kDims; ++i) {
    boxes.counts[i] = gpu::Divisor(static_cast<int32_t>(counts[i]));
    boxes.sizes[i] = static_cast<int32_t>(box[i]);
    boxes.last_sizes[i] =
        static_cast<int32_t>(lengths[1 + i] - (counts[i] - 1) * box[i]);
  }
  return boxes;
}

int BytesOf(const Operand& operand) {
  return operand.is_position ? 1 : SizeOf(operand.type);
}

gpu::OpOperand Describe(const Operand& operand, int64_t elements, int64_t first,
                        int64_t box_elements) {
  const int bytes = BytesOf(operand);
  gpu::OpOperand described = {
      .kind = operand.is_position ? gpu::OpOperand::kPosition
              : operand.exists()  ? gpu::OpOperand::kInMemory
                                  : gpu::OpOperand::kAbsent,
      .type = {static_cast<int32_t>(operand.type), bytes},
      .placement = Place(operand.data, elements, bytes, first, 0),
      .alpha = operand.alpha,
      .beta = operand.beta,
      .if_absent = operand.if_absent};
  described.placement.reach_end = static_cast<int32_t>(box_elements * bytes);
  return described;
}

}  // namespace kiln::internal
