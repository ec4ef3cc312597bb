// Applies an Epilogue to sums. See Movers::apply_epilogue.
//
// These are plain loops, which the compiler vectorises. They use neither fused
// nor approximate instructions, nor the C library, so every instruction set
// gives the same bits.

#ifndef KILN_KERNELS_CPU_VECTOR_EPILOGUE_H_
#define KILN_KERNELS_CPU_VECTOR_EPILOGUE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>

#include "hwy/highway.h"
#include "kernels/activation.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {

// The Math of kernels::Activator, from plain IEEE operations.
struct ExactMath {
  using Series = kernels::Activator<ExactMath>;

  [[gnu::always_inline]] static float MultiplyAdd(float a, float b, float c) {
    return a * b + c;
  }
  [[gnu::always_inline]] static float Reciprocal(float x) { return 1 / x; }

  [[gnu::always_inline]] static float Exp2(float x) {
    x = x < -160 ? -160 : x > 160 ? 160 : x;
    // Adding this rounds to a whole number, which is then in the low bits.
    constexpr float kRounder = 0x1.8p23F;
    const float whole = x + kRounder;
    const float y = (x - (whole - kRounder)) * 0.693147181F;
    const float power =
        Series::Polynomial(y, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                           1.0F / 6, 0.5F, 1.0F, 1.0F);
    // In two factors, so that it overflows and underflows as it should.
    const uint32_t exponents = std::bit_cast<uint32_t>(whole) -
                               std::bit_cast<uint32_t>(kRounder) + 2 * 127;
    return power * std::bit_cast<float>(exponents / 2 << 23) *
           std::bit_cast<float>((exponents - exponents / 2) << 23);
  }

  // For x > 0. Subnormals count as the least normal number.
  [[gnu::always_inline]] static float Log2(float x) {
    constexpr uint32_t kRootOfHalf = 0x3f3504f3;
    const auto bits = std::bit_cast<uint32_t>(x < 0x1p-126F ? 0x1p-126F : x);
    const int32_t exponent = static_cast<int32_t>(bits - kRootOfHalf) >> 23;
    const auto fraction =
        std::bit_cast<float>(bits - (static_cast<uint32_t>(exponent) << 23));
    const float log = static_cast<float>(exponent) +
                      Series::LogOfOnePlus(fraction - 1) * 1.44269504F;
    return x <= std::numeric_limits<float>::max() ? log : x;
  }
};

}  // namespace kiln::cpu

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

class EpilogueKernel {
 public:
  static void Apply(const kernels::Epilogue& epilogue, const Word* residual,
                    const Word* bias, int64_t count, Word* sums) {
    constexpr int kActivations =
        static_cast<int>(kernels::Activation::kClamp) + 1;
    const Loop loop = LoopFor(epilogue.activation,
                              std::make_integer_sequence<int, kActivations>());
    // A missing operand is read as these, a piece at a time.
    static constexpr std::array<Word, 256> kZeros = {};
    for (int64_t i = 0; i < count; i += std::ssize(kZeros)) {
      const auto floats = [&](const Word* words) {
        return reinterpret_cast<const float*>(words != nullptr ? words + i
                                                               : kZeros.data());
      };
      loop(epilogue, residual != nullptr ? epilogue.residual_scale : 0,
           floats(residual), floats(bias),
           std::min(std::ssize(kZeros), count - i),
           reinterpret_cast<float*>(sums + i));
    }
  }

 private:
  using Loop = void (*)(const kernels::Epilogue&, float, const float*,
                        const float*, int64_t, float*);

  template <int... kNumbers>
  static Loop LoopFor(kernels::Activation activation,
                      std::integer_sequence<int, kNumbers...> /*numbers*/) {
    constexpr Loop kByActivation[] = {
        ApplyWith<static_cast<kernels::Activation>(kNumbers)>...};
    return kByActivation[static_cast<int>(activation)];
  }

  template <kernels::Activation kActivation>
  static void ApplyWith(const kernels::Epilogue& epilogue, float residual_scale,
                        const float* HWY_RESTRICT residual,
                        const float* HWY_RESTRICT bias, int64_t count,
                        float* HWY_RESTRICT sums) {
    for (int64_t i = 0; i < count; ++i) {
      sums[i] = kernels::Activator<ExactMath>::Apply(
          kActivation, epilogue.a, epilogue.b, epilogue.g,
          epilogue.scale * sums[i] + (residual_scale * residual[i] + bias[i]));
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_EPILOGUE_H_
