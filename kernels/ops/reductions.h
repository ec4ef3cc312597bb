// The formulas that only reduce. formula.h says what their parts are.

#ifndef KILN_KERNELS_OPS_REDUCTIONS_H_
#define KILN_KERNELS_OPS_REDUCTIONS_H_

#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// The mode is a SumMode. The sum is divided by the constant a, or if it is of
// squares, its root is taken.
template <typename Math, typename V = Math::Value>
struct Sum : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kSum;
  struct Inputs {
    V x;
  };
  struct State {
    V sum;
  };
  using Results = State;

  KILN_LANEWISE State Start(None /*parameters*/) { return State(); }

  KILN_LANEWISE State Add(const Constants& k, const State& state,
                          const Inputs& in) {
    if (k.mode == internal::kOfValues) return {state.sum + in.x};
    if (k.mode == internal::kOfSquares) return {state.sum + in.x * in.x};
    return {state.sum + Lanes<Math>::Abs(in.x)};
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    return {a.sum + b.sum};
  }

  KILN_LANEWISE Results Summarize(const Constants& k, const State& state,
                                  None /*parameters*/) {
    if (k.mode == internal::kOfSquares) return {Math::Sqrt(state.sum)};
    return {state.sum / k.a};
  }
};

template <typename Math, typename V = Math::Value>
struct Product : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kProduct;
  struct State {
    V product;
  };
  using Inputs = State;
  using Results = State;

  KILN_LANEWISE State Start(None /*parameters*/) {
    return {Lanes<Math>::All(1)};
  }

  KILN_LANEWISE State Add(const Constants& k, const State& state,
                          const Inputs& in) {
    return Merge(k, state, in);
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    return {a.product * b.product};
  }

  KILN_LANEWISE Results Summarize(const Constants& /*k*/, const State& state,
                                  None /*parameters*/) {
    return state;
  }
};

// The mode is an ExtremeMode, and the flag says to skip NaNs. Each element gets
// a key, and the greatest key wins. Ties go to the lower position, so the order
// of the merges does not matter.
template <typename Math, typename V = Math::Value>
struct Extreme : SweepDefaults {
  using L = Lanes<Math>;

  static constexpr SweepFormula kId = SweepFormula::kExtreme;
  struct Inputs {
    V x, position;
  };
  struct State {
    V key, position;
  };
  using Results = Inputs;

  KILN_LANEWISE State Start(None /*parameters*/) {
    return {L::All(-L::kInfinity),
            L::FromBits(typename Math::Integer{} + 0x7fffffff)};
  }

  KILN_LANEWISE State Add(const Constants& k, const State& state,
                          const Inputs& in) {
    V key = in.x;
    if (k.mode == internal::kLeast) key = -key;
    if (k.mode == internal::kGreatestMagnitude) key = L::Abs(key);
    if (k.flag != 0) key = L::IsNan(key) ? L::All(-L::kInfinity) : key;
    return Merge(k, state, {key, in.position});
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    const auto takes_b =
        Beats(b.key, a.key) ||
        (!Beats(a.key, b.key) && L::BitsOf(b.position) < L::BitsOf(a.position));
    return {takes_b ? b.key : a.key, takes_b ? b.position : a.position};
  }

  KILN_LANEWISE Results Summarize(const Constants& k, const State& state,
                                  None /*parameters*/) {
    return {k.mode == internal::kLeast ? -state.key : state.key,
            state.position};
  }

  // A NaN beats every number.
  KILN_LANEWISE auto Beats(V a, V b) { return !(a <= b) && !L::IsNan(b); }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_REDUCTIONS_H_
