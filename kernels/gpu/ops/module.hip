// The code object of the kernels that take any type, for KILN_TARGET.

#include "kernels/gpu/architecture.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernel_list.h"
#include "kernels/gpu/ops/stencil.h"
#include "kernels/gpu/ops/sweep.h"

namespace kiln::gpu {

constexpr Family kThisFamily = FirstThatRuns(KILN_QUOTE(KILN_TARGET))->family;

// NOLINTBEGIN(bugprone-macro-parentheses): they are names.
#define KILN_OTHER(type, name, Class)             \
  KILN_DEFINE_KERNEL(KILN_OTHER_NAME(type, name), \
                     Class<kThisFamily, KILN_TYPE_##type>)
// NOLINTEND(bugprone-macro-parentheses)

KILN_KERNELS_any(, , KILN_OTHER)

}  // namespace kiln::gpu
