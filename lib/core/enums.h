// Small facts about the public enums.

#ifndef KILN_LIB_CORE_ENUMS_H_
#define KILN_LIB_CORE_ENUMS_H_

#include <cstdint>
#include <string_view>

#include "kiln/convolution.h"

namespace kiln::internal {

constexpr int64_t SizeOf(DataType type) {
  if (type == DataType::kInt8) return 1;
  return type == DataType::kFp16 || type == DataType::kBf16 ? 2 : 4;
}

constexpr DataType OutputType(DataType type) {
  return type == DataType::kInt8 ? DataType::kInt32 : type;
}

constexpr std::string_view Name(DataType type) {
  switch (type) {
    case DataType::kFp32:
      return "fp32";
    case DataType::kFp16:
      return "fp16";
    case DataType::kBf16:
      return "bf16";
    case DataType::kInt8:
      return "int8";
    case DataType::kInt32:
      return "int32";
  }
  return "unknown";
}

constexpr std::string_view Name(Direction direction) {
  switch (direction) {
    case Direction::kForward:
      return "forward";
    case Direction::kBackwardData:
      return "backward data";
    case Direction::kBackwardWeights:
      return "backward weights";
  }
  return "unknown";
}

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_ENUMS_H_
