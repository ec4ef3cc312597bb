// How each element type is widened to its sum type, and rounded from it.
//
// This is the only file of the CPU kernels that lists the types. A row of the
// type table that has no Element here does not compile.

#ifndef KILN_KERNELS_CPU_VECTOR_ELEMENTS_H_
#define KILN_KERNELS_CPU_VECTOR_ELEMENTS_H_

#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/platform.h"
#include "kiln/data_type.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each specialisation has:
//   Stored               a C++ type that no other Element has
//   Widen(tag, vector)   converts a vector of Stored to the sum type
//   Narrow(tag, vector)  the reverse, rounding to nearest with ties to even
// `tag` is Highway's description of the result.
template <DataType kType>
struct Element;

// For a type that is its own sum type.
template <typename T>
struct UnconvertedElement {
  using Stored = T;

  template <typename Tag, typename V>
  static HWY_INLINE V Widen(Tag /*tag*/, V vector) {
    return vector;
  }

  template <typename Tag, typename V>
  static HWY_INLINE V Narrow(Tag /*tag*/, V vector) {
    return vector;
  }
};

// For a type that Highway can convert.
template <typename T>
struct PromotedElement {
  using Stored = T;

  template <typename Tag, typename V>
  static HWY_INLINE hn::Vec<Tag> Widen(Tag tag, V vector) {
    return hn::PromoteTo(tag, vector);
  }

  template <typename Tag, typename V>
  static HWY_INLINE hn::Vec<Tag> Narrow(Tag tag, V vector) {
    return hn::DemoteTo(tag, vector);
  }
};

template <>
struct Element<DataType::kFp32> : UnconvertedElement<float> {};
template <>
struct Element<DataType::kInt32> : UnconvertedElement<int32_t> {};
template <>
struct Element<DataType::kBf16> : PromotedElement<hwy::bfloat16_t> {
  // Adds just under half a step, and 1 more if that makes a tie go to even. It
  // is faster than Highway's, since any NaN is already the one quiet NaN.
  template <typename Tag, typename V>
  static HWY_INLINE hn::Vec<Tag> Narrow(Tag tag, V vector) {
    const hn::Rebind<uint32_t, Tag> wide;
    const auto bits = hn::BitCast(wide, vector);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(wide, 1));
    const auto rounded = hn::Add(hn::Add(bits, hn::Set(wide, 0x7fff)), is_odd);
    return hn::BitCast(tag, hn::TruncateTo(hn::RebindToUnsigned<Tag>(),
                                           hn::ShiftRight<16>(rounded)));
  }
};
template <>
struct Element<DataType::kInt8> : PromotedElement<int8_t> {};
template <>
struct Element<DataType::kUint8> : PromotedElement<uint8_t> {};
template <>
struct Element<DataType::kUint16> : PromotedElement<uint16_t> {};

template <>
struct Element<DataType::kFp16> : PromotedElement<hwy::float16_t> {
#if !KILN_HAS_FP16_CONVERSION
  // Highway's own conversion reads infinities and NaNs as numbers from 2^16 up.
  template <typename Tag, typename V>
  static HWY_INLINE hn::Vec<Tag> Widen(Tag tag, V vector) {
    const auto wide = PromotedElement::Widen(tag, vector);
    const auto is_special = hn::Ge(hn::Abs(wide), hn::Set(tag, 0x1p16F));
    return hn::Or(wide, hn::IfThenElseZero(is_special, hn::Inf(tag)));
  }
#endif
};

template <DataType kType>
using StoredAs = Element<kType>::Stored;

// The type of a lane in a format's micro-kernels. It is that of the sums, and
// the operands' words travel as it too.
template <OperandFormat kFormat>
using Lane = StoredAs<InfoOf(kFormat).sum>;

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_ELEMENTS_H_
