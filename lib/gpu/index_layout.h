// How the GPU's implicit GEMM numbers the rows or the depth of a Correlation.

#ifndef KILN_LIB_GPU_INDEX_LAYOUT_H_
#define KILN_LIB_GPU_INDEX_LAYOUT_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/correlation.h"
#include "kernels/gpu/indexing.h"

namespace kiln::internal {

// Holds any product of a step, a stride and an element's size.
using Wide = __int128_t;

// A value for each dim of an index, the slowest first.
template <typename T>
using PerDim = std::array<T, gpu::kDims>;

using kernels::kFirstSpatialAxis;
using kernels::kKAxis;
using kernels::kRowAxis;

// Which axis each dim counts along.
struct DimOrder {
  constexpr size_t Axis(size_t dim) const {
    const size_t spatial = dim - (spatial_first ? 0 : 1);
    return spatial < 3 ? kFirstSpatialAxis + spatial : own_axis;
  }

  // Requires a spatial axis.
  constexpr size_t Dim(size_t axis) const {
    return axis - kFirstSpatialAxis + (spatial_first ? 0 : 1);
  }

  template <typename T>
  constexpr PerDim<T> Pick(const std::array<T, kernels::kAxes>& axes) const {
    return {axes[Axis(0)], axes[Axis(1)], axes[Axis(2)], axes[Axis(3)]};
  }

  size_t own_axis = kRowAxis;  // Or kKAxis.
  bool spatial_first = false;
};

// The fastest dims of an index, when they count through neighbouring elements
// of a tensor.
struct ContiguousRange {
  size_t first_dim = gpu::kDims - 1;
  int64_t length = 0;  // Of the index.
  // If so, it is one dim, along an axis of A that may lead into the padding.
  bool has_border = false;
};

// `strides` are in elements.
std::optional<ContiguousRange> FindContiguous(const PerDim<int64_t>& sizes,
                                              const PerDim<Wide>& strides,
                                              const PerDim<bool>& has_border);

// Something that must stay small over a box: an offset or a coordinate.
struct Budget {
  PerDim<Wide> steps;  // Their signs do not matter.
  Wide left;
};

// The sizes of a box that cuts `whole` into nearly equal ranges of its
// numbering, within `max_volume` and the budgets. Takes what it uses from
// those.
PerDim<int64_t> FitBox(const PerDim<int64_t>& whole, int64_t max_volume,
                       std::span<Budget> budgets);

// How many boxes cover `whole`, along each dim and in all.
PerDim<int64_t> CountBoxes(const PerDim<int64_t>& whole,
                           const PerDim<int64_t>& box);
int64_t Product(const PerDim<int64_t>& values);

// The average steps of a channel loop, with `step` channels in each. If the
// steps do not divide the channels, the step in which they wrap to the next tap
// is a loop of its own, which halves the average.
constexpr int64_t ChannelLoopSteps(int64_t channels, int64_t step) {
  return std::max<int64_t>(channels / step >> (channels % step == 0 ? 0 : 1),
                           1);
}

struct IndexLayout {
  // Both take the sizes of `box` or of a smaller one, which must not be 0.
  int64_t Count(const PerDim<int64_t>& sizes) const;  // With the holes.
  gpu::Numbering Number(const PerDim<int64_t>& sizes) const;

  DimOrder order;
  PerDim<int64_t> box = {1, 1, 1, 1};  // Of one job or one segment.
  // Holes follow the dims from this one on, up to a multiple of `chunk`, so
  // that no wide load spans two runs.
  size_t first_contiguous_dim = 0;
  int64_t chunk = 1;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_INDEX_LAYOUT_H_
