// The activations, for the CPU and the GPU alike.
//
// `Math` supplies Exp2, Log2, Reciprocal and MultiplyAdd. No function here
// branches on its argument, so a loop over one vectorises.

#ifndef KILN_KERNELS_ACTIVATION_H_
#define KILN_KERNELS_ACTIVATION_H_

#include "kernels/epilogue.h"

namespace kiln::kernels {

template <typename Math>
class Activator {
 public:
  [[gnu::always_inline]] static constexpr float Apply(Activation activation,
                                                      float a, float b, float g,
                                                      float x) {
    // Each comparison is the way round that lets a NaN through.
    const float positive = x < 0 ? 0 : x;
    switch (activation) {
      case Activation::kIdentity:
        break;
      case Activation::kLogistic:
        return Math::Reciprocal(1 + Exp(-x));
      case Activation::kTanh: {
        const float e = ExpMinusOne(-2 * __builtin_fabsf(a * x));
        return b * __builtin_copysignf(e * Math::Reciprocal(2 + e), a * x);
      }
      case Activation::kRelu:
        return positive;
      case Activation::kSoftRelu:
        return positive + LogOfOnePlus(Exp(-__builtin_fabsf(x)));
      case Activation::kAbs:
        return __builtin_fabsf(x);
      case Activation::kPower: {
        const float base = Math::MultiplyAdd(b, x, a);
        const float power = Math::Exp2(g * Math::Log2(base));
        return base <= 0 ? 0 : power;
      }
      case Activation::kClippedRelu:
        return positive > a ? a : positive;
      case Activation::kLeakyRelu:
        return x < 0 ? a * x : x;
      case Activation::kElu: {
        const float negative = a * ExpMinusOne(x);
        return x < 0 ? negative : x;
      }
      case Activation::kClamp:
        return x < a ? a : x > b ? b : x;
    }
    return x;
  }

  // The coefficients go from the highest power to the constant.
  template <typename... Coefficients>
  [[gnu::always_inline]] static constexpr float Polynomial(
      float x, float sum, Coefficients... rest) {
    ((sum = Math::MultiplyAdd(sum, x, rest)), ...);
    return sum;
  }

  // ln(1 + x) for x in [-1/2, 1], as 2 atanh(x / (2 + x)).
  [[gnu::always_inline]] static constexpr float LogOfOnePlus(float x) {
    const float z = x * Math::Reciprocal(2 + x);
    return z * Polynomial(z * z, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 0.4F,
                          2.0F / 3, 2.0F);
  }

 private:
  [[gnu::always_inline]] static constexpr float Exp(float x) {
    return Math::Exp2(x * 1.44269504F);
  }

  // Near 0 the difference would cancel, and the series is good to 2^-24.
  [[gnu::always_inline]] static constexpr float ExpMinusOne(float x) {
    const float near = x * Polynomial(x, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                      1.0F / 6, 0.5F, 1.0F);
    const float far = Exp(x) - 1;
    return __builtin_fabsf(x) < 0.25F ? near : far;
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_ACTIVATION_H_
