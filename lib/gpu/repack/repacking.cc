#include "lib/gpu/repack/repacking.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/repack/copy.h"
#include "lib/gpu/repack/fold.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingDown;
using kernels::DivideRoundingUp;
using kernels::kAxes;
using kernels::PerAxis;

// A copy's strides, as a Shape has them.
Strides InShape(PerAxis strides, const PerAxis& lengths, bool swaps_first_two) {
  for (size_t axis = 0; axis < kAxes; ++axis) {
    if (lengths[axis] == 1) strides[axis] = 0;
  }
  if (swaps_first_two) std::swap(strides[0], strides[1]);
  return strides;
}

// The size of the fewest equal parts of `whole` that have at most `most` each.
int64_t EqualPart(int64_t whole, int64_t most) {
  return DivideRoundingUp(whole,
                          DivideRoundingUp(whole, std::max<int64_t>(most, 1)));
}

// How far the taps reach along a spatial axis.
int64_t FilterReach(const Shape& shape, size_t i) {
  return (shape.filter[i] - 1) * shape.dilation[i];
}

}  // namespace

Repacking::Repacking(const Request& request, bool copies_a, bool copies_b,
                     const Fold* fold)
    : request_(request),
      copies_a_(copies_a),
      copies_b_(copies_b),
      fold_(fold),
      shape_(fold == nullptr ? request.shape : fold->shape()),
      largest_(fold == nullptr ? request.largest
                               : Lowering(shape_, false).LargestSubProblem()),
      a_(GemmOperand::A(shape_)),
      b_(GemmOperand::B(shape_)),
      a_layout_(shape_.type, ASizes(largest_.rows)),
      b_layout_(shape_.type, b_.lengths) {
  const bool for_data = shape_.direction == Direction::kBackwardData;
  const bool for_weights = shape_.direction == Direction::kBackwardWeights;
  // B is cut only if that leaves A less than half.
  const int64_t for_b = kMaxSlabBytes - std::min(a_bytes(), kMaxSlabBytes / 2);
  if (b_bytes() > for_b) CutB(for_b);
  const int64_t for_a = kMaxSlabBytes - std::min(b_bytes(), for_b);
  if (a_bytes() > for_a) CutA(for_a);

  if (copies_a) {
    (for_data ? shape_.y_strides : shape_.x_strides) =
        InShape(a_layout_.strides, a_.lengths, for_weights);
  }
  if (copies_b) {
    (for_weights ? shape_.y_strides : shape_.w_strides) =
        InShape(b_layout_.strides, b_.lengths, for_data || for_weights);
  }
  // The zeros follow the last group, so only a K that has no groups gets them.
  int64_t& k = for_weights ? shape_.batch
               : for_data  ? shape_.out_channels
                           : shape_.in_channels;
  if (copies_a && copies_b && k > 1 && (for_weights || shape_.groups == 1)) {
    k = kernels::RoundUp(k, gpu::ChunkElements(shape_.type));
  }
}

// The box of A that so many rows read, in all of their phases.
PerAxis Repacking::ASizes(const PerAxis& rows) const {
  PerAxis sizes = a_.lengths;
  if (rows[kRowAxis] < largest_.rows[kRowAxis]) {
    sizes[kRowAxis] = rows[kRowAxis];
  }
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    const size_t axis = kFirstSpatialAxis + i;
    const int64_t reach =
        shape_.direction == Direction::kBackwardData
            ? DivideRoundingUp(FilterReach(shape_, i), PhaseStride(shape_, i))
            : (largest_.k[axis] - 1) * largest_.k_step[axis];
    sizes[axis] = std::min(
        sizes[axis], (rows[axis] - 1) * largest_.row_step[axis] + reach + 1);
  }
  return sizes;
}

