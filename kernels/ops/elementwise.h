// The formulas that only map. formula.h says what their parts are.

#ifndef KILN_KERNELS_OPS_ELEMENTWISE_H_
#define KILN_KERNELS_OPS_ELEMENTWISE_H_

#include "kernels/activation.h"
#include "kernels/epilogue.h"
#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// Gives the constant a.
template <typename Math, typename V = Math::Value>
struct Fill : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kFill;

  KILN_LANEWISE V Map(const Constants& k, None /*set*/, None /*in*/) {
    return Lanes<Math>::All(k.a);
  }
};

// The mode is an Activation, and a, b and g are its parameters.
template <typename Math, typename V = Math::Value>
struct Activate : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kActivate;
  struct Inputs {
    V x;
  };

  KILN_LANEWISE V Map(const Constants& k, None /*set*/, const Inputs& in) {
    return Activator<Math>::Apply(static_cast<Activation>(k.mode), k.a, k.b,
                                  k.g, in.x);
  }
};

// With the same constants.
template <typename Math, typename V = Math::Value>
struct ActivationGradient : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kActivationGradient;
  struct Inputs {
    V dy, x, y;
  };

  KILN_LANEWISE V Map(const Constants& k, None /*set*/, const Inputs& in) {
    return in.dy * Activator<Math>::Slope(static_cast<Activation>(k.mode), k.a,
                                          k.b, k.g, in.x, in.y);
  }
};

// The mode is a CombineMode, and the constants a and b scale the two inputs.
template <typename Math, typename V = Math::Value>
struct Combine : SweepDefaults {
  static constexpr SweepFormula kId = SweepFormula::kCombine;
  struct Inputs {
    V a, b;
  };

  KILN_LANEWISE V Map(const Constants& k, None /*set*/, const Inputs& in) {
    using L = Lanes<Math>;
    const V a = k.a * in.a;
    const V b = k.b * in.b;
    if (k.mode == internal::kAdd) return a + b;
    if (k.mode == internal::kMultiply) return a * b;
    const V chosen =
        k.mode == internal::kLesser ? L::AtMost(b, a) : L::AtLeast(b, a);
    return L::IsNan(b) ? b : chosen;
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_ELEMENTWISE_H_
