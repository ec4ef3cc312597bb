#include "kernels/cpu/igemm/patch.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

bool ReadsAInPlace(const Gemm& gemm, DataType type, int64_t lanes) {
  if (!ElementsAreWords(type)) return false;
  for (size_t axis = kDAxis; axis < kAxes; ++axis) {
    if (gemm.ReachesPadding(axis) && !gemm.skips_padding) return false;
    // Offsets far into the padding might overflow.
    const int64_t reach =
        std::max({std::abs(gemm.origin[axis]), gemm.row_step[axis],
                  std::abs(gemm.k_step[axis])});
    if (reach > gemm.extent[axis]) return false;
  }
  if (gemm.in_lanes == InLanes::kGroups) {
    return gemm.may_read_next_pixel ||
           (gemm.a_group_stride == 1 && gemm.joined_pixels == 1 &&
            gemm.column_parts[kGroupAxis] % lanes == 0);
  }
  // Many values of k at such a stride would crowd into few of L1's sets.
  for (size_t axis = kKAxis; axis < kAxes; ++axis) {
    if (gemm.k[axis] > 8 &&
        gemm.k_step[axis] * gemm.a_strides[axis] % 256 == 0) {
      return false;
    }
  }
  return gemm.in_lanes == InLanes::kColumns;
}

PatchLayout::PatchLayout(const Gemm& gemm, DataType type, int64_t lanes,
                         const PerAxis& rows, const PerAxis& k, int64_t groups)
    : is_in_place_(ReadsAInPlace(gemm, type, lanes)) {
  if (is_in_place_) {
    for (size_t i = 0; i < kAxes; ++i) {
      rows_[i] = {gemm.row_step[i] * gemm.a_strides[i]};
      k_[i] = {gemm.k_step[i] * gemm.a_strides[i]};
    }
    group_pitch_ = gemm.a_group_stride;
    return;
  }
  for (size_t i = 0; i < kAxes; ++i) {
    axes_[i] = LayOutAxis(gemm, i, rows[i], k[i]);
  }
  SetPitches(gemm, lanes, groups);
  for (size_t i = 0; i < kAxes; ++i) MapIndexes(i);
}

PatchLayout::Axis PatchLayout::LayOutAxis(const Gemm& gemm, size_t axis,
                                          int64_t rows, int64_t k) {
  const bool descends = gemm.k_step[axis] < 0;
  Axis result;
  result.k_leads = gemm.in_lanes == InLanes::kK ||
                   (gemm.in_lanes != InLanes::kRows && !descends && k > rows);
  Level lead = {rows, rows > 1 ? gemm.row_step[axis] : 0};
  Level other = {k, k > 1 ? std::abs(gemm.k_step[axis]) : 0};
  if (descends) result.reach_back = (k - 1) * other.step;
  if (result.k_leads) std::swap(lead, other);
  // Copying the few elements between strided ones is faster than skipping them.
  if (gemm.a_strides[axis] == 1 && other.count == 1 && lead.step > 1 &&
      lead.step <= 4) {
    other = {lead.step, 1};
  }

  result.positions = lead;
  result.sections = other;
  if (lead.count == 1 || other.count == 1) return result;
  // After `period` steps, the other index is `move` positions further on. If it
  // never gets that far, or the gaps would outweigh the overlap, each of its
  // values keeps a section.
  const int64_t common = std::gcd(lead.step, other.step);
  const int64_t period = lead.step / common;
  const int64_t move = other.step / common;
  if (period < other.count && move < lead.count) {
    result.sections.count = period;
    result.positions.count += (other.count - 1) / period * move;
    result.move = move;
  }
  return result;
}

