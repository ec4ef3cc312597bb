#define HWY_BASELINE_TARGETS HWY_AVX3

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_AVX3);

extern constexpr KernelSet kAvx512Kernels =
    HWY_NAMESPACE::MakeKernelSet<IndexOfInstructionSet("avx512")>();

}  // namespace kiln::cpu
