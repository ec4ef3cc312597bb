#include "kernels/cpu/box.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/correlation.h"

namespace kiln::cpu {

PerAxis FitSizes(const PerAxis& whole, int64_t limit) {
  KILN_DCHECK(limit >= 1);
  PerAxis sizes = {1, 1, 1, 1, 1};
  for (size_t axis = kAxes; axis-- > 0;) {
    if (whole[axis] <= 1) continue;
    if (whole[axis] <= limit) {
      sizes[axis] = whole[axis];
      limit /= whole[axis];
      continue;
    }
    // Where there is room, cut at whole cache lines or at least whole vectors.
    // The granule is a power of two, so `& -granule` rounds down to it.
    const int64_t granule = limit >= 32 ? 16 : limit >= 16 ? 8 : 1;
    const int64_t parts = DivideRoundingUp(whole[axis], limit & -granule);
    sizes[axis] =
        (DivideRoundingUp(whole[axis], parts) + granule - 1) & -granule;
    break;
  }
  return sizes;
}

PerAxis FitSizesAround(PerAxis whole, int64_t limit, size_t axis,
                       int64_t granule) {
  granule = std::min(granule, limit);
  const int64_t length = std::max<int64_t>(whole[axis], 1);
  PerAxis later = whole;
  std::fill_n(later.begin(), axis + 1, 1);
  PerAxis sizes = FitSizes(later, limit / std::min(length, granule));
  const int64_t room = limit / Volume(sizes);
  if (length > room) {
    const int64_t parts = DivideRoundingUp(length, room / granule * granule);
    sizes[axis] = RoundUp(DivideRoundingUp(length, parts), granule);
    return sizes;
  }
  sizes[axis] = length;
  if (axis == 0) return sizes;
  std::fill(whole.begin() + axis, whole.end(), 1);
  std::copy_n(FitSizes(whole, room / length).begin(), axis, sizes.begin());
  return sizes;
}

Box BoundsInA(const Correlation& correlation, const Box& rows, const Box& k) {
  Box bounds;
  for (size_t i = 0; i < kAxes; ++i) {
    const int64_t first = correlation.origin[i] +
                          rows.begin[i] * correlation.row_step[i] +
                          k.begin[i] * correlation.k_step[i];
    const int64_t taps = (k.size[i] - 1) * correlation.k_step[i];
    const auto inside = [&](int64_t at) {
      return std::clamp<int64_t>(at, 0, correlation.extent[i]);
    };
    bounds.begin[i] = inside(first + std::min<int64_t>(taps, 0));
    bounds.size[i] = inside(first + std::max<int64_t>(taps, 0) +
                            (rows.size[i] - 1) * correlation.row_step[i] + 1) -
                     bounds.begin[i];
  }
  return bounds;
}

Tiling::Tiling(const Box& whole, const PerAxis& part)
    : whole_(whole), part_(part) {
  for (size_t axis = 0; axis < kAxes; ++axis) {
    counts_[axis] = DivideRoundingUp(whole.size[axis], part[axis]);
  }
}

Box Tiling::operator[](int64_t number) const {
  Box box = whole_;
  for (size_t axis = kAxes; axis-- > 0;) {
    if (counts_[axis] == 1) continue;
    const int64_t skipped = number % counts_[axis] * part_[axis];
    number /= counts_[axis];
    box.begin[axis] += skipped;
    box.size[axis] = std::min(part_[axis], whole_.size[axis] - skipped);
  }
  return box;
}

AxisOrder MemoryOrder(const PerAxis& strides) {
  AxisOrder order = {};
  for (uint8_t axis = 0; axis < kAxes; ++axis) {
    size_t rank = 0;
    for (size_t other = 0; other < kAxes; ++other) {
      const bool is_slower = other < axis ? strides[other] >= strides[axis]
                                          : strides[other] > strides[axis];
      if (is_slower) ++rank;
    }
    order[rank] = axis;
  }
  return order;
}

PerAxis FitSizes(const PerAxis& whole, int64_t limit, const AxisOrder& order) {
  PerAxis ranked;
  for (size_t rank = 0; rank < kAxes; ++rank) ranked[rank] = whole[order[rank]];
  ranked = FitSizes(ranked, limit);
  PerAxis sizes;
  for (size_t rank = 0; rank < kAxes; ++rank) sizes[order[rank]] = ranked[rank];
  return sizes;
}

PerAxis Pitches(const PerAxis& sizes, const AxisOrder& order) {
  PerAxis pitches;
  int64_t pitch = 1;
  for (size_t rank = kAxes; rank-- > 0;) {
    pitches[order[rank]] = pitch;
    pitch *= sizes[order[rank]];
  }
  return pitches;
}

}  // namespace kiln::cpu
