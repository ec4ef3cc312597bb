#include "lib/gpu/igemm/jobs.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kiln/internal/shape.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::kDigits;
using gpu::Load;
using kernels::DivideRoundingUp;

// One digit, as the columns and the groups are.
Box NthRange(int64_t number, int64_t size, int64_t whole) {
  return {{0, 0, 0, number * size},
          {1, 1, 1, std::min(size, whole - number * size)}};
}

// The coordinate of a run without a border is the place in it.
void FollowRun(const Run& run, const PerDigit<int64_t>& whole, const Box& box,
               gpu::Steps& steps, gpu::Input& input) {
  PerDigit<Wide> pitches = {};
  int64_t origin = 0;
  int64_t length = 1;
  for (size_t digit = kDigits; digit-- > run.first_digit;) {
    pitches[digit] = length;
    origin += box.begin[digit] * length;
    length *= whole[digit];
  }
  steps.run = StepsWithin(box, pitches);
  input.run = gpu::Range::Narrow(origin, length);
}

// The least stride of the digits that move.
Wide FinestStep(const gpu::Digits& steps) {
  Wide finest = std::numeric_limits<int64_t>::max();
  for (const int32_t step : steps) {
    if (step != 0) finest = std::min(finest, Wide{std::max(step, -step)});
  }
  return finest;
}

// Makes every depth_step positive, by walking those taps from the last.
void MakeTapsAscend(Piece& piece) {
  kernels::Correlation& c = piece.correlation;
  for (size_t i = 0; i < kernels::kAxes; ++i) {
    if (c.depth_step[i] >= 0) continue;
    c.origin[i] += (c.depth[i] - 1) * c.depth_step[i];
    piece.b_offset += (c.depth[i] - 1) * c.b_strides[i];
    c.depth_step[i] = -c.depth_step[i];
    c.b_strides[i] = -c.b_strides[i];
  }
}

// Makes one job.
class JobWriter {
 public:
  JobWriter(const Shape& shape, const IgemmMapping& mapping, const Piece& piece,
            const Box& rows, const Box& columns, const Box& groups)
      : mapping_(mapping),
        kernel_(mapping.shape),
        piece_(piece),
        c_(piece.correlation),
        tensors_(SpansOf(shape)),
        group_steps_(Lowering(shape, false).PartSteps()),
        whole_depth_(mapping.depth.order.Pick(c_.depth)),
        rows_(rows),
        columns_(columns),
        groups_(groups) {
    for (size_t digit = 0; digit < kDigits; ++digit) {
      depth_.size[digit] =
          std::clamp<int64_t>(whole_depth_[digit], 1, mapping.depth.box[digit]);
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
    job_.segments = CutIntoSegments(whole_depth_, depth_);
    job_.depth = mapping_.depth.Number(depth_.size);
    const auto& pitches = job_.depth.pitches;
    if (mapping_.depth.order.spatial_first &&
        std::ranges::all_of(pitches, [&](const gpu::Divisor& pitch) {
          return pitch.value() % pitches.back().value() == 0;
        })) {
      job_.stretch_pitch = pitches.back();
    }
    job_.steps = static_cast<int32_t>(DivideRoundingUp(
        mapping_.depth.Count(depth_.size), gpu::StepElements(kernel_.element)));
    job_.slice_steps =
        static_cast<int32_t>(DivideRoundingUp(job_.steps, slices));
  }

  gpu::Placement PlaceGroups(const void* data, int64_t elements, int size,
                             int64_t offset, int64_t group_step) const {
    return Place(data, elements, size,
                 offset + group_step * groups_.begin.back(), group_step);
  }

  // All but the run and the borders. `input` must have its placement.
  void WriteInput(Load load, const Box& outer,
                  const PerDigit<Wide>& outer_strides,
                  const PerDigit<Wide>& depth_strides,
                  gpu::Input& input) const {
    const int size = gpu::SizeOf(kernel_.element);
    input.outer.offset = AddIndex(outer, outer_strides, size, input.placement);
    input.depth.offset = AddIndex(depth_, depth_strides, size, input.placement);
    input.segment_steps = SegmentStepsOf(depth_, depth_strides, size);
    input.gathers_across =
        FinestStep(input.outer.offset) < FinestStep(input.depth.offset) ? 1 : 0;
    input.run_length = 4 * gpu::kMaxCoordinateSpan;  // No Range is longer.
    if (load != Load::kGather) {
      // A load may be moved by less than a chunk, and is a chunk long.
      input.placement.reach_begin -= gpu::kChunkBytes;
      input.placement.reach_end += 2 * gpu::kChunkBytes;
    }
  }

  void WriteA(const void* data) {
    const DigitOrder& row_order = mapping_.rows.order;
    const DigitOrder& depth_order = mapping_.depth.order;
    const int size = gpu::SizeOf(kernel_.element);
    gpu::Input& a = job_.a;
    a.placement =
        PlaceGroups(data, tensors_.a, size, piece_.a_offset, group_steps_.a);
    WriteInput(kernel_.a_load, rows_, AStrides(c_, row_order, c_.row_step),
               AStrides(c_, depth_order, c_.depth_step), a);
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      const size_t axis = kFirstSpatialAxis + i;
      a.placement.origin +=
          static_cast<uint64_t>(c_.origin[axis]) * c_.a_strides[axis] * size;
      WriteBorder(i, row_order.Digit(axis), depth_order.Digit(axis));
    }

    if (kernel_.a_load == Load::kGather) return;
    const Run& run = mapping_.a_run;
    const bool along_depth = kernel_.a_load == Load::kDepth;
    if (run.has_border) {
      TurnBorderIntoRun(
          (along_depth ? depth_order : row_order).Axis(run.first_digit));
      if (along_depth && run.length % mapping_.depth.chunk != 0) {
        a.run_length = static_cast<int32_t>(run.length);
      }
    } else if (along_depth) {
      FollowRun(run, whole_depth_, depth_, a.depth, a);
    } else {
      FollowRun(run, row_order.Pick(c_.rows), rows_, a.outer, a);
    }
  }

