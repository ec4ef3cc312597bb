// The one computation that all three directions of a convolution come down to.
//
// It is a matrix product C = A * B whose row index and depth index each have a
// digit on every one of five axes:
//
//   C[row, column] = sum over depth of A[row, depth] * B[depth, column]
//
// B and C are plain strided tensors. A is a sliding window: on each axis, the
// row digit and the depth digit together give one coordinate, and A is zero
// wherever a coordinate falls outside the tensor.
//
// Each column may instead have an A of its own. The columns can then be the
// groups of a convolution, which fills the vectors when a group is narrow.

#ifndef KILN_KERNELS_CORRELATION_H_
#define KILN_KERNELS_CORRELATION_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace kiln::kernels {

// The first axis has only rows, and the second only K. D, H and W follow, and
// have both.
inline constexpr size_t kRowAxis = 0;
inline constexpr size_t kKAxis = 1;
inline constexpr size_t kFirstSpatialAxis = 2;
inline constexpr size_t kAxes = 5;

// A value for each axis. Blocks are grown from the last axis to the first.
using PerAxis = std::array<int64_t, kAxes>;

// For a >= 0 and b > 0.
constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) {
  return a <= b ? int64_t{a > 0} : (a - 1) / b + 1;
}

constexpr int64_t RoundUp(int64_t a, int64_t b) {
  return DivideRoundingUp(a, b) * b;
}

constexpr int64_t Volume(const PerAxis& sizes) {
  int64_t volume = 1;
  for (const int64_t size : sizes) volume *= size;
  return volume;
}

constexpr int64_t SpatialVolume(const PerAxis& sizes) {
  return sizes[kFirstSpatialAxis] * sizes[kFirstSpatialAxis + 1] *
         sizes[kFirstSpatialAxis + 2];
}

// All strides are in elements.
struct Correlation {
  PerAxis rows = {1, 1, 1, 1, 1};
  PerAxis k = {1, 1, 1, 1, 1};  // A 0 makes the sum empty, and C zero.
  int64_t columns = 1;

  // A's coordinate is origin + row * row_step + depth * k_step, and is
  // inside the tensor if it is in [0, extent). Only k_step may be negative.
  PerAxis origin = {};
  PerAxis row_step = {};
  PerAxis k_step = {};
  PerAxis extent = {};
  PerAxis a_strides = {};
  int64_t a_column_stride = 0;  // 0 if all columns share one A.

  PerAxis b_strides = {};  // Of the depth digits.
  int64_t b_column_stride = 0;
  PerAxis c_strides = {};  // Of the row digits.
  int64_t c_column_stride = 0;
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_CORRELATION_H_
