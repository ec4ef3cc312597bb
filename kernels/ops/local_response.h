// The formula of local response normalisation. stencil_formula.h says what its
// parts are.

#ifndef KILN_KERNELS_OPS_LOCAL_RESPONSE_H_
#define KILN_KERNELS_OPS_LOCAL_RESPONSE_H_

#include <cstdint>

#include "kernels/activation.h"
#include "kernels/ops/formula.h"
#include "kernels/ops/stencil_formula.h"
#include "kiln/internal/traversal.h"

namespace kiln::kernels {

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

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_LOCAL_RESPONSE_H_
