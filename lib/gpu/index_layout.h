// How the GPU's implicit GEMM numbers the rows or the depth of a Correlation.

#ifndef KILN_LIB_GPU_INDEX_LAYOUT_H_
#define KILN_LIB_GPU_INDEX_LAYOUT_H_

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

// A value for each digit of an index, the slowest first.
template <typename T>
using PerDigit = std::array<T, gpu::kDigits>;

// A Correlation's axes: one with only rows, one with only depth, and then the
// spatial ones.
inline constexpr size_t kRowAxis = 0;
inline constexpr size_t kDepthAxis = 1;
inline constexpr size_t kFirstSpatialAxis = 2;

// Which axis each digit counts along.
struct DigitOrder {
  constexpr size_t Axis(size_t digit) const {
    const size_t spatial = digit - (spatial_first ? 0 : 1);
    return spatial < 3 ? kFirstSpatialAxis + spatial : own_axis;
  }

  // Requires a spatial axis.
  constexpr size_t Digit(size_t axis) const {
    return axis - kFirstSpatialAxis + (spatial_first ? 0 : 1);
  }

  template <typename T>
  constexpr PerDigit<T> Pick(const std::array<T, kernels::kAxes>& axes) const {
    return {axes[Axis(0)], axes[Axis(1)], axes[Axis(2)], axes[Axis(3)]};
  }

  size_t own_axis = kRowAxis;  // Or kDepthAxis.
  bool spatial_first = false;
};

// The fastest digits of an index, when they count through neighbouring elements
// of a tensor.
struct Run {
  size_t first_digit = gpu::kDigits - 1;
  int64_t length = 0;  // Of the index.
  // If so, it is one digit, along an axis of A that may lead into the padding.
  bool has_border = false;
};

// `strides` are in elements.
std::optional<Run> FindRun(const PerDigit<int64_t>& sizes,
                           const PerDigit<Wide>& strides,
                           const PerDigit<bool>& has_border);

// Something that must stay small over a box: an offset or a coordinate.
struct Budget {
  PerDigit<Wide> steps;  // Their signs do not matter.
  Wide left;
};

// The sizes of a box that cuts `whole` into nearly equal ranges of its
// numbering, within `max_volume` and the budgets. Takes what it uses from
// those.
PerDigit<int64_t> FitBox(const PerDigit<int64_t>& whole, int64_t max_volume,
                         std::span<Budget> budgets);

// How many boxes cover `whole`, along each digit and in all.
PerDigit<int64_t> CountBoxes(const PerDigit<int64_t>& whole,
                             const PerDigit<int64_t>& box);
int64_t Product(const PerDigit<int64_t>& values);

struct IndexLayout {
  // Both take the sizes of `box` or of a smaller one, which must not be 0.
  int64_t Count(const PerDigit<int64_t>& sizes) const;  // With the holes.
  gpu::Numbering Number(const PerDigit<int64_t>& sizes) const;

  DigitOrder order;
  PerDigit<int64_t> box = {1, 1, 1, 1};  // Of one job or one segment.
  // Holes follow the digits from this one on, up to a multiple of `chunk`, so
  // that no wide load spans two runs.
  size_t first_run_digit = 0;
  int64_t chunk = 1;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_INDEX_LAYOUT_H_
