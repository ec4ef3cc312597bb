#include "tests/support/emulated_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/instantiate.h"

namespace kiln::test {
namespace {

using cpu::OperandFormat;

float Flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value)
                                                : value;
}

// One lane of each format's instruction.
template <OperandFormat kFormat, typename T>
T MulAddLane(T a, T b, T sum) {
  if constexpr (kFormat == OperandFormat::kFp32) {
    return std::fma(a, b, sum);
  } else if constexpr (kFormat == OperandFormat::kBf16Pairs) {
    // vdpbf16ps adds the high pair's product first. It rounds after each, and
    // takes every subnormal input and result as zero.
    for (const int shift : {0, 16}) {
      const auto half = [&](float word) {
        return Flushed(std::bit_cast<float>(
            std::bit_cast<uint32_t>(word) << shift & 0xffff0000));
      };
      sum = Flushed(std::fma(half(a), half(b), Flushed(sum)));
    }
    return sum;
  } else {
    // vpdpbusd takes `a` as unsigned, and vpmaddwd as signed. Both wrap.
    constexpr bool kHasQuads = kFormat == OperandFormat::kInt8Quads;
    using OfA = std::conditional_t<kHasQuads, std::array<uint8_t, 4>,
                                   std::array<int16_t, 2>>;
    using OfB = std::conditional_t<kHasQuads, std::array<int8_t, 4>, OfA>;
    const auto left = std::bit_cast<OfA>(a);
    const auto right = std::bit_cast<OfB>(b);
    return static_cast<T>(std::inner_product(left.begin(), left.end(),
                                             right.begin(), int64_t{sum}));
  }
}

// See HighwaySimd for the operations. None is inlined and no loop is unrolled,
// which keeps the many tiles quick to compile.
template <int kLaneCount>
struct EmulatedSimd {
  static constexpr int kLanes = kLaneCount;
  static constexpr int kUnroll = 1;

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
    return Combined(a, b, std::plus());
  }

  template <typename V>
  static HWY_NOINLINE V Sub(V a, const V& b) {
    return Combined(a, b, std::minus());
  }

  template <OperandFormat kFormat, typename V>
  static HWY_NOINLINE V MulAdd(const V& a, const V& b, V sum) {
    for (int i = 0; i < kLanes; ++i) {
      sum[i] = MulAddLane<kFormat>(a[i], b[i], sum[i]);
    }
    return sum;
  }

  template <typename V>
  static void KeepInRegister(V& /*value*/) {}

  template <typename T>
  static HWY_NOINLINE Vector<T> LoadFirst(const T* from, int64_t count) {
    Vector<T> vector = {};
    std::copy_n(from, count, vector.begin());
    return vector;
  }

  template <typename T>
  static HWY_NOINLINE void StoreFirst(const Vector<T>& vector, T* to,
                                      int64_t count) {
    std::copy_n(vector.begin(), count, to);
  }

  template <typename T>
  static Vector<T> Load(const T* from) {
    return LoadFirst(from, kLanes);
  }

  template <typename T>
  static void Store(const Vector<T>& vector, T* to) {
    StoreFirst(vector, to, kLanes);
  }

  template <typename T>
  static HWY_NOINLINE Vector<T> WithOneNan(Vector<T> vector) {
    std::ranges::replace_if(
        vector, [](T value) { return std::isnan(value); },
        std::numeric_limits<T>::quiet_NaN());
    return vector;
  }

  // Unsigned, so that int32 wraps as it does in a vector.
  template <typename T, typename Operation>
  static Vector<T> Combined(Vector<T> a, const Vector<T>& b,
                            Operation operation) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint32_t, T>;
    for (int i = 0; i < kLanes; ++i) {
      a[i] = static_cast<T>(
          operation(static_cast<Wrapping>(a[i]), static_cast<Wrapping>(b[i])));
    }
    return a;
  }
};

// No copy's result depends on the width of a vector, so the movers are those of
// the first instruction set.
template <size_t kSet>
const cpu::KernelSet& EmulatedKernels() {
  constexpr const cpu::InstructionSet& kRow = cpu::kInstructionSets[kSet];
  using Simd = EmulatedSimd<kRow.lanes>;
  static const cpu::KernelSet kKernels = {
      .instruction_set = &kRow,
      .lanes = kRow.lanes,
      .base = cpu::CompiledKernels(cpu::kInstructionSets[0]),
      .own_multipliers =
          cpu::HWY_NAMESPACE::MakeMultipliers<Simd, kSet, kRow.formats>(),
      .own_transforms = &cpu::HWY_NAMESPACE::kTransforms<Simd>};
  return kKernels;
}

}  // namespace

const cpu::KernelSet& Emulated16LaneKernels() {
  return EmulatedKernels<cpu::IndexOfInstructionSet("avx512_bf16")>();
}

const cpu::KernelSet& Emulated8LaneKernels() {
  return EmulatedKernels<cpu::IndexOfInstructionSet("avx_vnni")>();
}

}  // namespace kiln::test
