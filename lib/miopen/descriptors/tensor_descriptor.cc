#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/convolution.h"
#include "lib/miopen/descriptors/data_types.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

constexpr int64_t kMaxBytes = int64_t{1} << 62;

// a * b + c, but at most kMaxBytes, so that an overflow cannot wrap round.
int64_t MultiplyAdd(int64_t a, int64_t b, int64_t c = 0) {
  return static_cast<int64_t>(
      std::min<__int128_t>(__int128_t{a} * b + c, kMaxBytes));
}

int64_t BytesOf(const miopenTensorDescriptor& tensor) {
  int64_t span = 1;
  for (int64_t i = 0; i < tensor.rank; ++i) {
    span = MultiplyAdd(tensor.lengths[i] - 1, tensor.strides[i], span);
  }
  return MultiplyAdd(span, ElementBytes(tensor.type));
}

// If `strides` is null the tensor is packed, and `order` lists its dimensions
// from the slowest in memory: "0231" is NHWC. An error leaves `tensor` as it
// was.
template <typename Number>
absl::Status Set(miopenTensorDescriptor& tensor, int type, int rank,
                 const Number* lengths, const Number* strides,
                 std::string_view order = "01234") {
  if (lengths == nullptr) return absl::OutOfRangeError("lengths is null");
  if (rank < 1) return absl::OutOfRangeError(absl::StrCat("rank is ", rank));
  if (rank > std::ssize(tensor.lengths)) {
    return absl::UnimplementedError(
        absl::StrCat("rank is ", rank, ", but Kiln has up to 5"));
  }
  if (ElementBytes(type) == 0) {
    return BadParameter("type is ", type, ", which is no miopenDataType_t");
  }
  miopenTensorDescriptor result = {.type = type, .rank = rank};
  int64_t packed = 1;
  for (int position = rank; position-- > 0;) {
    const int i = order[position] - '0';
    result.lengths[i] = static_cast<int64_t>(lengths[i]);
    result.strides[i] =
        strides != nullptr ? static_cast<int64_t>(strides[i]) : packed;
    KILN_RETURN_IF_ERROR(
        CheckBetween("a length", result.lengths[i], 1, kMaxBytes));
    KILN_RETURN_IF_ERROR(
        CheckBetween("a stride", result.strides[i], 1, kMaxBytes));
    packed = MultiplyAdd(packed, result.lengths[i]);
  }
  if (std::max(packed, BytesOf(result)) == kMaxBytes) {
    return BadParameter("sizes overflow: ", result.LengthsText(),
                        " spans 2^62 bytes or more");
  }
  tensor = result;
  return absl::OkStatus();
}

absl::Status SetWithLayout(miopenTensorDescriptor& tensor, int type, int layout,
                           const int* lengths, int rank) {
  KILN_RETURN_IF_ERROR(
      CheckBetween("layout", layout, miopenTensorNCHW, miopenTensorNDHWC));
  // By miopenTensorLayout_t. The empty ones are its vectorised layouts.
  constexpr char kOrders[][6] = {"0123", "0231", "1230",  "",     "",
                                 "",     "",     "01234", "02341"};
  const std::string_view order = kOrders[layout];
  if (order.empty()) {
    return absl::UnimplementedError("Kiln lacks vectorised layouts");
  }
  if (rank > 0 && rank != std::ssize(order)) {
    return BadParameter("rank is ", rank, ", but the layout has ", order.size(),
                        " dimensions");
  }
  return Set<int>(tensor, type, rank, lengths, nullptr, order);
}

absl::Status Get(const miopenTensorDescriptor& tensor, miopenDataType_t* type,
                 int* lengths, int* strides) {
  if (strides != nullptr) {
    KILN_RETURN_IF_ERROR(CopyAsInts(tensor.strides, tensor.rank, strides));
  }
  if (lengths != nullptr) {
    KILN_RETURN_IF_ERROR(CopyAsInts(tensor.lengths, tensor.rank, lengths));
  }
  if (type != nullptr) *type = static_cast<miopenDataType_t>(tensor.type);
  return absl::OkStatus();
}

}  // namespace

absl::Status CopyAsInts(const PerDimension& values, int64_t count, int* to) {
  const auto used = std::span(values).first(count);
  for (const int64_t value : used) {
    if (value > std::numeric_limits<int>::max()) {
      return BadParameter(value, " does not fit an int");
    }
  }
  std::ranges::transform(used, to,
                         [](int64_t value) { return static_cast<int>(value); });
  return absl::OkStatus();
}

bool IsPerChannel(const miopenTensorDescriptor& bias,
                  const miopenTensorDescriptor& y) {
  const int64_t channels = y.lengths[1];
  return bias.rank > 0 && (bias.lengths == PerDimension{1, channels, 1, 1, 1} ||
                           bias.lengths == PerDimension{channels, 1, 1, 1, 1});
}

bool Broadcasts(const miopenTensorDescriptor& bias,
                const miopenTensorDescriptor& y) {
  return bias.rank > 0 &&
         std::ranges::equal(bias.lengths, y.lengths,
                            [](int64_t length, int64_t wanted) {
                              return length == 1 || length == wanted;
                            });
}

