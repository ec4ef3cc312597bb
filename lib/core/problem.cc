#include "kiln/problem.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/empty_tensors.h"
#include "lib/core/enums.h"
#include "lib/core/tensor.h"

namespace kiln {
namespace internal {
namespace {

// What a padding adds to an axis, and what it crops from it. One is 0.
int64_t Added(int64_t pad) { return std::clamp<int64_t>(pad, 0, kTooLarge); }
int64_t Cropped(int64_t pad) {
  return -std::clamp<int64_t>(pad, -kTooLarge, 0);
}

// The batch's stride plays no part: a sample must have one key in any batch.
bool IsChannelsLast(const Layout& layout, const Strides& strides) {
  if (const auto* packed = std::get_if<Packed>(&layout)) {
    return *packed == Packed::kChannelsLast;
  }
  return strides[1] != 0 &&
         strides[1] < *std::max_element(&strides[2], strides.end());
}

// "fp32, fp16, bf16 or int8".
std::string ListOperandTypes() {
  std::string list;
  for (const TypeInfo& info : kTypes) {
    if (!info.is_operand) continue;
    absl::StrAppend(&list, list.empty() ? "" : ", ", info.name);
  }
  return list.replace(list.rfind(','), 1, " or");
}

}  // namespace

// Checks a Convolution step by step. Each step may assume the earlier ones, and
// returns false after setting `status_`.
class ProblemBuilder {
 public:
  explicit ProblemBuilder(const Convolution& convolution)
      : given_(convolution), rank_(convolution.input.size()) {}

  absl::StatusOr<Problem> Build() {
    if (!ReadKind() || !ReadQuantization() || !ReadChannels() || !ReadAxes() ||
        !FindOutputs() || !ReadTensors()) {
      return status_;
    }
    if (x_.size() == 0 || w_.size() == 0 || y_.size() == 0) {
      StandInForEmpty();
    } else if (given_.transposed) {
      Mirror();
    }
    if (!CheckWork()) return status_;
    Problem problem(x_, w_, y_);
    problem.direction_ = given_.direction;
    problem.transposed_ = given_.transposed;
    problem.as_given_ = {rank_, shape_.stride, shape_.dilation,
                         IsChannelsLast(*x_layout_, shape_.x_strides),
                         IsChannelsLast(*y_layout_, shape_.y_strides)};
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      if (shape_.output[i] == 1) shape_.stride[i] = 1;
      if (shape_.filter[i] == 1) shape_.dilation[i] = 1;
    }
    problem.shape_ = shape_;
    return problem;
  }

 private:
  template <typename... Parts>
  bool Fail(const Parts&... parts) {
    status_ = Invalid(parts...);
    return false;
  }

  static std::string_view AxisName(size_t axis) {
    constexpr std::array<std::string_view, 3> kNames = {" depth", " height",
                                                        " width"};
    return kNames[axis];
  }

  bool CheckAtLeast(int64_t minimum, int64_t value, std::string_view field,
                    std::string_view axis = "") {
    return value >= minimum ||
           Fail(field, axis, " is ", value, "; it must be at least ", minimum);
  }

  bool ReadKind() {
    shape_.direction = given_.direction;
    shape_.type = given_.type;
    if (given_.direction > Direction::kBackwardWeights) {
      return Fail("direction is ", static_cast<int>(given_.direction),
                  ", which is not a Direction");
    }
    if (!IsKnown(given_.type) || !InfoOf(given_.type).is_operand) {
      return Fail("type is ", Name(given_.type), "; it must be ",
                  ListOperandTypes());
    }
    shape_.output_type = OutputType(given_.type);
    return HasBackward(given_.type) ||
           given_.direction == Direction::kForward ||
           Fail("direction is ", Name(given_.direction), ", but ",
                Name(given_.type), " is forward only");
  }

  bool ReadQuantization() {
    const auto [x_type, zero_point, y_type] = given_.quantization;
    if (given_.type != DataType::kInt8) {
      return given_.quantization == Quantization() ||
             Fail("quantization is set, but type is ", Name(given_.type),
                  "; it must be int8");
    }
    if (x_type != DataType::kInt8 && x_type != DataType::kUint8) {
      return Fail("quantization.x_type is ", Name(x_type),
                  "; it must be int8 or uint8");
    }
    if (zero_point < LeastOf(x_type) || zero_point > MostOf(x_type)) {
      return Fail("quantization.x_zero_point is ", zero_point, ", which ",
                  Name(x_type), " cannot hold");
    }
    shape_.a_is_unsigned = x_type == DataType::kUint8;
    shape_.zero_point = zero_point;
    shape_.output_type = y_type;
    return (IsKnown(y_type) && y_type != DataType::kUint16) ||
           Fail("quantization.y_type is ", Name(y_type),
                "; it must be int32, int8, uint8 or a floating-point type");
  }

