// The epilogue of int8 sums: from an integer to a real number, and perhaps on
// to 8 bits. lanes.h says what `Math` is.

#ifndef KILN_KERNELS_RESCALE_H_
#define KILN_KERNELS_RESCALE_H_

#include "kernels/epilogue.h"
#include "kernels/lanes.h"

namespace kiln::kernels {

template <typename Math>
struct Rescaler {
  using V = Math::Value;
  using Integer = Math::Integer;
  using L = Lanes<Math>;

  // What the activation is applied to. `biased` is the sum plus its bias.
  KILN_LANEWISE V ToReal(const Epilogue& epilogue, Integer biased,
                         V channel_scale) {
    return Math::ToFloat(biased) * (epilogue.scale * channel_scale);
  }

  // Rounds to the nearest step, with ties to even, and saturates. A NaN gives
  // the least value.
  KILN_LANEWISE Integer ToSteps(const Rescaling& rescaling, V real) {
    const V least = L::All(rescaling.least);
    V steps = real * rescaling.output_scale;
    steps = L::AtMost(L::All(rescaling.most), steps > least ? steps : least);
    // Adding this rounds to a whole number, which is then in the low bits.
    constexpr float kRounder = 0x1.8p23F;
    return L::BitsOf(steps + kRounder) +
           (rescaling.zero_point - __builtin_bit_cast(int, kRounder));
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_RESCALE_H_
