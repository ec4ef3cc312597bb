// The passes that MIOpen's API has beside convolutions: a bias or an activation
// on its own, and a bias's gradient.

#ifndef KILN_KERNELS_GPU_OPS_POINTWISE_H_
#define KILN_KERNELS_GPU_OPS_POINTWISE_H_

#include <cstdint>

#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

template <Family kFamily, DataType kType>
struct Pointwise {
  static_assert(OutputType(kType) == kType, "it reads and writes one type");

  using Arguments = PointwiseArguments;
  static constexpr int kThreads = kPointwiseThreads;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    using ChunkAccess = gpu::ChunkAccess<kFamily, kType>;
    using Values = ChunkAccess::Values;
    const Place place =
        arguments
            .index[(WorkgroupX() * kThreads + Thread()) * ChunkAccess::kCount];
    const auto access = [&](const StridedTensor& tensor) {
      return ChunkAccess::Along(place, arguments.index.sizes.back(),
                                tensor.steps);
    };
    const auto buffer = [](const StridedTensor& tensor) {
      return Window<kFamily>::Of(tensor.placement, 0).buffer();
    };
    const auto load_if = [&](bool wanted, const StridedTensor& tensor) {
      return wanted ? access(tensor).Load(buffer(tensor)) : Values();
    };
    Values values = load_if(true, arguments.a);
    const Values b =
        load_if(arguments.epilogue.residual != nullptr, arguments.b);
    const Values old = load_if(arguments.beta != 0, arguments.out);
    ApplyEpilogue(arguments.epilogue, b, Values(), values);
    // alpha * values + beta * old has the form of an epilogue too.
    ApplyEpilogue({.scale = arguments.alpha, .residual_scale = arguments.beta},
                  old, Values(), values);
    access(arguments.out).Store(buffer(arguments.out), values);
  }
};

template <Family kFamily, DataType kType>
struct ChannelSum {
  static_assert(OutputType(kType) == kType, "it reads and writes one type");

  using Arguments = ChannelSumArguments;
  static constexpr int kThreads = kPointwiseThreads;
  static constexpr int kLdsBytes = 4 * kThreads;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    using ChunkAccess = gpu::ChunkAccess<kFamily, kType>;
    float sum = 0;
    KILN_ROLLED for (int32_t number = 0; number < arguments.segments.count;
                     ++number) {
      const Segment segment(arguments.segments, arguments.index, number);
      const auto window =
          Window<kFamily>::Of(arguments.in.placement, WorkgroupX(),
                              segment.Offset(arguments.segment_steps));
      Numbering index = arguments.index;
      index.sizes = segment.sizes;
      KILN_ROLLED for (int32_t i = Thread() * ChunkAccess::kCount;
                       i < arguments.count;
                       i += kThreads * ChunkAccess::kCount) {
        const auto values =
            ChunkAccess::Along(index[i], index.sizes.back(), arguments.in.steps)
                .Load(window.buffer());
        KILN_UNROLL for (const float value : values) sum += value;
      }
    }

    // A tree with a fixed shape: in each turn, the upper half of the threads
    // that are left hand their sums to the lower half.
    const Lds lds = Lds::Declare<ChannelSum>();
    KILN_ROLLED for (int half = kThreads / 2; half > 0; half /= 2) {
      if (Thread() >= half && Thread() < 2 * half) lds.Write(4 * Thread(), sum);
      Barrier();
      if (Thread() < half) sum += lds.Read<float>(4 * (Thread() + half));
    }
    if (Thread() != 0) return;
    const Buffer<kFamily> out =
        Window<kFamily>::Of(arguments.out, WorkgroupX()).buffer();
    const float old =
        OutputElement<kType>::Widen(out.template Load<OutputBits<kType>>(
            arguments.beta != 0 ? 0 : kMasked));
    out.Store(0, OutputElement<kType>::Round(__builtin_fmaf(
                     arguments.alpha, sum, arguments.beta * old)));
  }
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_POINTWISE_H_
