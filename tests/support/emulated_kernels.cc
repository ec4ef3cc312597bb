#include "tests/support/emulated_kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/instantiate.h"
#include "kernels/cpu/vector/simd.h"

namespace kiln::test {
namespace {

using cpu::HWY_NAMESPACE::HighwaySimd;
using cpu::HWY_NAMESPACE::Sum;

// See HighwaySimd for the operations. None is inlined, which keeps the many
// unrolled tiles quick to compile.
struct EmulatedSimd {
  static constexpr int kLanes = 16;

  template <typename T>
  using Vector = std::array<T, kLanes>;

  template <typename T>
  static HWY_NOINLINE Vector<T> Broadcast(T value) {
    Vector<T> vector;
    vector.fill(value);
    return vector;
  }

  template <typename V>
  static HWY_NOINLINE V Add(V a, const V& b) {
    using T = V::value_type;
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint32_t, T>;
    for (int i = 0; i < kLanes; ++i) {
      a[i] = static_cast<T>(static_cast<Wrapping>(a[i]) +
                            static_cast<Wrapping>(b[i]));
    }
    return a;
  }

  template <typename V>
  static HWY_NOINLINE V Sub(V a, const V& b) {
    for (int i = 0; i < kLanes; ++i) a[i] -= b[i];
    return a;
  }

  template <cpu::OperandFormat kFormat, typename V>
  static HWY_NOINLINE V MulAdd(const V& a, const V& b, V sum) {
    for (int i = 0; i < kLanes; ++i) {
      if constexpr (kFormat == cpu::OperandFormat::kInt16Pairs) {
        sum[i] = static_cast<int32_t>(int64_t{a[i] >> 16} * (b[i] >> 16) +
                                      int64_t{static_cast<int16_t>(a[i])} *
                                          static_cast<int16_t>(b[i]) +
                                      sum[i]);
      } else {
        static_assert(kFormat == cpu::OperandFormat::kFp32);
        sum[i] = std::fma(a[i], b[i], sum[i]);
      }
    }
    return sum;
  }

  template <typename V>
  static void KeepInRegister(V& /*vector*/) {}

  template <int kCount, typename T>
  static HWY_NOINLINE void MoveIn(const T* from, Sum<T>* to) {
    for (int i = 0; i < kCount; ++i) HighwaySimd::MoveIn<1>(from + i, to + i);
  }

  template <int kCount, typename T>
  static HWY_NOINLINE void MoveOut(const Sum<T>* from, T* to) {
    for (int i = 0; i < kCount; ++i) HighwaySimd::MoveOut<1>(from + i, to + i);
  }

  template <typename T>
  static Vector<Sum<T>> Load(const T* from) {
    return LoadQuads(from, 4);
  }

  template <typename T>
  static HWY_NOINLINE void Store(const Vector<T>& vector, T* to) {
    std::ranges::copy(vector, to);
  }

  template <typename T>
  static HWY_NOINLINE Vector<Sum<T>> LoadQuads(const T* from, int64_t stride) {
    Vector<Sum<T>> vector;
    for (int64_t quad = 0; quad < kLanes / 4; ++quad) {
      HighwaySimd::MoveIn<4>(from + quad * stride, &vector[4 * quad]);
    }
    return vector;
  }

  template <typename T>
  static HWY_NOINLINE void StoreQuads(const Vector<Sum<T>>& vector, T* to,
                                      int64_t stride) {
    for (int64_t quad = 0; quad < kLanes / 4; ++quad) {
      HighwaySimd::MoveOut<4>(&vector[4 * quad], to + quad * stride);
    }
  }

  template <typename T>
  static void Round(const Vector<Sum<T>>& vector, T* to) {
    StoreQuads(vector, to, 4);
  }

  template <typename V>
  static HWY_NOINLINE void TransposeQuads(std::array<V, 4>& v) {
    for (int quad = 0; quad < kLanes; quad += 4) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < i; ++j) std::swap(v[i][quad + j], v[j][quad + i]);
      }
    }
  }
};

}  // namespace

const cpu::KernelSet& Emulated16LaneKernels() {
  static constexpr cpu::KernelSet kKernels =
      cpu::HWY_NAMESPACE::MakeKernelSet<EmulatedSimd,
                                        cpu::IndexOfInstructionSet("avx512")>();
  return kKernels;
}

}  // namespace kiln::test
