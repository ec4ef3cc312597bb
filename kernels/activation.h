// The activations and their slopes. lanes.h says what `Math` is.

#ifndef KILN_KERNELS_ACTIVATION_H_
#define KILN_KERNELS_ACTIVATION_H_

#include "kernels/epilogue.h"
#include "kernels/lanes.h"

namespace kiln::kernels {

template <typename Math>
class Activator {
  using V = Math::Value;
  using L = Lanes<Math>;

 public:
  KILN_LANEWISE V Apply(Activation activation, float a, float b, float g, V x) {
    // Each comparison is the way round that lets a NaN through.
    const V positive = L::AtLeast(V{}, x);
    switch (activation) {
      case Activation::kIdentity:
        break;
      case Activation::kTanh: {
        const V e = ExpMinusOne(-2 * L::Abs(a * x));
        return b * L::CopySign(e * Math::Reciprocal(2 + e), a * x);
      }
      case Activation::kRelu:
        return positive;
      case Activation::kSoftRelu:
        return positive + L::LogOfOnePlus(L::Exp(-L::Abs(x)));
      case Activation::kAbs:
        return L::Abs(x);
      case Activation::kPower:
        return Power(Math::MultiplyAdd(L::All(b), x, L::All(a)), g);
      case Activation::kClippedRelu:
        return L::AtMost(L::All(a), positive);
      case Activation::kLeakyRelu:
        return x < 0 ? a * x : x;
      case Activation::kElu: {
        const V negative = a * ExpMinusOne(x);
        return x < 0 ? negative : x;
      }
      case Activation::kClamp:
        return x < a ? L::All(a) : L::AtMost(L::All(b), x);
      case Activation::kLogistic:
      case Activation::kSilu:
      case Activation::kGeluTanh: {
        const V gate =
            Logistic(activation == Activation::kGeluTanh ? GeluCubic(x) : x);
        return activation == Activation::kLogistic ? gate : Gated(x, gate);
      }
      case Activation::kGelu:
        return Gated(x, Normal(x));
      case Activation::kHardSwish:
        return Gated(x, HardSigmoid(x));
      case Activation::kHardSigmoid:
        return HardSigmoid(x);
    }
    return x;
  }

  // The derivative at x, where the activation gave y. It reads x or y or both,
  // as SlopeReadsX and SlopeReadsY say.
  KILN_LANEWISE V Slope(Activation activation, float a, float b, float g, V x,
                        V y) {
    const V one = L::All(1);
    switch (activation) {
      case Activation::kIdentity:
        break;
      case Activation::kLogistic:
        return y * (1 - y);
      case Activation::kTanh:
        return b == 0 ? V{} : a * (b - y * y / b);
      case Activation::kRelu:
        return x > 0 ? one : V{};
      case Activation::kSoftRelu:
        return Logistic(x);
      case Activation::kAbs:
        return x > 0 ? one : -one;
      case Activation::kPower:
        return g * b * Power(Math::MultiplyAdd(L::All(b), x, L::All(a)), g - 1);
      case Activation::kClippedRelu:
        return x > 0 && x <= a ? one : V{};
      case Activation::kLeakyRelu:
        return x > 0 ? one : L::All(a);
      case Activation::kElu:
        return x > 0 ? one : y + a;
      case Activation::kClamp:
        return x > a && x <= b ? one : V{};
      case Activation::kSilu:
      case Activation::kGeluTanh: {
        const bool is_silu = activation == Activation::kSilu;
        const V inner = is_silu ? x : GeluCubic(x);
        const V inner_slope = is_silu ? one : kLinear + 3 * kCubic * x * x;
        const V gate = Logistic(inner);
        return gate + Gated(x * inner_slope, gate * Logistic(-inner));
      }
      case Activation::kGelu:
        return Normal(x) + Gated(x, 0.398942280F * Bell(x));
      case Activation::kHardSwish:
        return x <= -3 ? V{} : x >= 3 ? one : x * (1.0F / 3) + 0.5F;
      case Activation::kHardSigmoid:
        return L::Abs(x) < 3 ? L::All(1.0F / 6) : V{};
    }
    return one;
  }

  // 0 unless the base is positive.
  KILN_LANEWISE V Power(V base, float exponent) {
    const V power = Math::Exp2(exponent * Math::Log2(base));
    return base <= 0 ? V{} : power;
  }

 private:
  // (1 + tanh(u)) / 2 is the logistic of 2u. So the tanh form of GELU is x
  // times the logistic of this cubic.
  static constexpr float kLinear = 1.59576912F;  // 2 sqrt(2 / pi)
  static constexpr float kCubic = kLinear * 0.044715F;
  KILN_LANEWISE V GeluCubic(V x) {
    return x * L::Polynomial(x * x, kCubic, kLinear);
  }

  // x * gate, where a closed gate stops even an infinity.
  KILN_LANEWISE V Gated(V x, V gate) { return gate == 0 ? V{} : x * gate; }

  KILN_LANEWISE V Logistic(V x) {
    const V e = L::Exp(-L::Abs(x));
    return (x < 0 ? e : L::All(1)) * Math::Reciprocal(1 + e);
  }

  KILN_LANEWISE V HardSigmoid(V x) {
    return L::AtMost(L::All(1), L::AtLeast(V{}, (x + 3) * (1.0F / 6)));
  }

  KILN_LANEWISE V Bell(V x) { return Math::Exp2(x * x * (L::kLog2OfE / -2)); }

  // The normal distribution's cumulative function. Its tail, divided by the
  // bell curve, is smooth in t = 1 / (1 + |x| / 4). The polynomial is a fit to
  // that, with a relative error of 1.4e-7, so the far tail is accurate too.
  KILN_LANEWISE V Normal(V x) {
    const V t = Math::Reciprocal(L::Polynomial(L::Abs(x), 0.25F, 1.0F));
    const V tail = t * Bell(x) *
                   L::Polynomial(t, 0.0287847351F, -0.167508096F, 0.326081634F,
                                 -0.239553377F, 0.22472243F, 0.0233047754F,
                                 0.1061683F, 0.0981827751F, 0.0998168141F);
    return x < 0 ? tail : 1 - tail;
  }

  // Near 0 the difference would cancel, and the series is good to 2^-24.
  KILN_LANEWISE V ExpMinusOne(V x) {
    const V near = x * L::Polynomial(x, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                     1.0F / 6, 0.5F, 1.0F);
    const V far = L::Exp(x) - 1;
    return L::Abs(x) < 0.25F ? near : far;
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_ACTIVATION_H_
