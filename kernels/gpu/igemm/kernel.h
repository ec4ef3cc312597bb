// The implicit GEMM: one main loop for every direction, layout and type.
//
// A workgroup computes one tile of C. It goes through K a step at a time:
//
//   memory --Fetch--> registers --Stash--> LDS --Multiply--> accumulators
//          (loader.h)           (loader.h)     (accumulators.h)
//
// and then output_stage.h takes the accumulators to memory. The loops are:
//
//   for each segment                       new windows and outer terms
//     for each channel loop                new offsets; now and then, K tables
//       for each step
//         start this step's loads
//         multiply the step before, which is in LDS
//         barrier; write this step to LDS; barrier
//     multiply the last step
//
// With two buffers in LDS, the steps take them in turn. Nothing is then written
// where another wave may still be reading, so the first barrier is left out.
//
// A channels-last 3x3 layer of 256 fp16 channels has one segment, and in it 9
// channel loops, one for each tap, of 8 steps of 32 channels.

#ifndef KILN_KERNELS_GPU_IGEMM_KERNEL_H_
#define KILN_KERNELS_GPU_IGEMM_KERNEL_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/accumulators.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/loader.h"
#include "kernels/gpu/igemm/output_stage.h"
#include "kernels/gpu/igemm/shape.h"

namespace kiln::gpu {

template <Family kFamily, IgemmShape kShape>
class Igemm {
 public:
  using Arguments = IgemmArguments;
  static constexpr int kThreads = kShape.Threads(kFamily);
  static constexpr int kLdsBytes = kShape.LdsBytes(kFamily);

  static KILN_DEVICE void Run(const Arguments& arguments) {
    const Job& job = arguments.jobs[WorkgroupZ()];
    PrefetchKernarg<offsetof(Arguments, jobs)>(&arguments, job);
    if (WorkgroupX() >= job.tiles) return;
    const Lds lds = Lds::Declare<Igemm>();
    const Corner corner =
        job.CornerOf(kFamily, WorkgroupX(), kShape.rows, kShape.columns);
    Accumulators<kFamily, kShape> sums;
    // Most instances have neither choice, and compile only the last loop.
    constexpr bool kTakesZeroPoint = kShape.TakesZeroPoint();
    constexpr bool kHasChoice = CanMultiplyAsBf16(kFamily, kShape.type);
    constexpr DataType kChosen = kHasChoice ? DataType::kBf16 : kShape.type;
    if (kHasChoice && arguments.as_bf16 != 0) {
      AddSegments<kChosen>(job, corner, lds, sums);
    } else if (kTakesZeroPoint && arguments.zero_point.exists()) {
      AddSegments<kShape.type, kTakesZeroPoint>(job, corner, lds, sums,
                                                arguments.zero_point);
    } else {
      AddSegments<kShape.type>(job, corner, lds, sums);
    }
    OutputStage<kFamily, kShape>(OpaqueKernarg(arguments), OpaqueKernarg(job),
                                 corner, lds)
        .Write(sums);
  }

 private:
  using ALoader = Loader<kFamily, kShape.type, kShape.A(kFamily), kThreads>;
  using BLoader = Loader<kFamily, kShape.type, kShape.B(kFamily), kThreads>;
  static constexpr int kBuffers = kShape.Buffers(kFamily);

  template <DataType kMultiplied, bool kHasZeroPoint = false>
  static KILN_DEVICE void AddSegments(const Job& job, const Corner& corner,
                                      const Lds& lds,
                                      Accumulators<kFamily, kShape>& sums,
                                      ZeroPoint zero_point = {}) {
    KILN_ROLLED for (int32_t i = 0; i < job.segments.count; ++i) {
      AddSegment<kMultiplied, kHasZeroPoint>(OpaqueKernarg(job), corner, i, lds,
                                             sums, zero_point);
    }
  }

  static KILN_DEVICE Lds BufferOf(const Lds& lds, uint32_t step) {
    constexpr int kBytes = kShape.BufferBytes(kFamily);
    return lds.From(static_cast<int>(step % kBuffers) * kBytes);
  }

