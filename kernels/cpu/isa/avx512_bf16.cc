#define HWY_BASELINE_TARGETS HWY_AVX3_ZEN4

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_AVX3_ZEN4);

extern const KernelSet kAvx512VnniKernels;

extern constexpr KernelSet kAvx512Bf16Kernels =
    HWY_NAMESPACE::ExtendKernelSet<IndexOfInstructionSet("avx512_bf16")>(
        kAvx512VnniKernels);

}  // namespace kiln::cpu
