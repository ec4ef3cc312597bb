// What the host tells the implicit GEMM and its reduction.
//
// A Correlation is cut twice, so that all of a lane's arithmetic is 32-bit. Its
// outputs are cut into *jobs*, and its sum into *segments*. A workgroup
// computes one tile of one job, and walks through all the segments; for each,
// it makes new buffer descriptors in 64-bit scalar arithmetic. Most
// convolutions are one job for each phase, with one segment.
//
// The grid's x is the tile, its y the slice of a split sum, and its z the job.
// Offsets and steps are in bytes, and coordinates in elements.

#ifndef KILN_KERNELS_GPU_IGEMM_ARGUMENTS_H_
#define KILN_KERNELS_GPU_IGEMM_ARGUMENTS_H_

#include <array>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

// How the dims of an index move through an input.
struct Steps {
  DimValues offset;
  DimValues contiguous;
  std::array<int32_t, 3> border;  // For A's depth, height and width dims.
};

// A or B. Its outer index is the row for A, and the column for B.
//
// Wide loads follow a *run*: elements that are neighbours both in memory and in
// one of the two indexes. It has a coordinate of its own, by which a load that
// would leave the run is moved back inside.
struct Input {
  Placement placement;
  SegmentSteps segment_steps;
  Steps outer;
  Steps k;
  Range contiguous;
  // A run along the depth also ends this far from where the outer index puts
  // its start, since the holes that follow must be zeros.
  int32_t contiguous_length;
  // Whether neighbouring lanes of a gather differ in the outer index, rather
  // than in the depth.
  int32_t gathers_across;
};

// A spatial axis of A, beyond whose ends lie zeros.
struct Border {
  // For the segments that have this dim on the axis.
  constexpr Range In(int32_t segment) const {
    return Range::Narrow(origin + segment_step * segment, extent);
  }

  int64_t origin;
  int64_t extent;
  int64_t segment_step;
};

struct Output {
  Placement placement;
  DimValues row_steps;
  int32_t column_step;
  int32_t rows_fastest;  // Whether stores run along the rows.
  // In the bias, in elements.
  int64_t first_column;
  int64_t group_columns;
};

// The first row and column of a workgroup's tile.
struct Corner {
  int32_t group;
  int32_t row;
  int32_t column;
};

struct Job {
  // Tiles are walked in bands of rows, so that neighbouring workgroups share
  // their parts of both inputs.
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
  Line columns;
  Numbering k;  // Of one segment.
  // What the depth's last dim counts up to, holes included, if it is the
  // channel and starts again at each multiple of that. Otherwise 1.
  Divisor channel_pitch;
  Segments segments;

  Input a;
  Input b;
  std::array<Border, 3> borders;
  Output c;
  // If the sum is split: 32-bit words by tile, slice, slow and fast index.
  uint64_t partial_sums;
};

// Enough for the phases of a 2-D stride of 2.
inline constexpr int kMaxJobs = 4;

struct IgemmArguments {
  int32_t slices;
  int32_t tile_rows;
  int32_t tile_columns;
  kernels::Epilogue epilogue;
  std::array<Job, kMaxJobs> jobs;
};

static_assert(sizeof(IgemmArguments) <= 4096, "HIP's customary limit");

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_ARGUMENTS_H_
