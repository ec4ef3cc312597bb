#define HWY_BASELINE_TARGETS HWY_SSE2

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_SSE2);

extern constexpr KernelSet kPortableKernels =
    HWY_NAMESPACE::MakeKernelSet<IndexOfInstructionSet("portable")>();

}  // namespace kiln::cpu
