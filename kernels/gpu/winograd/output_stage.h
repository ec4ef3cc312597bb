// Takes a work item's sums from registers to memory.
//
// A tile's 16 points are spread over the waves, so they meet in LDS, a *block*
// of 16 filters at a time. Each thread then takes one or two *pairs* of a tile
// and a filter. For each it transforms the points, applies the epilogue and
// stores. A thread has the same tiles in every block, so it finds their outputs
// only once.

#ifndef KILN_KERNELS_GPU_WINOGRAD_OUTPUT_STAGE_H_
#define KILN_KERNELS_GPU_WINOGRAD_OUTPUT_STAGE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/window.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/loader.h"
#include "kernels/gpu/winograd/shape.h"
#include "kernels/gpu/winograd/sums.h"
#include "kernels/gpu/winograd/transforms.h"

namespace kiln::gpu {

template <Family kFamily, WinogradShape kShape>
class WinogradOutputStage {
  using Sums = WinogradSums<kFamily, kShape>;

 public:
  KILN_DEVICE WinogradOutputStage(const WinogradArguments& arguments,
                                  const Job& job, const Tiling& tiling,
                                  const Corner& corner, const Lds& lds)
      : arguments_(arguments),
        job_(job),
        tiling_(tiling),
        corner_(corner),
        lds_(lds) {}

  // Takes over the whole LDS, so the main loop must have ended with a barrier.
  KILN_DEVICE void Write(const Sums& sums) const {
    std::array<Pair, kPairs> pairs = LocatePairs();
    KILN_ROLLED for (int first = 0; first < kSide; first += kBlockFilters) {
      sums.WriteBlock(lds_, first);
      Barrier();
      StoreBlock(first, pairs);
      Barrier();
    }
  }

 private:
  static constexpr DataType kType = kShape.type;
  static constexpr int kSide = kShape.Side(kFamily);
  static constexpr int kThreads = kShape.Threads(kFamily);
  static constexpr int kBlockFilters = Sums::kBlockFilters;
  static constexpr int kPairs = kSide * kBlockFilters / kThreads;
  static constexpr uint32_t kSliceBytes = 4 * kSliceSide * kSliceSide;
  static constexpr size_t kOutputs = kShape.outputs;

  template <typename T>
  using PerOutput = std::array<T, kOutputs * kOutputs>;

  struct Pair {
    int filter;   // In the block.
    int address;  // Of its first point in LDS.
    // What each output's row adds to its offset, or kMasked.
    PerOutput<uint32_t> rows;
  };

  // Neighbouring threads take whichever is closer in the output: tiles or
  // filters. In the first case a thread's pairs have the same tile.
  KILN_DEVICE std::array<Pair, kPairs> LocatePairs() const {
    const bool rows_fastest = job_.c.rows_fastest != 0;
    std::array<Pair, kPairs> pairs;
    KILN_UNROLL for (int i = 0; i < kPairs; ++i) {
      const unsigned n = OpaqueVgpr(Thread()) + i * kThreads;
      const int tile = rows_fastest ? n % kSide : n / kBlockFilters;
      const int filter = rows_fastest ? n / kSide : n % kBlockFilters;
      pairs[i] = {filter, Sums::BlockAddress(0, tile, filter),
                  i > 0 && rows_fastest ? pairs[0].rows : LocateRows(tile)};
    }
    return pairs;
  }

  KILN_DEVICE PerOutput<uint32_t> LocateRows(int number) const {
    const StridedSquare tile =
        StridedSquare::Tile(job_, tiling_, kOutputs, corner_.row + number);
    if (arguments_.slices == 1) return Locate(tile, job_.c.row_steps);
    const auto& pitches = job_.rows.pitches;
    PerOutput<uint32_t> rows = Locate(
        tile, {pitches[0].value(), pitches[1].value(), pitches[2].value(), 1});
    KILN_UNROLL for (uint32_t& row : rows) {
      if (row != kMasked) row = InSlice(static_cast<int32_t>(row), 0, 0);
    }
    return rows;
  }

  // The offset of a sum in the workspace, if this is the first slice. The job
  // must have its columns fastest. Each argument adds a term of its own.
  KILN_DEVICE uint32_t InSlice(int32_t row, int32_t column,
                               int32_t group) const {
    const uint32_t tile =
        job_.TileNumber({group, row, column}, kSliceSide, kSliceSide);
    return tile * arguments_.slices * kSliceBytes +
           4 * (row % kSliceSide * kSliceSide + column % kSliceSide);
  }