  bool ReadGroupChannels(std::string_view field, int64_t all, int64_t& each) {
    if (!CheckAtLeast(0, all, field)) return false;
    each = all / given_.groups;
    return each * given_.groups == all ||
           Fail(field, " is ", all, ", which does not divide into ",
                given_.groups, " groups");
  }

  bool ReadChannels() {
    shape_.batch = given_.batch;
    shape_.groups = given_.groups;
    return CheckAtLeast(0, given_.batch, "batch") &&
           CheckAtLeast(1, given_.groups, "groups") &&
           ReadGroupChannels("in_channels", given_.in_channels,
                             shape_.in_channels) &&
           ReadGroupChannels("out_channels", given_.out_channels,
                             shape_.out_channels);
  }

  bool ReadSpatial(std::string_view field, const Dims& values, int64_t minimum,
                   Spatial& result) {
    if (values.size() != 1 && values.size() != rank_) {
      return Fail(field, " has ", values.size(), " values, but input has ",
                  rank_);
    }
    for (size_t i = 0; i < rank_; ++i) {
      const size_t axis = kSpatialAxes - rank_ + i;
      result[axis] = values[values.size() == 1 ? 0 : i];
      if (!CheckAtLeast(minimum, result[axis], field, AxisName(axis))) {
        return false;
      }
    }
    return true;
  }

  bool ReadAxes() {
    if (rank_ < 1 || rank_ > kSpatialAxes) {
      return Fail("input has ", rank_, " sizes; it must have 1, 2 or 3");
    }
    constexpr int64_t kAnyPad = std::numeric_limits<int64_t>::min();
    return ReadSpatial("input", given_.input, 0, shape_.input) &&
           ReadSpatial("filter", given_.filter, 0, shape_.filter) &&
           ReadSpatial("stride", given_.stride, 1, shape_.stride) &&
           ReadSpatial("dilation", given_.dilation, 1, shape_.dilation) &&
           ReadSpatial("pad", given_.pad, kAnyPad, shape_.pad) &&
           ReadSpatial("pad_end",
                       given_.pad_end.empty() ? given_.pad : given_.pad_end,
                       kAnyPad, pad_end_) &&
           ReadSpatial("output_pad", given_.output_pad, 0, output_pad_);
  }

  bool CheckOutputPad(size_t axis) {
    const int64_t output_pad = output_pad_[axis];
    if (output_pad == 0) return true;
    if (!given_.transposed) {
      return Fail("output_pad", AxisName(axis), " is ", output_pad,
                  ", but the convolution is not transposed");
    }
    return output_pad < std::max(shape_.stride[axis], shape_.dilation[axis]) ||
           Fail("output_pad", AxisName(axis), " is ", output_pad,
                "; it must be less than the stride, ", shape_.stride[axis],
                ", or the dilation, ", shape_.dilation[axis]);
  }

  // Follows the formulas of kiln/convolution.h, in terms that cannot overflow.
  bool FindOutput(size_t axis) {
    const int64_t input = shape_.input[axis];
    const int64_t filter = shape_.filter[axis];
    const int64_t stride = shape_.stride[axis];
    const int64_t pad = shape_.pad[axis];
    const int64_t pad_end = pad_end_[axis];
    const int64_t extent =
        filter == 0 ? 0 : MultiplyAdd(shape_.dilation[axis], filter - 1, 1);
    const int64_t added = MultiplyAdd(1, Added(pad), Added(pad_end));
    const int64_t cropped = MultiplyAdd(1, Cropped(pad), Cropped(pad_end));
    // The longer of x and y, with its padding, before any of it is cropped.
    const int64_t padded =
        given_.transposed
            ? MultiplyAdd(stride, std::max<int64_t>(input - 1, 0),
                          MultiplyAdd(1, extent, output_pad_[axis]))
            : MultiplyAdd(1, input, added);
    if (MultiplyAdd(1, std::max(extent, padded), cropped) == kTooLarge) {
      return Fail("sizes overflow: the", AxisName(axis),
                  " reaches 2^62 with input ", input, ", filter ", filter,
                  ", stride ", stride, ", dilation ", shape_.dilation[axis],
                  " and pad ", pad, " + ", pad_end);
    }

    int64_t& output = shape_.output[axis];
    if (given_.transposed) {
      output = padded + cropped - added;
      // `padded` has counted an empty input as one of length 1.
      if (input == 0) output = output > stride ? output - stride : 0;
      return CheckAtLeast(0, output, "the transposed output", AxisName(axis));
    }
    if (const int64_t room = padded - cropped - extent; room >= 0) {
      output = room / stride + 1;
      return true;
    }
    // An oversized filter reads on past the padding. That finds only zeros,
    // unless some of x was cropped.
    output = input > 0 ? 1 : 0;
    return cropped == 0 || Fail("pad", AxisName(axis), " is ", pad, " + ",
                                pad_end, ", which crops the input's ", input,
                                " to less than the filter's extent, ", extent);
  }

