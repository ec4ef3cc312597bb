// Arithmetic that is written once for the CPU and the GPU, and for any number
// of lanes. Such code is a template on `Math`, which has:
//
//   Value, Integer      A float and an int32_t, or the compiler's vectors of
//                       them. On vectors, `a < b ? c : d` works lane by lane.
//   MultiplyAdd, Reciprocal, Sqrt, ToFloat
//   Exp2, Log2
//   Exp2OfNegative      For x <= 0. It is faster, and may give 0 below 2^-126.
//
// On the CPU, only kernels/cpu/vector/math.h includes these headers. It does so
// where they are compiled for its instruction set.

#ifndef KILN_KERNELS_LANES_H_
#define KILN_KERNELS_LANES_H_

// HIP compiles a constexpr function for the device too.
#define KILN_LANEWISE [[gnu::always_inline]] static constexpr

namespace kiln::kernels {

template <typename Math>
struct Lanes {
  using V = Math::Value;
  using Integer = Math::Integer;

  static constexpr float kLog2OfE = 1.44269504F;
  static constexpr float kInfinity = __builtin_inff();

  // The same number in each lane.
  KILN_LANEWISE V All(float x) { return x - V{}; }

  KILN_LANEWISE Integer BitsOf(V x) { return __builtin_bit_cast(Integer, x); }
  KILN_LANEWISE V FromBits(Integer x) { return __builtin_bit_cast(V, x); }

  KILN_LANEWISE V Abs(V x) { return FromBits(BitsOf(x) & 0x7fffffff); }
  KILN_LANEWISE V CopySign(V x, V sign) {
    return FromBits(BitsOf(Abs(x)) | (BitsOf(sign) & ~0x7fffffff));
  }

  // Both let a NaN in x through.
  KILN_LANEWISE V AtLeast(V least, V x) { return x < least ? least : x; }
  KILN_LANEWISE V AtMost(V most, V x) { return x > most ? most : x; }

  // NOLINTNEXTLINE(misc-redundant-expression): a NaN differs from itself.
  KILN_LANEWISE auto IsNan(V x) { return x != x; }

  KILN_LANEWISE V Exp(V x) { return Math::Exp2(x * kLog2OfE); }

  // The coefficients go from the highest power to the constant.
  template <typename... Coefficients>
  KILN_LANEWISE V Polynomial(V x, float highest, Coefficients... rest) {
    V sum = All(highest);
    ((sum = Math::MultiplyAdd(sum, x, All(rest))), ...);
    return sum;
  }

  // ln(1 + x) for x in [-1/2, 1], as 2 atanh(x / (2 + x)).
  KILN_LANEWISE V LogOfOnePlus(V x) {
    const V z = x * Math::Reciprocal(2 + x);
    return z * Polynomial(z * z, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 0.4F,
                          2.0F / 3, 2.0F);
  }
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_LANES_H_
