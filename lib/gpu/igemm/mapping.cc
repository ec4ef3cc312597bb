#include "lib/gpu/igemm/mapping.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "lib/core/lowering.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::Load;
using kernels::Correlation;
using kernels::DivideRoundingUp;

// Rows and depth each get half of a coordinate's span. A run's coordinate can
// count through a whole box, so this bounds volumes too. Holes multiply a
// volume by at most 16, which leaves every number below the Divisor's 2^31.
constexpr int64_t kMaxMove = gpu::kMaxCoordinateSpan / 2;

// Leaves a job at least 64 tiles of rows.
constexpr int64_t kMaxColumnTiles = kMaxJobTiles / 64;

constexpr int64_t kMaxGridY = 65535;

// Whether the tensor's `own_axis` is faster than all its spatial axes.
bool IsChannelsLast(const kernels::Digits& strides, size_t own_axis) {
  return std::all_of(strides.begin() + kFirstSpatialAxis, strides.end(),
                     [&](int64_t stride) {
                       return stride == 0 || stride > strides[own_axis];
                     });
}

// Whether some tap of some phase falls outside A.
bool HasBorder(const Shape& shape, size_t axis) {
  const int64_t reach = (shape.output[axis] - 1) * shape.stride[axis] +
                        (shape.filter[axis] - 1) * shape.dilation[axis] + 1;
  if (shape.pad[axis] != 0) return true;
  if (shape.direction != Direction::kBackwardData) {
    return reach > shape.input[axis];
  }
  return shape.filter[axis] > 1 || shape.stride[axis] > 1 ||
         shape.output[axis] != shape.input[axis];
}

}  // namespace

PerDigit<Wide> AStrides(const Correlation& correlation, const DigitOrder& order,
                        const kernels::Digits& steps) {
  PerDigit<Wide> strides;
  for (size_t digit = 0; digit < gpu::kDigits; ++digit) {
    const size_t axis = order.Axis(digit);
    strides[digit] = Wide{steps[axis]} * correlation.a_strides[axis];
  }
  return strides;
}

int64_t IgemmMapping::Stretch() const {
  if (!shape.HasWideLoads() || !depth.order.spatial_first) return 1;
  // A step in which the channels wrap is a stretch of its own.
  const int64_t step = gpu::StepElements(shape.element);
  const int64_t channels = depth.box.back();
  return std::max<int64_t>(channels / step / (channels % step == 0 ? 1 : 2), 1);
}

IgemmMapper::IgemmMapper(const Shape& shape)
    : shape_(shape),
      largest_(Lowering(shape, false).LargestPiece()),
      chunk_(gpu::ChunkElements(GpuElementOf(shape.type))) {
  for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
    has_border_[kFirstSpatialAxis + axis] = HasBorder(shape, axis);
  }
  // With one tap the orders are the same, but only this one has stretches.
  const bool channels_last =
      IsChannelsLast(largest_.a_strides, kDepthAxis) ||
      kernels::Volume(largest_.depth) == largest_.depth[kDepthAxis];
  depth_options_ = {StudyDepth({kDepthAxis, channels_last}),
                    StudyDepth({kDepthAxis, !channels_last})};
  // Samples always count slowest.
  row_order_ = {kRowAxis, shape.direction == Direction::kBackwardWeights &&
                              IsChannelsLast(largest_.a_strides, kRowAxis)};
  row_run_ = RowRun(row_order_);
}

bool IgemmMapper::FillsChunk(const DigitOrder& order, const Run& run) const {
  return (run.has_border ? largest_.extent[order.Axis(run.first_digit)]
                         : run.length) >= chunk_;
}

IgemmMapper::DepthOption IgemmMapper::StudyDepth(
    const DigitOrder& order) const {
  const int size = gpu::SizeOf(GpuElementOf(shape_.type));
  const PerDigit<int64_t> sizes = order.Pick(largest_.depth);
  const PerDigit<Wide> a = AStrides(largest_, order, largest_.depth_step);
  const PerDigit<Wide> b = Widen(order.Pick(largest_.b_strides));
  // The larger share goes to the index with the channels, which in a huge image
  // lie furthest apart.
  const int64_t share =
      kMaxSpanBytes / 4 *
      (shape_.direction == Direction::kBackwardWeights ? 1 : 3);
  std::array<Budget, 3> budgets = {
      Budget{InBytes(a, size), share}, Budget{InBytes(b, size), share},
      Budget{Widen(order.Pick(largest_.depth_step)), kMaxMove - 1}};
  const PerDigit<int64_t> box = FitBox(sizes, kMaxMove, budgets);

  const auto if_usable = [&](const std::optional<Run>& run) {
    // A run's coordinate does not follow the segments.
    bool usable = run.has_value() && FillsChunk(order, *run) &&
                  std::equal(box.begin() + run->first_digit, box.end(),
                             sizes.begin() + run->first_digit);
    if (usable && run->has_border && run->length % chunk_ != 0) {
      // The load that ends where the holes begin must not start in the padding.
      const size_t axis = order.Axis(run->first_digit) - kFirstSpatialAxis;
      usable = run->length - shape_.pad[axis] >= chunk_;
    }
    return usable ? run : std::nullopt;
  };
  return {.layout = {order, box},
          .sizes = sizes,
          .a_bytes_left = kMaxSpanBytes - share + budgets[0].left,
          .b_bytes_left = kMaxSpanBytes - share + budgets[1].left,
          .a_run = if_usable(FindRun(sizes, a, order.Pick(has_border_))),
          .b_run = if_usable(FindRun(sizes, b, {}))};
}

