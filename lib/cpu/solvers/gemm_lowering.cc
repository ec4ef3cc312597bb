#include "lib/cpu/solvers/gemm_lowering.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "lib/core/lowering.h"

namespace kiln::internal {
namespace {

using cpu::Gemm;
using kernels::DivideRoundingUp;
using kernels::kFirstSpatialAxis;

// Input stride * i + p meets tap r at output i + (p + pad - r) / stride, where
// that divides. The last phase's first tap reaches furthest, and the first
// phase's last tap least far; k counts down from one to the other.
void FoldAxis(const Shape& shape, size_t axis, Gemm& gemm) {
  const size_t i = kFirstSpatialAxis + axis;
  const int64_t stride = PhaseStride(shape, axis);
  const int64_t phases = AxisPhases(shape, axis);
  const int64_t taps = shape.filter[axis];
  // The division rounds down, also where a negative padding takes it below 0.
  const int64_t reach = phases - 1 + shape.pad[axis];
  const int64_t furthest =
      reach >= 0 ? reach / stride : -DivideRoundingUp(-reach, stride);
  const int64_t first_tap = shape.pad[axis] - furthest * stride;

  gemm.rows[i] = DivideRoundingUp(shape.input[axis], stride);
  gemm.column_parts[i] = phases;
  gemm.k[i] = DivideRoundingUp(std::max<int64_t>(taps - first_tap, 0), stride);
  gemm.origin[i] = furthest;
  gemm.k_step[i] = -1;
  gemm.b_strides[i] = stride * shape.w_strides[i];
  gemm.c_strides[i] = gemm.rows[i] > 1 ? stride * shape.x_strides[i] : 0;
  gemm.b_offset += first_tap * shape.w_strides[i];
  if (stride == 1) return;
  gemm.folded[i] = {
      .stride = stride,
      .first_tap = first_tap,
      .taps = taps,
      .last_row_phases = shape.input[axis] - (gemm.rows[i] - 1) * stride,
      .c_stride = shape.x_strides[i],
      .b_stride = shape.w_strides[i]};
}

// Whether A is a depthwise layer's channels-last tensor with no gaps, and large
// enough to pay for treating its end apart.
bool HasDensePixels(const Gemm& gemm) {
  int64_t elements = gemm.column_parts[cpu::kGroupAxis];
  if (gemm.a_group_stride != 1 || gemm.extent[kernels::kKAxis] != 1) {
    return false;
  }
  for (size_t axis = kernels::kAxes; axis-- > 0;) {
    if (gemm.extent[axis] > 1 && gemm.a_strides[axis] != elements) return false;
    elements *= gemm.extent[axis];
  }
  return elements >= 16384;
}

}  // namespace

bool CanFoldPhases(const Shape& shape) {
  for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
    // A folded axis names taps up to a stride beyond the filter, and their
    // offsets must not overflow.
    const __int128_t reach =
        __int128_t{PhaseStride(shape, axis)} *
        std::max<int64_t>(shape.w_strides[kFirstSpatialAxis + axis], 1 << 16);
    if (shape.dilation[axis] != 1 || reach >= int64_t{1} << 56) return false;
  }
  return true;
}

Gemm LowerToUnpackedGemm(const Shape& shape, const GemmOptions& options,
                         int64_t phase) {
  const Lowering lowering(shape, false);
  const SubProblem sub = lowering.Lower(0, phase);
  const Lowering::Steps steps = lowering.PartSteps();
  const bool is_weights = shape.direction == Direction::kBackwardWeights;
  const bool has_channels_last = shape.w_strides[1] == 1;
  Gemm gemm = {sub.correlation};
  gemm.column_parts = {shape.groups, gemm.columns, 1, 1, 1};
  gemm.a_group_stride = steps.a;
  gemm.b_group_stride = steps.b;
  gemm.a_is_unsigned = shape.a_is_unsigned;
  gemm.zero_point = shape.zero_point;
  gemm.in_lanes = options.in_lanes;
  gemm.skips_padding = options.skips_padding;
  gemm.k_has_channels_last = has_channels_last && !is_weights;
  gemm.rows_have_channels_last = has_channels_last && is_weights;
  if (options.folds_phases) {
    for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
      FoldAxis(shape, axis, gemm);
    }
  } else {
    gemm.b_offset = sub.b_offset;
    gemm.c_offset = sub.c_offset;
  }
  cpu::TrimTaps(gemm);
  // Separate phases share their tasks, and not all of them might join.
  if (!is_weights && PhaseCount(shape) == 1) cpu::JoinPixels(gemm);
  const bool has_whole_vectors = shape.groups % cpu::kMaxLanes == 0;
  gemm.may_read_next_pixel = options.in_lanes == cpu::InLanes::kGroups &&
                             !is_weights && !has_whole_vectors &&
                             cpu::ElementsAreWords(shape.type) &&
                             HasDensePixels(gemm);
  return gemm;
}

Gemm LowerToGemm(const Shape& shape, const GemmOptions& options,
                 int64_t phase) {
  Gemm gemm = LowerToUnpackedGemm(shape, options, phase);
  const cpu::OperandFormat plain = cpu::FormatFor(shape.type);
  cpu::PackWords(options.uses_dot_product
                     ? cpu::DotProductFormatFor(shape.type).value_or(plain)
                     : plain,
                 gemm);
  return gemm;
}

}  // namespace kiln::internal
