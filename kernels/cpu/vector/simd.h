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

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/platform.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// Loads widen to the sum type. A quad is four neighbouring lanes. No address
// needs more than its element's alignment.
class HighwaySimd {
 public:
  static constexpr int kLanes = HWY_LANES(float);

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

  template <typename T>
  static HWY_INLINE Vector<Sum<T>> Load(const T* from) {
    return Widen(hn::ScalableTag<Sum<T>>(), from);
  }

  template <typename T>
  static HWY_INLINE void Store(Vector<T> vector, T* to) {
    hn::StoreU(vector, hn::ScalableTag<T>(), to);
  }

  // Widens 1, 4 or kLanes elements.
  template <int kCount, typename T>
  static HWY_INLINE void MoveIn(const T* from, Sum<T>* to) {
    const hn::FixedTag<Sum<T>, kCount> tag;
    hn::StoreU(Widen(tag, from), tag, to);
  }

  // Rounds 1, 4 or kLanes results.
  template <int kCount, typename T>
  static HWY_INLINE void MoveOut(const Sum<T>* from, T* to) {
    const hn::FixedTag<Sum<T>, kCount> tag;
    Narrow(tag, WithOneNan(hn::LoadU(tag, from)), to);
  }

  // The same for a vector.
  template <typename T>
  static HWY_INLINE void Round(Vector<Sum<T>> vector, T* to) {
    Narrow(hn::ScalableTag<Sum<T>>(), WithOneNan(vector), to);
  }

  // Quad q of the vector lies at `from + q * stride`.
  template <typename T>
  static HWY_INLINE Vector<Sum<T>> LoadQuads(const T* from, int64_t stride) {
    return WidenQuads(hn::ScalableTag<Sum<T>>(), from, stride);
  }

  // Rounds results, as MoveOut does.
  template <typename T>
  static HWY_INLINE void StoreQuads(Vector<Sum<T>> vector, T* to,
                                    int64_t stride) {
    NarrowQuads(hn::ScalableTag<Sum<T>>(), WithOneNan(vector), to, stride);
  }

  // Transposes the 4x4 matrix that each quad forms across the four vectors.
  template <typename V>
  static HWY_INLINE void TransposeQuads(std::array<V, 4>& v) {
    const hn::DFromV<V> tag;
    const hn::Repartition<uint64_t, hn::DFromV<V>> pairs;
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(tag, v[0], v[1]));
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(tag, v[2], v[3]));
    const auto up01 = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[0], v[1]));
    const auto up23 = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[2], v[3]));
    v[0] = hn::BitCast(tag, hn::InterleaveLower(pairs, low01, low23));
    v[1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, low01, low23));
    v[2] = hn::BitCast(tag, hn::InterleaveLower(pairs, up01, up23));
    v[3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, up01, up23));
  }

 private:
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

  template <typename Tag, typename T>
  static HWY_INLINE hn::Vec<Tag> Widen(Tag tag, const T* from) {
    return Element<TypeOf<T>()>::Widen(tag, from);
  }

  template <typename Tag, typename T>
  static HWY_INLINE void Narrow(Tag tag, hn::Vec<Tag> vector, T* to) {
    Element<TypeOf<T>()>::Narrow(tag, vector, to);
  }

  template <typename Tag, typename T>
  static HWY_INLINE hn::Vec<Tag> WidenQuads(Tag tag, const T* from,
                                            int64_t stride) {
    constexpr int64_t kQuads = HWY_MAX_LANES_D(Tag) / 4;
    if constexpr (kQuads == 1) {
      return Widen(tag, from);
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(tag,
                         WidenQuads(half, from + kQuads / 2 * stride, stride),
                         WidenQuads(half, from, stride));
    }
  }

  template <typename Tag, typename T>
  static HWY_INLINE void NarrowQuads(Tag tag, hn::Vec<Tag> vector, T* to,
                                     int64_t stride) {
    constexpr int64_t kQuads = HWY_MAX_LANES_D(Tag) / 4;
    if constexpr (kQuads == 1) {
      Narrow(tag, vector, to);
    } else {
      const hn::Half<Tag> half;
      NarrowQuads(half, hn::LowerHalf(half, vector), to, stride);
      NarrowQuads(half, hn::UpperHalf(half, vector), to + kQuads / 2 * stride,
                  stride);
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_SIMD_H_
