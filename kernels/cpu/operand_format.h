// The forms in which micro-kernels take A and B.
//
// A micro-kernel multiplies 32-bit words and knows nothing of a tensor's type.
// Elements are brought into one of these formats as they are copied, so fp32,
// fp16 and bf16 can all share the kernels of kFp32.

#ifndef KILN_KERNELS_CPU_OPERAND_FORMAT_H_
#define KILN_KERNELS_CPU_OPERAND_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>

#include "kernels/check.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {

// A word with several elements has a *slot* for each. They belong to different
// values of k, and one instruction adds up all their products.
enum class OperandFormat : uint8_t {
  kFp32,
  kInt16Pairs,
  kBf16Pairs,
  kInt8Quads,
};

struct OperandFormatInfo {
  OperandFormat format;
  char name[12];  // As the names of benchmarks spell it.
  int slots;
  DataType sum;
  // Set if the slots hold this type unconverted, for a dot-product instruction.
  // Only some instruction sets have such a format, and a plan must ask for it.
  std::optional<DataType> dot_product_of = {};
  // The int8 instruction takes the broadcast operand as unsigned and the other
  // as signed. Flipping these bits of a word turns either kind into the other,
  // 128 further up or down. See Product::excess.
  uint32_t flip = 0;
};

// In the order of the enumerators.
// clang-format off
inline constexpr OperandFormatInfo kOperandFormats[] = {
    {OperandFormat::kFp32,       "fp32",  1, DataType::kFp32},
    {OperandFormat::kInt16Pairs, "int32", 2, DataType::kInt32},
    {OperandFormat::kBf16Pairs,  "bf16",  2, DataType::kFp32,  DataType::kBf16},
    {OperandFormat::kInt8Quads,  "int8",  4, DataType::kInt32, DataType::kInt8, 0x80808080},
};
// clang-format on
inline constexpr size_t kOperandFormatCount = std::size(kOperandFormats);

constexpr size_t IndexOf(OperandFormat format) {
  return static_cast<size_t>(format);
}
constexpr const OperandFormatInfo& InfoOf(OperandFormat format) {
  return kOperandFormats[IndexOf(format)];
}

// The format that every instruction set can multiply this type in: the first
// one that has the type's sums.
constexpr OperandFormat FormatFor(DataType type) {
  for (const OperandFormatInfo& info : kOperandFormats) {
    if (info.sum == internal::SumType(type)) return info.format;
  }
  KILN_DCHECK(false);  // The static_assert below rules this out.
  return {};
}

constexpr std::optional<OperandFormat> DotProductFormatFor(DataType type) {
  for (const OperandFormatInfo& info : kOperandFormats) {
    if (info.dot_product_of == type) return info.format;
  }
  return std::nullopt;
}

static_assert(
    [] {
      for (size_t i = 0; i < kOperandFormatCount; ++i) {
        if (IndexOf(kOperandFormats[i].format) != i) return false;
      }
      for (const internal::TypeInfo& type : internal::kTypes) {
        if (InfoOf(FormatFor(type.type)).sum != type.sum) return false;
      }
      return true;
    }(),
    "the rows must be in order, and every type needs a format with its sums");

// Whether a micro-kernel can multiply a tensor of this type where it lies.
constexpr bool ElementsAreWords(DataType type) {
  return internal::SumType(type) == type && InfoOf(FormatFor(type)).slots == 1;
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OPERAND_FORMAT_H_
