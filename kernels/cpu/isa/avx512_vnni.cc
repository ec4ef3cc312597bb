#define HWY_BASELINE_TARGETS HWY_AVX3

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_AVX3);

extern const KernelSet kAvx512Kernels;

extern constexpr KernelSet kAvx512VnniKernels =
    HWY_NAMESPACE::ExtendKernelSet<IndexOfInstructionSet("avx512_vnni")>(
        kAvx512Kernels);

}  // namespace kiln::cpu
