#include "lib/core/lowering.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "absl/functional/function_ref.h"
#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"

namespace kiln::internal {
namespace {

using kernels::Correlation;
using kernels::DivideRoundingUp;
using kernels::kFirstSpatialAxis;
using kernels::PerAxis;

PerAxis Join(int64_t first, int64_t second, const Spatial& spatial) {
  return {first, second, spatial[0], spatial[1], spatial[2]};
}

PerAxis SwapFirstTwo(PerAxis values) {
  std::swap(values[0], values[1]);
  return values;
}

PerAxis Origin(const Shape& shape) {
  return {0, 0, -shape.pad[0], -shape.pad[1], -shape.pad[2]};
}

// The least r >= 0 with r * divisor = value (mod modulus), by Euclid's
// algorithm. `divisor` and `modulus` must have no common factor. `value` may be
// negative.
int64_t DivideModulo(int64_t value, int64_t divisor, int64_t modulus) {
  KILN_DCHECK(std::gcd(divisor, modulus) == 1);
  value %= modulus;
  if (value < 0) value += modulus;
  if (divisor == 1) return value;
  // Each remainder is its factor times `divisor`, modulo `modulus`.
  int64_t factor = 0;
  int64_t next_factor = 1;
  for (int64_t rest = modulus, next = divisor % modulus; next != 0;) {
    factor = std::exchange(next_factor, factor - rest / next * next_factor);
    rest = std::exchange(next, rest % next);
  }
  return static_cast<int64_t>(__int128_t{value} *
                              (factor + __int128_t{modulus}) % modulus);
}

// Input h = phase + stride * i meets tap r where h + pad - r * dilation is a
// multiple of the stride. With g = gcd(stride, dilation), those taps are
// stride / g apart, and each reads dilation / g outputs before the last.
void SetPhase(const Shape& shape, size_t axis, int64_t phase, SubProblem& sub) {
  const int64_t stride = PhaseStride(shape, axis);
  const int64_t dilation = shape.dilation[axis];
  const int64_t taps = shape.filter[axis];
  const int64_t common = std::gcd(stride, dilation);
  const int64_t tap_step = stride / common;
  const int64_t position = phase + shape.pad[axis];
  const int64_t first_tap =
      position % common == 0
          ? DivideModulo(position / common, dilation / common, tap_step)
          : taps;

  const size_t i = kFirstSpatialAxis + axis;
  Correlation& c = sub.correlation;
  c.rows[i] = DivideRoundingUp(shape.input[axis] - phase, stride);
  c.c_strides[i] = c.rows[i] > 1 ? stride * shape.x_strides[i] : 0;
  sub.c_offset += phase * shape.x_strides[i];
  c.k[i] = first_tap < taps ? DivideRoundingUp(taps - first_tap, tap_step) : 0;
  if (c.k[i] == 0) return;
  c.origin[i] = (position - first_tap * dilation) / stride;
  c.k_step[i] = -dilation / common;
  c.b_strides[i] = c.k[i] > 1 ? tap_step * shape.w_strides[i] : 0;
  sub.b_offset += first_tap * shape.w_strides[i];
}

// The offsets are those of a phase of group 0.
SubProblem LowerPhase(const Shape& shape, int64_t phase) {
  const Strides& x = shape.x_strides;
  const Strides& w = shape.w_strides;
  const Strides& y = shape.y_strides;

  if (shape.direction == Direction::kForward) {
    return {{.rows = Join(shape.batch, 1, shape.output),
             .k = Join(1, shape.in_channels, shape.filter),
             .columns = shape.out_channels,
             .origin = Origin(shape),
             .row_step = Join(1, 0, shape.stride),
             .k_step = Join(0, 1, shape.dilation),
             .extent = Join(shape.batch, shape.in_channels, shape.input),
             .a_strides = x,
             .b_strides = w,
             .b_column_stride = w[0],
             .c_strides = y,
             .c_column_stride = y[1]}};
  }
  if (shape.direction == Direction::kBackwardWeights) {
    return {{.rows = Join(shape.in_channels, 1, shape.filter),
             .k = Join(1, shape.batch, shape.output),
             .columns = shape.out_channels,
             .origin = Origin(shape),
             .row_step = Join(1, 0, shape.dilation),
             .k_step = Join(0, 1, shape.stride),
             .extent = Join(shape.in_channels, shape.batch, shape.input),
             .a_strides = SwapFirstTwo(x),
             .b_strides = SwapFirstTwo(y),
             .b_column_stride = y[1],
             .c_strides = SwapFirstTwo(w),
             .c_column_stride = w[0]}};
  }
  SubProblem sub = {
      {.rows = {shape.batch, 1},
       .k = {1, shape.out_channels},
       .columns = shape.in_channels,
       .row_step = {1, 0, 1, 1, 1},
       .k_step = {0, 1},
       .extent = Join(shape.batch, shape.out_channels, shape.output),
       .a_strides = y,
       .b_strides = {0, w[0]},
       .b_column_stride = w[1],
       .c_strides = {x[0], 0},
       .c_column_stride = x[1]}};
  for (size_t axis = kSpatialAxes; axis-- > 0;) {
    const int64_t phases = AxisPhases(shape, axis);
    SetPhase(shape, axis, phase % phases, sub);
    phase /= phases;
  }
  return sub;
}

// How far A moves from one group to the next.
int64_t AGroupStride(const Shape& shape) {
  return shape.direction == Direction::kBackwardData
             ? shape.out_channels * shape.y_strides[1]
             : shape.in_channels * shape.x_strides[1];
}

}  // namespace

// With one output, any stride gives the same result. This one leaves each input
// a single tap, where a stride of 1 would try every tap on it.
int64_t PhaseStride(const Shape& shape, size_t axis) {
  return shape.output[axis] > 1
             ? shape.stride[axis]
             : shape.dilation[axis] * (shape.filter[axis] - 1) + 1;
}

int64_t AxisPhases(const Shape& shape, size_t axis) {
  if (shape.direction != Direction::kBackwardData) return 1;
  return std::min(PhaseStride(shape, axis), shape.input[axis]);
}

int64_t PhaseCount(const Shape& shape) {
  return AxisPhases(shape, 0) * AxisPhases(shape, 1) * AxisPhases(shape, 2);
}

int64_t GroupColumns(const Shape& shape) {
  return shape.direction == Direction::kBackwardData ? shape.in_channels
                                                     : shape.out_channels;
}

SubProblem Lowering::Lower(int64_t part, int64_t phase) const {
  KILN_DCHECK(part >= 0 && part < parts());
  KILN_DCHECK(phase >= 0 && phase < PhaseCount(shape_));
  SubProblem sub = LowerPhase(shape_, phase);
  Correlation& c = sub.correlation;
  // A group's columns follow those of the group before, except in the weights
  // for backward data, where it is K that does.
  const int64_t a_group = AGroupStride(shape_);
  const int64_t b_group = shape_.direction == Direction::kBackwardData
                              ? shape_.out_channels * shape_.w_strides[0]
                              : c.columns * c.b_column_stride;
  const int64_t c_group = c.columns * c.c_column_stride;
  if (across_groups_) {
    sub.b_offset += part * std::exchange(c.b_column_stride, b_group);
    sub.c_offset += part * std::exchange(c.c_column_stride, c_group);
    c.a_column_stride = a_group;
    c.columns = shape_.groups;
  } else {
    sub.a_offset += part * a_group;
    sub.b_offset += part * b_group;
    sub.c_offset += part * c_group;
  }
  return sub;
}

Lowering::Steps Lowering::PartSteps() const {
  if (parts() == 1) return {};
  const SubProblem first = Lower(0, 0);
  const SubProblem second = Lower(1, 0);
  return {second.a_offset - first.a_offset, second.b_offset - first.b_offset,
          second.c_offset - first.c_offset};
}

Correlation Lowering::LargestSubProblem() const {
  // Phase 0 has the most inputs, and without padding it has tap 0 too.
  Shape unpadded = shape_;
  unpadded.pad = {};
  return Lowering(unpadded, across_groups_).Lower(0, 0).correlation;
}

double Lowering::RoundUpShare(
    absl::FunctionRef<double(const Correlation&)> multiplies) const {
  double wanted = 0;
  double made = 0;
  for (int64_t i = 0; i < std::min<int64_t>(PhaseCount(shape_), 64); ++i) {
    const Correlation c = Lower(0, i).correlation;
    if (kernels::Volume(c.k) == 0) continue;
    wanted += static_cast<double>(kernels::Volume(c.rows) * c.columns) *
              static_cast<double>(kernels::Volume(c.k));
    made += multiplies(c);
  }
  return made == 0 ? 0 : 1 - wanted / made;
}

}  // namespace kiln::internal
