// The formulas of batch normalisation. formula.h says what their parts are. In
// each, the constant a is epsilon.

#ifndef KILN_KERNELS_OPS_BATCH_NORM_H_
#define KILN_KERNELS_OPS_BATCH_NORM_H_

#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// A mean and a variance in one pass, which survive a large mean.
//
// Summing x and x^2 would not do: for 10000 and 10001, the squares need 27
// bits, and the variance is lost in their rounding. So the sums are of
// x - pivot, where the pivot is near the mean. It starts as the first element,
// and each merge moves it to the mean so far:
//
//   elements           count  pivot     sum  squares
//   10000, 10001       2      10000     1    1
//   10004, 10003       2      10004    -1    1
//   merged             4      10002     0    10
//
// `sum` keeps what the pivot's rounding leaves over.
template <typename Math, typename V = Math::Value>
struct Moments {
  using L = Lanes<Math>;

  KILN_LANEWISE Moments Add(const Moments& m, V x) {
    const V first = m.count == 0 ? x : m.pivot;
    const V offset = x - first;
    return {m.count + 1, first, m.sum + offset, m.squares + offset * offset};
  }

  KILN_LANEWISE Moments Merge(const Moments& a, const Moments& b) {
    const V both = a.count + b.count;
    const V base = a.count == 0 ? b.pivot : a.pivot;
    const V mean = base + (a.sum + b.sum + b.count * (b.pivot - base)) *
                              Math::Reciprocal(L::AtLeast(L::All(1), both));
    const Moments first = About(a, mean);
    const Moments second = About(b, mean);
    return {both, mean, first.sum + second.sum, first.squares + second.squares};
  }

  // The same elements' moments about another pivot. Each offset d becomes
  // d + shift, so the squares gain shift * (the old sum + the new sum). For
  // 10000 and 10001 above, moving to 10002 is a shift of -2. The sum goes from
  // 1 to -3, and the squares from 1 to 1 - 2 * (1 - 3) = 5.
  KILN_LANEWISE Moments About(const Moments& m, V other) {
    const V shift = m.pivot - other;
    const V shifted = m.sum + m.count * shift;
    return {m.count, other, shifted, m.squares + shift * (m.sum + shifted)};
  }

  // These take the set's own count. Above 2^24, each merge rounds the field.
  KILN_LANEWISE V MeanLessPivot(const Moments& m, float n) { return m.sum / n; }
  KILN_LANEWISE V Variance(const Moments& m, float n) {
    const V mean = MeanLessPivot(m, n);
    return L::AtLeast(V{}, m.squares / n - mean * mean);
  }

  V count, pivot, sum, squares;
};

// For inference, where the statistics are given.
template <typename Math, typename V = Math::Value>
struct Normalize : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kNormalize;
  struct Inputs {
    V x;
  };
  struct Parameters {
    V scale, bias, mean, variance;
  };
  struct Coefficients {
    V centre, factor, offset;
  };

  KILN_LANEWISE V InverseDeviation(const Constants& k, V variance) {
    return 1 / Math::Sqrt(variance + k.a);
  }

  KILN_LANEWISE Coefficients Prepare(const Constants& k, None /*state*/,
                                     const Parameters& p) {
    return {p.mean, p.scale * InverseDeviation(k, p.variance), p.bias};
  }

  KILN_LANEWISE V Map(const Constants& /*k*/, const Coefficients& set,
                      const Inputs& in) {
    return Math::MultiplyAdd(in.x - set.centre, set.factor, set.offset);
  }
};

// For training.
template <typename Math, typename V = Math::Value>
struct BatchNorm : Normalize<Math> {
  using Base = Normalize<Math>;
  using State = Moments<Math>;

  static constexpr SweepFormula kId = SweepFormula::kBatchNorm;
  struct Parameters {
    V scale, bias;
  };
  struct Results {
    V mean, inverse_deviation, running_mean, running_variance;
  };

  KILN_LANEWISE State Start(const Parameters& /*p*/) { return State(); }

  KILN_LANEWISE State Add(const Constants& /*k*/, const State& state,
                          const Base::Inputs& in) {
    return State::Add(state, in.x);
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    return State::Merge(a, b);
  }

  KILN_LANEWISE Results Summarize(const Constants& k, const State& state,
                                  const Parameters& /*p*/) {
    const V mean = state.pivot + State::MeanLessPivot(state, k.count);
    const V variance = State::Variance(state, k.count);
    return {mean, Base::InverseDeviation(k, variance), mean,
            k.count > 1 ? variance * (k.count / (k.count - 1)) : variance};
  }

