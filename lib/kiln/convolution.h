// The description of a convolution, as the caller writes it.

#ifndef KILN_CONVOLUTION_H_
#define KILN_CONVOLUTION_H_

#include <cstdint>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "kiln/data_type.h"

namespace kiln {

// x, w and y always mean the forward pass's input, weights and output. In a
// backward pass they also stand for the gradients of the same shapes.
enum class Direction : uint8_t {
  kForward,          // y from x and w
  kBackwardData,     // dx from dy and w
  kBackwardWeights,  // dw from x and dy
};

using Dims = absl::InlinedVector<int64_t, 5>;

// A tensor with no gaps. For weights, N and C are the first two dimensions.
enum class Packed : uint8_t {
  kChannelsFirst,  // NCW, NCHW, NCDHW
  kChannelsLast,   // NWC, NHWC, NDHWC
};

// A packed layout, or a stride in elements for each dimension of the tensor.
//
// Taken in rising order, each stride must reach past all that the smaller ones
// span, as it does in any slice or permutation of a packed tensor. The stride
// of a dimension of length 1 is ignored.
using Layout = std::variant<Packed, Dims>;

// A cross-correlation (the filter is not flipped) with these dimensions:
//
//   x  batch, in_channels, input...
//   w  out_channels, in_channels / groups, filter...
//   y  batch, out_channels, output...
//
// On each axis, with extent = dilation * (filter - 1) + 1,
//
//   output = max(1, (input + pad + pad_end - extent) / stride + 1)
//
// and whatever the filter reaches outside x counts as zero. When `transposed`,
// w is in_channels, out_channels / groups, filter... and
//
//   output = stride * (input - 1) + extent - pad - pad_end + output_pad
struct Convolution {
  Direction direction = Direction::kForward;
  // Of all three tensors, except that kInt8 gives a kInt32 y, and is forward
  // only.
  DataType type = DataType::kFp32;

  int64_t batch = 1;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;

  // One, two or three sizes: W; H and W; or D, H and W.
  Dims input = {};

  // A value for each axis of `input`, or one for all.
  Dims filter = {};
  Dims stride = {1};
  Dims dilation = {1};
  Dims pad = {0};
  Dims pad_end = {};  // If empty, the same as `pad`.

  bool transposed = false;
  Dims output_pad = {0};  // Less than the stride, and only when `transposed`.

  Layout x_layout = Packed::kChannelsFirst;
  Layout w_layout = Packed::kChannelsFirst;
  Layout y_layout = Packed::kChannelsFirst;
};

}  // namespace kiln

#endif  // KILN_CONVOLUTION_H_
