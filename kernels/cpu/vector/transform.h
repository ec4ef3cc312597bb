// Winograd's transforms along one axis. See AxisTransforms for their contract.
//
// With four points, F(2, 3) computes y[i] = sum over j of d[i + j] * g[j] as
//
//   inputs    v = (d0 - d2,  d2 + d1,       d2 - d1,       d3 - d1)
//   taps      u = (g0,       g0 + g1 + g2,  g0 - g1 + g2,  g2)
//   products  m[p] = v[p] * u[p], which the multiply also sums over K
//   outputs   y0 = m0 + (m1 + m2) / 2,   y1 = m3 + (m1 - m2) / 2
//
// u is the polynomial g0 + g1 x + g2 x^2 at each of some values of x, which are
// what "points" refers to.
//
// Four points are 0, 1, -1 and infinity. Six are 0, a, -a, b, -b and infinity,
// with a = 1 / sqrt(2) and b = sqrt(2), which err less than half as much as the
// usual 1 and 2. Eight have the pairs 1 / 2, 1 and 2. The input's transform
// depends only on the points. Each point's divisor is in the output's
// transform, which runs least often.

#ifndef KILN_KERNELS_CPU_VECTOR_TRANSFORM_H_
#define KILN_KERNELS_CPU_VECTOR_TRANSFORM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Simd>
class Transformer {
 public:
  template <size_t kPoints>
  static void Inputs(const TransformArgs& args) {
    Apply<kPoints, kPoints, OfInputs<kPoints>>(args);
  }

  template <size_t kPoints, size_t kTaps>
  static void Taps(const TransformArgs& args) {
    Apply<kTaps, kPoints, OfTaps<kPoints, kTaps>>(args);
  }

  template <size_t kPoints, size_t kOutputs>
  static void Outputs(const TransformArgs& args) {
    Apply<kPoints, kOutputs, ToOutputs<kPoints, kOutputs>>(args);
  }

 private:
  using Vector = Simd::template Vector<float>;
  template <size_t kCount>
  using Values = std::array<Vector, kCount>;

  // Between 0 and infinity, the points come in pairs of x and -x. This is the
  // x of a pair, to a power.
  static constexpr double Power(size_t points, size_t pair, size_t exponent) {
    const double point = points == 4 ? 1
                         : points == 6
                             ? std::numbers::sqrt2 / (pair == 0 ? 2 : 1)
                             : 0.5 * (1 << pair);
    double power = 1;
    for (size_t i = 0; i < exponent; ++i) power *= point;
    return power;
  }

  // The product of the differences between that x and the other finite points.
  static constexpr double Divisor(size_t points, size_t pair) {
    double product = 2 * Power(points, pair, 2);
    for (size_t other = 0; other < points / 2 - 1; ++other) {
      if (other != pair) {
        product *= Power(points, pair, 2) - Power(points, other, 2);
      }
    }
    return product;
  }

  static HWY_INLINE Vector AddTimes(double factor, Vector v, Vector sum) {
    return Simd::template MulAdd<OperandFormat::kFp32>(
        Simd::Broadcast(static_cast<float>(factor)), v, sum);
  }

  template <size_t kPoints>
  static HWY_INLINE Values<kPoints> OfInputs(const Values<kPoints>& d) {
    if constexpr (kPoints == 1) {
      return d;
    } else if constexpr (kPoints == 4) {
      return {Simd::Sub(d[0], d[2]), Simd::Add(d[2], d[1]),
              Simd::Sub(d[2], d[1]), Simd::Sub(d[3], d[1])};
    } else if constexpr (kPoints == 8) {
      Values<kPoints> v;
      v[0] = AddTimes(5.25, Simd::Sub(d[4], d[2]), Simd::Sub(d[0], d[6]));
      v[7] = AddTimes(5.25, Simd::Sub(d[3], d[5]), Simd::Sub(d[7], d[1]));
      HWY_UNROLL(3)
      for (size_t pair = 0; pair < 3; ++pair) {
        // The squares of the two other pairs.
        const double p = Power(8, (pair + 1) % 3, 2);
        const double q = Power(8, (pair + 2) % 3, 2);
        const Vector even = AddTimes(p * q, d[2], AddTimes(-p - q, d[4], d[6]));
        const Vector odd = AddTimes(p * q, d[1], AddTimes(-p - q, d[3], d[5]));
        v[1 + 2 * pair] = AddTimes(Power(8, pair, 1), odd, even);
        v[2 + 2 * pair] = AddTimes(-Power(8, pair, 1), odd, even);
      }
      return v;
    } else {
      Values<kPoints> v;
      v[0] = AddTimes(-2.5, d[2], Simd::Add(d[0], d[4]));
      v[5] = AddTimes(-2.5, d[3], Simd::Add(d[1], d[5]));
      HWY_UNROLL(2)
      for (size_t pair = 0; pair < 2; ++pair) {
        const double other = -Power(6, 1 - pair, 2);
        const Vector even = AddTimes(other, d[2], d[4]);
        const Vector odd = AddTimes(other, d[1], d[3]);
        v[1 + 2 * pair] = AddTimes(Power(6, pair, 1), odd, even);
        v[2 + 2 * pair] = AddTimes(-Power(6, pair, 1), odd, even);
      }
      return v;
    }
  }

