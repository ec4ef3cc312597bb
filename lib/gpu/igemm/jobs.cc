#include "lib/gpu/igemm/jobs.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::kDims;
using gpu::Load;
using kernels::DivideRoundingUp;

// One dim, as the columns and the groups are.
Box NthRange(int64_t number, int64_t size, int64_t whole) {
  return {{0, 0, 0, number * size},
          {1, 1, 1, std::min(size, whole - number * size)}};
}

// Gives an input the coordinate by which the kernel keeps wide loads inside a
// contiguous range that has no border. It is just the element's place in the
// range: 0 to 59 for a range of 3 taps by 20 channels. `box` is the share of
// this job or segment, so the origin is where that share begins.
void FollowContiguous(const ContiguousRange& contiguous,
                      const PerDim<int64_t>& whole, const Box& box,
                      gpu::Steps& steps, gpu::Input& input) {
  PerDim<Wide> pitches = {};
  int64_t origin = 0;
  int64_t length = 1;
  for (size_t dim = kDims; dim-- > contiguous.first_dim;) {
    pitches[dim] = length;
    origin += box.begin[dim] * length;
    length *= whole[dim];
  }
  steps.contiguous = StepsWithin(box, pitches);
  input.contiguous = gpu::Range::Narrow(origin, length);
}

// The least stride of the dims that move.
Wide FinestStep(const gpu::DimValues& steps) {
  Wide finest = std::numeric_limits<int64_t>::max();
  for (const int32_t step : steps) {
    if (step != 0) finest = std::min(finest, Wide{std::max(step, -step)});
  }
  return finest;
}

// Makes every k_step positive, by walking those taps from the last.
void MakeTapsAscend(SubProblem& sub) {
  kernels::Correlation& c = sub.correlation;
  for (size_t i = 0; i < kernels::kAxes; ++i) {
    if (c.k_step[i] >= 0) continue;
    c.origin[i] += (c.k[i] - 1) * c.k_step[i];
    sub.b_offset += (c.k[i] - 1) * c.b_strides[i];
    c.k_step[i] = -c.k_step[i];
    c.b_strides[i] = -c.b_strides[i];
  }
}

// Makes one job. For each tensor it works out a Placement, which is where the
// job starts and how far it can reach, and the steps by which each dim moves an
// offset from there. kernels/gpu/igemm/bounds.h shows how the kernel uses them.
class JobWriter {
 public:
  JobWriter(const Shape& shape, const IgemmMapping& mapping,
            const SubProblem& sub, const Box& rows, const Box& columns,
            const Box& groups)
      : mapping_(mapping),
        kernel_(mapping.kernel),
        sub_(sub),
        c_(sub.correlation),
        tensors_(SpansOf(shape)),
        output_size_(SizeOf(shape.output_type)),
        group_steps_(Lowering(shape, false).PartSteps()),
        whole_k_(mapping.k.order.Pick(c_.k)),
        rows_(rows),
        columns_(columns),
        groups_(groups) {
    for (size_t dim = 0; dim < kDims; ++dim) {
      k_.size[dim] = std::clamp<int64_t>(whole_k_[dim], 1, mapping.k.box[dim]);
    }
  }

  gpu::Job Write(int32_t slices, const Arguments& arguments) {
    WriteGrid();
    WriteSegments(slices);
    WriteA(arguments.a);
    WriteB(arguments.b);
    WriteC(arguments.c);
    return job_;
  }

 private:
  void WriteGrid() {
    job_.rows = mapping_.rows.Number(rows_.size);
    job_.columns.size = static_cast<int32_t>(columns_.size.back());
    const int64_t across = DivideRoundingUp(job_.columns.size, kernel_.columns);
    const int64_t down =
        DivideRoundingUp(mapping_.rows.Count(rows_.size), kernel_.rows);
    const int64_t tiles = across * down;
    // Job::CornerOf walks the tiles in bands, of which the last may be lower.
    constexpr int kBand = gpu::Job::kBandRows;
    job_.band_tiles = gpu::Divisor(static_cast<int32_t>(kBand * across));
    job_.last_band = static_cast<int32_t>((down - 1) / kBand);
    job_.last_band_rows =
        gpu::Divisor(static_cast<int32_t>((down - 1) % kBand + 1));
    job_.group_tiles = gpu::Divisor(static_cast<int32_t>(tiles));
    job_.tiles = static_cast<int32_t>(tiles * groups_.size.back());
  }

