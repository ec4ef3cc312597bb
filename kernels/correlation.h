// The one computation that all three directions of a convolution come down to.
//
// It is a matrix product C = A * B:
//
//   C[row, column] = sum over k of A[row, k] * B[k, column]
//
// A row and a k each have five parts, one on each axis. B and C are plain
// strided tensors. A is a sliding window on a tensor: on each axis, the row's
// part and k's part together give one coordinate, and A is zero wherever a
// coordinate falls outside the tensor.
//
// Example: a forward pass over 2 images of 8 channels and 10 x 10 pixels, with
// 16 filters of 3 x 3, a stride of 2 and a padding of 1.
//
//   axis       rows        k            origin  row_step  k_step  extent
//   kRowAxis   2 samples   1            0       1         -       2
//   kKAxis     1           8 channels   0       -         1       8
//   kDAxis     1           1            0       -         -       1
//   kHAxis     5 outputs   3 taps       -1      2         1       10
//   kWAxis     5 outputs   3 taps       -1      2         1       10
//
// So M = 50, K = 72 and N = 16. On H, output 4 and tap 2 read the coordinate
// -1 + 4 * 2 + 2 * 1 = 9. Output 0 and tap 0 read -1, which is padding.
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
inline constexpr size_t kDAxis = 2;
inline constexpr size_t kHAxis = 3;
inline constexpr size_t kWAxis = 4;
inline constexpr size_t kFirstSpatialAxis = kDAxis;
inline constexpr size_t kAxes = 5;

// A value for each axis. Blocks are grown from the last axis to the first.
using PerAxis = std::array<int64_t, kAxes>;

// For a >= 0 and b > 0.
constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) {
  return a <= b ? int64_t{a > 0} : (a - 1) / b + 1;
}

// For any a, and b > 0.
constexpr int64_t DivideRoundingDown(int64_t a, int64_t b) {
  return a / b - int64_t{a % b < 0};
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
  return sizes[kDAxis] * sizes[kHAxis] * sizes[kWAxis];
}

// All strides are in elements.
struct Correlation {
  constexpr bool columns_are_groups() const { return a_column_stride != 0; }

  PerAxis rows = {1, 1, 1, 1, 1};
  PerAxis k = {1, 1, 1, 1, 1};  // A 0 makes the sum empty, and C zero.
  int64_t columns = 1;

  // A's coordinate is origin + row * row_step + k * k_step, and is
  // inside the tensor if it is in [0, extent). Only k_step may be negative.
  PerAxis origin = {};
  PerAxis row_step = {};
  PerAxis k_step = {};
  PerAxis extent = {};
  PerAxis a_strides = {};
  int64_t a_column_stride = 0;  // 0 if all columns share one A.

  PerAxis b_strides = {};  // Of k's parts.
  int64_t b_column_stride = 0;
  PerAxis c_strides = {};  // Of a row's parts.
  int64_t c_column_stride = 0;
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_CORRELATION_H_
