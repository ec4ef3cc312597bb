// The CPU's `Math` (kernels/lanes.h), and the shared arithmetic that is built
// on it.
//
// It uses neither fused nor approximate instructions, nor the C library, so
// every instruction set gives the same bits.

#ifndef KILN_KERNELS_CPU_VECTOR_MATH_H_
#define KILN_KERNELS_CPU_VECTOR_MATH_H_

// The headers that are included further down must find all of theirs here.
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/sides.h"
#include "kernels/epilogue.h"
#include "kiln/internal/traversal.h"

HWY_BEFORE_NAMESPACE();

// These pass vectors, so they must be compiled for the instruction set. They
// hold only templates, of which no other instruction set's file makes the same
// instances.
// IWYU pragma: begin_exports
#include "kernels/activation.h"
#include "kernels/lanes.h"
#include "kernels/ops/formula.h"
#include "kernels/ops/softmax_halves.h"
#include "kernels/ops/stencil_formulas.h"
#include "kernels/ops/sweep_formulas.h"
#include "kernels/rescale.h"
// IWYU pragma: end_exports

namespace kiln::cpu::HWY_NAMESPACE {

struct Math {
  static constexpr int64_t kLanes = HWY_LANES(float);
  using Value = float __attribute__((vector_size(4 * kLanes)));
  using Integer = int32_t __attribute__((vector_size(4 * kLanes)));
  using Tag = hn::ScalableTag<float>;

  static HWY_INLINE Value MultiplyAdd(Value a, Value b, Value c) {
    return a * b + c;
  }
  static HWY_INLINE Value Reciprocal(Value x) { return 1 / x; }
  static HWY_INLINE Value Sqrt(Value x) {
    return hn::Sqrt(hn::Vec<Tag>{x}).raw;
  }
  static HWY_INLINE Value ToFloat(Integer x) {
    return __builtin_convertvector(x, Value);
  }

  // Of the integers whose bits `a` and `b` hold.
  static HWY_INLINE Integer WrappingAdd(Value a, Value b) {
    return __builtin_bit_cast(Integer, BitsOf(a) + BitsOf(b));
  }

  static HWY_INLINE Value Exp2(Value x) {
    using L = kernels::Lanes<Math>;
    x = L::AtMost(L::All(160), L::AtLeast(L::All(-160), x));
    const Value whole = x + kRounder;
    const Value y = (x - (whole - kRounder)) * 0.693147181F;
    const Value power = L::Polynomial(y, 1.0F / 5040, 1.0F / 720, 1.0F / 120,
                                      1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F);
    // In two factors, so that it overflows and underflows as it should.
    const Bits exponents =
        BitsOf(whole) - __builtin_bit_cast(uint32_t, kRounder) + 2 * 127;
    return power * FromBits(exponents / 2 << 23) *
           FromBits((exponents - exponents / 2) << 23);
  }

  // The polynomial is a fit to 2^y on [-1/2, 1/2], good to 1e-7.
  static HWY_INLINE Value Exp2OfNegative(Value x) {
    using L = kernels::Lanes<Math>;
    x = L::AtLeast(L::All(-127), x);
    const Value biased = x + (kRounder + 127);
    const Value y = x - (biased - (kRounder + 127));
    return L::Polynomial(y, 0.00132647272F, 0.00967151281F, 0.0555073374F,
                         0.240222421F, 0.693146978F, 1.0F) *
           FromBits(BitsOf(biased) << 23);
  }

  // For x > 0. Subnormals count as the least normal number.
  static HWY_INLINE Value Log2(Value x) {
    using L = kernels::Lanes<Math>;
    constexpr uint32_t kRootOfHalf = 0x3f3504f3;
    const Bits bits = BitsOf(L::AtLeast(L::All(0x1p-126F), x));
    const Integer exponent =
        __builtin_bit_cast(Integer, bits - kRootOfHalf) >> 23;
    const Value fraction =
        FromBits(bits - (__builtin_bit_cast(Bits, exponent) << 23));
    const Value log =
        ToFloat(exponent) + L::LogOfOnePlus(fraction - 1) * L::kLog2OfE;
    return x < L::kInfinity ? log : x;
  }

  // `count` is as in sides.h.
  template <typename Count = Whole>
  static HWY_INLINE Value Load(const Word* from, Count count = {}) {
    return LoadLanes(Tag(), reinterpret_cast<const float*>(from), count).raw;
  }
  static HWY_INLINE Value Broadcast(const Word* from) {
    return hn::Set(Tag(), *reinterpret_cast<const float*>(from)).raw;
  }
  template <typename Count = Whole>
  static HWY_INLINE void Store(Value value, Word* to, Count count = {}) {
    StoreLanes(Tag(), hn::Vec<Tag>{value}, reinterpret_cast<float*>(to), count);
  }

  // The same on the elements of a tensor, from `at` on.
  template <DataType kType, typename Count>
  static HWY_INLINE Value LoadElements(const void* from, int64_t at,
                                       Count count) {
    return Converted<kType>(from).Load(Tag(), at, count).raw;
  }
  template <DataType kType, typename Count>
  static HWY_INLINE void StoreElements(Value value, void* to, int64_t at,
                                       Count count) {
    Converted<kType>(to).Store(Tag(), hn::Vec<Tag>{value}, at, count);
  }

  // Calls visit.operator()<kType>() for each of kDirectTypes that is worth its
  // code. The others go through the scratch, which gives the same bits.
  template <typename Visitor>
  static constexpr void ForEachDirectType(Visitor visit) {
    visit.template operator()<DataType::kFp32>();
    if constexpr (KILN_HAS_FP16_CONVERSION && !HWY_IS_SANITIZER) {
      visit.template operator()<DataType::kFp16>();
      visit.template operator()<DataType::kBf16>();
    }
  }

 private:
  using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));

  // Adding this rounds to a whole number, which is then in the low bits.
  static constexpr float kRounder = 0x1.8p23F;

  static HWY_INLINE Bits BitsOf(Value x) { return __builtin_bit_cast(Bits, x); }
  static HWY_INLINE Value FromBits(Bits x) {
    return __builtin_bit_cast(Value, x);
  }
};

// Calls `visit(first, count)` for each vector that `lanes` lanes take. `count`
// is Whole() for all but a ragged last one.
template <typename Visitor>
HWY_INLINE void ForEachVector(int64_t lanes, Visitor visit) {
  int64_t first = 0;
  HWY_UNROLL(1)
  for (; first + Math::kLanes <= lanes; first += Math::kLanes) {
    visit(first, Whole());
  }
  if (first < lanes) visit(first, lanes - first);
}

// A lambda does not inherit the instruction set, so it needs this.
#define KILN_VECTOR_LAMBDA HWY_ATTR __attribute__((always_inline))

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_MATH_H_
