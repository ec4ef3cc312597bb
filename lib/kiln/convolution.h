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
// The two tensors that a direction reads may have any strides from 0 up, so
// they can be broadcast or overlap themselves. In the one that it writes, each
// stride, taken in rising order, must reach past all that the smaller ones
// span, as it does in any slice or permutation of a packed tensor. The stride
// of a dimension of length 1 is ignored, and so are those of an empty tensor.
using Layout = std::variant<Packed, Dims>;

// How an int8 layer differs from the plain one, whose x is signed and whose y
// holds the int32 sums. The weights are always signed, and their zero is 0.
struct Quantization {
  friend bool operator==(const Quantization&, const Quantization&) = default;

  DataType x_type = DataType::kInt8;  // Or kUint8.
  // The value of x that stands for 0. It is taken from each element before the
  // multiplication, and it is what the padding holds.
  int32_t x_zero_point = 0;
  // Or kInt8, kUint8 or a floating-point type. Fusion says how sums become
  // those.
  DataType y_type = DataType::kInt32;
};

// A cross-correlation (the filter is not flipped) with these dimensions:
//
//   x  batch, in_channels, input...
//   w  out_channels, in_channels / groups, filter...
//   y  batch, out_channels, output...
//
// On each axis, with extent = dilation * (filter - 1) + 1,
//
//   output = (input + pad + pad_end - extent) / stride + 1
//
// and whatever the filter reaches outside x counts as zero. A negative padding
// crops x, and must leave room for the extent. Otherwise an extent that is
// longer than the padded x gives one output, or none if x is empty on that
// axis. When `transposed`, w is in_channels, out_channels / groups, filter...
// and
//
//   output = stride * (input - 1) + extent - pad - pad_end + output_pad
//
// The batch, the channel counts and the sizes may be 0, which makes tensors
// empty. A filter of 0 has an extent of 0. A run writes nothing to an empty
// output. If only an input is empty, every sum is 0, and still takes a Fusion.
struct Convolution {
  Direction direction = Direction::kForward;
  // Of all three tensors, except that kInt8 has the x and y of `quantization`,
  // and is forward only.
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
  // Less than the larger of the stride and the dilation, and only when
  // `transposed`.
  Dims output_pad = {0};

  Layout x_layout = Packed::kChannelsFirst;
  Layout w_layout = Packed::kChannelsFirst;
  Layout y_layout = Packed::kChannelsFirst;

  Quantization quantization = {};  // For kInt8 only.
};

}  // namespace kiln

#endif  // KILN_CONVOLUTION_H_
