// How a job's rows and taps are gathered into Winograd's tiles and pieces.
// kernels/strided_ranges.h has the idea. Along an axis with 28 outputs and 5
// taps at a stride of 2, F(2,3) has 14 tiles, and the pieces {0, 2, 4} and
// {1, 3}.

#ifndef KILN_LIB_GPU_WINOGRAD_TILING_H_
#define KILN_LIB_GPU_WINOGRAD_TILING_H_

#include <cstdint>

#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"

namespace kiln::internal {

// Requires a job whose dims are in the kernel's order, and whose taps ascend.
gpu::Tiling TileJob(gpu::Family family, const gpu::WinogradShape& kernel,
                    int32_t slices, const gpu::Job& job);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_WINOGRAD_TILING_H_
