#include "lib/gpu/index_layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/correlation.h"
#include "kernels/gpu/indexing.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingUp;

Wide Magnitude(Wide value) { return value < 0 ? -value : value; }

// The count of the dims from `dim` on, given that of those after it.
int64_t Extend(const IndexLayout& layout, size_t dim, int64_t size,
               int64_t count) {
  return dim == layout.first_contiguous_dim
             ? kernels::RoundUp(size * count, layout.chunk)
             : size * count;
}

}  // namespace

std::optional<ContiguousRange> FindContiguous(const PerDim<int64_t>& sizes,
                                              const PerDim<Wide>& strides,
                                              const PerDim<bool>& has_border) {
  std::optional<ContiguousRange> contiguous;
  for (size_t dim = gpu::kDims; dim-- > 0;) {
    if (sizes[dim] == 1) continue;
    const int64_t length = contiguous.has_value() ? contiguous->length : 1;
    if (strides[dim] != length) break;
    if (has_border[dim]) {
      return contiguous.value_or(ContiguousRange{dim, sizes[dim], true});
    }
    contiguous = {dim, length * sizes[dim]};
  }
  return contiguous;
}

PerDim<int64_t> FitBox(const PerDim<int64_t>& whole, int64_t max_volume,
                       std::span<Budget> budgets) {
  PerDim<int64_t> box = {1, 1, 1, 1};
  int64_t volume = 1;
  for (size_t dim = gpu::kDims; dim-- > 0;) {
    int64_t size = whole[dim];
    if (size == 1) continue;
    if (size * volume > max_volume) size = max_volume / volume;
    for (const Budget& budget : budgets) {
      const Wide step = Magnitude(budget.steps[dim]);
      if ((size - 1) * step > budget.left) {
        size = static_cast<int64_t>(1 + budget.left / step);
      }
    }
    if (size < whole[dim]) {
      // As many parts as that size needs, but of nearly equal sizes.
      size = DivideRoundingUp(whole[dim], DivideRoundingUp(whole[dim], size));
    }
    for (Budget& budget : budgets) {
      budget.left -= (size - 1) * Magnitude(budget.steps[dim]);
    }
    box[dim] = size;
    volume *= size;
    if (size < whole[dim]) break;
  }
  return box;
}

PerDim<int64_t> CountBoxes(const PerDim<int64_t>& whole,
                           const PerDim<int64_t>& box) {
  PerDim<int64_t> counts;
  std::ranges::transform(whole, box, counts.begin(), DivideRoundingUp);
  return counts;
}

int64_t Product(const PerDim<int64_t>& values) {
  return values[0] * values[1] * values[2] * values[3];
}

int64_t IndexLayout::Count(const PerDim<int64_t>& sizes) const {
  int64_t count = 1;
  for (size_t dim = gpu::kDims; dim-- > 0;) {
    count = Extend(*this, dim, sizes[dim], count);
  }
  return count;
}

gpu::Numbering IndexLayout::Number(const PerDim<int64_t>& sizes) const {
  gpu::Numbering numbering = {
      .pitches = {}, .sizes = {}, .spatial_first = order.spatial_first ? 1 : 0};
  int64_t count = 1;
  for (size_t dim = gpu::kDims; dim-- > 0;) {
    numbering.sizes[dim] = static_cast<int32_t>(sizes[dim]);
    count = Extend(*this, dim, sizes[dim], count);
    if (dim > 0) {
      numbering.pitches[dim - 1] = gpu::Divisor(static_cast<int32_t>(count));
    }
  }
  return numbering;
}

}  // namespace kiln::internal
