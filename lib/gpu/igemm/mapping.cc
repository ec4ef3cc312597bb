#include "lib/gpu/igemm/mapping.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/access.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::Load;
using kernels::Correlation;
using kernels::DivideRoundingUp;

// How far a job's rows, or a segment's K, may move a coordinate: each gets half
// of its span. The coordinate of a contiguous range can count through a whole
// box, so this bounds the volume of boxes too. Holes multiply a volume by at
// most 16, which leaves every index below the 2^31 that a Divisor takes.
constexpr int64_t kMaxMove = gpu::kMaxCoordinateSpan / 2;

// Leaves a job at least 64 tiles of rows.
constexpr int64_t kMaxColumnTiles = kMaxJobTiles / 64;

// Whether the tensor's `own_axis` is faster than all its spatial axes.
bool IsChannelsLast(const kernels::PerAxis& strides, size_t own_axis) {
  return std::all_of(strides.begin() + kFirstSpatialAxis, strides.end(),
                     [&](int64_t stride) {
                       return stride == 0 || stride > strides[own_axis];
                     });
}

// Whether some tap of some phase may fall outside A.
bool HasBorder(const Shape& shape, size_t axis) {
  if (shape.pad[axis] != 0) return true;
  if (shape.direction == Direction::kBackwardData) {
    return shape.filter[axis] > 1 || shape.stride[axis] > 1 ||
           shape.output[axis] != shape.input[axis];
  }
  const int64_t reach = (shape.output[axis] - 1) * shape.stride[axis] +
                        (shape.filter[axis] - 1) * shape.dilation[axis] + 1;
  return reach > shape.input[axis];
}

// Whether the correlation is so far inside every budget that none can force a
// cut, whatever the order of the dims. The least share of a window is a
// quarter.
bool IsSmall(const Shape& shape, const Correlation& c) {
  Wide a = 0;
  Wide b = Wide{c.columns - 1} * c.b_column_stride;
  Wide output = Wide{c.columns - 1} * c.c_column_stride;
  int64_t moves = 0;
  for (size_t i = 0; i < kernels::kAxes; ++i) {
    // A Shape keeps both products below 2^62.
    const int64_t move =
        (c.rows[i] - 1) * c.row_step[i] + (c.k[i] - 1) * std::abs(c.k_step[i]);
    if (move >= kMaxMove - moves) return false;
    moves += move;
    a += Wide{move} * c.a_strides[i];
    b += Wide{c.k[i] - 1} * c.b_strides[i];
    output += Wide{c.rows[i] - 1} * c.c_strides[i];
  }
  return std::max(std::max(a, b) * SizeOf(shape.type),
                  output * SizeOf(shape.output_type)) <= kMaxSpanBytes / 4 &&
         std::max({kernels::Volume(c.rows), kernels::Volume(c.k), c.columns}) <=
             kMaxMove;
}

}  // namespace

PerDim<Wide> AStrides(const Correlation& correlation, const DimOrder& order,
                      const kernels::PerAxis& steps) {
  PerDim<Wide> strides;
  for (size_t dim = 0; dim < gpu::kDims; ++dim) {
    const size_t axis = order.Axis(dim);
    strides[dim] = Wide{steps[axis]} * correlation.a_strides[axis];
  }
  return strides;
}

IgemmMapper::IgemmMapper(const Request& request, const Slab& slab)
    : shape_(request.shape),
      largest_(request.largest),
      slab_(slab),
      family_(Access::GpuOf(request.target).family),
      phases_(request.phases),
      chunk_(gpu::ChunkElements(shape_.type)),
      is_small_(IsSmall(shape_, largest_)) {
  for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
    has_border_[kFirstSpatialAxis + axis] = HasBorder(shape_, axis);
  }

  // In backward weights the rows' own axis is the channel, which may count
  // fastest. Otherwise it is the sample, which always counts slowest.
  row_order_ = {kRowAxis, shape_.direction == Direction::kBackwardWeights &&
                              IsChannelsLast(largest_.a_strides, kRowAxis)};
  row_contiguous_ = FindRowRange();

  // With one tap the two orders number K alike, but only the one with the
  // channel last has a channel loop.
  const bool channels_last = IsChannelsLast(largest_.a_strides, kKAxis) ||
                             kernels::SpatialVolume(largest_.k) == 1;
  k_options_ = {StudyK({kKAxis, channels_last}),
                StudyK({kKAxis, !channels_last})};

  for (const Load a : {Load::kGather, Load::kAlongK, Load::kOuter}) {
    for (const Load b : {Load::kGather, Load::kAlongK, Load::kOuter}) {
      orders_for_loads_[LoadsIndex(a, b)] =
          static_cast<int8_t>(Suits(k_options_[0], a, b)   ? 0
                              : Suits(k_options_[1], a, b) ? 1
                                                           : -1);
    }
  }
  order_for_whole_chunks_ = HasWholeChunks(k_options_[0])   ? 0
                            : HasWholeChunks(k_options_[1]) ? 1
                                                            : -1;
}

