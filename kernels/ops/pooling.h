// The formulas of pooling. stencil_formula.h says what their parts are.

#ifndef KILN_KERNELS_OPS_POOLING_H_
#define KILN_KERNELS_OPS_POOLING_H_

#include <cstdint>

#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kernels/ops/stencil_formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

template <typename Math, typename V = Math::Value>
struct Max : StencilDefaults {
  using L = Lanes<Math>;

  static constexpr StencilFormula kId = StencilFormula::kMax;
  struct State {
    V max;
  };

  KILN_LANEWISE State Start(int32_t /*position*/) {
    return {L::All(-L::kInfinity)};
  }
  KILN_LANEWISE State Take(const Constants& /*k*/, const Tap<V>& tap) {
    return {tap.value};
  }
  KILN_LANEWISE State Merge(const State& a, const State& b) {
    return {L::IsNan(b.max) ? b.max : L::AtLeast(b.max, a.max)};
  }
  KILN_LANEWISE V Finish(const Constants& /*k*/, const State& state,
                         float /*count*/) {
    return state.max;
  }
};

template <typename Math, typename V = Math::Value>
struct IndexedMax : StencilDefaults {
  using L = Lanes<Math>;

  static constexpr StencilFormula kId = StencilFormula::kIndexedMax;
  static constexpr bool kWritesIndexes = true;
  struct State {
    V max, position;
  };

  KILN_LANEWISE State Start(int32_t position) {
    return Take({}, {L::All(-L::kInfinity), V{}, position, 0});
  }
  KILN_LANEWISE State Take(const Constants& /*k*/, const Tap<V>& tap) {
    return {tap.value, L::FromBits(typename Math::Integer{} + tap.position)};
  }
  KILN_LANEWISE State Merge(const State& a, const State& b) {
    const auto takes_b = !(b.max <= a.max) && !L::IsNan(a.max);
    return {takes_b ? b.max : a.max, takes_b ? b.position : a.position};
  }
  KILN_LANEWISE V Finish(const Constants& /*k*/, const State& state,
                         float /*count*/) {
    return state.max;
  }
};

// For the formulas that add up their taps.
template <typename Math, typename V = Math::Value>
struct SumOfTaps : StencilDefaults {
  struct State {
    V sum;
  };

  KILN_LANEWISE State Start(int32_t /*position*/) { return State(); }
  KILN_LANEWISE State Merge(const State& a, const State& b) {
    return {a.sum + b.sum};
  }
  KILN_LANEWISE V Finish(const Constants& /*k*/, const State& state,
                         float /*count*/) {
    return state.sum;
  }
};

template <typename Math, typename V = Math::Value>
struct MaxGradient : SumOfTaps<Math> {
  using State = SumOfTaps<Math>::State;

  static constexpr StencilFormula kId = StencilFormula::kMaxGradient;
  static constexpr bool kReadsIndexes = true;

  KILN_LANEWISE State Take(const Constants& /*k*/, const Tap<V>& tap) {
    return {Lanes<Math>::BitsOf(tap.index) == tap.position ? tap.value : V{}};
  }
};

template <typename Math, typename V = Math::Value>
struct Average : SumOfTaps<Math> {
  using State = SumOfTaps<Math>::State;

  static constexpr StencilFormula kId = StencilFormula::kAverage;

  KILN_LANEWISE State Take(const Constants& /*k*/, const Tap<V>& tap) {
    return {tap.value};
  }
  KILN_LANEWISE V Finish(const Constants& /*k*/, const State& state,
                         float count) {
    return state.sum / count;
  }
};

template <typename Math, typename V = Math::Value>
struct AverageGradient : SumOfTaps<Math> {
  using State = SumOfTaps<Math>::State;

  static constexpr StencilFormula kId = StencilFormula::kAverageGradient;
  static constexpr bool kReadsShares = true;

  KILN_LANEWISE State Take(const Constants& /*k*/, const Tap<V>& tap) {
    return {tap.value * tap.share};
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_POOLING_H_
