// What the host tells the implicit GEMM and its reduction.
//
// A Correlation is cut twice, so that all of a lane's arithmetic is 32-bit. Its
// outputs are cut into *jobs*, and K into *segments*. A workgroup
// computes one tile of one job, and walks through all the segments; for each,
// it makes new buffer descriptors in 64-bit scalar arithmetic. Most
// convolutions are one job for each phase, with one segment.
//
// The grid's x is the tile, its y the slice of a split sum, and its z the job.
// Offsets and steps are in bytes, and coordinates in elements.

#ifndef KILN_KERNELS_GPU_IGEMM_ARGUMENTS_H_
#define KILN_KERNELS_GPU_IGEMM_ARGUMENTS_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

// What each dim of an index adds to the offset, to the coordinate in the
// contiguous range, and to the coordinates on A's borders.
struct Steps {
  DimValues offset;
  DimValues contiguous;
  std::array<int32_t, 3> border;  // For the dims along D, H and W.
};

// A or B. Its outer index is the row for A, and the column for B.
//
// Wide loads follow a contiguous range, which has a coordinate of its own.
// bounds.h shows how that keeps them inside.
struct Input {
  Placement placement;
  SegmentSteps segment_steps;
  Steps outer;
  Steps k;
  Range contiguous;
  // A range along K also ends this many elements after the coordinate that the
  // outer index alone gives. That matters in backward weights, where K counts
  // output pixels and the taps are rows. With 10 inputs, 3 taps and a padding
  // of 1, tap 0 reads the coordinates -1 to 8 for its 10 pixels. Input 9
  // exists, but falls on a hole of K, so it must be zero. Elsewhere this is too
  // large to have any effect.
  int32_t contiguous_length;
  // Whether neighbouring lanes of a gather differ in the outer index, rather
  // than in K.
  int32_t gathers_across;
};

// A spatial axis of A, beyond whose ends lies the zero padding. If the
// contiguous range is such an axis, it takes over the test, and the Border is
// one that every coordinate passes.
struct Border {
  // The axis as a segment sees it. `dim` is that one's along this axis.
  constexpr Range In(const Segment& segment, int32_t dim) const {
    if (segment.is_only) return first;
    return Range::Narrow(origin + segment_step * dim, extent);
  }

  int64_t origin;
  int64_t extent;
  int64_t segment_step;
  Range first;  // As the first segment sees it.
};

// C.
struct Output {
  Placement placement;
  DimValues row_steps;
  int32_t column_step;
  int32_t rows_fastest;  // Whether rows are closer in memory than columns.
  // In elements of the bias: where the job starts, and the step of a group.
  int64_t first_column;
  int64_t group_columns;
  // If the columns are folded: along D, H and W, the dim of the tensor's last
  // row, or one that no row of this job has.
  std::array<int32_t, 3> last_rows;
};

// Where a fold (lib/gpu/repack/fold.h) has put neighbouring outputs into the
// columns. A column then stands for a channel and a position along D, H and W.
struct FoldedColumns {
  constexpr bool exist() const { return numbering.sizes[0] != 0; }

  Numbering numbering;
  DimValues steps;  // In place of Output::column_step.
  // The positions that the last row along each axis has. With 7 outputs in
  // folds of 2, that is 1.
  std::array<int32_t, 3> last_sizes;
};

// The first row and column of a workgroup's tile.
struct Corner {
  int32_t group;
  int32_t row;
  int32_t column;
};

struct Job {
  // Workgroups go through a group's tiles in bands that are kBandRows tiles
  // high, so that those which run together find both inputs in the cache. With
  // 10 by 2 tiles, workgroups 0 to 7 go down the first column and 8 to 15 down
  // the second. The last band is 2 high, and has 16 and 17, then 18 and 19.
  constexpr Corner CornerOf(Family family, int32_t workgroup, int tile_rows,
                            int tile_columns) const {
    int32_t tile = InDieOrder(family, workgroup, tiles);
    const int32_t group = group_tiles.Divide(tile);
    const int32_t band = band_tiles.Divide(tile);
    constexpr Divisor kWholeBand(kBandRows);
    const int32_t column = band == last_band ? last_band_rows.Divide(tile)
                                             : kWholeBand.Divide(tile);
    return {group, (band * kBandRows + tile) * tile_rows,
            column * tile_columns};
  }

  // Numbers the tiles in plain order: by group, then by row, then by column.
  constexpr int32_t TileNumber(const Corner& corner, int tile_rows,
                               int tile_columns) const {
    const int32_t across = band_tiles.value() / kBandRows;
    // A tile's sides are powers of two.
    const auto before = [](int32_t first, unsigned side) {
      return first >> std::countr_zero(side);
    };
    return corner.group * group_tiles.value() +
           before(corner.row, tile_rows) * across +
           before(corner.column, tile_columns);
  }

  static constexpr int kBandRows = 8;

  int32_t tiles;  // The grid may be wider, for another job.
  Divisor group_tiles;
  Divisor band_tiles;
  int32_t last_band;
  Divisor last_band_rows;
  // Each slice takes `slice_steps` of each segment's `steps`.
  int32_t steps;
  int32_t slice_steps;

  Numbering rows;
  FlatNumbering columns;
  Numbering k;  // Of one segment.
  // If K's last dim is the channel, and K index i has the channel i % p for
  // some p, this is p: the channels and their holes. Otherwise it is 1, which
  // makes every channel loop one step long.
  Divisor channel_pitch;
  Segments segments;

  Input a;
  Input b;
  std::array<Border, 3> borders;
  Output c;
  // The address of a split sum's slices, as 32-bit sums. They are ordered by
  // TileNumber, then by slice, and within a slice as the output is.
  uint64_t partial_sums;
};

// Enough for the phases of a 2-D stride of 2.
inline constexpr int kMaxJobs = 4;

struct IgemmArguments {
  int32_t slices;
  int32_t tile_rows;
  int32_t tile_columns;
  int32_t as_bf16;  // 0 or 1. It is read only where CanMultiplyAsBf16.
  kernels::Epilogue epilogue;
  FoldedColumns folded;
  std::array<Job, kMaxJobs> jobs;
  // These two are for int8.
  ZeroPoint zero_point = {};
  kernels::Rescaling rescaling = {};
};

static_assert(sizeof(IgemmArguments) <= 4096, "HIP's customary limit");

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_ARGUMENTS_H_