  void WriteSegments(int32_t slices) {
    // A phase that no tap reaches has none, and writes zeros.
    job_.segments = CutIntoSegments(whole_k_, k_);
    job_.k = mapping_.k.Number(k_.size);
    const auto& pitches = job_.k.pitches;
    if (mapping_.k.order.spatial_first &&
        std::ranges::all_of(pitches, [&](const gpu::Divisor& pitch) {
          return pitch.value() % pitches.back().value() == 0;
        })) {
      // Every tap starts at a multiple of this, as a channel loop needs.
      job_.channel_pitch = pitches.back();
    }
    job_.steps = static_cast<int32_t>(
        DivideRoundingUp(mapping_.k.Count(k_.size), mapping_.step));
    job_.slice_steps =
        static_cast<int32_t>(DivideRoundingUp(job_.steps, slices));
  }

  gpu::Placement PlaceGroups(const void* data, int64_t elements, int size,
                             int64_t offset, int64_t group_step) const {
    return Place(data, elements, size,
                 offset + group_step * groups_.begin.back(), group_step);
  }

  // All but the contiguous range and the borders. `input` must have its
  // placement.
  void WriteInput(Load load, const Box& outer,
                  const PerDim<Wide>& outer_strides,
                  const PerDim<Wide>& k_strides, gpu::Input& input) const {
    const int size = SizeOf(kernel_.type);
    input.outer.offset = AddIndex(outer, outer_strides, size, input.placement);
    input.k.offset = AddIndex(k_, k_strides, size, input.placement);
    input.segment_steps = SegmentStepsOf(k_, k_strides, size);
    input.gathers_across =
        FinestStep(input.outer.offset) < FinestStep(input.k.offset) ? 1 : 0;
    input.contiguous_length =
        4 * gpu::kMaxCoordinateSpan;  // No Range is longer.
    if (load != Load::kGather) {
      // A load may be moved by less than a chunk, and is a chunk long.
      input.placement.reach_begin -= gpu::kChunkBytes;
      input.placement.reach_end += 2 * gpu::kChunkBytes;
    }
  }

  void WriteA(const void* data) {
    const DimOrder& row_order = mapping_.rows.order;
    const DimOrder& k_order = mapping_.k.order;
    const int size = SizeOf(kernel_.type);
    gpu::Input& a = job_.a;
    a.placement =
        PlaceGroups(data, tensors_.a, size, sub_.a_offset, group_steps_.a);
    WriteInput(kernel_.a_load, rows_, AStrides(c_, row_order, c_.row_step),
               AStrides(c_, k_order, c_.k_step), a);
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      const size_t axis = kFirstSpatialAxis + i;
      a.placement.origin +=
          static_cast<uint64_t>(c_.origin[axis]) * c_.a_strides[axis] * size;
      WriteBorder(i, row_order.Dim(axis), k_order.Dim(axis));
    }

