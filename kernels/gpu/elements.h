// The arithmetic of each element type on a GPU. The kernels are written on
// these, so a type that needs no matrix instruction needs no other device code.

#ifndef KILN_KERNELS_GPU_ELEMENTS_H_
#define KILN_KERNELS_GPU_ELEMENTS_H_

#include <bit>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// Each type specializes this with the functions that its kernels need. A kernel
// of a type that lacks one does not compile.
//
//   Widen(bits)             One element, exactly, in the type of its sums.
//   Round(sum)              The bits of the nearest element, ties going to
//                           even. Only an output type needs it.
//   AddProducts(a, b, sum)  `sum` plus the products of the elements that the
//                           32-bit words `a` and `b` hold. Only a type that is
//                           multiplied needs it, and only the families with no
//                           matrix instruction for that type call it.
template <DataType kType>
struct Element;

template <>
struct Element<DataType::kFp32> {
  static KILN_DEVICE float Widen(uint32_t bits) {
    return std::bit_cast<float>(bits);
  }
  static KILN_DEVICE uint32_t Round(float sum) {
    return std::bit_cast<uint32_t>(sum);
  }
  static KILN_DEVICE float AddProducts(uint32_t a, uint32_t b, float sum) {
    return __builtin_fmaf(std::bit_cast<float>(a), std::bit_cast<float>(b),
                          sum);
  }
};

template <>
struct Element<DataType::kFp16> {
  static KILN_DEVICE float Widen(uint16_t bits) { return FromFp16(bits); }
  static KILN_DEVICE uint16_t Round(float sum) { return ToFp16(sum); }
  static KILN_DEVICE float AddProducts(uint32_t a, uint32_t b, float sum) {
    return DotFp16(a, b, sum);
  }
};

// A bf16 is the upper half of an fp32.
template <>
struct Element<DataType::kBf16> {
  static KILN_DEVICE float Widen(uint16_t bits) {
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }
  static KILN_DEVICE uint16_t Round(float sum) {
    const auto bits = std::bit_cast<uint32_t>(sum);
    const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    // The carry could turn a NaN into an infinity or a zero.
    return static_cast<uint16_t>(
        (__builtin_isnan(sum) ? 0x7fc00000 : rounded) >> 16);
  }
  // The low halves first, and then the high ones.
  static KILN_DEVICE float AddProducts(uint32_t a, uint32_t b, float sum) {
    using Fp32 = Element<DataType::kFp32>;
    return Fp32::AddProducts(a & 0xffff0000, b & 0xffff0000,
                             Fp32::AddProducts(a << 16, b << 16, sum));
  }
};

template <>
struct Element<DataType::kInt8> {
  static KILN_DEVICE int32_t Widen(uint8_t bits) {
    return std::bit_cast<int8_t>(bits);
  }
  static KILN_DEVICE int32_t AddProducts(uint32_t a, uint32_t b, int32_t sum) {
    return DotInt8(a, b, sum);
  }
};

template <>
struct Element<DataType::kInt32> {
  static KILN_DEVICE int32_t Widen(uint32_t bits) {
    return std::bit_cast<int32_t>(bits);
  }
  static KILN_DEVICE uint32_t Round(int32_t sum) {
    return std::bit_cast<uint32_t>(sum);
  }
};

// Rounds each of the two elements in `word` to another 16-bit type.
template <DataType kFrom, DataType kTo>
KILN_DEVICE uint32_t ConvertPair(uint32_t word) {
  const auto convert = [](uint32_t bits) -> uint32_t {
    return Element<kTo>::Round(
        Element<kFrom>::Widen(static_cast<uint16_t>(bits)));
  };
  return convert(word) | convert(word >> 16) << 16;
}

// The output of a kernel whose inputs have `kType`. Its bias and its residual
// have the output's type too.
template <DataType kType>
using OutputElement = Element<OutputType(kType)>;

template <DataType kType>
using OutputBits = Bits<OutputSizeOf(kType)>;

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_ELEMENTS_H_
