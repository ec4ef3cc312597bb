// What the host tells the Winograd kernels.
//
// They take the implicit GEMM's jobs, with the rows' dims in the order
// (sample, depth, height, width) and the depth's in the order (depth, height,
// width, channel). Along the height and the width, rows are gathered into
// *tiles* and taps into *pieces*; each pair of them reads one patch of A.
//
// The grid's x is `n_groups`, and its y the convolution's group.

#ifndef KILN_KERNELS_GPU_WINOGRAD_ARGUMENTS_H_
#define KILN_KERNELS_GPU_WINOGRAD_ARGUMENTS_H_

#include <array>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

// Of the height; the width's follows.
inline constexpr int kFirstTiledRowDim = 2;
inline constexpr int kFirstTiledKDim = 1;

// Up to `length` rows or taps of one axis, `spacing` apart. With a spacing of 2
// and a length of 3 they are {0, 2, 4}, {1, 3, 5}, {6, 8, 10} and so on.
struct StridedRange {
  constexpr StridedRange(const Divisor& spacing, int length, int32_t size,
                         int32_t number) {
    const int32_t round = spacing.Divide(number);
    first = round * spacing.value() * length + number;
    for (int i = 0; i < length; ++i) {
      valid_count += first + i * spacing.value() < size ? 1 : 0;
    }
  }

  int32_t first = 0;
  int valid_count = 0;
};

// The spacings make a tile's next row and a piece's next tap move A alike,
// which is all that stride and dilation mean to the kernel.
struct TiledAxis {
  Divisor row_spacing;
  Divisor tap_spacing;
  int32_t coordinate_step;  // That move, in elements.
  int32_t offset_step;      // And in bytes.
};

struct Tiling {
  int32_t groups;
  int32_t items;  // Of one group. Columns count fastest.
  Divisor column_items;
  Numbering tiles;
  Numbering pieces;  // Of one segment, with the channels.
  int32_t piece_count;
  std::array<TiledAxis, 2> axes;
};

struct WinogradArguments {
  int32_t n_groups;
  int32_t job_count;
  kernels::Epilogue epilogue;
  std::array<Job, kMaxJobs> jobs;
  std::array<Tiling, kMaxJobs> tilings;
};

static_assert(sizeof(WinogradArguments) <= 4096, "HIP's customary limit");

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_ARGUMENTS_H_