    if (kernel_.a_load == Load::kGather) return;
    const ContiguousRange& contiguous = mapping_.a_contiguous;
    const bool along_k = kernel_.a_load == Load::kAlongK;
    if (contiguous.has_border) {
      TurnBorderIntoContiguous(
          (along_k ? k_order : row_order).Axis(contiguous.first_dim));
      if (along_k && contiguous.length % mapping_.k.chunk != 0) {
        a.contiguous_length = static_cast<int32_t>(contiguous.length);
      }
    } else if (along_k) {
      FollowContiguous(contiguous, whole_k_, k_, a.k, a);
    } else {
      FollowContiguous(contiguous, row_order.Pick(c_.rows), rows_, a.outer, a);
    }
  }

  void WriteBorder(size_t i, size_t row_dim, size_t k_dim) {
    const size_t axis = kFirstSpatialAxis + i;
    const int64_t row_step = c_.row_step[axis];
    const int64_t k_step = c_.k_step[axis];
    const int64_t taps = k_.size[k_dim];
    const int64_t origin = c_.origin[axis] + rows_.begin[row_dim] * row_step;
    job_.borders[i] = {.origin = origin,
                       .extent = c_.extent[axis],
                       .segment_step = taps < c_.k[axis] ? taps * k_step : 0,
                       .first = gpu::Range::Narrow(origin, c_.extent[axis])};
    job_.a.outer.border[i] =
        rows_.size[row_dim] > 1 ? static_cast<int32_t>(row_step) : 0;
    job_.a.k.border[i] = taps > 1 ? static_cast<int32_t>(k_step) : 0;
  }

  // A border's test masks a whole load by its first element. But a chunk along
  // this axis may start in the padding and end inside the tensor. So the axis
  // becomes the contiguous range, whose test moves such a chunk instead, and
  // its border is replaced by one that everything passes.
  void TurnBorderIntoContiguous(size_t axis) {
    const size_t i = axis - kFirstSpatialAxis;
    gpu::Input& a = job_.a;
    a.contiguous = job_.borders[i].first;
    a.outer.contiguous[mapping_.rows.order.Dim(axis)] = a.outer.border[i];
    a.k.contiguous[mapping_.k.order.Dim(axis)] = a.k.border[i];
    job_.borders[i] = {
        .origin = 0, .extent = 1, .segment_step = 0, .first = {0, 1}};
    a.outer.border[i] = a.k.border[i] = 0;
  }

  void WriteB(const void* data) {
    gpu::Input& b = job_.b;
    b.placement = PlaceGroups(data, tensors_.b, SizeOf(kernel_.type),
                              sub_.b_offset, group_steps_.b);
    WriteInput(kernel_.b_load, columns_, {0, 0, 0, c_.b_column_stride},
               Widen(mapping_.k.order.Pick(c_.b_strides)), b);
    if (kernel_.b_load == Load::kAlongK) {
      FollowContiguous(mapping_.b_contiguous, whole_k_, k_, b.k, b);
    } else if (kernel_.b_load == Load::kOuter) {
      FollowContiguous(ContiguousRange(), {1, 1, 1, c_.columns}, columns_,
                       b.outer, b);
    }
  }

  void WriteC(void* data) {
    const int size = output_size_;
    gpu::Output& c = job_.c;
    c.placement =
        PlaceGroups(data, tensors_.c, size, sub_.c_offset, group_steps_.c);
    c.row_steps = AddIndex(rows_, Widen(mapping_.rows.order.Pick(c_.c_strides)),
                           size, c.placement);
    const gpu::DimValues column_steps =
        AddIndex(columns_, {0, 0, 0, c_.c_column_stride}, size, c.placement);
    c.column_step = column_steps.back();
    c.rows_fastest = FinestStep(c.row_steps) < FinestStep(column_steps) ? 1 : 0;
    c.first_column = groups_.begin.back() * c_.columns + columns_.begin.back();
    c.group_columns = c_.columns;
  }

  const IgemmMapping& mapping_;
  const gpu::IgemmShape& kernel_;
  const SubProblem& sub_;
  const kernels::Correlation& c_;
  const TensorSpans tensors_;
  const int output_size_;
  const Lowering::Steps group_steps_;
  const PerDim<int64_t> whole_k_;
  const Box rows_;
  const Box columns_;
  const Box groups_;
  Box k_;
  gpu::Job job_ = {};
};

}  // namespace

absl::Status ForEachJob(const Shape& shape, const IgemmMapping& mapping,
                        int32_t slices, const Arguments& arguments,
                        JobVisitor visit) {
  const Lowering lowering(shape, false);
  const DimOrder& order = mapping.rows.order;
  const PerDim<int64_t> row_counts = CountBoxes(
      order.Pick(lowering.LargestSubProblem().rows), mapping.rows.box);
  const int64_t phases = PhaseCount(shape);
  const int64_t columns = GroupColumns(shape);
  for (int64_t job = 0; job < mapping.jobs; ++job) {
    int64_t number = job;
    const auto take_index = [&number](int64_t count) {
      const int64_t dim = number % count;
      number /= count;
      return dim;
    };
    SubProblem sub = lowering.Lower(0, take_index(phases));
    if (mapping.taps_ascend) MakeTapsAscend(sub);
    const Box column_box =
        NthRange(take_index(DivideRoundingUp(columns, mapping.columns)),
                 mapping.columns, columns);
    const Box row_box =
        NthBox(take_index(Product(row_counts)), row_counts, mapping.rows.box,
               order.Pick(sub.correlation.rows));
    if (std::ranges::min(row_box.size) < 1) continue;
    absl::Status status =
        visit(JobWriter(shape, mapping, sub, row_box, column_box,
                        NthRange(number, mapping.groups, shape.groups))
                  .Write(slices, arguments),
              {row_box, column_box});
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace kiln::internal