  // For each of the tile's outputs, the sum of its row's dims times `steps`, or
  // kMasked if it does not exist.
  KILN_DEVICE PerOutput<uint32_t> Locate(const StridedSquare& tile,
                                         const DimValues& steps) const {
    const auto step = [&](int axis) {
      return static_cast<uint32_t>(tiling_.axes[axis].row_spacing.value()) *
             steps[kFirstTiledRowDim + axis];
    };
    return std::bit_cast<PerOutput<uint32_t>>(OffsetsOf<kOutputs>(
        tile.first.exists, Dot(tile.first.dims, steps), {step(0), step(1)},
        [&](int axis, int i) { return i < tile.counts[axis]; }));
  }

  // The block starts at the item's filter `first`.
  KILN_DEVICE void StoreBlock(int first,
                              std::array<Pair, kPairs>& pairs) const {
    // Registers cannot be indexed, so the pairs take turns at the front.
    KILN_ROLLED for (int i = 0; i < kPairs; ++i) {
      const int32_t column = corner_.column + first + pairs[0].filter;
      if (arguments_.slices > 1) {
        StoreSlice(pairs[0], column);
      } else if (column < job_.columns.size) {
        StoreOutputs(pairs[0], column);
      }
      std::swap(pairs.front(), pairs.back());
    }
  }

  KILN_DEVICE PerOutput<float> Transform(const Pair& pair) const {
    Square<float, kPatchSide> points;
    KILN_UNROLL for (int i = 0; i < kPoints; ++i) {
      points[i / kPatchSide][i % kPatchSide] =
          lds_.Read<float>(pair.address + Sums::BlockAddress(i, 0, 0));
    }
    return std::bit_cast<PerOutput<float>>(OnBothAxes<kOutputs>(
        points,
        [](const auto& values) { return FromPoints<kOutputs>(values); }));
  }

  static KILN_DEVICE PerOutput<uint32_t> Offsets(const Pair& pair,
                                                 uint32_t column_offset) {
    PerOutput<uint32_t> offsets;
    KILN_UNROLL for (size_t i = 0; i < offsets.size(); ++i) {
      // Both terms are below kMasked or the row's is kMasked, so nothing wraps.
      offsets[i] = std::min(pair.rows[i] + column_offset, uint32_t{kMasked});
    }
    return offsets;
  }

  KILN_DEVICE void StoreOutputs(const Pair& pair, int32_t column) const {
    PerOutput<float> sums = Transform(pair);
    const PerOutput<uint32_t> offsets =
        Offsets(pair, column * job_.c.column_step);
    if (!is_identity_) {
      ApplyEpilogueToColumn<kFamily, kType>(
          arguments_.epilogue, job_, corner_.group, column, offsets, sums);
    }
    KILN_UNROLL for (size_t i = 0; i < sums.size(); ++i) {
      output_.Store(offsets[i], OutputElement<kType>::Round(sums[i]));
    }
  }

  // The spare columns of the job's last slice get their sums too, since the
  // reduction loads four at a time.
  KILN_DEVICE void StoreSlice(const Pair& pair, int32_t column) const {
    if (column / kSliceSide * kSliceSide >= job_.columns.size) return;
    const PerOutput<float> sums = Transform(pair);
    const PerOutput<uint32_t> offsets = Offsets(
        pair, InSlice(0, column, corner_.group) + WorkgroupZ() * kSliceBytes);
    const Buffer<kFamily> slices(job_.partial_sums,
                                 job_.tiles * arguments_.slices * kSliceBytes);
    KILN_UNROLL for (size_t i = 0; i < sums.size(); ++i) {
      slices.Store(offsets[i], std::bit_cast<uint32_t>(sums[i]));
    }
  }

  const WinogradArguments& arguments_;
  const Job& job_;
  const Tiling& tiling_;
  const Corner corner_;
  const Lds lds_;
  const bool is_identity_ = arguments_.epilogue.IsIdentity();
  const Buffer<kFamily> output_ =
      Window<kFamily>::Of(job_.c.placement, corner_.group).buffer();
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_OUTPUT_STAGE_H_
