// How the host numbers the rows, or the K, of a Correlation for a GPU kernel.
//
// A kernel counts through plain numbers, and turns each into four dims by
// division. Take K for a 3x3 filter on 20 channels, with the channel fastest:
//
//   dims       D    H    W   channel
//   sizes      1    3    3   20
//   pitches  216   72   24    1        with holes, for chunks of 8
//
// The number 100 is 1 * 72 + 1 * 24 + 4, which is channel 4 of the middle tap.
// The number 22 has the channel 22, which does not exist: it is a hole.

#ifndef KILN_LIB_GPU_INDEX_LAYOUT_H_
#define KILN_LIB_GPU_INDEX_LAYOUT_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/check.h"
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

// Which axis each dim counts along. An index has the three spatial axes and one
// of its own, which comes either first (as in NCHW) or last (as in NHWC).
struct DimOrder {
  constexpr size_t Axis(size_t dim) const {
    const size_t spatial = dim - (spatial_first ? 0 : 1);
    return spatial < 3 ? kFirstSpatialAxis + spatial : own_axis;
  }

  // Requires a spatial axis.
  constexpr size_t Dim(size_t axis) const {
    KILN_DCHECK(axis >= kFirstSpatialAxis);
    return axis - kFirstSpatialAxis + (spatial_first ? 0 : 1);
  }

  // Rearranges a value for each axis into a value for each dim.
  template <typename T>
  constexpr PerDim<T> Pick(const std::array<T, kernels::kAxes>& axes) const {
    return {axes[Axis(0)], axes[Axis(1)], axes[Axis(2)], axes[Axis(3)]};
  }

  // The reverse. The axis that has no dim gets `other`.
  constexpr kernels::PerAxis Unpick(const PerDim<int64_t>& dims,
                                    int64_t other = 1) const {
    kernels::PerAxis axes = {other, other, other, other, other};
    for (size_t dim = 0; dim < gpu::kDims; ++dim) axes[Axis(dim)] = dims[dim];
    return axes;
  }

  size_t own_axis = kRowAxis;  // Or kKAxis.
  bool spatial_first = false;
};

// The fastest dims of an index, when they count through neighbouring elements
// of a tensor.
struct ContiguousRange {
  size_t first_dim = gpu::kDims - 1;
  int64_t length = 0;  // In elements.
  // Whether it lies along an axis of A that may lead into the padding. Such a
  // range is only one dim, since the padding interrupts the next.
  bool has_border = false;
};

// The longest such range, if the fastest dim has a stride of 1. With sizes
// {1, 3, 3, 20} and strides {0, 200, 20, 1}, W continues the channels but H
// does not, so the range starts at dim 2 and is 60 long. `strides` are in
// elements.
std::optional<ContiguousRange> FindContiguous(const PerDim<int64_t>& sizes,
                                              const PerDim<Wide>& strides,
                                              const PerDim<bool>& has_border);

// How far an offset or a coordinate may move within a box.
struct Budget {
  PerDim<Wide> steps;  // What each dim adds. Their signs do not matter.
  Wide left;
};

// The largest box within `max_volume` and all the budgets, from which it takes
// what it uses. Fast dims stay whole, one dim is cut into nearly equal parts,
// and slower dims get a size of 1, so each box is a range of the numbering.
//
// For example, {4, 1, 10, 8} with a `max_volume` of 50 has room for 6 of
// the 10. That needs two parts, and two equal ones give the box {1, 1, 5, 8}.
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

// The numbering of one index: the order of its dims, and where its holes are.
struct IndexLayout {
  // Both take the sizes of `box` or of a smaller one, which must not be 0.
  int64_t Count(const PerDim<int64_t>& sizes) const;  // With the holes.
  gpu::Numbering Number(const PerDim<int64_t>& sizes) const;

  DimOrder order;
  PerDim<int64_t> box = {1, 1, 1, 1};  // Of one job or one segment.
  // Holes follow the dims from this one on, up to a multiple of `chunk`, so
  // that no wide load straddles two contiguous ranges.
  size_t first_contiguous_dim = 0;
  int64_t chunk = 1;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_INDEX_LAYOUT_H_
