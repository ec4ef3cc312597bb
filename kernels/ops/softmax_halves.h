// A plain softmax as two sweeps, of which the second reads what the first has
// written. That takes one exponential for each element where Softmax takes two,
// which is faster wherever the cache can keep a set between them.

#ifndef KILN_KERNELS_OPS_SOFTMAX_HALVES_H_
#define KILN_KERNELS_OPS_SOFTMAX_HALVES_H_

#include <limits>

#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// e^(x - the set's maximum).
template <typename Math, typename V = Math::Value>
struct ShiftedExp : SweepDefaults {
  using L = Lanes<Math>;

  static constexpr SweepFormula kId = SweepFormula::kSoftmax;
  struct State {
    V x;
  };
  using Inputs = State;
  using Coefficients = State;

  KILN_LANEWISE State Start(None /*parameters*/) {
    return {L::All(std::numeric_limits<float>::lowest())};
  }

  // A NaN is passed over here. It spoils the set later, through the sum.
  KILN_LANEWISE State Add(const Constants& /*k*/, const State& max,
                          const Inputs& in) {
    return {L::AtLeast(in.x, max.x)};
  }

  KILN_LANEWISE State Merge(const Constants& k, const State& a,
                            const State& b) {
    return Add(k, a, b);
  }

  KILN_LANEWISE Coefficients Prepare(const Constants& /*k*/, const State& max,
                                     None /*parameters*/) {
    return max;
  }

  KILN_LANEWISE V Map(const Constants& /*k*/, const Coefficients& max,
                      const Inputs& in) {
    return Math::Exp2OfNegative((in.x - max.x) * L::kLog2OfE);
  }
};

// x / the set's sum.
template <typename Math, typename V = Math::Value>
struct Share : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kSoftmax;
  struct State {
    V x;
  };
  using Inputs = State;
  using Coefficients = State;

  KILN_LANEWISE State Start(None /*parameters*/) { return State(); }

  KILN_LANEWISE State Add(const Constants& /*k*/, const State& sum,
                          const Inputs& in) {
    return {sum.x + in.x};
  }

  KILN_LANEWISE State Merge(const Constants& k, const State& a,
                            const State& b) {
    return Add(k, a, b);
  }

  KILN_LANEWISE Coefficients Prepare(const Constants& /*k*/, const State& sum,
                                     None /*parameters*/) {
    return {1 / sum.x};
  }

  KILN_LANEWISE V Map(const Constants& /*k*/, const Coefficients& inverse,
                      const Inputs& in) {
    return in.x * inverse.x;
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_SOFTMAX_HALVES_H_