void PatchLayout::SetPitches(const Gemm& gemm, int64_t lanes, int64_t groups) {
  int64_t words = 1;
  const auto place = [&](Level& level, bool pads) {
    if (level.count == 1) return;
    if (pads && words >= 64) words = PadToOddCacheLines(words);
    level.pitch = words;
    words *= level.count;
  };
  Level group = {groups};
  if (gemm.in_lanes == InLanes::kRows || gemm.in_lanes == InLanes::kK) {
    // A vector may run on from one row of positions into the next.
    for (size_t i = kAxes; i-- > 0;) place(axes_[i].positions, false);
    if (words > lanes) words = RoundUp(words, lanes);
    for (size_t i = kAxes; i-- > 0;) place(axes_[i].sections, true);
    // In a channels-last tensor, each group's channels continue those of the
    // last. If they do so here too, the copy transposes them all as one loop.
    const bool has_channels =
        axes_[kRowAxis].sections.count > 1 || axes_[kKAxis].sections.count > 1;
    place(group, /*pads=*/!has_channels);
  } else {
    bool has_group = gemm.in_lanes == InLanes::kGroups;
    if (has_group) {
      group.pitch = 1;
      words = gemm.joined_pixels > 1 ? groups : RoundUp(groups, lanes);
    }
    const AxisOrder order =
        gemm.joined_pixels > 1 ? kAxisOrder : MemoryOrder(gemm.a_strides);
    for (size_t rank = kAxes; rank-- > 0;) {
      Axis& axis = axes_[order[rank]];
      if (!has_group && gemm.a_group_stride < gemm.a_strides[order[rank]]) {
        place(group, true);
        has_group = true;
      }
      const bool sections_are_inner = axis.sections.step < axis.positions.step;
      Level& inner = sections_are_inner ? axis.sections : axis.positions;
      place(inner, true);
      place(sections_are_inner ? axis.positions : axis.sections,
            inner.count == 1);
    }
    if (!has_group) place(group, true);
  }
  group_pitch_ = group.pitch;
  // The last vector may run past the last position.
  words_ = words + kMaxLanes;
}

void PatchLayout::MapIndexes(size_t i) {
  Axis& axis = axes_[i];
  Level& positions = axis.positions;
  Level& sections = axis.sections;
  IndexMap other = {sections.pitch};
  if (axis.move > 0) {
    other = {axis.move * positions.pitch, sections.count, sections.pitch};
  }
  (axis.k_leads ? k_ : rows_)[i] = {positions.pitch};
  (axis.k_leads ? rows_ : k_)[i] = other;
  if (axis.reach_back > 0) {
    // Taps descend only in backward data, whose rows are neighbours in A.
    KILN_DCHECK(other.period == 1);
    k_[i].first = axis.reach_back / sections.step * other.outer;
    k_[i].outer = -other.outer;
  }
  // Sections that lie as they do in A are copied as one range.
  if (sections.count > 1 && positions.step == sections.count * sections.step &&
      positions.pitch == sections.count * sections.pitch) {
    positions = {positions.count * sections.count, sections.step,
                 sections.pitch};
    sections = {};
  }
}

// The state of CopyInside.
struct Patch::Walk {
  PerAxis lowest;  // The coordinates of the first position.
  std::array<Range, kAxes> bounds;
  Slots slots;
  CopyLoops loops;
};

Patch::Origin Patch::Load(const Box& rows, const Box& k, Range groups) {
  KILN_DCHECK(Volume(rows.size) > 0 && Volume(k.size) > 0);
  Walk walk;
  for (size_t i = 0; i < kAxes; ++i) {
    walk.lowest[i] = gemm_.origin[i] + rows.begin[i] * gemm_.row_step[i] +
                     k.begin[i] * gemm_.k_step[i] - layout_.axes_[i].reach_back;
    walk.bounds[i] = {0, gemm_.extent[i]};
  }
  const int64_t first = gemm_.a_offset + groups.begin * gemm_.a_group_stride;
  if (layout_.is_in_place()) {
    return {reinterpret_cast<const Word*>(a_.first),
            first + Dot(walk.lowest, gemm_.a_strides)};
  }
  WriteZeros(rows, k, walk.lowest);
  walk.loops.Add({groups.count(), gemm_.a_group_stride, layout_.group_pitch()});
  const WordPacking& packing = gemm_.packing;
  packing.ForEachPart(walk.bounds[packing.axis],
                      [&](Range words, int32_t slots) {
                        walk.bounds[packing.axis] = words;
                        walk.slots = {slots, packing.a_slot_stride,
                                      gemm_.FlipOfA(), gemm_.zero_point};
                        CopyInside(walk, 0, first, 0);
                      });
  return {buffer_, 0};
}

