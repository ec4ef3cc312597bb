#include "lib/miopen/descriptors/layer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/problem.h"
#include "lib/miopen/descriptors/data_types.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"

namespace kiln::c_api {
namespace {

// A packed fp32 convolution with the sizes of x and w.
absl::StatusOr<Convolution> ReadSizes(const Geometry& geometry,
                                      const miopenTensorDescriptor& x,
                                      const miopenTensorDescriptor& w) {
  if (x.rank != geometry.axes + 2 || w.rank != x.rank) {
    return BadParameter("x is ", x.LengthsText(), " and w is ", w.LengthsText(),
                        ", but with this convolution both need ",
                        geometry.axes + 2, " dimensions");
  }
  if (x.type != w.type) return BadParameter("x and w differ in type");
  const bool transposed = geometry.transposed != 0;
  // w's second dimension counts the channels of one group: those of x, or if it
  // is transposed those of y.
  int64_t all_groups = 0;
  if (__builtin_mul_overflow(w.lengths[1], geometry.groups, &all_groups) ||
      x.lengths[1] != (transposed ? w.lengths[0] : all_groups)) {
    return BadParameter("x is ", x.LengthsText(),
                        ", whose channels do not fit a w of ", w.LengthsText(),
                        " in ", geometry.groups, " groups");
  }
  const auto axes = [&](const auto& values, int64_t first = 0) {
    return Dims(values.begin() + first, values.begin() + first + geometry.axes);
  };
  return Convolution{
      .batch = x.lengths[0],
      .in_channels = x.lengths[1],
      .out_channels = transposed ? all_groups : w.lengths[0],
      .groups = geometry.groups,
      .input = axes(x.lengths, 2),
      .filter = axes(w.lengths, 2),
      .stride = axes(geometry.stride),
      .dilation = axes(geometry.dilation),
      .pad = axes(geometry.pad),
      .transposed = transposed,
      .output_pad = transposed ? axes(geometry.output_pad) : Dims{0}};
}

// Sets the type and the quantization.
absl::Status ReadTypes(const Layer& layer, Convolution& convolution) {
  const absl::StatusOr<DataType> type = layer.x.KilnType("x");
  if (!type.ok()) return type.status();
  if (!internal::InfoOf(*type).is_operand) {
    return absl::UnimplementedError(
        absl::StrCat("x is ", internal::Name(*type)));
  }
  const absl::StatusOr<DataType> output = layer.y.KilnType("y");
  if (!output.ok()) return output.status();
  convolution.type = *type;
  const auto [x_is_unsigned, zero_point, y_is_unsigned] = layer.int8;
  if (y_is_unsigned != 0 && *output != DataType::kInt8) {
    return BadParameter("y is to be unsigned, but it is ",
                        internal::Name(*output), "; it must be int8");
  }
  if (*type == DataType::kInt8) {
    convolution.quantization = {
        x_is_unsigned != 0 ? DataType::kUint8 : DataType::kInt8,
        static_cast<int32_t>(zero_point),
        y_is_unsigned != 0 ? DataType::kUint8 : *output};
    return absl::OkStatus();
  }
  if (layer.int8 != Int8Options()) {
    return BadParameter("the convolution is quantized, but x is ",
                        internal::Name(*type));
  }
  if (*output == *type) return absl::OkStatus();
  return BadParameter("x is ", internal::Name(*type), ", so y must be ",
                      internal::Name(*type), ", but it is ",
                      internal::Name(*output));
}

// A descriptor has one padding for both ends of an axis, and MIOpen takes y's
// size as it is given. So the far end is inferred from y, with the least change
// to the padding that gives that size. With a filter of 3 and no padding:
//
//                stride  dilation  x   formula  y   inferred
//   plain        2       1         16  7        8   pad_end 1
//   plain        1       2         13  9        8   pad_end -1
//   transposed   2       1         4   9        10  output_pad 1
//   transposed   2       1         4   9        8   pad_end 1
//
// Nothing has checked the numbers yet, so this uses 128 bits and divides by
// none of them.
void FitToOutput(const miopenTensorDescriptor& y, Convolution& convolution) {
  convolution.pad_end = convolution.pad;
  for (size_t i = 0; i < convolution.input.size(); ++i) {
    const __int128_t input = convolution.input[i];
    const __int128_t output = y.lengths[2 + i];
    const __int128_t stride = convolution.stride[i];
    const __int128_t dilation = convolution.dilation[i];
    const __int128_t pad = convolution.pad[i];
    const __int128_t extent = dilation * (convolution.filter[i] - 1) + 1;
    // The far padding at which the filter's last place ends.
    const __int128_t exact = convolution.transposed
                                 ? stride * (input - 1) + extent - pad - output
                                 : stride * (output - 1) + extent - pad - input;
    __int128_t pad_end = pad;
    if (convolution.transposed) {
      const __int128_t extra = pad - exact;
      const bool is_output_pad =
          extra >= 0 && extra < std::max(stride, dilation);
      convolution.output_pad[i] =
          is_output_pad ? static_cast<int64_t>(extra) : 0;
      if (!is_output_pad) pad_end = exact;
    } else if (pad >= exact) {
      pad_end = std::min(pad, exact + stride - 1);
    } else if (output > 1) {  // There is always room for one output.
      pad_end = exact;
    }
    // Problem::Create refuses either bound as an overflow.
    constexpr int64_t kBound = std::numeric_limits<int64_t>::max();
    convolution.pad_end[i] =
        static_cast<int64_t>(std::clamp<__int128_t>(pad_end, -kBound, kBound));
  }
}

}  // namespace

absl::StatusOr<Convolution> Layer::ToConvolution() const {
  absl::StatusOr<Convolution> convolution = ReadSizes(geometry, x, w);
  if (!convolution.ok()) return convolution;
  KILN_RETURN_IF_ERROR(ReadTypes(*this, *convolution));
  convolution->direction = static_cast<Direction>(direction);
  if (y.rank != x.rank) {
    return BadParameter("y is ", y.LengthsText(), ", but x is ",
                        x.LengthsText(), "; they differ in rank");
  }
  FitToOutput(y, *convolution);

  // y's lengths are checked before its strides are used, so that a y of the
  // wrong size is reported as that.
  const absl::StatusOr<Problem> packed = Problem::Create(*convolution);
  if (!packed.ok()) return packed.status();
  const auto expected = packed->y().lengths();
  if (!std::equal(expected.begin(), expected.end(), y.lengths.begin())) {
    return BadParameter("y is ", y.LengthsText(),
                        ", but x, w and the convolution give ",
                        absl::StrJoin(expected, "x"));
  }
  const auto layout = [](const miopenTensorDescriptor& tensor) {
    return Dims(tensor.strides.begin(), tensor.strides.begin() + tensor.rank);
  };
  convolution->x_layout = layout(x);
  convolution->w_layout = layout(w);
  convolution->y_layout = layout(y);
  return convolution;
}

absl::StatusOr<Problem> Layer::ToProblem() const {
  const absl::StatusOr<Convolution> convolution = ToConvolution();
  if (!convolution.ok()) return convolution.status();
  return Problem::Create(*convolution);
}

absl::StatusOr<miopenTensorDescriptor> ForwardOutput(
    const miopenConvolutionDescriptor& conv, const miopenTensorDescriptor& x,
    const miopenTensorDescriptor& w) {
  absl::StatusOr<Convolution> convolution = ReadSizes(conv.geometry, x, w);
  if (!convolution.ok()) return convolution.status();
  if (conv.pad_end.has_value()) {
    convolution->pad_end.assign(conv.pad_end->begin(),
                                conv.pad_end->begin() + conv.geometry.axes);
  }
  const absl::StatusOr<Problem> problem = Problem::Create(*convolution);
  if (!problem.ok()) return problem.status();
  if (problem->y().size() == 0) {
    return BadParameter("y would be ",
                        absl::StrJoin(problem->y().lengths(), "x"),
                        ", but a descriptor cannot be empty");
  }
  miopenTensorDescriptor y = {.type = OutputTypeOf(x.type), .rank = x.rank};
  std::ranges::copy(problem->y().lengths(), y.lengths.begin());
  std::ranges::copy(problem->y().strides(), y.strides.begin());
  return y;
}

}  // namespace kiln::c_api
