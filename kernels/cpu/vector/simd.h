// The vector operations that the kernels are written in, on Highway.
//
// Kernels take this as a template argument, so that a test can run them on
// emulated vectors of another width.
//
// An instruction set is chosen by defining HWY_BASELINE_TARGETS before this is
// included, and not with -march. Only the code between HWY_BEFORE_NAMESPACE and
// HWY_AFTER_NAMESPACE then uses it, so the linker cannot hand an AVX-512 copy
// of some inline function of the standard library to baseline code.

#ifndef KILN_KERNELS_CPU_VECTOR_SIMD_H_
#define KILN_KERNELS_CPU_VECTOR_SIMD_H_

#include <cstdint>
#include <limits>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/platform.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// No address needs more than its element's alignment.
class HighwaySimd {
 public:
  static constexpr int kLanes = HWY_LANES(float);
  // Enough for any loop over a tile. With a sanitizer's check on each access,
  // the unrolled tiles would take minutes to compile.
  static constexpr int kUnroll = HWY_IS_SANITIZER ? 1 : 8;

  template <typename T>
  using Vector = hn::Vec<hn::ScalableTag<T>>;

  template <typename T>
  static HWY_INLINE Vector<T> Broadcast(T value) {
    return hn::Set(hn::ScalableTag<T>(), value);
  }

  template <typename V>
  static HWY_INLINE V Add(V a, V b) {
    return hn::Add(a, b);
  }

  template <typename V>
  static HWY_INLINE V Sub(V a, V b) {
    return hn::Sub(a, b);
  }

  // sum + a * b, where the lanes of `a` and `b` are words in this format.
  template <OperandFormat kFormat, typename V>
  static HWY_INLINE V MulAdd(V a, V b, V sum) {
    if constexpr (kFormat == OperandFormat::kInt16Pairs) {
      const hn::Repartition<int16_t, hn::DFromV<V>> halves;
      return hn::Add(
          sum, hn::WidenMulPairwiseAdd(hn::DFromV<V>(), hn::BitCast(halves, a),
                                       hn::BitCast(halves, b)));
    } else if constexpr (kFormat == OperandFormat::kBf16Pairs) {
      // Highway's stand-in for the instruction would give other bits.
      static_assert(HWY_NATIVE_DOT_BF16 || sizeof(V) == 0);
      const hn::Repartition<hwy::bfloat16_t, hn::DFromV<V>> halves;
      V unused = sum;
      return hn::ReorderWidenMulAccumulate(hn::DFromV<V>(),
                                           hn::BitCast(halves, a),
                                           hn::BitCast(halves, b), sum, unused);
    } else if constexpr (kFormat == OperandFormat::kInt8Quads) {
      KILN_DOT_PRODUCT_INT8(sum.raw, a.raw, b.raw);
      return sum;
    } else {
      static_assert(kFormat == OperandFormat::kFp32);
      return hn::MulAdd(a, b, sum);
    }
  }

  // Emits nothing. Without it, clang moves loads ahead in a loop that needs
  // every register, and then spills accumulators.
  template <typename V>
  static HWY_INLINE void KeepInRegister(V& vector) {
    asm volatile("" : KILN_VECTOR_CONSTRAINT(vector.raw));
  }

  // The same for an address, which clang would otherwise recompute in the loop.
  template <typename T>
  static HWY_INLINE void KeepInRegister(const T*& pointer) {
    asm("" : "+r"(pointer));
  }

  template <typename T>
  static HWY_INLINE Vector<T> Load(const T* from) {
    return hn::LoadU(hn::ScalableTag<T>(), from);
  }

  template <typename T>
  static HWY_INLINE void Store(Vector<T> vector, T* to) {
    hn::StoreU(vector, hn::ScalableTag<T>(), to);
  }

  // These two touch only `count` elements. The other lanes load as 0.
  template <typename T>
  static HWY_INLINE Vector<T> LoadFirst(const T* from, int64_t count) {
    return hn::LoadN(hn::ScalableTag<T>(), from, count);
  }

  template <typename T>
  static HWY_INLINE void StoreFirst(Vector<T> vector, T* to, int64_t count) {
    hn::StoreN(vector, hn::ScalableTag<T>(), to, count);
  }

  // Gives every NaN the same bits. Where two NaNs meet, the order of the
  // instruction's operands decides which survives, and the compiler picks that
  // order anew for each tile.
  template <typename V>
  static HWY_INLINE V WithOneNan(V vector) {
    if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
      const V nan =
          hn::Set(hn::DFromV<V>(), std::numeric_limits<float>::quiet_NaN());
      return hn::IfThenElse(hn::IsNaN(vector), nan, vector);
    }
    return vector;
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_SIMD_H_
