// The checks on one tensor, and on where a run's buffers lie, that convolutions
// and the other operations share.

#ifndef KILN_LIB_CORE_TENSOR_H_
#define KILN_LIB_CORE_TENSOR_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/problem.h"

namespace kiln::internal {

// Sizes stay below this, so that the sum of two of them cannot overflow.
inline constexpr int64_t kTooLarge = int64_t{1} << 62;

// For operands that are not negative. Gives at most kTooLarge.
constexpr int64_t MultiplyAdd(int64_t a, int64_t b, int64_t c = 0) {
  return static_cast<int64_t>(
      std::min<__int128_t>(__int128_t{a} * b + c, kTooLarge));
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

class TensorBuilder {
 public:
  static Tensor Empty() { return {}; }

  // Checks a layout by the rules of kiln/convolution.h, and fills in `tensor`.
  // Requires one to five lengths that are not negative. `name` is for errors.
  static absl::Status Build(std::string_view name, DataType type,
                            absl::Span<const int64_t> lengths,
                            const Layout& layout, bool is_written,
                            Tensor& tensor);

 private:
  static void SetPackedStrides(Packed layout, Tensor& tensor);
  static absl::Status SetStrides(std::string_view name, const Dims& strides,
                                 bool is_written, Tensor& tensor);
};

// Whether some offset between the first element and the last is no element's.
bool HasGaps(const Tensor& tensor);

// The addresses of one buffer. They may be a device's.
struct Region {
  static Region Of(std::string_view name, const Tensor& tensor,
                   const void* data);

  std::string_view name;
  uintptr_t begin;
  size_t bytes;
  size_t alignment;
  const Tensor* layout;  // Null for plain bytes.
};

// Refuses a null or misaligned pointer, unless the region is empty.
absl::Status CheckPointer(const Region& region);

// Views with gaps may interleave, as two channel slices of one buffer do, so
// that their spans overlap says nothing. But a view's first and last bytes are
// surely its own.
bool SurelyOverlap(const Region& a, const Region& b);

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_TENSOR_H_
