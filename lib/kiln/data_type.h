#ifndef KILN_DATA_TYPE_H_
#define KILN_DATA_TYPE_H_

#include <cstdint>

namespace kiln {

// The type of a tensor's elements. The numbers are fixed, and their order means
// nothing.
enum class DataType : uint8_t {
  kFp32,
  kFp16,
  kBf16,
  kInt8,
  kInt32,
  kUint8,
  kUint16
};

}  // namespace kiln

#endif  // KILN_DATA_TYPE_H_
