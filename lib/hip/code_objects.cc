#include "lib/hip/code_objects.h"

#include <span>

#include "kernels/gpu/kernel_list.h"

// code_objects.inc, which the build writes, has a KILN_CODE_OBJECT line for
// each file. It is included twice: here to embed each file between two symbols,
// and below to list them.
#define KILN_CODE_OBJECT(symbol, target, type, path)                    \
  asm(".pushsection .rodata.kiln_code_objects, \"a\"\n" #symbol         \
      "_begin:\n"                                                       \
      ".incbin \"" path "\"\n" #symbol                                  \
      "_end:\n"                                                         \
      ".popsection");                                                   \
  extern "C" [[gnu::visibility("hidden")]] const char symbol##_begin[], \
      symbol##_end[];
#include "kernels/gpu/code_objects.inc"
#undef KILN_CODE_OBJECT

namespace kiln::internal {

std::span<const CodeObject> BuiltCodeObjects() {
  static constexpr CodeObject kCodeObjects[] = {
#define KILN_CODE_OBJECT(symbol, target, type, path) \
  {target, KILN_TYPE_##type, symbol##_begin, symbol##_end},
#include "kernels/gpu/code_objects.inc"
#undef KILN_CODE_OBJECT
  };
  return kCodeObjects;
}

}  // namespace kiln::internal