  // The piece's polynomial, at each point.
  template <size_t kPoints, size_t kTaps>
  static HWY_INLINE Values<kPoints> OfTaps(const Values<kTaps>& g) {
    Values<kPoints> u;
    u.front() = g.front();
    u.back() = g.back();
    if constexpr (kPoints > 1) {
      HWY_UNROLL(8)
      for (size_t pair = 0; pair < kPoints / 2 - 1; ++pair) {
        Values<2> parts = {g[0], g[1]};  // Even and odd.
        HWY_UNROLL(8)
        for (size_t i = 2; i < kTaps; ++i) {
          parts[i % 2] =
              AddTimes(Power(kPoints, pair, i / 2 * 2), g[i], parts[i % 2]);
        }
        u[1 + 2 * pair] = AddTimes(Power(kPoints, pair, 1), parts[1], parts[0]);
        u[2 + 2 * pair] =
            AddTimes(-Power(kPoints, pair, 1), parts[1], parts[0]);
      }
    }
    return u;
  }

  template <size_t kPoints, size_t kOutputs>
  static HWY_INLINE Values<kOutputs> ToOutputs(const Values<kPoints>& m) {
    Values<kOutputs> y;
    HWY_UNROLL(8)
    for (size_t i = 0; i < kOutputs; ++i) {
      y[i] = i == 0              ? m.front()
             : i + 1 == kOutputs ? m.back()
                                 : Simd::Broadcast(0.0F);
      HWY_UNROLL(8)
      for (size_t pair = 0; 2 * pair + 2 < kPoints; ++pair) {
        const Vector& plus = m[1 + 2 * pair];
        const Vector& minus = m[2 + 2 * pair];
        y[i] = AddTimes(
            Power(kPoints, pair, i) / Divisor(kPoints, pair),
            i % 2 == 0 ? Simd::Add(plus, minus) : Simd::Sub(plus, minus), y[i]);
      }
    }
    return y;
  }

  template <size_t kFrom, size_t kTo, auto kTransform>
  static HWY_INLINE void Apply(const TransformArgs& given) {
    // A copy, which the stores below cannot alias.
    const TransformArgs args = given;
    for (int64_t t = 0; t < args.count; ++t) {
      std::array<const float*, kFrom> from;
      HWY_UNROLL(8)
      for (size_t i = 0; i < kFrom; ++i) {
        from[i] = reinterpret_cast<const float*>(
            args.from.pointers[t * args.from.transform_step +
                               i * args.from.value_step] +
            args.from.offset);
      }
      std::array<float*, kTo> to;
      HWY_UNROLL(8)
      for (size_t i = 0; i < kTo; ++i) {
        to[i] = reinterpret_cast<float*>(
            args.to
                .pointers[t * args.to.transform_step + i * args.to.value_step] +
            args.to.offset);
      }
      HWY_UNROLL(1)
      for (int64_t word = 0; word < args.words; word += Simd::kLanes) {
        Values<kFrom> values;
        HWY_UNROLL(8)
        for (size_t i = 0; i < kFrom; ++i) {
          values[i] = Simd::Load(from[i] + word);
        }
        const Values<kTo> results = kTransform(values);
        HWY_UNROLL(8)
        for (size_t i = 0; i < kTo; ++i) Simd::Store(results[i], to[i] + word);
      }
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_TRANSFORM_H_
