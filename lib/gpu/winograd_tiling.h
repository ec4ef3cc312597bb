// How a job's rows and taps are gathered into Winograd's tiles and pieces.

#ifndef KILN_LIB_GPU_WINOGRAD_TILING_H_
#define KILN_LIB_GPU_WINOGRAD_TILING_H_

#include <cstdint>

#include "kernels/gpu/igemm_arguments.h"
#include "kernels/gpu/winograd_arguments.h"
#include "kernels/gpu/winograd_shape.h"

namespace kiln::internal {

// One axis of a box of a Correlation.
struct AxisToTile {
  int64_t rows;
  int64_t taps;
  int64_t row_step;  // The signs of these do not matter.
  int64_t depth_step;
};

// Rows d / g apart and taps r / g apart move A alike, where r and d are the two
// steps and g is their greatest common divisor. So a stride of 2 cuts a filter
// by parity, and a dilation of 2 does that to the outputs.
struct AxisTiling {
  AxisTiling(const gpu::WinogradShape& kernel, const AxisToTile& axis);

  int64_t row_spacing = 1;
  int64_t tap_spacing = 1;
  int64_t tiles = 0;
  int64_t pieces = 0;
};

// Requires a job whose digits are in the kernel's order, and whose taps ascend.
gpu::Tiling TileJob(const gpu::WinogradShape& kernel, int side,
                    const gpu::Job& job);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_WINOGRAD_TILING_H_
