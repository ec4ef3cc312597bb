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

PerAxis Pitches(const PerAxis& sizes, const AxisOrder& order) {
  PerAxis pitches;
  int64_t pitch = 1;
  for (size_t rank = kAxes; rank-- > 0;) {
    pitches[order[rank]] = pitch;
    pitch *= sizes[order[rank]];
  }
  return pitches;
}

void ListOffsets(const Box& box, const AxisOrder& order, const PerAxis& strides,
                 int64_t* offsets) {
  KILN_DCHECK(Volume(box.size) > 0);
  offsets[0] = 0;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    offsets[0] += box.begin[axis] * strides[axis];
  }
  // Each axis, from the fastest, repeats all that has been listed so far.
  int64_t listed = 1;
  for (size_t rank = kAxes; rank-- > 0;) {
    const int64_t size = box.size[order[rank]];
    const int64_t stride = strides[order[rank]];
    if (listed == 1) {
      const int64_t first = offsets[0];
      for (int64_t i = 1; i < size; ++i) offsets[i] = first + i * stride;
    } else {
      for (int64_t i = 1; i < size; ++i) {
        for (int64_t j = 0; j < listed; ++j) {
          offsets[i * listed + j] = offsets[j] + i * stride;
        }
      }
    }
    listed *= size;
  }
}

}  // namespace kiln::cpu