  // Adds this workgroup's slice of one segment to `sums`.
  template <DataType kMultiplied, bool kHasZeroPoint>
  static KILN_DEVICE void AddSegment(const Job& job, const Corner& corner,
                                     int32_t number, const Lds& lds,
                                     Accumulators<kFamily, kShape>& sums,
                                     ZeroPoint zero_point) {
    const int32_t first = WorkgroupY() * job.slice_steps;
    const int32_t steps = std::min(job.steps - first, int32_t{job.slice_steps});
    if (steps <= 0) return;
    const Segment segment(job.segments, job.k, number);
    const ALoader a(job, job.a, job.rows, corner.group, corner.row, segment);
    const Job& again = OpaqueKernarg(job);
    const BLoader b(again, again.b, again.columns, corner.group, corner.column,
                    segment);

    typename Accumulators<kFamily, kShape>::ColumnSums column_sums = {};
    const auto multiply = [&](const Lds& buffer)
                              __attribute__((always_inline)) {
                                sums.template Multiply<kMultiplied>(buffer);
                                if constexpr (kHasZeroPoint) {
                                  sums.AddToColumnSums(buffer, column_sums);
                                }
                              };

    constexpr int kTableSteps = kShape.TableSteps(kFamily);
    // `table` is the first step in the K tables. It starts out as if they had
    // just been used up.
    KILN_ROLLED for (int32_t step = 0, table = -kTableSteps; step < steps;) {
      if (step - table >= kTableSteps) {
        table = step;
        a.Tabulate(lds, segment, first + step);
        b.Tabulate(lds, segment, first + step);
        Barrier();
      }
      const auto a_offsets = a.Locate(lds, step - table);
      const auto b_offsets = b.Locate(lds, step - table);
      const int32_t loop_steps =
          std::min(ChannelLoopSteps(job, segment, first + step), steps - step);
      int32_t done = 0;
      KILN_ROLLED do {
        const Lds buffer = BufferOf(lds, step);
        typename ALoader::Staged next_a = a.Fetch(buffer, a_offsets, done);
        typename BLoader::Staged next_b = b.Fetch(buffer, b_offsets, done);
        if (step > 0) multiply(BufferOf(lds, step - 1));
        if constexpr (kBuffers == 1) Barrier();
        if constexpr (kShape.LoadsIntoLds(kFamily)) {
          WaitForLoadsIntoLds();
        } else {
          // Masks and shifts leave zeros. Flipping the zero point's bits before
          // and after them turns those into it, and leaves the rest alone.
          if constexpr (kHasZeroPoint) {
            a.FlipLoaded(a_offsets, zero_point.word, next_a);
          }
          a.template Stash<kMultiplied>(buffer, a_offsets, next_a,
                                        zero_point.word ^ zero_point.flip);
          b.template Stash<kMultiplied>(buffer, b_offsets, next_b);
        }
        Barrier();
        ++step;
      }
      while (++done < loop_steps && kShape.HasWideLoads());
    }
    multiply(BufferOf(lds, steps - 1));
    if constexpr (kHasZeroPoint) sums.Subtract(zero_point.value, column_sums);
    Barrier();
  }

  // How many steps, from this one on, differ only in their channels. They share
  // their offsets, and the descriptors advance instead. A gather has too many
  // offsets to keep in registers.
  //
  // Only steps in which every channel exists are counted, so that the masks and
  // shifts of the first hold for them all. Any other step is a loop of its own.
  // With 100 channels and steps of 32, the first loop has 3 steps, and the step
  // that starts at channel 96 is alone.
  static KILN_DEVICE int32_t ChannelLoopSteps(const Job& job,
                                              const Segment& segment,
                                              int32_t step) {
    if (!kShape.HasWideLoads()) return 1;
    constexpr uint32_t kStep = kShape.StepElements(kFamily);
    int32_t channel = step * kStep;
    job.channel_pitch.Divide(channel);
    const int32_t end =
        std::min(segment.sizes.back(), job.channel_pitch.value());
    return std::max<int32_t>(end - channel, kStep) / kStep;
  }
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_KERNEL_H_
