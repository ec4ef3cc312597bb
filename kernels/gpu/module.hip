// One code object: the kernels of the type KILN_TYPE, for KILN_TARGET.

#include "kernels/gpu/architecture.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/direct/kernel.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/kernel.h"
#include "kernels/gpu/igemm/reduce.h"
#include "kernels/gpu/kernel_list.h"
#include "kernels/gpu/repack/kernel.h"
#include "kernels/gpu/winograd/kernel.h"

namespace kiln::gpu {

constexpr Family kThisFamily = FirstThatRuns(KILN_QUOTE(KILN_TARGET))->family;

// NOLINTBEGIN(bugprone-macro-parentheses): they are names.
#define KILN_IGEMM(...)                            \
  KILN_DEFINE_KERNEL(KILN_IGEMM_NAME(__VA_ARGS__), \
                     Igemm<kThisFamily, KILN_IGEMM_SHAPE(__VA_ARGS__)>)
#define KILN_WINOGRAD(...)                            \
  KILN_DEFINE_KERNEL(KILN_WINOGRAD_NAME(__VA_ARGS__), \
                     Winograd<kThisFamily, KILN_WINOGRAD_SHAPE(__VA_ARGS__)>)
#define KILN_OTHER(type, name, Class)             \
  KILN_DEFINE_KERNEL(KILN_OTHER_NAME(type, name), \
                     Class<kThisFamily, KILN_TYPE_##type>)
// NOLINTEND(bugprone-macro-parentheses)

KILN_KERNELS_OF(KILN_TYPE, KILN_IGEMM, KILN_WINOGRAD, KILN_OTHER)

}  // namespace kiln::gpu
