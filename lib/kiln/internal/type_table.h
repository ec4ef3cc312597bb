// The one table of element types. The host, the kernels and the tools all ask
// it what a type is like; none goes by a type's number or guesses from its
// size.

#ifndef KILN_INTERNAL_TYPE_TABLE_H_
#define KILN_INTERNAL_TYPE_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "kiln/data_type.h"

namespace kiln::internal {

// Names are arrays, not pointers, so that the table needs no relocations.
struct TypeInfo {
  DataType type;
  char name[8];
  int bytes;

  // A floating-point type has a sign, these many bits of exponent and the rest
  // as its fraction, by IEEE 754's rules. An integer type has 0.
  int exponent_bits;
  bool is_signed;

  // Whether a convolution's x and w may have this type. If so, products are
  // summed in `sum`, and y has `output`. Any type is widened to its `sum`.
  bool is_operand;
  DataType sum;
  DataType output;

  // How MIOpen spells such a convolution: in a perf-db's key, and after "conv"
  // in a driver command.
  char key_name[16];
  char command_suffix[8];
};

// clang-format off
inline constexpr TypeInfo kTypes[] = {
    // type            name    bytes  exp  signed  operand  sum               output            key name         suffix
    {DataType::kFp32,  "fp32",  4,    8,   true,   true,    DataType::kFp32,  DataType::kFp32,  "FP32",          ""},
    {DataType::kFp16,  "fp16",  2,    5,   true,   true,    DataType::kFp32,  DataType::kFp16,  "FP16",          "fp16"},
    {DataType::kBf16,  "bf16",  2,    8,   true,   true,    DataType::kFp32,  DataType::kBf16,  "BF16",          "bfp16"},
    {DataType::kInt8,  "int8",  1,    0,   true,   true,    DataType::kInt32, DataType::kInt32, "INT8INT8INT32", "int8"},
    {DataType::kInt32, "int32", 4,    0,   true,   false,   DataType::kInt32, DataType::kInt32, "",              ""},
    {DataType::kUint8, "uint8", 1,    0,   false,  false,   DataType::kInt32, DataType::kInt32, "",              ""},
    {DataType::kUint16, "uint16", 2,  0,   false,  false,   DataType::kInt32, DataType::kInt32, "",              ""},
};
// clang-format on

inline constexpr size_t kTypeCount = std::size(kTypes);

// For arrays that have an entry for each row of kTypes.
constexpr size_t IndexOf(DataType type) { return static_cast<size_t>(type); }

static_assert(
    [] {
      for (size_t i = 0; i < kTypeCount; ++i) {
        if (IndexOf(kTypes[i].type) != i) return false;
      }
      return true;
    }(),
    "the rows must be in the order of the enumerators");

// False for a number that a caller has cast to DataType. Only Name accepts one.
constexpr bool IsKnown(DataType type) { return IndexOf(type) < kTypeCount; }

constexpr const TypeInfo& InfoOf(DataType type) {
  return kTypes[IndexOf(type)];
}

constexpr int SizeOf(DataType type) { return InfoOf(type).bytes; }
constexpr bool IsFloat(DataType type) { return InfoOf(type).exponent_bits > 0; }
constexpr DataType SumType(DataType type) { return InfoOf(type).sum; }
constexpr DataType OutputType(DataType type) { return InfoOf(type).output; }

// A backward pass reads y as an operand, so y must have the operands' type.
constexpr bool HasBackward(DataType type) { return OutputType(type) == type; }

// Whether a convolution of this type takes a Fusion with no Quantization.
constexpr bool TakesFusion(DataType type) { return IsFloat(OutputType(type)); }

// The range of an integer type.
constexpr int64_t LeastOf(DataType type) {
  return InfoOf(type).is_signed ? -(int64_t{1} << (8 * SizeOf(type) - 1)) : 0;
}
constexpr int64_t MostOf(DataType type) {
  return LeastOf(type) + (int64_t{1} << 8 * SizeOf(type)) - 1;
}

constexpr std::string_view Name(DataType type) {
  return IsKnown(type) ? InfoOf(type).name : "unknown";
}

}  // namespace kiln::internal

#endif  // KILN_INTERNAL_TYPE_TABLE_H_
