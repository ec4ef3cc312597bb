#define HWY_BASELINE_TARGETS HWY_SSE2

#include "hwy/highway.h"
#include "kernels/cpu/isa/tile_shapes.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/instantiate.h"
#include "kernels/cpu/vector/simd.h"

namespace kiln::cpu {

static_assert(HWY_TARGET == HWY_SSE2);

const KernelSet& PortableKernels() {
  return HWY_NAMESPACE::kKernelSet<HWY_NAMESPACE::HighwaySimd, kPortableTiles>;
}

}  // namespace kiln::cpu