// Cuts between samples, which have no halo. If one is too large, it then cuts
// again and again along the axis on which the halo is the least share.
void Repacking::CutA(int64_t most_bytes) {
  const bool for_weights = shape_.direction == Direction::kBackwardWeights;
  // There the rows' own axis has the groups' channels side by side.
  if (for_weights && shape_.groups > 1) return;
  PerAxis rows = largest_.rows;
  rows[kRowAxis] = 1;
  const auto bytes = [&] {
    return CopyLayout(shape_.type, ASizes(rows)).bytes;
  };
  rows[kRowAxis] = EqualPart(largest_.rows[kRowAxis], most_bytes / bytes());
  // A cut along W also shortens the runs that the copy reads.
  constexpr int64_t kShortRun = 64;
  const PerAxis halos = ASizes({1, 1, 1, 1, 1});
  const auto worth = [&](size_t axis) {
    const int64_t halo =
        halos[axis] + (axis == kernels::kWAxis ? kShortRun : 0);
    return std::pair(
        rows[axis] > 1,
        Wide{rows[axis]} * largest_.row_step[axis] * kShortRun / halo);
  };
  while (!for_weights && bytes() > most_bytes) {
    const size_t axis = std::ranges::max(
        {kernels::kDAxis, kernels::kHAxis, kernels::kWAxis}, {}, worth);
    if (rows[axis] == 1) break;
    rows[axis] =
        EqualPart(largest_.rows[axis], rows[axis] - 1 - rows[axis] / 8);
  }
  slab_.rows = rows;
  a_layout_ = CopyLayout(shape_.type, ASizes(rows));
}

void Repacking::CutB(int64_t most_bytes) {
  if (shape_.groups > 1 || fold_ != nullptr) return;
  PerAxis sizes = b_.lengths;
  sizes[kRowAxis] = 1;
  int64_t most = most_bytes / CopyLayout(shape_.type, sizes).bytes;
  // Slabs of whole tiles waste no columns.
  constexpr int64_t kTile = 256;
  if (most > kTile) most = most / kTile * kTile;
  slab_.columns = sizes[kRowAxis] = std::max<int64_t>(most, 1);
  b_layout_ = CopyLayout(shape_.type, sizes);
}

Request Repacking::GemmRequest() const {
  return {shape_, request_.target, request_.batch_invariant,
          request_.fp16_as_bf16};
}

Copy Repacking::ACopy(const PerAxis& first, const PerAxis& rows) const {
  const bool is_slab = slab_.CutsRows();
  Copy copy = {a_, {}, ASizes(is_slab ? rows : largest_.rows), a_layout_};
  const PerAxis from = is_slab ? first : PerAxis();
  copy.begin[kRowAxis] = from[kRowAxis];
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    const size_t axis = kFirstSpatialAxis + i;
    const int64_t origin =
        shape_.direction == Direction::kBackwardData
            ? -DivideRoundingDown(FilterReach(shape_, i) - shape_.pad[i],
                                  PhaseStride(shape_, i))
            : -shape_.pad[i];
    // A box that starts or ends in the padding moves inside the tensor.
    copy.begin[axis] =
        std::clamp<int64_t>(origin + from[axis] * largest_.row_step[axis], 0,
                            a_.lengths[axis] - copy.sizes[axis]);
  }
  return copy;
}

Copy Repacking::BCopy(int64_t first, int64_t columns) const {
  Copy copy = {
      GemmOperand::B(request_.shape), {}, b_.lengths, b_layout_, fold_};
  if (fold_ != nullptr) copy.sizes[kRowAxis] = copy.from.lengths[kRowAxis];
  if (slab_.CutsColumns()) {
    copy.begin[kRowAxis] = first;
    copy.sizes[kRowAxis] = columns;
  }
  return copy;
}

int64_t Repacking::Cost(const CostModel& model,
                        const IgemmMapping& mapping) const {
  Wide cost = 0;
  if (copies_a_) {
    const Copy copy = ACopy({}, mapping.rows.order.Unpick(mapping.rows.box));
    cost += mapping.a_slabs * model.Copy(a_bytes(), copy.Launches());
  }
  if (copies_b_) {
    cost += mapping.b_slabs *
            model.Copy(b_bytes(), BCopy(0, mapping.columns).Launches());
  }
  return CostModel::Clamp(cost);
}

int64_t Repacking::LeastCost(const CostModel& model) const {
  return static_cast<int64_t>((copies_a_ ? model.Copy(a_bytes(), 1) : 0) +
                              (copies_b_ ? model.Copy(b_bytes(), 1) : 0));
}

}  // namespace kiln::internal