std::optional<Run> IgemmMapper::RowRun(const DigitOrder& order) const {
  PerDigit<int64_t> sizes = order.Pick(largest_.rows);
  // A run across samples would let the batch decide the kernel.
  if (shape_.direction != Direction::kBackwardWeights) sizes[0] = 1;
  const std::optional<Run> run =
      FindRun(sizes, AStrides(largest_, order, largest_.row_step),
              order.Pick(has_border_));
  return run.has_value() && FillsChunk(order, *run) ? run : std::nullopt;
}

bool IgemmMapper::ChooseDepth(const DepthOption& option,
                              IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.shape;
  if (kernel.a_load == Load::kOuter && mapping.a_run.has_border) {
    // The taps move along this run too.
    const size_t axis = row_order_.Axis(mapping.a_run.first_digit);
    for (size_t digit = 0; digit < gpu::kDigits; ++digit) {
      if (option.layout.order.Axis(digit) == axis &&
          option.layout.box[digit] < option.sizes[digit]) {
        return false;
      }
    }
  }
  // Both inputs have the same holes, so the shorter run sets them.
  std::optional<Run> shared;
  if (kernel.a_load == Load::kDepth) {
    if (!option.a_run.has_value()) return false;
    shared = option.a_run;
  }
  if (kernel.b_load == Load::kDepth) {
    if (!option.b_run.has_value()) return false;
    if (!shared.has_value() || option.b_run->length < shared->length) {
      shared = option.b_run;
    }
    mapping.b_run = {shared->first_digit, shared->length};
  }
  mapping.depth = option.layout;
  if (shared.has_value()) {
    if (kernel.a_load == Load::kDepth) mapping.a_run = *shared;
    mapping.depth.first_run_digit = shared->first_digit;
    mapping.depth.chunk = chunk_;
  }
  mapping.segments = Product(CountBoxes(option.sizes, option.layout.box));
  mapping.steps = DivideRoundingUp(mapping.depth.Count(mapping.depth.box),
                                   gpu::StepElements(kernel.element));
  return true;
}

void IgemmMapper::CutOutputs(const DepthOption& option,
                             IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.shape;
  const DigitOrder& order = mapping.rows.order;
  const int size = gpu::SizeOf(kernel.element);
  const int output_size = gpu::OutputSizeOf(kernel.element);

  constexpr int64_t kRowReserve = kMaxSpanBytes / 4;
  std::array<Budget, 2> column_budgets = {
      Budget{InBytes({0, 0, 0, largest_.b_column_stride}, size),
             option.b_bytes_left},
      Budget{InBytes({0, 0, 0, largest_.c_column_stride}, output_size),
             kMaxSpanBytes - kRowReserve}};
  mapping.columns = FitBox({1, 1, 1, largest_.columns},
                           std::min(kMaxColumnTiles * kernel.columns, kMaxMove),
                           column_budgets)
                        .back();
  const int64_t column_tiles =
      DivideRoundingUp(mapping.columns, kernel.columns);

  const PerDigit<int64_t> rows = order.Pick(largest_.rows);
  std::array<Budget, 3> row_budgets = {
      Budget{InBytes(AStrides(largest_, order, largest_.row_step), size),
             option.a_bytes_left},
      Budget{InBytes(Widen(order.Pick(largest_.c_strides)), output_size),
             kRowReserve + column_budgets[1].left},
      Budget{Widen(order.Pick(largest_.row_step)), kMaxMove - 1}};
  const int64_t grid_rows =
      kMaxJobTiles / column_tiles * kernel.rows / mapping.rows.chunk;
  mapping.rows.box = FitBox(rows, std::min(grid_rows, kMaxMove), row_budgets);

  const int64_t group_tiles =
      column_tiles *
      DivideRoundingUp(mapping.rows.Count(mapping.rows.box), kernel.rows);
  mapping.groups =
      std::min({shape_.groups, kMaxJobTiles / group_tiles,
                mapping.kernel == nullptr ? kMaxGridY : kMaxJobTiles});
  mapping.tiles = mapping.groups * group_tiles;
  // The phases round up, so this can be a few times the count of outputs.
  mapping.jobs = static_cast<int64_t>(std::min(
      Wide{PhaseCount(shape_)} * Product(CountBoxes(rows, mapping.rows.box)) *
          DivideRoundingUp(largest_.columns, mapping.columns) *
          DivideRoundingUp(shape_.groups, mapping.groups),
      Wide{1} << 62));
}

std::optional<IgemmMapping> IgemmMapper::Map(const gpu::Kernel& kernel) const {
  if (kernel.shape.b_load == Load::kOuter &&
      (largest_.b_column_stride != 1 || largest_.columns < chunk_)) {
    return std::nullopt;
  }
  IgemmMapping mapping;
  mapping.kernel = &kernel;
  mapping.shape = kernel.shape;
  mapping.rows.order = row_order_;
  if (kernel.shape.a_load == Load::kOuter) {
    if (!row_run_.has_value()) return std::nullopt;
    mapping.a_run = *row_run_;
    mapping.rows.first_run_digit = row_run_->first_digit;
    mapping.rows.chunk = chunk_;
  }
  for (const DepthOption& option : depth_options_) {
    if (!ChooseDepth(option, mapping)) continue;
    CutOutputs(option, mapping);
    return mapping;
  }
  return std::nullopt;
}

IgemmMapping IgemmMapper::MapForWinograd() const {
  IgemmMapping mapping;
  mapping.shape = {GpuElementOf(shape_.type), 32, 32, Load::kGather,
                   Load::kGather};
  const DepthOption& option =
      depth_options_[depth_options_[0].layout.order.spatial_first ? 0 : 1];
  ChooseDepth(option, mapping);
  CutOutputs(option, mapping);
  return mapping;
}

}  // namespace kiln::internal
