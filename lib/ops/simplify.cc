#include "lib/ops/simplify.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kiln/internal/traversal.h"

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
    if (lengths[last] > 1) continue;
    for (PerDimension* tensor : strides) (*tensor)[last] = 0;
  }
}

Sweep Simplified(Sweep sweep) {
  // This one's memory sets the order.
  Operand& lead = Reduces(sweep.formula) ? sweep.inputs[0] : sweep.output;
  const auto merge = [&](PerDimension& lengths, PerDimension Operand::* field) {
    absl::InlinedVector<PerDimension*, Sweep::kOperands> strides = {
        &(lead.*field)};
    sweep.ForEachOperand([&](Operand& operand) {
      if (!operand.exists() || &operand == &lead) return;
      strides.push_back(&(operand.*field));
    });
    MergeDimensions(lengths, {strides.data(), strides.size()});
  };
  merge(sweep.set_lengths, &Operand::set_strides);
  merge(sweep.lengths, &Operand::strides);
  sweep.sets_are_fastest = sweep.set_lengths.back() > 1 &&
                           (sweep.lengths.back() == 1 ||
                            lead.set_strides.back() < lead.strides.back());
  sweep.constants.count = static_cast<float>(kernels::Volume(sweep.lengths));
  return sweep;
}

}  // namespace kiln::internal
