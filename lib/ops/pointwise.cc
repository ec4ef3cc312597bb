#include "lib/ops/pointwise.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "kernels/check.h"

namespace kiln::internal {

void MergeDimensions(PerDimension& lengths,
                     std::span<PerDimension* const> strides) {
  KILN_DCHECK(!strides.empty());
  const auto swap = [&](size_t i, size_t j) {
    std::swap(lengths[i], lengths[j]);
    for (PerDimension* tensor : strides) std::swap((*tensor)[i], (*tensor)[j]);
  };
  // The places are filled from the last. Each first takes the fastest dimension
  // that is left. It then absorbs any other whose stride, in every tensor, is
  // just where it ends. That makes it longer, so the search starts again.
  for (size_t last = lengths.size(); last-- > 0;) {
    for (size_t i = 0; i < last; ++i) {
      if (lengths[i] > 1 &&
          (lengths[last] == 1 || (*strides[0])[i] < (*strides[0])[last])) {
        swap(i, last);
      }
    }
    for (size_t i = 0; i < last;) {
      const bool continues =
          lengths[i] > 1 &&
          std::ranges::all_of(strides, [&](PerDimension* tensor) {
            return (*tensor)[i] == (*tensor)[last] * lengths[last];
          });
      if (continues) lengths[last] *= std::exchange(lengths[i], 1);
      i = continues ? 0 : i + 1;
    }
  }
}

Pointwise Merged(Pointwise pass) {
  KILN_DCHECK(pass.fusion.bias == nullptr);
  MergeDimensions(pass.lengths, std::array{&pass.out_strides, &pass.a_strides,
                                           &pass.b_strides});
  return pass;
}

}  // namespace kiln::internal
