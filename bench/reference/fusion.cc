#include "bench/reference/fusion.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kiln/fusion.h"

namespace kiln::reference {
namespace {

// With the limit of 0 at minus infinity.
double Gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }

}  // namespace

double Activate(const Fusion& fusion, double x) {
  if (std::isnan(x)) return x;
  const double a = fusion.a;
  const double b = fusion.b;
  switch (fusion.activation) {
    case Activation::kIdentity:
      break;
    case Activation::kLogistic:
      return 1 / (1 + std::exp(-x));
    case Activation::kTanh:
      return b * std::tanh(a * x);
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kSoftRelu:
      return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Activation::kAbs:
      return std::abs(x);
    case Activation::kPower:
      return a + b * x > 0 ? std::pow(a + b * x, fusion.g) : 0;
    case Activation::kClippedRelu:
      return std::min(std::max(x, 0.0), a);
    case Activation::kLeakyRelu:
      return x > 0 ? x : a * x;
    case Activation::kElu:
      return x > 0 ? x : a * std::expm1(x);
    case Activation::kClamp:
      return x < a ? a : std::min(x, b);
    case Activation::kSilu:
      return Gated(x, 1 / (1 + std::exp(-x)));
    case Activation::kGelu:
      return Gated(x, std::erfc(-x / std::numbers::sqrt2) / 2);
    case Activation::kGeluTanh: {
      // 1 + tanh(u) would cancel in the far tail.
      const double u =
          std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
      return Gated(x, 1 / (1 + std::exp(-2 * u)));
    }
    case Activation::kHardSwish:
      return Gated(x, std::clamp(x + 3, 0.0, 6.0) / 6);
    case Activation::kHardSigmoid:
      return std::clamp(x + 3, 0.0, 6.0) / 6;
  }
  return x;
}

Bounded Fuse(const Fusion& fusion, const Bounded& sum, double residual,
             double bias) {
  const double scaled = fusion.scale * sum.value;
  const double added = fusion.residual_scale * residual;
  const double x = scaled + added + bias;
  const bool is_power = fusion.activation == Activation::kPower;
  const double terms =
      std::abs(scaled) + std::abs(added) + std::abs(bias) +
      (is_power && fusion.b != 0 ? std::abs(fusion.a / fusion.b) : 0);
  const double slack = std::abs(fusion.scale) * sum.error + 0x1p-22 * terms;
  const double y = Activate(fusion, x);
  const double moved = std::max(std::abs(Activate(fusion, x - slack) - y),
                                std::abs(Activate(fusion, x + slack) - y));
  const double exponent = is_power && y > 0 ? std::abs(std::log2(y)) : 0;
  // A gate that is subnormal may be flushed, before x multiplies it.
  const bool has_gate =
      fusion.activation >= Activation::kSilu && std::isfinite(x);
  const double underflow = 0x1p-126 * (has_gate ? 1 + std::abs(x) : 1);
  return {y, moved + 0x1p-20 * (1 + exponent) * std::abs(y) + underflow};
}

}  // namespace kiln::reference