  bool FindOutputs() {
    for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
      if (!CheckOutputPad(axis) || !FindOutput(axis)) return false;
    }
    return true;
  }

  bool ReadTensor(std::string_view name, DataType type, int64_t first,
                  int64_t second, const Spatial& spatial, const Layout& layout,
                  Tensor& tensor, Strides& canonical) {
    std::array<int64_t, 2 + kSpatialAxes> lengths = {first, second};
    std::copy(spatial.end() - rank_, spatial.end(), &lengths[2]);
    status_ = TensorBuilder::Build(name, type, {lengths.data(), 2 + rank_},
                                   layout, &tensor == &Written(), tensor);
    if (!status_.ok()) return false;
    for (size_t i = 0; i < 2 + rank_ && tensor.size() > 0; ++i) {
      if (lengths[i] == 1) continue;
      canonical[i < 2 ? i : i + kSpatialAxes - rank_] = tensor.strides()[i];
    }
    return true;
  }

  bool ReadTensors() {
    const DataType type = given_.type;
    const auto [w_first, w_second] =
        given_.transposed ? std::pair(given_.in_channels, shape_.out_channels)
                          : std::pair(given_.out_channels, shape_.in_channels);
    return ReadTensor("x", shape_.a_type(), given_.batch, given_.in_channels,
                      shape_.input, given_.x_layout, x_, shape_.x_strides) &&
           ReadTensor("w", type, w_first, w_second, shape_.filter,
                      given_.w_layout, w_, shape_.w_strides) &&
           ReadTensor("y", shape_.output_type, given_.batch,
                      given_.out_channels, shape_.output, given_.y_layout, y_,
                      shape_.y_strides);
  }

  bool CheckWork() {
    int64_t work = MultiplyAdd(shape_.batch, shape_.groups);
    work = MultiplyAdd(work, shape_.in_channels);
    work = MultiplyAdd(work, shape_.out_channels);
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      work = MultiplyAdd(work, shape_.filter[i]);
      work = MultiplyAdd(work, std::max(shape_.input[i], shape_.output[i]));
    }
    return work < kTooLarge ||
           Fail("sizes overflow: x is ", absl::StrJoin(x_.lengths(), "x"),
                " and w is ", absl::StrJoin(w_.lengths(), "x"),
                ", which could take 2^62 multiply-adds or more");
  }

  const Tensor& Written() const {
    if (given_.direction == Direction::kForward) return y_;
    return given_.direction == Direction::kBackwardData ? x_ : w_;
  }

  // Requires an empty tensor. If it is the output, a run does nothing, but the
  // plan still needs a shape, and gets that of a single element.
  void StandInForEmpty() {
    const Tensor& output = Written();
    if (output.size() == 0) {
      shape_ = ShapeOfEmptySums(shape_, 1, 1, {1, 1, 1}, {});
      return;
    }
    const auto [spatial, strides] =
        &output == &y_   ? std::pair(shape_.output, shape_.y_strides)
        : &output == &x_ ? std::pair(shape_.input, shape_.x_strides)
                         : std::pair(shape_.filter, shape_.w_strides);
    shape_ = ShapeOfEmptySums(shape_, output.lengths()[0], output.lengths()[1],
                              spatial, strides);
  }

  // A transposed convolution is the backward-data pass of a plain one.
  void Mirror() {
    std::swap(shape_.in_channels, shape_.out_channels);
    std::swap(shape_.input, shape_.output);
    std::swap(shape_.x_strides, shape_.y_strides);
    std::swap(x_layout_, y_layout_);
    if (shape_.direction == Direction::kForward) {
      shape_.direction = Direction::kBackwardData;
    } else if (shape_.direction == Direction::kBackwardData) {
      shape_.direction = Direction::kForward;
    }
  }

  const Convolution& given_;
  const size_t rank_;
  const Layout* x_layout_ = &given_.x_layout;
  const Layout* y_layout_ = &given_.y_layout;
  absl::Status status_;
  Shape shape_;
  Spatial pad_end_ = {};
  Spatial output_pad_ = {};
  Tensor x_ = TensorBuilder::Empty();
  Tensor w_ = x_;
  Tensor y_ = x_;
};

}  // namespace internal

absl::StatusOr<Problem> Problem::Create(const Convolution& convolution) {
  return internal::ProblemBuilder(convolution).Build();
}

}  // namespace kiln
