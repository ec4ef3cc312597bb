#ifndef KILN_INTERNAL_SHAPE_H_
#define KILN_INTERNAL_SHAPE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kiln/convolution.h"

namespace kiln::internal {

inline constexpr size_t kSpatialAxes = 3;
using Spatial = std::array<int64_t, kSpatialAxes>;  // D, H and W.
using Strides = std::array<int64_t, 2 + kSpatialAxes>;

// A valid convolution in the one form that solvers see.
//
//  - It is 3-D: missing axes have size 1.
//  - It is not transposed: x and y have traded places, and so have forward and
//    backward data. Backward data can therefore be int8.
//  - What cannot matter is canonical. A dimension of length 1 has a stride
//    of 0. An axis with one output has `stride` 1, and an axis with one tap has
//    `dilation` 1.
//  - No size is 0. lib/core/empty_tensors.h has the shape that stands in for a
//    problem with an empty tensor.
//
// `pad` may be negative, and `output` need bear no relation to `input`. The two
// tensors that are read may overlap themselves, so a stride of 0 does not imply
// a length of 1.
//
// Each tensor's bytes, also were it packed, each padded axis, each filter
// extent and the count of multiply-adds are below 2^62.
struct Shape {
  // The type of the input that is not the weights.
  constexpr DataType a_type() const {
    return a_is_unsigned ? DataType::kUint8 : type;
  }
  // Flipping the top bit of an unsigned byte makes it signed, and 128 less.
  // This is the zero point after that.
  constexpr int32_t signed_zero_point() const {
    return a_is_unsigned ? zero_point - 128 : zero_point;
  }
  // Whether integer sums are stored as another type.
  constexpr bool rescales() const {
    return type == DataType::kInt8 && output_type != DataType::kInt32;
  }

  Direction direction = Direction::kForward;
  DataType type = DataType::kFp32;         // Of the two inputs.
  DataType output_type = DataType::kFp32;  // Of the tensor that is written.
  bool a_is_unsigned = false;  // These two are the Quantization's of x.
  int32_t zero_point = 0;
  int64_t batch = 1;
  int64_t groups = 1;
  int64_t in_channels = 1;  // Of one group.
  int64_t out_channels = 1;
  Spatial input = {1, 1, 1};
  Spatial filter = {1, 1, 1};
  Spatial output = {1, 1, 1};
  Spatial stride = {1, 1, 1};
  Spatial dilation = {1, 1, 1};
  Spatial pad = {};  // At the beginning; `output` implies the other end.
  Strides x_strides = {};
  Strides w_strides = {};
  Strides y_strides = {};
};

// What a Shape forgets of the caller's description, but a perf-db's key holds.
// x and y are the Shape's.
struct AsGiven {
  size_t spatial_rank = 0;
  Spatial stride = {};
  Spatial dilation = {};
  bool x_is_channels_last = false;
  bool y_is_channels_last = false;
};

}  // namespace kiln::internal

#endif  // KILN_INTERNAL_SHAPE_H_
