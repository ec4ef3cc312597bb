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

namespace kiln {
namespace internal {
namespace {

// Sizes stay below this, so that the sum of two of them cannot overflow.
constexpr int64_t kTooLarge = int64_t{1} << 62;

// For operands that are not negative. Gives at most kTooLarge.
int64_t MultiplyAdd(int64_t a, int64_t b, int64_t c = 0) {
  return static_cast<int64_t>(
      std::min<__int128_t>(__int128_t{a} * b + c, kTooLarge));
}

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
    if (!ReadKind() || !ReadChannels() || !ReadAxes() || !FindOutputs() ||
        !ReadTensors()) {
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
    status_ = absl::InvalidArgumentError(absl::StrCat(parts...));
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

  static void SetPackedStrides(Packed layout, Tensor& tensor) {
    int64_t stride = 1;
    const auto next = [&](size_t dimension) {
      tensor.strides_[dimension] = stride;
      stride =
          MultiplyAdd(stride, std::max<int64_t>(tensor.lengths_[dimension], 1));
    };
    if (layout == Packed::kChannelsLast) next(1);
    for (size_t i = tensor.rank_ - 1; i >= 2; --i) next(i);
    if (layout == Packed::kChannelsFirst) next(1);
    next(0);
  }

  bool SetStrides(std::string_view name, const Dims& strides, Tensor& tensor) {
    if (strides.size() != tensor.rank_) {
      return Fail(name, "_layout has ", strides.size(), " strides, but ", name,
                  " has ", tensor.rank_, " dimensions");
    }
    std::ranges::copy(strides, tensor.strides_.begin());
    if (std::ranges::min(tensor.lengths()) == 0) return true;
    const bool is_written = &tensor == &Written();
    std::array<std::pair<int64_t, int64_t>, 5> rising = {};
    for (size_t i = 0; i < tensor.rank_; ++i) {
      rising[i] = {strides[i], tensor.lengths_[i]};
    }
    std::ranges::sort(rising);
    int64_t span = 1;
    for (const auto& [stride, length] : rising) {
      if (length <= 1) continue;
      const int64_t least = is_written ? span : 0;
      if (stride < least) {
        return Fail(name, "_layout has strides ", absl::StrJoin(strides, ","),
                    " for lengths ", absl::StrJoin(tensor.lengths(), "x"),
                    "; the stride ", stride, " must be at least ", least,
                    is_written ? ", or the output's dimensions overlap" : "");
      }
      span = MultiplyAdd(length - 1, stride, span);
    }
    return true;
  }

  bool ReadTensor(std::string_view name, DataType type, int64_t first,
                  int64_t second, const Spatial& spatial, const Layout& layout,
                  Tensor& tensor, Strides& canonical) {
    tensor.type_ = type;
    tensor.rank_ = 2 + rank_;
    tensor.lengths_ = {first, second};
    std::copy(spatial.end() - rank_, spatial.end(), &tensor.lengths_[2]);
    if (const auto* strides = std::get_if<Dims>(&layout)) {
      if (!SetStrides(name, *strides, tensor)) return false;
    } else if (const auto* packed = std::get_if<Packed>(&layout);
               packed != nullptr && *packed <= Packed::kChannelsLast) {
      SetPackedStrides(*packed, tensor);
    } else {
      return Fail(name, "_layout is not a Layout");
    }

    if (std::ranges::min(tensor.lengths()) == 0) return true;
    int64_t size = 1;
    // In a tensor that overlaps itself, this can be the larger.
    int64_t packed_bytes = SizeOf(type);
    for (size_t i = 0; i < tensor.rank_; ++i) {
      if (tensor.lengths_[i] == 1) continue;
      packed_bytes = MultiplyAdd(packed_bytes, tensor.lengths_[i]);
      size = MultiplyAdd(tensor.lengths_[i] - 1, tensor.strides_[i], size);
      canonical[i < 2 ? i : i + kSpatialAxes - rank_] = tensor.strides_[i];
    }
    const int64_t bytes = MultiplyAdd(size, SizeOf(type));
    tensor.size_ = size;
    tensor.bytes_ = bytes;
    return std::max(bytes, packed_bytes) < kTooLarge ||
           Fail("sizes overflow: ", name, " is ",
                absl::StrJoin(tensor.lengths(), "x"),
                ", which spans 2^62 bytes or more");
  }

  bool ReadTensors() {
    const DataType type = given_.type;
    const auto [w_first, w_second] =
        given_.transposed ? std::pair(given_.in_channels, shape_.out_channels)
                          : std::pair(given_.out_channels, shape_.in_channels);
    return ReadTensor("x", type, given_.batch, given_.in_channels, shape_.input,
                      given_.x_layout, x_, shape_.x_strides) &&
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
      shape_ = ShapeOfEmptySums(given_.type, 1, 1, {1, 1, 1}, {});
      return;
    }
    const auto [spatial, strides] =
        &output == &y_   ? std::pair(shape_.output, shape_.y_strides)
        : &output == &x_ ? std::pair(shape_.input, shape_.x_strides)
                         : std::pair(shape_.filter, shape_.w_strides);
    shape_ = ShapeOfEmptySums(given_.type, output.lengths_[0],
                              output.lengths_[1], spatial, strides);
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
  Tensor x_;
  Tensor w_;
  Tensor y_;
};

}  // namespace internal

absl::StatusOr<Problem> Problem::Create(const Convolution& convolution) {
  return internal::ProblemBuilder(convolution).Build();
}

}  // namespace kiln