  void WriteBorder(size_t i, size_t row_digit, size_t depth_digit) {
    const size_t axis = kFirstSpatialAxis + i;
    const int64_t row_step = c_.row_step[axis];
    const int64_t depth_step = c_.depth_step[axis];
    const int64_t taps = depth_.size[depth_digit];
    job_.borders[i] = {
        .origin = c_.origin[axis] + rows_.begin[row_digit] * row_step,
        .extent = c_.extent[axis],
        .segment_step = taps < c_.depth[axis] ? taps * depth_step : 0};
    job_.a.outer.border[i] =
        rows_.size[row_digit] > 1 ? static_cast<int32_t>(row_step) : 0;
    job_.a.depth.border[i] = taps > 1 ? static_cast<int32_t>(depth_step) : 0;
  }

  // A chunk may start outside this border and end inside, which only the run's
  // test allows for.
  void TurnBorderIntoRun(size_t axis) {
    const size_t i = axis - kFirstSpatialAxis;
    gpu::Input& a = job_.a;
    a.run = gpu::Range::Narrow(job_.borders[i].origin, job_.borders[i].extent);
    a.outer.run[mapping_.rows.order.Digit(axis)] = a.outer.border[i];
    a.depth.run[mapping_.depth.order.Digit(axis)] = a.depth.border[i];
    job_.borders[i] = {.origin = 0, .extent = 1, .segment_step = 0};
    a.outer.border[i] = a.depth.border[i] = 0;
  }

  void WriteB(const void* data) {
    gpu::Input& b = job_.b;
    b.placement = PlaceGroups(data, tensors_.b, gpu::SizeOf(kernel_.element),
                              piece_.b_offset, group_steps_.b);
    WriteInput(kernel_.b_load, columns_, {0, 0, 0, c_.b_column_stride},
               Widen(mapping_.depth.order.Pick(c_.b_strides)), b);
    if (kernel_.b_load == Load::kDepth) {
      FollowRun(mapping_.b_run, whole_depth_, depth_, b.depth, b);
    } else if (kernel_.b_load == Load::kOuter) {
      FollowRun(Run(), {1, 1, 1, c_.columns}, columns_, b.outer, b);
    }
  }

  void WriteC(void* data) {
    const int size = gpu::OutputSizeOf(kernel_.element);
    gpu::Output& c = job_.c;
    c.placement =
        PlaceGroups(data, tensors_.c, size, piece_.c_offset, group_steps_.c);
    c.row_steps = AddIndex(rows_, Widen(mapping_.rows.order.Pick(c_.c_strides)),
                           size, c.placement);
    const gpu::Digits column_steps =
        AddIndex(columns_, {0, 0, 0, c_.c_column_stride}, size, c.placement);
    c.column_step = column_steps.back();
    c.rows_fastest = FinestStep(c.row_steps) < FinestStep(column_steps) ? 1 : 0;
    c.first_column = groups_.begin.back() * c_.columns + columns_.begin.back();
    c.group_columns = c_.columns;
  }

  const IgemmMapping& mapping_;
  const gpu::IgemmShape& kernel_;
  const Piece& piece_;
  const kernels::Correlation& c_;
  const TensorSpans tensors_;
  const Lowering::Steps group_steps_;
  const PerDigit<int64_t> whole_depth_;
  const Box rows_;
  const Box columns_;
  const Box groups_;
  Box depth_;
  gpu::Job job_ = {};
};

}  // namespace

absl::Status ForEachJob(
    const Shape& shape, const IgemmMapping& mapping, int32_t slices,
    const Arguments& arguments,
    absl::FunctionRef<absl::Status(const gpu::Job&)> visit) {
  const Lowering lowering(shape, false);
  const DigitOrder& order = mapping.rows.order;
  const PerDigit<int64_t> row_counts =
      CountBoxes(order.Pick(lowering.LargestPiece().rows), mapping.rows.box);
  const int64_t phases = PhaseCount(shape);
  const int64_t columns = GroupColumns(shape);
  for (int64_t job = 0; job < mapping.jobs; ++job) {
    int64_t number = job;
    const auto take_digit = [&number](int64_t count) {
      const int64_t digit = number % count;
      number /= count;
      return digit;
    };
    Piece piece = lowering.Lower(0, take_digit(phases));
    if (mapping.kernel == nullptr) MakeTapsAscend(piece);
    const Box column_box =
        NthRange(take_digit(DivideRoundingUp(columns, mapping.columns)),
                 mapping.columns, columns);
    const Box row_box =
        NthBox(take_digit(Product(row_counts)), row_counts, mapping.rows.box,
               order.Pick(piece.correlation.rows));
    if (std::ranges::min(row_box.size) < 1) continue;
    absl::Status status =
        visit(JobWriter(shape, mapping, piece, row_box, column_box,
                        NthRange(number, mapping.groups, shape.groups))
                  .Write(slices, arguments));
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace kiln::internal
