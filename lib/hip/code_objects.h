#ifndef KILN_LIB_HIP_CODE_OBJECTS_H_
#define KILN_LIB_HIP_CODE_OBJECTS_H_

#include <span>
#include <string_view>

#include "kernels/gpu/family.h"

namespace kiln::internal {

// The kernels of one type for one target, as an ELF file.
struct CodeObject {
  std::string_view target;  // An architecture, or a generic target.
  DataType type;
  const char* begin;
  const char* end;
};

// Those of this build. Each target's are together.
std::span<const CodeObject> BuiltCodeObjects();

}  // namespace kiln::internal

#endif  // KILN_LIB_HIP_CODE_OBJECTS_H_
