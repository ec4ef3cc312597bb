// The forms in which micro-kernels take A and B.
//
// A micro-kernel multiplies 32-bit words and knows nothing of a tensor's type.
// Elements are brought into one of these formats as they are copied, so fp32,
// fp16 and bf16 all share the kernels of kFp32.

#ifndef KILN_KERNELS_CPU_OPERAND_FORMAT_H_
#define KILN_KERNELS_CPU_OPERAND_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/check.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {

enum class OperandFormat : uint8_t {
  kFp32,        // One fp32.
  kInt16Pairs,  // Two int16, of different k. Their two products are added.
};

struct OperandFormatInfo {
  OperandFormat format;
  char name[12];  // As the names of benchmarks spell it.
  int elements_per_word;
  DataType sum;
};

// In the order of the enumerators.
inline constexpr OperandFormatInfo kOperandFormats[] = {
    {OperandFormat::kFp32, "fp32", 1, DataType::kFp32},
    {OperandFormat::kInt16Pairs, "int32", 2, DataType::kInt32},
};
inline constexpr size_t kOperandFormatCount = std::size(kOperandFormats);

constexpr size_t IndexOf(OperandFormat format) {
  return static_cast<size_t>(format);
}
constexpr const OperandFormatInfo& InfoOf(OperandFormat format) {
  return kOperandFormats[IndexOf(format)];
}

// The format that A and B of this type are multiplied in: the first one that
// has the type's sums. Every instruction set has tiles for it.
constexpr OperandFormat FormatFor(DataType type) {
  for (const OperandFormatInfo& info : kOperandFormats) {
    if (info.sum == internal::SumType(type)) return info.format;
  }
  KILN_DCHECK(false);  // The static_assert below rules this out.
  return {};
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
  return internal::SumType(type) == type &&
         InfoOf(FormatFor(type)).elements_per_word == 1;
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OPERAND_FORMAT_H_