  KILN_LANEWISE Base::Coefficients Prepare(const Constants& k,
                                           const State& state,
                                           const Parameters& p) {
    const V factor =
        p.scale * Base::InverseDeviation(k, State::Variance(state, k.count));
    return {state.pivot, factor,
            p.bias - factor * State::MeanLessPivot(state, k.count)};
  }
};

// With s for the inverse deviation, and means taken over the set,
//
//   dx = scale s (dy - mean(dy) - (x - mean) s^2 mean(dy (x - mean)))
//
// The flag says that the statistics are constants, which leaves scale s dy.
template <typename Math, typename V = Math::Value>
struct BatchNormGradient : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kBatchNormGradient;
  struct Inputs {
    V x, dy;
  };
  struct Parameters {
    V scale, mean, inverse_deviation;
  };
  struct State {
    V centre;
    V sum;      // Of dy.
    V product;  // The sum of dy (x - centre).
  };
  struct Results {
    V dscale, dbias;
  };
  struct Coefficients {
    V centre, slope, offset, factor;
  };

  KILN_LANEWISE State Start(const Parameters& p) { return {p.mean, V{}, V{}}; }

  KILN_LANEWISE State Add(const Constants& /*k*/, const State& state,
                          const Inputs& in) {
    return {state.centre, state.sum + in.dy,
            state.product + in.dy * (in.x - state.centre)};
  }

  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    return {a.centre, a.sum + b.sum, a.product + b.product};
  }

  KILN_LANEWISE Results Summarize(const Constants& /*k*/, const State& state,
                                  const Parameters& p) {
    return {state.product * p.inverse_deviation, state.sum};
  }

  KILN_LANEWISE Coefficients Prepare(const Constants& k, const State& state,
                                     const Parameters& p) {
    const V s = p.inverse_deviation;
    return {state.centre, state.product / k.count * s * s, state.sum / k.count,
            p.scale * s};
  }

  KILN_LANEWISE V Map(const Constants& k, const Coefficients& set,
                      const Inputs& in) {
    // A slope of 0 would not do, since x may be infinite.
    if (k.flag != 0) return set.factor * in.dy;
    return set.factor * (in.dy - set.offset - (in.x - set.centre) * set.slope);
  }
};

// The same with no saved statistics. It finds the moments in the same pass, and
// keeps its product about their pivot.
template <typename Math, typename V = Math::Value>
struct BatchNormGradientAfresh : BatchNormGradient<Math> {
  using Base = BatchNormGradient<Math>;
  using M = Moments<Math>;

  static constexpr SweepFormula kId = SweepFormula::kBatchNormGradientAfresh;
  struct Parameters {
    V scale;
  };
  struct State {
    M x;
    V sum, product;
  };

  KILN_LANEWISE State Start(const Parameters& /*p*/) { return State(); }

  KILN_LANEWISE State Add(const Constants& /*k*/, const State& state,
                          const Base::Inputs& in) {
    const M x = M::Add(state.x, in.x);
    return {x, state.sum + in.dy, state.product + in.dy * (in.x - x.pivot)};
  }

  // Moving the pivot from p to q adds (p - q) * sum to the product. For an x of
  // {1, 3} and a dy of {2, 5}, it is 10 about 1, and 10 - 7 = 3 about 2.
  KILN_LANEWISE State Merge(const Constants& /*k*/, const State& a,
                            const State& b) {
    const M x = M::Merge(a.x, b.x);
    return {x, a.sum + b.sum,
            (a.product + a.sum * (a.x.pivot - x.pivot)) +
                (b.product + b.sum * (b.x.pivot - x.pivot))};
  }

  KILN_LANEWISE Base::Results Summarize(const Constants& k, const State& state,
                                        const Parameters& p) {
    return Base::Summarize(k, Centred(k, state), Found(k, state, p));
  }

  KILN_LANEWISE Base::Coefficients Prepare(const Constants& k,
                                           const State& state,
                                           const Parameters& p) {
    auto set = Base::Prepare(k, Centred(k, state), Found(k, state, p));
    // Map subtracts the pivot, which is not quite the mean.
    set.offset -= set.slope * M::MeanLessPivot(state.x, k.count);
    return set;
  }

  // The state and the parameters that saved statistics would have given.
  KILN_LANEWISE Base::State Centred(const Constants& k, const State& state) {
    return {state.x.pivot, state.sum,
            state.product - state.sum * M::MeanLessPivot(state.x, k.count)};
  }

  KILN_LANEWISE Base::Parameters Found(const Constants& k, const State& state,
                                       const Parameters& p) {
    return {
        p.scale, state.x.pivot,
        Normalize<Math>::InverseDeviation(k, M::Variance(state.x, k.count))};
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_BATCH_NORM_H_
