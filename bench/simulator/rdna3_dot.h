// The arithmetic of RDNA 3's WMMA in fp16 and bf16, which is not IEEE's.
//
// The instruction adds its products to a sum two at a time. Each such step cuts
// the sum and both products down to whole numbers of one small *unit*, adds
// those numbers, and rounds the total to fp32. A product whose sign is not the
// sum's is negated by flipping its bits, which makes it one unit too large:
//
//   -1 + 3 * 8 + 8 * 4, with a unit of 2^-19
//     = -1 + (24 + unit) + (32 + unit)
//     = 55.0000038
//
// So even small integers are not summed exactly. Every error has the opposite
// sign to the running sum, and a long sum drifts towards zero.
//
// AMD's rocjitsu project found these rules by experiment on a gfx1151
// (https://github.com/ROCm/rocm-systems/issues/12056).

#ifndef KILN_BENCH_SIMULATOR_RDNA3_DOT_H_
#define KILN_BENCH_SIMULATOR_RDNA3_DOT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace kiln::simulator {

// The largest power of two that is at most |value|, or 0 for 0.
inline double LeadingBit(double value) {
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponent);
}

// An element of A or B.
struct Factor {
  Factor() = default;
  Factor(double exact, double smallest_normal)
      : value(exact),
        scale(exact == 0 ? 0 : std::max(LeadingBit(exact), smallest_normal)) {}

  double value;
  double scale;  // The power of two that its exponent field stands for.
};

// sum + a[0] * b[0] + a[1] * b[1].
inline float Rdna3Dot(const std::array<Factor, 2>& a,
                      const std::array<Factor, 2>& b, float sum) {
  const std::array terms = {double{sum}, a[0].value * b[0].value,
                            a[1].value * b[1].value};
  const double ieee = terms[0] + terms[1] + terms[2];
  if (!std::isfinite(ieee)) return static_cast<float>(ieee);

  const double largest =
      std::max({std::abs(terms[0]), std::abs(terms[1]), std::abs(terms[2])});
  if (largest == 0) return 0;
  const double unit = std::max({0x1p-26 * LeadingBit(largest),
                                0x1p-24 * a[0].scale * b[0].scale,
                                0x1p-24 * a[1].scale * b[1].scale});
  const double per_unit = 1 / unit;
  int32_t total = 0;  // In units, and positive if it has the sum's sign.
  for (const double term : terms) {
    const auto units = static_cast<int32_t>(std::abs(term) * per_unit);
    total += units ^ -int32_t{std::signbit(term) != std::signbit(sum)};
  }
  const auto result = static_cast<float>(total * std::copysign(unit, sum));
  return std::abs(result) < std::numeric_limits<float>::min() ? 0 : result;
}

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_RDNA3_DOT_H_
