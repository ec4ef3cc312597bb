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
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// An epilogue is fp32 arithmetic, so the kernels with integer sums have none.
constexpr bool HasEpilogue(DataType type) {
  return SumType(type) == DataType::kFp32;
}

// The functions that kernels::Activator builds the activations from.
struct HardwareMath {
  static KILN_DEVICE float MultiplyAdd(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
  }
  static KILN_DEVICE float Reciprocal(float x) { return gpu::Reciprocal(x); }
  static KILN_DEVICE float Exp2(float x) { return gpu::Exp2(x); }
  static KILN_DEVICE float Log2(float x) { return gpu::Log2(x); }
};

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
  if (epilogue.activation == kernels::Activation::kIdentity) return;
  // Registers cannot be indexed, and unrolling would repeat the code of every
  // activation. So each turn activates the first sum and rotates it to the end.
  KILN_ROLLED for (size_t turn = 0; turn < kCount; ++turn) {
    const float first = sums[0];
    KILN_UNROLL for (size_t i = 1; i < kCount; ++i) sums[i - 1] = sums[i];
    sums.back() = kernels::Activator<HardwareMath>::Apply(
        epilogue.activation, epilogue.a, epilogue.b, epilogue.g, first);
  }
}

// The bias of one of the job's columns. It is 0 if there is no bias, or no such
// column.
template <Family kFamily, DataType kType>
KILN_DEVICE Sum<kType> LoadBias(const kernels::Epilogue& epilogue,
                                const Job& job, int32_t group, int32_t column) {
  if (epilogue.bias == nullptr) return 0;
  constexpr int kSize = OutputSizeOf(kType);
  // Folded columns outnumber the channels.
  const auto channels = static_cast<int32_t>(
      std::min(int64_t{job.columns.size}, int64_t{job.c.group_columns}));
  const Buffer<kFamily> bias(
      std::bit_cast<uint64_t>(epilogue.bias) +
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
  bias.fill(LoadBias<kFamily, kType>(epilogue, job, group, column));
  ApplyEpilogue(epilogue, residual, bias, sums);
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_EPILOGUE_H_
