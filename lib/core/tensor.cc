#include "lib/core/tensor.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"
#include "kiln/problem.h"

namespace kiln::internal {
namespace {

// The stride and the length of each dimension, from the smallest stride up.
std::array<std::pair<int64_t, int64_t>, 5> Rising(const Tensor& tensor) {
  std::array<std::pair<int64_t, int64_t>, 5> rising = {};
  for (size_t i = 0; i < tensor.lengths().size(); ++i) {
    rising[i] = {tensor.strides()[i], tensor.lengths()[i]};
  }
  std::ranges::sort(rising);
  return rising;
}

}  // namespace

void TensorBuilder::SetPackedStrides(Packed layout, Tensor& tensor) {
  int64_t stride = 1;
  const auto next = [&](size_t dimension) {
    if (dimension >= tensor.rank_) return;
    tensor.strides_[dimension] = stride;
    stride =
        MultiplyAdd(stride, std::max<int64_t>(tensor.lengths_[dimension], 1));
  };
  if (layout == Packed::kChannelsLast) next(1);
  for (size_t i = tensor.rank_ - 1; i >= 2; --i) next(i);
  if (layout == Packed::kChannelsFirst) next(1);
  next(0);
}

absl::Status TensorBuilder::SetStrides(std::string_view name,
                                       const Dims& strides, bool is_written,
                                       Tensor& tensor) {
  if (strides.size() != tensor.rank_) {
    return Invalid(name, "_layout has ", strides.size(), " strides, but ", name,
                   " has ", tensor.rank_, " dimensions");
  }
  std::ranges::copy(strides, tensor.strides_.begin());
  if (std::ranges::min(tensor.lengths()) == 0) return absl::OkStatus();
  int64_t span = 1;
  for (const auto& [stride, length] : Rising(tensor)) {
    if (length <= 1) continue;
    const int64_t least = is_written ? span : 0;
    if (stride < least) {
      return Invalid(name, "_layout has strides ", absl::StrJoin(strides, ","),
                     " for lengths ", absl::StrJoin(tensor.lengths(), "x"),
                     "; the stride ", stride, " must be at least ", least,
                     is_written ? ", or the output's dimensions overlap" : "");
    }
    span = MultiplyAdd(length - 1, stride, span);
  }
  return absl::OkStatus();
}

absl::Status TensorBuilder::Build(std::string_view name, DataType type,
                                  absl::Span<const int64_t> lengths,
                                  const Layout& layout, bool is_written,
                                  Tensor& tensor) {
  tensor.type_ = type;
  tensor.rank_ = lengths.size();
  std::ranges::copy(lengths, tensor.lengths_.begin());
  if (const auto* strides = std::get_if<Dims>(&layout)) {
    absl::Status status = SetStrides(name, *strides, is_written, tensor);
    if (!status.ok()) return status;
  } else if (const auto* packed = std::get_if<Packed>(&layout);
             packed != nullptr && *packed <= Packed::kChannelsLast) {
    SetPackedStrides(*packed, tensor);
  } else {
    return Invalid(name, "_layout is not a Layout");
  }

  if (std::ranges::min(lengths) == 0) return absl::OkStatus();
  int64_t size = 1;
  // In a tensor that overlaps itself, this can be the larger.
  int64_t packed_bytes = SizeOf(type);
  for (size_t i = 0; i < tensor.rank_; ++i) {
    if (lengths[i] == 1) continue;
    packed_bytes = MultiplyAdd(packed_bytes, lengths[i]);
    size = MultiplyAdd(lengths[i] - 1, tensor.strides_[i], size);
  }
  const int64_t bytes = MultiplyAdd(size, SizeOf(type));
  tensor.size_ = size;
  tensor.bytes_ = bytes;
  if (std::max(bytes, packed_bytes) < kTooLarge) return absl::OkStatus();
  return Invalid("sizes overflow: ", name, " is ", absl::StrJoin(lengths, "x"),
                 ", which spans 2^62 bytes or more");
}

// From the smallest stride up, the dimensions so far fill the offsets below
// `span`. A stride beyond that skips the offset `span`, and so do all later
// ones. Counting elements would not do: lengths 2x3 with strides 0,2 have six
// elements in a span of five, and yet skip the offsets 1 and 3.
bool HasGaps(const Tensor& tensor) {
  if (tensor.size() == 0) return false;
  int64_t span = 1;
  for (const auto& [stride, length] : Rising(tensor)) {
    if (length <= 1) continue;
    if (stride > span) return true;
    span += (length - 1) * stride;
  }
  return false;
}

Region Region::Of(std::string_view name, const Tensor& tensor,
                  const void* data) {
  return {name, reinterpret_cast<uintptr_t>(data), tensor.bytes(),
          static_cast<size_t>(SizeOf(tensor.type())), &tensor};
}

absl::Status CheckPointer(const Region& region) {
  if (region.bytes == 0) return absl::OkStatus();
  if (region.begin == 0) return Invalid(region.name, " is null");
  if ((region.begin & (region.alignment - 1)) == 0) return absl::OkStatus();
  return Invalid(region.name, " is not aligned to its ", region.alignment,
                 "-byte elements");
}

bool SurelyOverlap(const Region& a, const Region& b) {
  const auto owns = [](const Region& region, uintptr_t byte) {
    const uintptr_t offset = byte - region.begin;
    return offset < region.bytes &&
           (offset == 0 || offset == region.bytes - 1 ||
            region.layout == nullptr || !HasGaps(*region.layout));
  };
  const auto owns_an_end = [&](const Region& region, const Region& other) {
    return owns(region, other.begin) ||
           owns(region, other.begin + other.bytes - 1);
  };
  return a.bytes > 0 && b.bytes > 0 && (owns_an_end(a, b) || owns_an_end(b, a));
}

}  // namespace kiln::internal
