#include "lib/ops/pointwise.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "kernels/correlation.h"

namespace kiln::internal {

using kernels::kAxes;
using kernels::PerAxis;

void MergeDimensions(PerAxis& lengths, std::span<PerAxis* const> strides) {
  const auto swap = [&](size_t i, size_t j) {
    std::swap(lengths[i], lengths[j]);
    for (PerAxis* tensor : strides) std::swap((*tensor)[i], (*tensor)[j]);
  };
  // From the back, each place takes the fastest dimension that is left, and
  // then all that continue it.
  for (size_t last = kAxes; last-- > 0;) {
    for (size_t i = 0; i < last; ++i) {
      if (lengths[i] > 1 &&
          (lengths[last] == 1 || (*strides[0])[i] < (*strides[0])[last])) {
        swap(i, last);
      }
    }
    for (size_t i = 0; i < last;) {
      const bool continues =
          lengths[i] > 1 && std::ranges::all_of(strides, [&](PerAxis* tensor) {
            return (*tensor)[i] == (*tensor)[last] * lengths[last];
          });
      if (continues) lengths[last] *= std::exchange(lengths[i], 1);
      i = continues ? 0 : i + 1;
    }
  }
}

Pointwise Merged(Pointwise pass) {
  MergeDimensions(pass.lengths, std::array{&pass.out_strides, &pass.a_strides,
                                           &pass.b_strides});
  return pass;
}

}  // namespace kiln::internal
