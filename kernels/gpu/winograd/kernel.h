// Fused Winograd, from raw filters: no transform reaches memory. arguments.h
// defines tiles, pieces, patches and items.
//
// A filter is cut into pieces, each of which meets its own patch of the input
// and adds to the same sums. So pieces are to the main loop what channels are,
// and filter size, stride and direction only change addresses. Under F(2,3), a
// 5x5 filter has the taps {0, 1, 2} and {3, 4} along each axis, and so 4
// pieces. The taps that a piece lacks load as zeros.
//
// For each item, a workgroup does this:
//
//   for each step, which is a few channels of a piece
//     transform each tile's patch and each filter's piece into 16 points in LDS
//     for each point
//       add (tiles x channels) times (channels x filters) to its sums
//   for each tile and filter
//     transform its 16 sums into outputs, apply the epilogue, and store them

#ifndef KILN_KERNELS_GPU_WINOGRAD_KERNEL_H_
#define KILN_KERNELS_GPU_WINOGRAD_KERNEL_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/chunks.h"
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
class Winograd {
 public:
  using Arguments = WinogradArguments;
  static constexpr int kThreads = kShape.Threads(kFamily);
  static constexpr int kLdsBytes = kShape.LdsBytes(kFamily);

  // The workgroups take the items in turn, counting on from job to job.
  static KILN_DEVICE void Run(const Arguments& arguments) {
    const Lds lds = Lds::Declare<Winograd>();
    int32_t item = WorkgroupX();
    KILN_ROLLED for (int32_t i = 0; i < arguments.job_count; ++i) {
      const Tiling& tiling = arguments.tilings[i];
      if (WorkgroupY() >= tiling.groups) continue;
      KILN_ROLLED for (; item < tiling.items; item += arguments.n_groups) {
        RunItem(arguments.jobs[i], tiling, arguments.epilogue, item, lds);
      }
      item -= tiling.items;
    }
  }

 private:
  using ALoader = WinogradLoader<kFamily, kShape, true>;
  using BLoader = WinogradLoader<kFamily, kShape, false>;
  using Sums = WinogradSums<kFamily, kShape>;

  static constexpr int kSide = kShape.Side(kFamily);
  static constexpr DataType kType = kShape.type;

  static KILN_DEVICE void RunItem(const Job& job, const Tiling& tiling,
                                  const kernels::Epilogue& epilogue,
                                  int32_t item, const Lds& lds) {
    const int32_t row = OpaqueKernarg(tiling).column_items.Divide(item);
    const Corner corner = {WorkgroupY(), row * kSide, item * kSide};
    Sums sums;
    KILN_ROLLED for (int32_t i = 0; i < job.segments.count; ++i) {
      AddSegment(job, tiling, corner, i, lds, sums);
    }
    KILN_ROLLED for (int first = 0; first < kSide; first += Sums::kBlockTiles) {
      sums.WriteBlock(lds, first);
      Barrier();
      KILN_ROLLED for (unsigned i = OpaqueVgpr(Thread());
                       i < Sums::kBlockTiles * kSide; i += kThreads) {
        StoreTile(OpaqueKernarg(job), OpaqueKernarg(tiling),
                  OpaqueKernarg(epilogue), corner, first, i, lds);
      }
      Barrier();
    }
  }

  // One step's loads are in flight while the step before is multiplied.
  static KILN_DEVICE void AddSegment(const Job& job, const Tiling& tiling,
                                     const Corner& corner, int32_t number,
                                     const Lds& lds, Sums& sums) {
    constexpr int kStep = kShape.StepChannels(kFamily);
    const int32_t count = tiling.piece_count;
    KILN_ROLLED for (int32_t first = 0; first < count;) {
      const Job& again = OpaqueKernarg(job);
      const Tiling& tiles = OpaqueKernarg(tiling);
      const Segment segment(again.segments, again.k, number);
      const ALoader a(again, tiles, corner, segment, first);
      const BLoader b(again, tiles, corner, segment, first);
      // As in the implicit GEMM, a channel loop is the steps that are full of
      // this piece's channels, or else a single step.
      const int32_t channels =
          segment.sizes.back() - tiles.pieces[first].dims.back();
      const int32_t loop_steps = std::max(channels / kStep, 1);
      KILN_ROLLED for (int32_t step = 0; step < loop_steps;
                       ++step, first += kStep) {
        typename ALoader::Staged next_a;
        typename BLoader::Staged next_b;
        a.Fetch(step, next_a);
        b.Fetch(step, next_b);
        if (first > 0) sums.Multiply(lds);
        Barrier();
        a.Stash(lds, next_a);
        b.Stash(lds, next_b);
        Barrier();
      }
    }
    sums.Multiply(lds);
    Barrier();
  }

  // Transforms and stores pair number `n` of a tile and a filter, from the
  // block of sums in LDS. That block starts at the item's tile `first_tile`.
  static KILN_DEVICE void StoreTile(const Job& job, const Tiling& tiling,
                                    const kernels::Epilogue& epilogue,
                                    const Corner& corner, int first_tile,
                                    unsigned n, const Lds& lds) {
    constexpr size_t kOutputs = kShape.outputs;
    constexpr size_t kCount = kOutputs * kOutputs;
    const bool rows_fastest = job.c.rows_fastest != 0;
    const int row = rows_fastest ? n % Sums::kBlockTiles : n / kSide;
    const int filter = rows_fastest ? n / Sums::kBlockTiles : n % kSide;
    Square<float, kPatchSide> points;
    KILN_UNROLL for (int i = 0; i < kPoints; ++i) {
      points[i / kPatchSide][i % kPatchSide] =
          lds.Read<float>(Sums::BlockAddress(i, row, filter));
    }
    auto sums = std::bit_cast<std::array<float, kCount>>(OnBothAxes<kOutputs>(
        points,
        [](const auto& values) { return FromPoints<kOutputs>(values); }));

    const StridedSquare tile = StridedSquare::Tile(
        job, tiling, kOutputs, corner.row + first_tile + row);
    const int32_t column = corner.column + filter;
    const auto step = [&](int axis) {
      return static_cast<uint32_t>(tiling.axes[axis].row_spacing.value()) *
             job.c.row_steps[kFirstTiledRowDim + axis];
    };
    const auto offsets =
        std::bit_cast<std::array<uint32_t, kCount>>(OffsetsOf<kOutputs>(
            tile.first.exists && column < job.columns.size,
            Dot(tile.first.dims, job.c.row_steps) +
                static_cast<uint32_t>(column) * job.c.column_step,
            {step(0), step(1)},
            [&](int axis, int i) { return i < tile.counts[axis]; }));
    if (!epilogue.IsIdentity()) {
      ApplyEpilogueToColumn<kFamily, kType>(epilogue, job, corner.group, column,
                                            offsets, sums);
    }
    const Buffer<kFamily> output =
        Window<kFamily>::Of(job.c.placement, corner.group).buffer();
    KILN_UNROLL for (size_t i = 0; i < kCount; ++i) {
      output.Store(offsets[i], OutputElement<kType>::Round(sums[i]));
    }
  }
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_KERNEL_H_
