#include "lib/gpu/cost_model.h"

#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

// Of all three tensors, counted in the inputs' type.
Wide TensorBytes(const Shape& shape) {
  const auto volume = [](const Spatial& s) { return Wide{s[0]} * s[1] * s[2]; };
  return Wide{shape.groups} * SizeOf(shape.type) *
         (shape.batch * (shape.in_channels * volume(shape.input) +
                         shape.out_channels * volume(shape.output)) +
          shape.in_channels * (shape.out_channels * volume(shape.filter)));
}

}  // namespace

CostModel::CostModel(const Shape& shape, const Target& target)
    : architecture_(Access::GpuOf(target)),
      units_(target.compute_units()),
      memory_(Clamp(TensorBytes(shape)) / architecture_.gigabytes_per_second) {}

}  // namespace kiln::internal