// A load that overhangs its range is moved back inside, so the range must have
// a whole chunk in memory. Along a border, that is the tensor's own extent.
bool IgemmMapper::FillsChunk(const DimOrder& order,
                             const ContiguousRange& range) const {
  return (range.has_border ? largest_.extent[order.Axis(range.first_dim)]
                           : range.length) >= chunk_;
}

std::optional<ContiguousRange> IgemmMapper::FindRowRange() const {
  PerDim<int64_t> sizes = row_order_.Pick(largest_.rows);
  // A range that went on across samples would let the batch decide the kernel.
  if (shape_.direction != Direction::kBackwardWeights) sizes[0] = 1;
  const std::optional<ContiguousRange> range =
      FindContiguous(sizes, AStrides(largest_, row_order_, largest_.row_step),
                     row_order_.Pick(has_border_));
  return range.has_value() && FillsChunk(row_order_, *range) ? range
                                                             : std::nullopt;
}

IgemmMapper::KOption IgemmMapper::StudyK(const DimOrder& order) const {
  KOption option;
  option.order = order;
  option.sizes = order.Pick(largest_.k);
  CutIntoSegments(option);
  const auto a =
      FindContiguous(option.sizes, AStrides(largest_, order, largest_.k_step),
                     order.Pick(has_border_));
  if (CanFollowAlongK(option, a)) option.a_contiguous = a;
  const auto b =
      FindContiguous(option.sizes, Widen(order.Pick(largest_.b_strides)), {});
  if (CanFollowAlongK(option, b)) option.b_contiguous = b;
  return option;
}

void IgemmMapper::CutIntoSegments(KOption& option) const {
  if (is_small_) {
    option.segment = option.sizes;
    option.a_bytes_left = option.b_bytes_left = Wide{kMaxSpanBytes / 4} * 3;
    return;
  }
  const DimOrder& order = option.order;
  const int size = SizeOf(shape_.type);
  // The larger share of a window goes to the index that has the channels, which
  // in a huge image lie furthest apart. In backward weights that is not K.
  const int64_t quarters =
      shape_.direction == Direction::kBackwardWeights ? 1 : 3;
  const int64_t share = kMaxSpanBytes / 4 * quarters;
  std::array<Budget, 3> budgets = {
      Budget{InBytes(AStrides(largest_, order, largest_.k_step), size), share},
      Budget{InBytes(Widen(order.Pick(largest_.b_strides)), size), share},
      Budget{Widen(order.Pick(largest_.k_step)), kMaxMove - 1}};
  option.segment = FitBox(option.sizes, kMaxMove, budgets);
  const auto& [a, b, coordinate] = budgets;
  option.a_bytes_left = kMaxSpanBytes - share + a.left;
  option.b_bytes_left = kMaxSpanBytes - share + b.left;
}

bool IgemmMapper::CanFollowAlongK(
    const KOption& option, const std::optional<ContiguousRange>& range) const {
  if (!range.has_value() || !FillsChunk(option.order, *range)) return false;
  // The kernel is told a range's bounds once, not for each segment, so no cut
  // may fall inside it.
  for (size_t dim = range->first_dim; dim < gpu::kDims; ++dim) {
    if (option.segment[dim] < option.sizes[dim]) return false;
  }
  if (!range->has_border || range->length % chunk_ == 0) return true;
  // The range's last chunk is moved back to end where the holes begin. It must
  // not then start in the padding, as the first output's would with 9 taps, a
  // pad of 2 and chunks of 8.
  const size_t axis = option.order.Axis(range->first_dim) - kFirstSpatialAxis;
  return range->length - std::max<int64_t>(shape_.pad[axis], 0) >= chunk_;
}

