#include "lib/miopen/descriptors/layer.h"

#include <algorithm>
#include <cstdint>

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

absl::StatusOr<DataType> ReadType(const Layer& layer) {
  const absl::StatusOr<DataType> type = layer.x.KilnType("x");
  if (!type.ok()) return type.status();
  if (!internal::InfoOf(*type).is_operand) {
    return absl::UnimplementedError(
        absl::StrCat("x is ", internal::Name(*type)));
  }
  const absl::StatusOr<DataType> output = layer.y.KilnType("y");
  if (!output.ok()) return output.status();
  if (*output == internal::OutputType(*type)) return *type;
  // MIOpen has these two pairs of types, so they are no mistake of the caller.
  const bool is_lacking =
      *type == DataType::kInt8 &&
      layer.direction == static_cast<int64_t>(Direction::kForward) &&
      (*output == DataType::kFp32 || *output == DataType::kInt8);
  return absl::Status(
      is_lacking ? absl::StatusCode::kUnimplemented
                 : absl::StatusCode::kInvalidArgument,
      absl::StrCat("x is ", internal::Name(*type), ", so y must be ",
                   internal::Name(internal::OutputType(*type)), ", but it is ",
                   internal::Name(*output)));
}

}  // namespace

absl::StatusOr<Convolution> Layer::ToConvolution() const {
  absl::StatusOr<Convolution> convolution = ReadSizes(geometry, x, w);
  if (!convolution.ok()) return convolution;
  const absl::StatusOr<DataType> type = ReadType(*this);
  if (!type.ok()) return type.status();
  convolution->direction = static_cast<Direction>(direction);
  convolution->type = *type;
  // Not every caller sets the output padding, so it is taken from y's size.
  // With an input of 4, a stride of 2 and a filter of 3, the least output is 9,
  // and a y of 10 means an output padding of 1.
  for (int64_t i = 0; convolution->transposed && i < geometry.axes; ++i) {
    const __int128_t least =
        __int128_t{geometry.stride[i]} * (x.lengths[2 + i] - 1) +
        __int128_t{geometry.dilation[i]} * (w.lengths[2 + i] - 1) + 1 -
        __int128_t{2} * geometry.pad[i];
    const __int128_t extra = y.lengths[2 + i] - least;
    if (extra >= 0 && extra < geometry.stride[i]) {
      convolution->output_pad[i] = static_cast<int64_t>(extra);
    }
  }

  // y's lengths are checked before its strides are used, so that a y of the
  // wrong size is reported as that.
  const absl::StatusOr<Problem> packed = Problem::Create(*convolution);
  if (!packed.ok()) return packed.status();
  const auto expected = packed->y().lengths();
  if (y.rank != x.rank ||
      !std::equal(expected.begin(), expected.end(), y.lengths.begin())) {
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
    const Geometry& geometry, const miopenTensorDescriptor& x,
    const miopenTensorDescriptor& w) {
  const absl::StatusOr<Convolution> convolution = ReadSizes(geometry, x, w);
  if (!convolution.ok()) return convolution.status();
  const absl::StatusOr<Problem> problem = Problem::Create(*convolution);
  if (!problem.ok()) return problem.status();
  miopenTensorDescriptor y = {.type = OutputTypeOf(x.type), .rank = x.rank};
  std::ranges::copy(problem->y().lengths(), y.lengths.begin());
  std::ranges::copy(problem->y().strides(), y.strides.begin());
  return y;
}

}  // namespace kiln::c_api
