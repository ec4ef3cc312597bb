// The formulas of stencils. Each has a State, which is a record (formula.h),
// and these:
//
//   Start(position)            The State of no taps. It is given the first's
//                              position.
//   Take(k, tap)               The State of one.
//   Merge(a, b)                That of a's taps, and then b's.
//   Finish(k, state, count)    The output. `count` is what an average divides
//                              by.

#ifndef KILN_KERNELS_OPS_POOLING_H_
#define KILN_KERNELS_OPS_POOLING_H_

#include <cstdint>

#include "kernels/activation.h"
#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// One element of the source, in each lane.
template <typename V>
struct Tap {
  V value;
  V index;  // Only if the formula reads indexes.
  // That of x's element in y's window, whichever of them is the source.
  int32_t position;
  float share;  // 1 / that window's count. Only if the formula reads shares.
};

struct StencilDefaults {
  static constexpr bool kReadsIndexes = false;
  static constexpr bool kReadsShares = false;
  // If so, the State has a `position`.
  static constexpr bool kWritesIndexes = false;
};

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

// x (g + a mean(x^2))^-b. The mode is the position of x in its own window.
template <typename Math, typename V = Math::Value>
struct LocalResponse : StencilDefaults {
  static constexpr StencilFormula kId = StencilFormula::kLocalResponse;
  struct State {
    V squares, x;
  };

  KILN_LANEWISE State Start(int32_t /*position*/) { return State(); }
  KILN_LANEWISE State Take(const Constants& k, const Tap<V>& tap) {
    return {tap.value * tap.value, tap.position == k.mode ? tap.value : V{}};
  }
  KILN_LANEWISE State Merge(const State& a, const State& b) {
    return {a.squares + b.squares, a.x + b.x};
  }
  KILN_LANEWISE V Finish(const Constants& k, const State& state, float count) {
    return state.x *
           Activator<Math>::Power(k.g + k.a / count * state.squares, -k.b);
  }
};

template <typename Math>
using StencilFormulas =
    FormulaList<Max<Math>, IndexedMax<Math>, MaxGradient<Math>, Average<Math>,
                AverageGradient<Math>, LocalResponse<Math>>;

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_POOLING_H_
