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

// The count of the digits from `digit` on, given that of those after it.
int64_t Extend(const IndexLayout& layout, size_t digit, int64_t size,
               int64_t count) {
  return digit == layout.first_run_digit
             ? kernels::RoundUp(size * count, layout.chunk)
             : size * count;
}

}  // namespace

std::optional<Run> FindRun(const PerDigit<int64_t>& sizes,
                           const PerDigit<Wide>& strides,
                           const PerDigit<bool>& has_border) {
  std::optional<Run> run;
  for (size_t digit = gpu::kDigits; digit-- > 0;) {
    if (sizes[digit] == 1) continue;
    const int64_t length = run.has_value() ? run->length : 1;
    if (strides[digit] != length) break;
    if (has_border[digit]) return run.value_or(Run{digit, sizes[digit], true});
    run = {digit, length * sizes[digit]};
  }
  return run;
}

PerDigit<int64_t> FitBox(const PerDigit<int64_t>& whole, int64_t max_volume,
                         std::span<Budget> budgets) {
  PerDigit<int64_t> box = {1, 1, 1, 1};
  int64_t volume = 1;
  for (size_t digit = gpu::kDigits; digit-- > 0;) {
    int64_t size = whole[digit];
    if (size == 1) continue;
    if (size * volume > max_volume) size = max_volume / volume;
    for (const Budget& budget : budgets) {
      const Wide step = Magnitude(budget.steps[digit]);
      if ((size - 1) * step > budget.left) {
        size = static_cast<int64_t>(1 + budget.left / step);
      }
    }
    size = DivideRoundingUp(whole[digit], DivideRoundingUp(whole[digit], size));
    for (Budget& budget : budgets) {
      budget.left -= (size - 1) * Magnitude(budget.steps[digit]);
    }
    box[digit] = size;
    volume *= size;
    if (size < whole[digit]) break;
  }
  return box;
}

PerDigit<int64_t> CountBoxes(const PerDigit<int64_t>& whole,
                             const PerDigit<int64_t>& box) {
  PerDigit<int64_t> counts;
  std::ranges::transform(whole, box, counts.begin(), DivideRoundingUp);
  return counts;
}

int64_t Product(const PerDigit<int64_t>& values) {
  return values[0] * values[1] * values[2] * values[3];
}

int64_t IndexLayout::Count(const PerDigit<int64_t>& sizes) const {
  int64_t count = 1;
  for (size_t digit = gpu::kDigits; digit-- > 0;) {
    count = Extend(*this, digit, sizes[digit], count);
  }
  return count;
}

gpu::Numbering IndexLayout::Number(const PerDigit<int64_t>& sizes) const {
  gpu::Numbering numbering = {
      .pitches = {}, .sizes = {}, .spatial_first = order.spatial_first ? 1 : 0};
  int64_t count = 1;
  for (size_t digit = gpu::kDigits; digit-- > 0;) {
    numbering.sizes[digit] = static_cast<int32_t>(sizes[digit]);
    count = Extend(*this, digit, sizes[digit], count);
    if (digit > 0) {
      numbering.pitches[digit - 1] = gpu::Divisor(static_cast<int32_t>(count));
    }
  }
  return numbering;
}

}  // namespace kiln::internal
