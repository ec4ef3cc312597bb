#define HWY_BASELINE_TARGETS HWY_AVX3

#include "hwy/highway.h"
#include "kernels/cpu/isa/tile_shapes.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"
#include "kernels/cpu/vector/simd.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_AVX3);

const KernelSet& Avx512Kernels() {
  return HWY_NAMESPACE::kKernelSet<HWY_NAMESPACE::HighwaySimd, kAvx512Tiles>;
}

}  // namespace kiln::cpu
