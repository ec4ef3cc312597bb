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
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/loader.h"
#include "kernels/gpu/winograd/output_stage.h"
#include "kernels/gpu/winograd/shape.h"
#include "kernels/gpu/winograd/sums.h"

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
        RunItem(arguments, arguments.jobs[i], tiling, item, lds);
      }
      item -= tiling.items;
    }
  }

 private:
  using ALoader = WinogradLoader<kFamily, kShape, true>;
  using BLoader = WinogradLoader<kFamily, kShape, false>;
  using Sums = WinogradSums<kFamily, kShape>;

  static constexpr int kSide = kShape.Side(kFamily);

  static KILN_DEVICE void RunItem(const Arguments& arguments, const Job& job,
                                  const Tiling& tiling, int32_t item,
                                  const Lds& lds) {
    const int32_t row = OpaqueKernarg(tiling).column_items.Divide(item);
    const Corner corner = {WorkgroupY(), row * kSide, item * kSide};
    Sums sums;
    KILN_ROLLED for (int32_t i = 0; i < job.segments.count; ++i) {
      AddSegment(job, tiling, corner, i, lds, sums);
    }
    WinogradOutputStage<kFamily, kShape>(OpaqueKernarg(arguments),
                                         OpaqueKernarg(job),
                                         OpaqueKernarg(tiling), corner, lds)
        .Write(sums);
  }

  // One step's loads are in flight while the step before is multiplied.
  static KILN_DEVICE void AddSegment(const Job& job, const Tiling& tiling,
                                     const Corner& corner, int32_t number,
                                     const Lds& lds, Sums& sums) {
    constexpr int kStep = kShape.StepChannels(kFamily);
    const int32_t begin = WorkgroupZ() * tiling.slice_pieces;
    const int32_t end =
        std::min(begin + tiling.slice_pieces, tiling.piece_count());
    if (begin >= end) return;
    KILN_ROLLED for (int32_t first = begin; first < end;) {
      const Job& again = OpaqueKernarg(job);
      const Tiling& tiles = OpaqueKernarg(tiling);
      const Segment segment(again.segments, again.k, number);
      const ALoader a(again, tiles, corner, segment, first);
      const BLoader b(again, tiles, corner, segment, first);
      // As in the implicit GEMM, a channel loop is the steps that are full of
      // this piece's channels, or else a single step.
      const int32_t channels =
          segment.sizes.back() - tiles.pieces[first].dims.back();
      const int32_t loop_steps =
          std::max(std::min(channels, end - first) / kStep, 1);
      KILN_ROLLED for (int32_t step = 0; step < loop_steps;
                       ++step, first += kStep) {
        typename ALoader::Staged next_a;
        typename BLoader::Staged next_b;
        a.Fetch(step, next_a);
        b.Fetch(step, next_b);
        if (first > begin) sums.Multiply(lds);
        Barrier();
        a.Stash(lds, next_a);
        b.Stash(lds, next_b);
        Barrier();
      }
    }
    sums.Multiply(lds);
    Barrier();
  }
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_KERNEL_H_