bool IgemmMapper::Suits(const KOption& option, Load a, Load b) const {
  if ((a == Load::kAlongK && !option.a_contiguous.has_value()) ||
      (b == Load::kAlongK && !option.b_contiguous.has_value())) {
    return false;
  }
  if (b == Load::kOuter &&
      (largest_.b_column_stride != 1 || largest_.columns < chunk_)) {
    return false;
  }
  if (a != Load::kOuter) return true;
  if (!row_contiguous_.has_value()) return false;
  if (!row_contiguous_->has_border) return true;
  // The taps of that axis move along the rows' range too, so they must all be
  // in one segment.
  const size_t dim =
      option.order.Dim(row_order_.Axis(row_contiguous_->first_dim));
  return option.segment[dim] == option.sizes[dim];
}

// Both inputs follow the shorter range (see LayOut), so that is the one that
// must not end inside a chunk.
bool IgemmMapper::HasWholeChunks(const KOption& option) const {
  const std::optional<ContiguousRange>& a = option.a_contiguous;
  const std::optional<ContiguousRange>& b = option.b_contiguous;
  return a.has_value() && b.has_value() && !a->has_border &&
         std::min(a->length, b->length) % chunk_ == 0;
}

// Sets the mapping's IgemmLayout, given its kernel and the order of its rows.
void IgemmMapper::LayOut(const KOption& option, IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.kernel;
  if (kernel.a_load == Load::kOuter) {
    KILN_DCHECK(row_contiguous_.has_value());
    mapping.a_contiguous = row_contiguous_.value_or(ContiguousRange());
    mapping.rows.first_contiguous_dim = mapping.a_contiguous.first_dim;
    mapping.rows.chunk = chunk_;
  }

  // A and B are multiplied at the same K, so they must have their holes in the
  // same places. If both are loaded along K, both follow the shorter range. For
  // example, a 3x3 filter's w may be contiguous through all its taps, where x
  // is contiguous only through one tap's channels.
  std::optional<ContiguousRange> shared;
  if (kernel.a_load == Load::kAlongK) shared = option.a_contiguous;
  if (kernel.b_load == Load::kAlongK && option.b_contiguous.has_value() &&
      (!shared.has_value() || option.b_contiguous->length < shared->length)) {
    shared = option.b_contiguous;
  }
  mapping.k = {option.order, option.segment};
  if (shared.has_value()) {
    if (kernel.a_load == Load::kAlongK) mapping.a_contiguous = *shared;
    if (kernel.b_load == Load::kAlongK) {
      mapping.b_contiguous = {shared->first_dim, shared->length};
    }
    mapping.k.first_contiguous_dim = shared->first_dim;
    mapping.k.chunk = chunk_;
  }

  const int64_t step = mapping.step = kernel.StepElements(family_);
  mapping.segments =
      is_small_ ? 1 : Product(CountBoxes(option.sizes, option.segment));
  mapping.steps = DivideRoundingUp(mapping.k.Count(option.segment), step);
  if (kernel.HasWideLoads() && option.order.spatial_first) {
    mapping.channel_loop = ChannelLoopSteps(option.segment.back(), step);
  }
  const auto shifts = [&](const ContiguousRange& range) {
    return range.has_border || (range.length & (chunk_ - 1)) != 0;
  };
  mapping.shifts_a = shifts(mapping.a_contiguous);
  mapping.shifts_b = shifts(mapping.b_contiguous);
}

