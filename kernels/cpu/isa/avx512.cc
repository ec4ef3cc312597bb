#define HWY_BASELINE_TARGETS HWY_AVX3

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"
#include "kernels/cpu/vector/simd.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_AVX3);

extern constexpr KernelSet kAvx512Kernels =
    HWY_NAMESPACE::MakeKernelSet<HWY_NAMESPACE::HighwaySimd,
                                 IndexOfInstructionSet("avx512")>();

}  // namespace kiln::cpu
