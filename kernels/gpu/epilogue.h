// Applies a kernels::Epilogue to complete sums, and loads the bias and the
// residual for it.

#ifndef KILN_KERNELS_GPU_EPILOGUE_H_
#define KILN_KERNELS_GPU_EPILOGUE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/activation.h"
#include "kernels/check.h"
#include "kernels/epilogue.h"
#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/math.h"
#include "kernels/gpu/quad.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"
#include "kernels/rescale.h"

namespace kiln::gpu {

template <size_t kCount>
KILN_DEVICE void Activate(const kernels::Epilogue& epilogue,
                          std::array<float, kCount>& values) {
  if (epilogue.activation == kernels::Activation::kIdentity) return;
  // Registers cannot be indexed, and unrolling would repeat the code of every
  // activation. So each turn activates the first and rotates it to the end.
  KILN_ROLLED for (size_t turn = 0; turn < kCount; ++turn) {
    const float first = values[0];
    KILN_UNROLL for (size_t i = 1; i < kCount; ++i) values[i - 1] = values[i];
    values.back() = kernels::Activator<HardwareMath>::Apply(
        epilogue.activation, epilogue.a, epilogue.b, epilogue.g, first);
  }
}

// Sets each sum to activation(scale * sum + residual_scale * residual + bias).
template <size_t kCount>
KILN_DEVICE void ApplyEpilogue(const kernels::Epilogue& epilogue,
                               const std::array<float, kCount>& residual,
                               const std::array<float, kCount>& bias,
                               std::array<float, kCount>& sums) {
  KILN_UNROLL for (size_t i = 0; i < kCount; ++i) {
    sums[i] = __builtin_fmaf(
        epilogue.scale, sums[i],
        __builtin_fmaf(epilogue.residual_scale, residual[i], bias[i]));
  }
  Activate(epilogue, sums);
}

// Rescales four integer sums, and stores them at `offsets`. `scales` has the
// bits of their channels' scales, if there are any.
template <Family kFamily>
KILN_DEVICE void StoreRescaled(const kernels::Epilogue& epilogue,
                               const kernels::Rescaling& rescaling,
                               const Buffer<kFamily>& buffer,
                               const std::array<uint32_t, 4>& offsets,
                               const std::array<int32_t, 4>& sums,
                               const std::array<int32_t, 4>& bias,
                               const std::array<int32_t, 4>& scales) {
  using Rescaler = kernels::Rescaler<HardwareMath>;
  std::array<float, 4> values;
  KILN_UNROLL for (int i = 0; i < 4; ++i) {
    values[i] = Rescaler::ToReal(
        epilogue,
        static_cast<int32_t>(static_cast<uint32_t>(sums[i]) + bias[i]),
        rescaling.channel_scales != nullptr ? std::bit_cast<float>(scales[i])
                                            : 1);
  }
  Activate(epilogue, values);
  if (rescaling.quantizes()) {
    KILN_UNROLL for (float& value : values) {
      value = std::bit_cast<float>(Rescaler::ToSteps(rescaling, value));
    }
  }
  QuadAccess<kFamily>({rescaling.output_type, rescaling.output_bytes}, offsets)
      .Store(buffer, std::bit_cast<QuadMath::Value>(values));
}

// The bias of one of the job's columns, or the bits of its scale, from `all` of
// them. It is 0 if that is null, or if there is no such column.
template <Family kFamily, DataType kType>
KILN_DEVICE Sum<kType> LoadOfColumn(const void* all, const Job& job,
                                    int32_t group, int32_t column) {
  if (all == nullptr) return 0;
  constexpr int kSize = OutputSizeOf(kType);
  // Folded columns outnumber the channels.
  const auto channels = static_cast<int32_t>(
      std::min(int64_t{job.columns.size}, int64_t{job.c.group_columns}));
  const Buffer<kFamily> bias(
      std::bit_cast<uint64_t>(all) +
          (job.c.first_column + group * job.c.group_columns) * kSize,
      channels * kSize);
  return OutputElement<kType>::Widen(bias.template Load<OutputBits<kType>>(
      column < channels ? column * kSize : kMasked));
}

// The residual, which must exist. An element has the same offset in it as in
// the output's window.
template <Family kFamily>
KILN_DEVICE Buffer<kFamily> Residual(const kernels::Epilogue& epilogue,
                                     const Job& job, int32_t group) {
  KILN_DCHECK(epilogue.residual != nullptr);
  Placement placement = job.c.placement;
  placement.address = std::bit_cast<uint64_t>(epilogue.residual);
  return Window<kFamily>::Of(placement, group).buffer();
}

// Applies the epilogue to the sums that belong at `offsets` in the output, all
// of which are in one column.
template <Family kFamily, DataType kType, size_t kCount>
KILN_DEVICE void ApplyEpilogueToColumn(
    const kernels::Epilogue& epilogue, const Job& job, int32_t group,
    int32_t column, const std::array<uint32_t, kCount>& offsets,
    std::array<float, kCount>& sums) {
  std::array<float, kCount> residual = {};
  if (epilogue.residual != nullptr) {
    const Buffer<kFamily> buffer = Residual<kFamily>(epilogue, job, group);
    KILN_UNROLL for (size_t i = 0; i < kCount; ++i) {
      residual[i] = OutputElement<kType>::Widen(
          buffer.template Load<OutputBits<kType>>(offsets[i]));
    }
  }
  std::array<float, kCount> bias;
  bias.fill(LoadOfColumn<kFamily, kType>(epilogue.bias, job, group, column));
  ApplyEpilogue(epilogue, residual, bias, sums);
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_EPILOGUE_H_