IgemmMapper::JobBox IgemmMapper::FitJob(const KOption& option,
                                        const IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.kernel;
  const DimOrder& row_order = mapping.rows.order;
  const int size = SizeOf(shape_.type);
  const int output_size = SizeOf(shape_.output_type);
  constexpr int64_t kKeptForRows = kMaxSpanBytes / 4;

  std::array<Budget, 2> column_budgets = {
      Budget{InBytes({0, 0, 0, largest_.b_column_stride}, size),
             option.b_bytes_left},
      Budget{InBytes({0, 0, 0, largest_.c_column_stride}, output_size),
             kMaxSpanBytes - kKeptForRows}};
  const int64_t max_columns =
      std::min(kMaxColumnTiles * kernel.columns, kMaxMove);
  const int64_t columns =
      FitBox({1, 1, 1, std::min(largest_.columns, slab_.columns)}, max_columns,
             column_budgets)
          .back();

  const auto& [b, c] = column_budgets;
  std::array<Budget, 3> row_budgets = {
      Budget{InBytes(AStrides(largest_, row_order, largest_.row_step), size),
             option.a_bytes_left},
      Budget{InBytes(Widen(row_order.Pick(largest_.c_strides)), output_size),
             kKeptForRows + c.left},
      Budget{Widen(row_order.Pick(largest_.row_step)), kMaxMove - 1}};
  // Holes may multiply the rows by as much as a chunk.
  const int64_t row_tiles =
      kMaxJobTiles / DivideRoundingUp(columns, kernel.columns);
  const int64_t max_rows =
      std::min(row_tiles * kernel.rows / mapping.rows.chunk, kMaxMove);
  const kernels::PerAxis& rows = slab_.CutsRows() ? slab_.rows : largest_.rows;
  return {FitBox(row_order.Pick(rows), max_rows, row_budgets), columns};
}

void IgemmMapper::CutIntoJobs(const KOption& option, int64_t max_groups,
                              IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.kernel;
  const PerDim<int64_t> rows = mapping.rows.order.Pick(largest_.rows);
  const auto tiles_of = [&](const JobBox& job) {
    return DivideRoundingUp(job.columns, kernel.columns) *
           DivideRoundingUp(mapping.rows.Count(job.rows), kernel.rows);
  };

  // The usual case is one job for each phase. This test keeps the same
  // margin for holes as FitJob does.
  if (is_small_ && largest_.columns <= kMaxColumnTiles &&
      shape_.groups <= max_groups && !slab_.CutsRows() &&
      !slab_.CutsColumns()) {
    const Wide tiles = Wide{shape_.groups} * tiles_of({rows, largest_.columns});
    if (tiles * mapping.rows.chunk <= kMaxJobTiles) {
      mapping.rows.box = rows;
      mapping.columns = largest_.columns;
      mapping.groups = shape_.groups;
      mapping.tiles = static_cast<int64_t>(tiles);
      mapping.jobs = phases_;
      return;
    }
  }

  const JobBox job = FitJob(option, mapping);
  const int64_t group_tiles = tiles_of(job);
  mapping.rows.box = job.rows;
  mapping.columns = job.columns;
  mapping.groups =
      std::min({shape_.groups, kMaxJobTiles / group_tiles, max_groups});
  mapping.tiles = mapping.groups * group_tiles;
  // The phases round up, so this can be a few times the count of outputs.
  mapping.jobs = static_cast<int64_t>(
      std::min(Wide{phases_} * Product(CountBoxes(rows, job.rows)) *
                   DivideRoundingUp(largest_.columns, job.columns) *
                   DivideRoundingUp(shape_.groups, mapping.groups),
               Wide{1} << 62));
  // Phases count fastest, then the columns, and then the rows.
  if (slab_.CutsColumns()) mapping.b_slabs = mapping.jobs / phases_;
  if (slab_.CutsRows()) {
    mapping.a_slabs = mapping.jobs / phases_ /
                      DivideRoundingUp(largest_.columns, job.columns);
  }
}

IgemmMapping IgemmMapper::Map(const gpu::IgemmShape& kernel) const {
  KILN_DCHECK(Allows(kernel));
  const KOption& option = k_options_[OptionFor(kernel)];
  IgemmMapping mapping;
  mapping.kernel = kernel;
  mapping.rows.order = row_order_;
  LayOut(option, mapping);
  CutIntoJobs(option, kMaxJobTiles, mapping);
  return mapping;
}

IgemmMapping IgemmMapper::MapForWinograd() const {
  // The group is the grid's y.
  constexpr int64_t kMaxGridY = 65535;
  IgemmMapping mapping;
  // No work item has fewer rows or columns, so a job has no more items than it
  // has tiles of this size.
  mapping.kernel = {shape_.type, gpu::kSliceSide, gpu::kSliceSide,
                    Load::kGather, Load::kGather};
  mapping.taps_ascend = true;
  mapping.rows.order = {kRowAxis, /*spatial_first=*/false};
  const KOption& option = k_options_[k_options_[0].order.spatial_first ? 0 : 1];
  LayOut(option, mapping);
  CutIntoJobs(option, kMaxGridY, mapping);
  return mapping;
}

}  // namespace kiln::internal
