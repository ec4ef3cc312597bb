#include "lib/gpu/repack/fold.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/lowering.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingDown;
using kernels::DivideRoundingUp;

bool IsForward(const Shape& shape) {
  return shape.direction == Direction::kForward;
}

}  // namespace

Fold::Fold(const Shape& shape, const Spatial& rows)
    : shape_(shape),
      outputs_(IsForward(shape) ? shape.output : shape.input),
      strides_(IsForward(shape) ? shape.y_strides : shape.x_strides),
      folded_(shape) {
  const int64_t channels = GroupColumns(shape);
  folded_.direction = Direction::kForward;
  folded_.w_strides = {};
  if (!IsForward(shape)) {
    folded_.in_channels = shape.out_channels;
    folded_.input = shape.output;
    folded_.x_strides = shape.y_strides;
  }
  folded_.y_strides[0] = strides_[0];
  channels_fastest_ = channels > 1;
  // How far a row's columns reach in the output.
  int64_t reach = (channels - 1) * strides_[1];
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    const int64_t stride = shape.stride[i];
    const int64_t pad = shape.pad[i];
    if (IsForward(shape)) {
      sizes_[i] = rows[i];
      folded_.stride[i] = rows[i] * stride;
      folded_.filter[i] = shape.filter[i] + (rows[i] - 1) * stride;
      taps_[i] = {0, -stride, 1};
    } else {
      // Position j meets tap r at dy[(j + pad - r) / stride], counted from the
      // row's own. These are the least and the greatest of those.
      sizes_[i] = rows[i] * stride;
      const int64_t first =
          -DivideRoundingDown(shape.filter[i] - 1 - pad, stride);
      const int64_t last = DivideRoundingDown(sizes_[i] - 1 + pad, stride);
      folded_.stride[i] = rows[i];
      folded_.filter[i] = last - first + 1;
      folded_.pad[i] = -first;
      taps_[i] = {pad - stride * first, 1, -stride};
    }
    const int64_t step = strides_[kFirstSpatialAxis + i];
    folded_.output[i] = DivideRoundingUp(outputs_[i], sizes_[i]);
    const bool moves = folded_.output[i] > 1;
    folded_.y_strides[kFirstSpatialAxis + i] = moves ? sizes_[i] * step : 0;
    if (!moves) folded_.stride[i] = 1;
    reach += (std::min(sizes_[i], outputs_[i]) - 1) * step;
    channels_fastest_ &= step == 0 || step > strides_[1];
  }
  folded_.out_channels = channels * positions();
  // The columns have no one stride. This one gives a job's window their reach.
  folded_.y_strides[1] =
      DivideRoundingUp(reach, std::max<int64_t>(folded_.out_channels - 1, 1));
}

double Fold::UsefulShare() const {
  double share = 1;
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    // In backward data an output meets one tap in each stride.
    const int64_t stride = IsForward(shape_) ? 1 : shape_.stride[i];
    share *= static_cast<double>(outputs_[i] * shape_.filter[i]) /
             static_cast<double>(folded_.output[i] * sizes_[i]) /
             static_cast<double>(folded_.filter[i] * stride);
  }
  return share;
}

gpu::FoldedColumns Fold::Columns() const {
  const IndexLayout layout = {{kRowAxis, channels_fastest_}};
  const kernels::PerAxis sizes = {GroupColumns(shape_), 1, sizes_[0], sizes_[1],
                                  sizes_[2]};
  const kernels::PerAxis strides = {strides_[1], 0, strides_[2], strides_[3],
                                    strides_[4]};
  gpu::FoldedColumns columns = {};
  columns.numbering = layout.Number(layout.order.Pick(sizes));
  columns.steps = StepsWithin(
      {.size = layout.order.Pick(sizes)},
      InBytes(Widen(layout.order.Pick(strides)), SizeOf(shape_.output_type)));
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    columns.last_sizes[i] =
        static_cast<int32_t>((outputs_[i] - 1) % sizes_[i] + 1);
  }
  return columns;
}

void Fold::Unfold(const JobBoxes& boxes, gpu::Job& job) const {
  job.c.placement.bytes = SpansOf(shape_).c * SizeOf(shape_.output_type);
  job.c.group_columns = GroupColumns(shape_);
  // Along W, a channels-first row's positions lie between it and the next row.
  job.c.rows_fastest = !channels_fastest_ && sizes_.back() == 1 ? 1 : 0;
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    const int64_t last = folded_.output[i] - 1 - boxes.rows.begin[1 + i];
    job.c.last_rows[i] =
        static_cast<int32_t>(std::min(last, boxes.rows.size[1 + i]));
  }
}

}  // namespace kiln::internal
