// The formulas of softmax. formula.h says what their parts are. In both, the
// flag asks for log-softmax.

#ifndef KILN_KERNELS_OPS_SOFTMAX_H_
#define KILN_KERNELS_OPS_SOFTMAX_H_

#include <limits>

#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// The maximum and the sum take one pass. The sum is of e^(x - the maximum so
// far), and is scaled down whenever that grows. After 1 and 3 the state is
// {3, e^-2 + 1}, and a 4 makes it {4, (e^-2 + 1) e^-1 + 1}.
template <typename Math, typename V = Math::Value>
struct Softmax : SweepDefaults {
  using L = Lanes<Math>;

  static constexpr SweepFormula kId = SweepFormula::kSoftmax;
  struct Inputs {
    V x;
  };
  struct State {
    V max, sum;
  };
  struct Coefficients {
    V max;
    V total;  // The sum's reciprocal, or its logarithm.
  };

  // Minus infinity would give a NaN beside an element that is masked with it.
  KILN_LANEWISE State Start(None /*parameters*/) {
    return {L::All(std::numeric_limits<float>::lowest()), V{}};
  }

  KILN_LANEWISE State Add(const Constants& k, const State& state,
                          const Inputs& in) {
    return Merge(k, state, {in.x, L::All(1)});
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    const V ratio = Math::Exp2OfNegative(L::Abs(a.max - b.max) * -L::kLog2OfE);
    const auto grows = b.max > a.max;
    return {
        grows ? b.max : a.max,
        Math::MultiplyAdd(grows ? a.sum : b.sum, ratio, grows ? b.sum : a.sum)};
  }

  KILN_LANEWISE Coefficients Prepare(const Constants& k, const State& state,
                                     None /*parameters*/) {
    if (k.flag == 0) return {state.max, 1 / state.sum};
    // The sum is 0 only if every element is masked, which leaves no answer.
    const V log = Math::Log2(state.sum) * (1 / L::kLog2OfE);
    return {state.max, state.sum > 0
                           ? log
                           : L::All(std::numeric_limits<float>::quiet_NaN())};
  }

  KILN_LANEWISE V Map(const Constants& k, const Coefficients& set,
                      const Inputs& in) {
    const V x = in.x - set.max;
    if (k.flag != 0) return x - set.total;
    return Math::Exp2OfNegative(x * L::kLog2OfE) * set.total;
  }
};

// dx = y (dy - sum(y dy)), or for the logarithm, dx = dy - e^y sum(dy).
template <typename Math, typename V = Math::Value>
struct SoftmaxGradient : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kSoftmaxGradient;
  struct Inputs {
    V y, dy;
  };
  struct State {
    V sum;
  };
  using Coefficients = State;

  KILN_LANEWISE State Start(None /*parameters*/) { return State(); }

  KILN_LANEWISE State Add(const Constants& k, const State& state,
                          const Inputs& in) {
    return {state.sum + (k.flag != 0 ? in.dy : in.y * in.dy)};
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    return {a.sum + b.sum};
  }

  KILN_LANEWISE Coefficients Prepare(const Constants& /*k*/, const State& state,
                                     None /*parameters*/) {
    return state;
  }

  KILN_LANEWISE V Map(const Constants& k, const Coefficients& set,
                      const Inputs& in) {
    if (k.flag != 0) return in.dy - Lanes<Math>::Exp(in.y) * set.sum;
    return in.y * (in.dy - set.sum);
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_SOFTMAX_H_