// Neighbouring blocks often have their padding in the same places, and then the
// zeros of one are still there for the next.
void Patch::WriteZeros(const Box& rows, const Box& k, const PerAxis& lowest) {
  std::array<Range, kAxes> copied = {};
  bool reads_padding = false;
  for (size_t i = kDAxis; i < kAxes; ++i) {
    const PatchLayout::Axis& axis = layout_.axes_[i];
    const int64_t span = (axis.positions.count - 1) * axis.positions.step +
                         (axis.sections.count - 1) * axis.sections.step + 1;
    copied[i] = {std::max<int64_t>(-lowest[i], 0),
                 std::min(gemm_.extent[i] - lowest[i], span)};
    const int64_t taps = (k.size[i] - 1) * gemm_.k_step[i];
    const int64_t first = lowest[i] + axis.reach_back;
    reads_padding = reads_padding || first + std::min<int64_t>(taps, 0) < 0 ||
                    first + std::max<int64_t>(taps, 0) +
                            (rows.size[i] - 1) * gemm_.row_step[i] >=
                        gemm_.extent[i];
  }
  has_zeros_ = has_zeros_ && copied == copied_;
  copied_ = copied;
  // Spare lanes are multiplied too. What an earlier task left there could be
  // subnormal, which is slow.
  const bool has_spare_lanes =
      std::exchange(is_first_, false) && gemm_.in_lanes != InLanes::kColumns;
  if (has_spare_lanes ||
      (reads_padding && !gemm_.skips_padding && !has_zeros_)) {
    std::memset(buffer_, static_cast<uint8_t>(gemm_.ZeroOfA()),
                layout_.words() * sizeof(Word));
    has_zeros_ = true;
  }
}

// Adds the loops of this axis and the later ones, and copies. What lies inside
// A need not be a box: with a stride of 2 and a padding of 1, the first section
// starts in the padding and the second does not. So this goes through the level
// with the longer step, and takes together the indexes that are wholly inside.
void Patch::CopyInside(Walk& walk, size_t axis, int64_t element,
                       int64_t word) const {
  if (axis == kAxes) {
    return LoadBox(kernels_, a_ + element, walk.loops, gemm_.format, walk.slots,
                   buffer_ + word);
  }
  PatchLayout::Level outer = layout_.axes_[axis].sections;
  PatchLayout::Level inner = layout_.axes_[axis].positions;
  if (outer.count > 1 && (inner.count == 1 || inner.step > outer.step)) {
    std::swap(outer, inner);
  }
  const int64_t stride = gemm_.a_strides[axis];
  const Range bounds = walk.bounds[axis];
  const size_t loops = walk.loops.size();
  for (int64_t i = 0; i < outer.count;) {
    const int64_t first = walk.lowest[axis] + i * outer.step;
    const Range part = Inside(first, inner.step, inner.count, bounds);
    const int64_t count = part.count() < inner.count
                              ? 1
                              : Inside(first + (inner.count - 1) * inner.step,
                                       outer.step, outer.count - i, bounds)
                                    .end;
    if (part.count() > 0) {
      if (count > 1) walk.loops.Add({count, outer.step * stride, outer.pitch});
      if (part.count() > 1) {
        walk.loops.Add({part.count(), inner.step * stride, inner.pitch});
      }
      CopyInside(walk, axis + 1,
                 element + (first + part.begin * inner.step) * stride,
                 word + i * outer.pitch + part.begin * inner.pitch);
      walk.loops.Truncate(loops);
    }
    i += count;
  }
}

}  // namespace kiln::cpu
