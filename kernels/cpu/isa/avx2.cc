#define HWY_BASELINE_TARGETS HWY_AVX2

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_AVX2);

extern constexpr KernelSet kAvx2Kernels =
    HWY_NAMESPACE::MakeKernelSet<IndexOfInstructionSet("avx2")>();

}  // namespace kiln::cpu
