#include "bench/reference/fusion.h"

#include <algorithm>
#include <cmath>

#include "kiln/fusion.h"

namespace kiln::reference {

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
  return {y, moved + 0x1p-20 * (1 + exponent) * std::abs(y) + 0x1p-126};
}

}  // namespace kiln::reference
