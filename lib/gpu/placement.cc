#include "lib/gpu/placement.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/indexing.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

using gpu::kDims;

Box NthBox(int64_t number, const PerDim<int64_t>& counts,
           const PerDim<int64_t>& box, const PerDim<int64_t>& whole) {
  Box nth;
  for (size_t dim = kDims; dim-- > 0; number /= counts[dim]) {
    nth.begin[dim] = number % counts[dim] * box[dim];
    nth.size[dim] = std::min(box[dim], whole[dim] - nth.begin[dim]);
  }
  return nth;
}

int64_t Span(const kernels::PerAxis& lengths, const kernels::PerAxis& strides) {
  int64_t span = 1;
  for (size_t i = 0; i < kernels::kAxes; ++i) {
    span += (lengths[i] - 1) * strides[i];
  }
  return span;
}

TensorSpans SpansOf(const Shape& shape) {
  const auto span = [](int64_t first, int64_t second, const Spatial& rest,
                       const Strides& strides) {
    return Span({first, second, rest[0], rest[1], rest[2]}, strides);
  };
  const int64_t filters = shape.groups * shape.out_channels;
  const int64_t x = span(shape.batch, shape.groups * shape.in_channels,
                         shape.input, shape.x_strides);
  const int64_t w =
      span(filters, shape.in_channels, shape.filter, shape.w_strides);
  const int64_t y = span(shape.batch, filters, shape.output, shape.y_strides);
  if (shape.direction == Direction::kForward) return {x, w, y};
  return shape.direction == Direction::kBackwardData ? TensorSpans{y, w, x}
                                                     : TensorSpans{x, y, w};
}

PerDim<Wide> Widen(const PerDim<int64_t>& values) {
  return {values[0], values[1], values[2], values[3]};
}

PerDim<Wide> InBytes(PerDim<Wide> strides, int size) {
  for (Wide& stride : strides) stride *= size;
  return strides;
}

gpu::DimValues StepsWithin(const Box& box, const PerDim<Wide>& steps) {
  gpu::DimValues narrow = {};
  for (size_t dim = 0; dim < kDims; ++dim) {
    if (box.size[dim] > 1) narrow[dim] = static_cast<int32_t>(steps[dim]);
  }
  return narrow;
}

gpu::Placement Place(const void* data, int64_t elements, int size,
                     int64_t offset, int64_t group_stride) {
  return {.address = reinterpret_cast<uintptr_t>(data),
          .bytes = elements * size,
          .origin = static_cast<uint64_t>(offset) * size,
          .group_step = static_cast<uint64_t>(group_stride) * size,
          .reach_begin = 0,
          .reach_end = size};
}

gpu::DimValues AddIndex(const Box& box, const PerDim<Wide>& strides, int size,
                        gpu::Placement& placement) {
  const gpu::DimValues steps = StepsWithin(box, InBytes(strides, size));
  for (size_t dim = 0; dim < kDims; ++dim) {
    placement.origin +=
        static_cast<uint64_t>(strides[dim]) * size * box.begin[dim];
    (steps[dim] < 0 ? placement.reach_begin : placement.reach_end) +=
        steps[dim] * static_cast<int32_t>(box.size[dim] - 1);
  }
  return steps;
}

gpu::Segments CutIntoSegments(const PerDim<int64_t>& whole, const Box& first) {
  const PerDim<int64_t> counts = CountBoxes(whole, first.size);
  gpu::Segments segments = {};
  segments.count = static_cast<int32_t>(Product(counts));
  if (segments.count == 0) return segments;
  segments.numbering = IndexLayout().Number(counts);
  for (size_t dim = 0; dim < kDims; ++dim) {
    segments.last_sizes[dim] =
        static_cast<int32_t>(whole[dim] - (counts[dim] - 1) * first.size[dim]);
  }
  return segments;
}

gpu::SegmentSteps SegmentStepsOf(const Box& first, const PerDim<Wide>& strides,
                                 int size) {
  gpu::SegmentSteps steps;
  for (size_t dim = 0; dim < kDims; ++dim) {
    steps[dim] = static_cast<uint64_t>(strides[dim]) * size * first.size[dim];
  }
  return steps;
}

}  // namespace kiln::internal
