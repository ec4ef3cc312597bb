#include "tests/support/epilogue_check.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/gpu/epilogue.h"
#include "kiln/kiln.h"
#include "lib/enums.h"
#include "tests/reference/elements.h"
#include "tests/reference/operands.h"
#include "tests/reference/reference.h"

namespace kiln::test {
namespace {

using gpu::Activation;

double Activate(const gpu::Epilogue& epilogue, double x) {
  const double a = epilogue.a;
  const double b = epilogue.b;
  switch (epilogue.activation) {
    case Activation::kIdentity:
      break;
    case Activation::kLogistic:
      return 1 / (1 + std::exp(-x));
    case Activation::kTanh:
      return b * std::tanh(a * x);
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kSoftRelu:
      return std::log1p(std::exp(x));
    case Activation::kAbs:
      return std::abs(x);
    case Activation::kPower:
      return std::pow(std::max(a + b * x, 0.0), epilogue.g);
    case Activation::kClippedRelu:
      return std::clamp(x, 0.0, a);
    case Activation::kLeakyRelu:
      return x > 0 ? x : a * x;
    case Activation::kElu:
      return x > 0 ? x : a * std::expm1(x);
    case Activation::kClamp:
      return std::clamp(x, a, b);
  }
  return x;
}

}  // namespace

std::vector<gpu::Epilogue> SampleEpilogues() {
  std::vector<gpu::Epilogue> epilogues;
  for (int i = 0; i <= static_cast<int>(Activation::kClamp); ++i) {
    // Powers of two keep each activation's argument exact.
    epilogues.push_back({.scale = 0x1p-5F,
                         .activation = static_cast<Activation>(i),
                         .a = 0.5,
                         .b = 2,
                         .g = 1.5});
  }
  return epilogues;
}

std::vector<std::byte> SampleBias(const Convolution& convolution) {
  std::vector<std::byte> bias(convolution.out_channels *
                              internal::SizeOf(convolution.type));
  for (int64_t i = 0; i < convolution.out_channels; ++i) {
    reference::WriteElement(convolution.type,
                            static_cast<double>(i * 7 % 61 - 30) / 16,
                            bias.data(), i);
  }
  return bias;
}

testing::AssertionResult HasEpilogue(const Convolution& convolution,
                                     const reference::Operands& operands,
                                     const gpu::Epilogue& epilogue,
                                     std::span<const std::byte> bias) {
  const Tensor& y = operands.problem().y();
  const reference::FloatFormat format = reference::FormatOf(y.type());
  reference::Reference sums(convolution, operands);
  for (int64_t i = 0; i < static_cast<int64_t>(y.size()); ++i) {
    const auto index = reference::IndexAt(y, i);
    if (!index.has_value()) continue;
    const double offset =
        bias.empty()
            ? 0
            : reference::ReadElement(y.type(), bias.data(), (*index)[1]);
    const double exact =
        Activate(epilogue, epilogue.scale * sums.At(*index).value + offset);
    const double actual = reference::ReadElement(
        y.type(), operands.bytes(reference::kY).data(), i);
    // The output's rounding, and 16 units of fp32 for the function.
    const double tolerance =
        (std::abs(exact) + std::ldexp(1, format.min_exponent)) *
        (std::ldexp(1, -format.precision) + 0x1p-20);
    if (std::abs(actual - exact) <= tolerance) continue;
    return testing::AssertionFailure()
           << "with activation " << static_cast<int>(epilogue.activation)
           << ", element " << i << " is " << actual << " instead of " << exact;
  }
  return testing::AssertionSuccess();
}

}  // namespace kiln::test
