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

// The strides of a dense box whose axes lie in `order`.
PerAxis Pitches(const PerAxis& sizes, const AxisOrder& order);

// Writes the dot product of `strides` with each index of `box`, taking the
// indexes in `order`. For 2 x 3 indexes on H and W, with strides of 10 and 1,
// that is 0, 1, 2, 10, 11, 12. Requires a box that is not empty.
void ListOffsets(const Box& box, const AxisOrder& order, const PerAxis& strides,
                 int64_t* offsets);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_BOX_H_
