#include "kernels/cpu/igemm/gemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// A block takes a cache line of channels at least, and a few all together.
int64_t ChannelGranule(int64_t channels) { return channels <= 32 ? 32 : 16; }

// The axis that leaves the smallest share of its slots empty.
size_t AxisToPack(const Gemm& gemm, int64_t slots) {
  const auto empty = [&](size_t axis) { return -gemm.k[axis] & (slots - 1); };
  size_t best = kKAxis;
  for (size_t axis = kDAxis; axis < kAxes && empty(best) > 0; ++axis) {
    if (gemm.rows[axis] == 1 && gemm.folded[axis].stride == 1 &&
        gemm.k[axis] > 1 && gemm.k_step[axis] > 0 &&
        !gemm.ReachesPadding(axis) &&
        __int128_t{empty(axis)} * gemm.k[best] <
            __int128_t{empty(best)} * gemm.k[axis]) {
      best = axis;
    }
  }
  return best;
}

}  // namespace

void TrimTaps(Gemm& gemm) {
  for (size_t axis = kDAxis; axis < kAxes; ++axis) {
    if (gemm.k[axis] <= 1) continue;
    // Where the first row must be for some row to be inside.
    const Range bounds = {-(gemm.rows[axis] - 1) * gemm.row_step[axis],
                          gemm.extent[axis]};
    const Range taps =
        Inside(gemm.origin[axis], gemm.k_step[axis], gemm.k[axis], bounds);
    gemm.k[axis] = taps.count();
    gemm.origin[axis] += taps.begin * gemm.k_step[axis];
    gemm.b_offset += taps.begin * gemm.b_strides[axis];
    gemm.folded[axis].first_tap += taps.begin * gemm.folded[axis].stride;
  }
}

void JoinPixels(Gemm& gemm) {
  constexpr int64_t kJoinedLanes = 4 * kMaxLanes;
  const int64_t groups = gemm.column_parts[kGroupAxis];
  const bool is_depthwise =
      Volume(gemm.column_parts) == groups && gemm.k[kKAxis] == 1;
  // Then neighbouring rows are neighbours in the patch, for every tap.
  const bool slides = gemm.rows[kWAxis] > 1 && gemm.row_step[kWAxis] == 1 &&
                      std::abs(gemm.k_step[kWAxis]) == 1;
  if (gemm.in_lanes == InLanes::kGroups && is_depthwise && slides &&
      groups < kJoinedLanes / 2 && groups != kMaxLanes) {
    gemm.joined_pixels = kJoinedLanes / groups;
  }
}

void PackWords(OperandFormat format, Gemm& gemm) {
  gemm.format = format;
  const int32_t slots = InfoOf(format).slots;
  if (slots == 1) return;
  WordPacking& packing = gemm.packing;
  const size_t axis = packing.axis = AxisToPack(gemm, slots);
  const int64_t elements = gemm.k[axis];
  const int64_t words = DivideRoundingUp(elements, slots);
  const bool spreads = gemm.b_strides[axis] != 1 && gemm.b_column_stride != 1;
  if (spreads) {
    packing.fuller_words = elements % words;
    packing.other_slots = static_cast<int32_t>(elements / words);
    packing.fuller_slots = packing.other_slots + 1;
  } else {
    packing.fuller_words = elements / slots;
    packing.fuller_slots = slots;
    packing.other_slots = static_cast<int32_t>(elements % slots);
  }

  // From here on, A's coordinate on this axis is the number of a word.
  const int64_t a_stride = gemm.k_step[axis] * gemm.a_strides[axis];
  const int64_t b_stride = gemm.b_strides[axis];
  const int64_t slot_step = spreads ? words : 1;
  const int64_t word_step = spreads || words == 1 ? 1 : slots;
  packing.a_slot_stride = slot_step * a_stride;
  packing.b_slot_stride = slot_step * b_stride;
  gemm.a_offset += gemm.origin[axis] * gemm.a_strides[axis];
  gemm.a_strides[axis] = word_step * a_stride;
  gemm.b_strides[axis] = word_step * b_stride;
  gemm.origin[axis] = 0;
  gemm.k_step[axis] = 1;
  gemm.k[axis] = gemm.extent[axis] = words;
}

PerAxis FitK(const Gemm& gemm, int64_t limit) {
  if (gemm.in_lanes == InLanes::kK) {
    PerAxis steps = gemm.k;
    steps[kWAxis] = DivideRoundingUp(steps[kWAxis], kPartialSums);
    PerAxis sizes = FitSizes(steps, limit);
    sizes[kWAxis] =
        std::clamp<int64_t>(gemm.k[kWAxis], 1, sizes[kWAxis] * kPartialSums);
    return sizes;
  }
  return gemm.k_has_channels_last
             ? FitSizesAround(gemm.k, limit, kKAxis,
                              ChannelGranule(gemm.k[kKAxis]))
             : FitSizes(gemm.k, limit);
}

PerAxis FitRows(const Gemm& gemm, const PerAxis& whole, int64_t limit) {
  return gemm.rows_have_channels_last
             ? FitSizesAround(whole, limit, kRowAxis,
                              ChannelGranule(whole[kRowAxis]))
             : FitSizes(whole, limit);
}

PerAxis FitColumns(const Gemm& gemm, const Tile& tile, const PerAxis& whole,
                   int64_t limit) {
  const auto around = [&](size_t axis, int64_t granule) {
    return FitSizesAround(
        whole, std::max(limit, std::min(whole[axis], granule)), axis, granule);
  };
  if (gemm.in_lanes == InLanes::kColumns) {
    return around(kColumnAxis, tile.columns);
  }
  if (gemm.joined_pixels > 1) return whole;
  if (gemm.in_lanes == InLanes::kGroups) return around(kGroupAxis, kMaxLanes);
  return gemm.c_column_stride == 1
             ? FitSizesAround(whole, limit, kColumnAxis, kMaxLanes)
             : FitSizes(whole, limit);
}

}  // namespace kiln::cpu
