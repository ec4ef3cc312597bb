// What the host tells the Winograd kernels.
//
// They take the implicit GEMM's jobs, with the rows' dims in the order
// (sample, D, H, W) and K's in the order (D, H, W, channel). Along H and W,
// rows are gathered into *tiles* and taps into *pieces*. A tile and a piece
// together read one *patch* of 4x4 elements of A.
//
// A work *item* is a square of tiles by filters, which one workgroup computes.
// The grid's x counts `n_groups` workgroups, which take the items in turn; that
// is MIOpen's name for the count. The grid's y is the convolution's group,
// and its z the slice of a split sum.
//
// Slices go to the workspace as the implicit GEMM's would with tiles of
// kSliceSide by kSliceSide, so that its reduction can add them.

#ifndef KILN_KERNELS_GPU_WINOGRAD_ARGUMENTS_H_
#define KILN_KERNELS_GPU_WINOGRAD_ARGUMENTS_H_

#include <array>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

inline constexpr int kSliceSide = 32;

// The dim that counts along H, in a row index and in a K index. W's is the
// next.
inline constexpr int kFirstTiledRowDim = 2;
inline constexpr int kFirstTiledKDim = 1;

// Up to `length` rows or taps of one axis, `spacing` apart. With a spacing of 2
// and a length of 3 they are {0, 2, 4}, {1, 3, 5}, {6, 8, 10} and so on, for
// the numbers 0, 1 and 2. `valid_count` says how many are below the axis's
// `size`.
struct StridedRange {
  constexpr StridedRange(const Divisor& spacing, int length, int32_t size,
                         int32_t number) {
    const int32_t period = spacing.Divide(number);
    first = period * spacing.value() * length + number;
    for (int i = 0; i < length; ++i) {
      valid_count += first + i * spacing.value() < size ? 1 : 0;
    }
  }

  int32_t first = 0;
  int valid_count = 0;
};

// Winograd needs a tile's next row and a piece's next tap to move through A by
// the same distance, and the spacings see to that. With a stride of 2, a row
// moves by 2 and a tap by 1, so a piece takes every second tap. With a dilation
// of 2 it is the tile that takes every second row. The kernel knows nothing
// else of stride and dilation.
struct TiledAxis {
  Divisor row_spacing;
  Divisor tap_spacing;
  int32_t coordinate_step;  // That distance, in elements.
  int32_t offset_step;      // And in bytes.
};

// How one job is cut into tiles, pieces and items.
struct Tiling {
  constexpr int32_t piece_count() const {
    return pieces.sizes[0] * pieces.pitches[0].value();
  }

  int32_t groups;
  int32_t items;  // Of one group. Columns count fastest.
  Divisor column_items;
  Numbering tiles;
  Numbering pieces;      // Of one segment, with the channels.
  int32_t slice_pieces;  // Each slice takes so many of them, in whole steps.
  std::array<TiledAxis, 2> axes;
};

struct WinogradArguments {
  int32_t n_groups;
  int32_t job_count;
  int32_t slices;
  kernels::Epilogue epilogue;
  std::array<Job, kMaxJobs> jobs;
  std::array<Tiling, kMaxJobs> tilings;
};

static_assert(sizeof(WinogradArguments) <= 4096, "HIP's customary limit");

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_ARGUMENTS_H_
