// Rectangular blocks of a row index or of k, which have a part on each axis.
//
// tests/kernels/cpu/examples_test.cc has worked examples of all of this.

#ifndef KILN_KERNELS_CPU_BOX_H_
#define KILN_KERNELS_CPU_BOX_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"

namespace kiln::cpu {

using kernels::Correlation;
using kernels::DivideRoundingUp;
using kernels::kAxes;
using kernels::kDAxis;
using kernels::kHAxis;
using kernels::kKAxis;
using kernels::kRowAxis;
using kernels::kWAxis;
using kernels::PerAxis;
using kernels::RoundUp;
using kernels::Volume;

struct Box {
  friend bool operator==(const Box&, const Box&) = default;
  int64_t end(size_t axis) const { return begin[axis] + size[axis]; }

  PerAxis begin = {};
  PerAxis size = {};
};

// Sizes of at most `limit` indexes in all that cut `whole` into nearly equal
// parts: later axes whole, one axis cut, and the earlier ones of size 1.
//
// For {8, 1, 1, 56, 56} and a limit of 384, W stays whole. That leaves room for
// 6 of H, so the result is {1, 1, 1, 6, 56}.
PerAxis FitSizes(const PerAxis& whole, int64_t limit);

// The same where `axis` lies fastest in memory, so that a block should not be
// thin on it. The later axes get the room that `granule` of it leave, and it
// then gets what remains, in whole granules.
//
// For {1, 256, 1, 3, 3}, a limit of 384 and a granule of 16 on the second axis,
// the result is {1, 32, 1, 3, 3}. For {1, 21, 1, 64, 64} it is {1, 21, 1, 1,
// 16} with a granule of 32.
PerAxis FitSizesAround(PerAxis whole, int64_t limit, size_t axis,
                       int64_t granule);

// The indexes from `begin` up to `end`.
struct Range {
  friend bool operator==(const Range&, const Range&) = default;
  int64_t count() const { return end - begin; }

  int64_t begin = 0;
  int64_t end = 0;
};

// The i below `count` for which first + i * step is within `bounds`, or {0, 0}.
// `step` may be negative, and may be 0 only if `count` is at most 1.
inline Range Inside(int64_t first, int64_t step, int64_t count, Range bounds) {
  if (step < 0) {
    // Seen from the far end, the coordinates ascend.
    return Inside(bounds.end - 1 - (first - bounds.begin), -step, count,
                  bounds);
  }
  const auto below = [&](int64_t coordinate) -> int64_t {
    const int64_t distance = coordinate - first;
    if (distance <= 0) return 0;
    if (distance > (count - 1) * step) return count;
    return step == 1 ? distance : DivideRoundingUp(distance, step);
  };
  const Range range = {below(bounds.begin), below(bounds.end)};
  return range.count() > 0 ? range : Range();
}

constexpr int64_t Dot(const PerAxis& index, const PerAxis& strides) {
  int64_t sum = 0;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    sum += index[axis] * strides[axis];
  }
  return sum;
}

constexpr PerAxis Minus(PerAxis index, const PerAxis& other) {
  for (size_t axis = 0; axis < kAxes; ++axis) index[axis] -= other[axis];
  return index;
}

// The box of A's own coordinates that holds what these rows and k read.
Box BoundsInA(const Correlation& correlation, const Box& rows, const Box& k);

// A box, cut into parts that are numbered with the last axis fastest.
class Tiling {
 public:
  // `part` is the size of all but the parts at the far edges.
  Tiling(const Box& whole, const PerAxis& part);

  int64_t count() const { return Volume(counts_); }
  const PerAxis& part() const { return part_; }
  Box operator[](int64_t number) const;

 private:
  Box whole_;
  PerAxis part_;
  PerAxis counts_;
};

// The axes from the slowest to the fastest.
using AxisOrder = std::array<uint8_t, kAxes>;
inline constexpr AxisOrder kAxisOrder = {kRowAxis, kKAxis, kDAxis, kHAxis,
                                         kWAxis};

// The order in which a tensor with these strides lies in memory. Axes with
// equal strides keep their own order.
AxisOrder MemoryOrder(const PerAxis& strides);

// As FitSizes, with the axes taken in this order.
PerAxis FitSizes(const PerAxis& whole, int64_t limit, const AxisOrder& order);

// The strides of a dense box whose axes lie in `order`.
PerAxis Pitches(const PerAxis& sizes, const AxisOrder& order);

// Writes an Entry, which is a pair of offsets, for each index of `box`, taking
// the indexes in `order`. `offsets_of(axis, i)` says what part i on that axis
// adds to `first`. Returns the end of the list.
template <typename Entry, typename OffsetsOf>
Entry* ListOffsets(const Box& box, const AxisOrder& order, Entry first,
                   OffsetsOf offsets_of, Entry* list) {
  if (Volume(box.size) == 0) return list;
  const auto plus = [](const Entry& a, const Entry& b) {
    const auto [a0, a1] = a;
    const auto [b0, b1] = b;
    return Entry{a0 + b0, a1 + b1};
  };
  // Each axis, from the fastest, repeats all that has been listed so far. Its
  // first part comes last, since it overwrites what the others repeat.
  for (size_t axis = 0; axis < kAxes; ++axis) {
    if (box.size[axis] == 1) {
      first = plus(first, offsets_of(axis, box.begin[axis]));
    }
  }
  list[0] = first;
  int64_t listed = 1;
  for (size_t rank = kAxes; rank-- > 0;) {
    const size_t axis = order[rank];
    if (box.size[axis] == 1) continue;
    for (int64_t i = box.size[axis]; i-- > 0;) {
      const Entry added = offsets_of(axis, box.begin[axis] + i);
      for (int64_t j = 0; j < listed; ++j) {
        list[i * listed + j] = plus(list[j], added);
      }
    }
    listed *= box.size[axis];
  }
  return list + listed;
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_BOX_H_