absl::Status CheckBias(const miopenTensorDescriptor& bias,
                       const miopenTensorDescriptor& y) {
  if (bias.type != y.type) {
    return BadParameter("the bias and its tensor differ in type");
  }
  if (!IsPerChannel(bias, y)) {
    return BadParameter("the bias is ", bias.LengthsText(), ", but must be 1x",
                        y.lengths[1], "x1x1");
  }
  if (!bias.IsPacked()) return absl::UnimplementedError("the bias has gaps");
  return absl::OkStatus();
}

}  // namespace kiln::c_api

bool miopenTensorDescriptor::IsLike(const miopenTensorDescriptor& other) const {
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] > 1 && strides[i] != other.strides[i]) return false;
  }
  return type == other.type && rank == other.rank && lengths == other.lengths;
}

bool miopenTensorDescriptor::IsPacked() const {
  std::array<std::pair<int64_t, int64_t>, 5> rising;
  for (size_t i = 0; i < rising.size(); ++i) {
    rising[i] = {strides[i], lengths[i]};
  }
  std::ranges::sort(rising);
  int64_t count = 1;
  for (const auto& [stride, length] : rising) {
    if (length > 1 && stride != count) return false;
    count *= length;
  }
  return true;
}

int64_t miopenTensorDescriptor::ElementCount() const {
  int64_t count = 1;
  for (const int64_t length : lengths) count *= length;
  return count;
}

std::string miopenTensorDescriptor::LengthsText() const {
  return rank == 0 ? "not set"
                   : absl::StrJoin(std::span(lengths).first(rank), "x");
}

absl::StatusOr<kiln::DataType> miopenTensorDescriptor::KilnType(
    std::string_view name) const {
  if (rank == 0) {
    return kiln::c_api::BadParameter("the descriptor of ", name, " is not set");
  }
  const std::optional<kiln::DataType> found = kiln::c_api::KilnTypeOf(type);
  if (found.has_value()) return *found;
  return absl::UnimplementedError(
      absl::StrCat(name, " has the type ", type, ", which Kiln lacks"));
}

namespace api = kiln::c_api;

miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t* tensor) {
  return KILN_CALL(tensor).Do([&] { *tensor = new miopenTensorDescriptor; });
}

miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensor) {
  delete tensor;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensor,
                                         miopenDataType_t type, int rank,
                                         const int* lengths,
                                         const int* strides) {
  return KILN_CALL(tensor).Do(
      [&] { return api::Set(*tensor, type, rank, lengths, strides); });
}

miopenStatus_t miopenSetTensorDescriptorV2(miopenTensorDescriptor_t tensor,
                                           miopenDataType_t type, int rank,
                                           const size_t* lengths,
                                           const size_t* strides) {
  return KILN_CALL(tensor).Do(
      [&] { return api::Set(*tensor, type, rank, lengths, strides); });
}

miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensor,
                                           miopenDataType_t type, int n, int c,
                                           int h, int w) {
  const int lengths[] = {n, c, h, w};
  return KILN_CALL(tensor).Do(
      [&] { return api::Set<int>(*tensor, type, 4, lengths, nullptr); });
}

miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensor,
                                             miopenDataType_t type, int n,
                                             int c, int h, int w, int n_stride,
                                             int c_stride, int h_stride,
                                             int w_stride) {
  const int lengths[] = {n, c, h, w};
  const int strides[] = {n_stride, c_stride, h_stride, w_stride};
  return KILN_CALL(tensor).Do(
      [&] { return api::Set(*tensor, type, 4, lengths, strides); });
}

miopenStatus_t miopenSetNdTensorDescriptorWithLayout(
    miopenTensorDescriptor_t tensor, miopenDataType_t type,
    miopenTensorLayout_t layout, const int* lengths, int rank) {
  return KILN_CALL(tensor).Do(
      [&] { return api::SetWithLayout(*tensor, type, layout, lengths, rank); });
}

miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensor,
                                             int* rank) {
  return KILN_CALL(tensor, rank).Do([&] {
    *rank = static_cast<int>(tensor->rank);
  });
}

miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensor,
                                         miopenDataType_t* type, int* lengths,
                                         int* strides) {
  return KILN_CALL(tensor).Do(
      [&] { return api::Get(*tensor, type, lengths, strides); });
}

miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensor,
                                           miopenDataType_t* type, int* n,
                                           int* c, int* h, int* w,
                                           int* n_stride, int* c_stride,
                                           int* h_stride, int* w_stride) {
  return KILN_CALL(tensor, type, n, c, h, w, n_stride, c_stride, h_stride,
                   w_stride)
      .Do([&] {
        if (tensor->rank != 4) {
          return api::BadParameter("the tensor is ", tensor->LengthsText());
        }
        std::array<int, 4> lengths = {};
        std::array<int, 4> strides = {};
        KILN_RETURN_IF_ERROR(
            api::Get(*tensor, type, lengths.data(), strides.data()));
        std::tie(*n, *c, *h, *w) = std::tuple_cat(lengths);
        std::tie(*n_stride, *c_stride, *h_stride, *w_stride) =
            std::tuple_cat(strides);
        return absl::OkStatus();
      });
}

miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensor,
                                       size_t* bytes) {
  return KILN_CALL(tensor, bytes).Do([&] { *bytes = api::BytesOf(*tensor); });
}
