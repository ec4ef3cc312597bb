#include "lib/core/empty_tensors.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/check.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/problem.h"

namespace kiln::internal {

bool HasEmptyTensor(const Problem& problem) {
  return problem.x().size() == 0 || problem.w().size() == 0 ||
         problem.y().size() == 0;
}

bool WritesNothing(const Problem& problem) {
  switch (problem.direction()) {
    case Direction::kForward:
      return problem.y().size() == 0;
    case Direction::kBackwardData:
      return problem.x().size() == 0;
    case Direction::kBackwardWeights:
      return problem.w().size() == 0;
  }
  return false;
}

Shape ShapeOfEmptySums(const Shape& like, int64_t first, int64_t second,
                       const Spatial& spatial, const Strides& strides) {
  KILN_DCHECK(std::min({first, second, std::ranges::min(spatial)}) >= 1);
  Shape shape = {.direction = Direction::kBackwardData,
                 .type = like.type,
                 .output_type = like.output_type,
                 .batch = first,
                 .in_channels = second,
                 // Some solvers take the summed channels only in pairs.
                 .out_channels = 2,
                 .input = spatial,
                 .x_strides = strides};
  // Each place on this axis is a phase, so the shortest gives the fewest.
  const auto axis = std::ranges::min_element(spatial) - spatial.begin();
  shape.output[axis] = 2;
  shape.stride[axis] = spatial[axis] + 1;
  shape.pad[axis] = 1;
  return shape;
}

bool HasEmptySums(const Shape& shape) {
  for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
    if (shape.filter[axis] == 1 && shape.pad[axis] == 1 &&
        shape.stride[axis] > shape.input[axis]) {
      return shape.direction == Direction::kBackwardData;
    }
  }
  return false;
}

}  // namespace kiln::internal
