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
#include "kiln/internal/type_table.h"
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
bool IsChannelsLast(const kernels::PerAxis& strides, size_t own_axis) {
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

PerDim<Wide> AStrides(const Correlation& correlation, const DimOrder& order,
                      const kernels::PerAxis& steps) {
  PerDim<Wide> strides;
  for (size_t dim = 0; dim < gpu::kDims; ++dim) {
    const size_t axis = order.Axis(dim);
    strides[dim] = Wide{steps[axis]} * correlation.a_strides[axis];
  }
  return strides;
}

int64_t IgemmMapping::ChannelLoopSteps() const {
  if (!shape.HasWideLoads() || !k.order.spatial_first) return 1;
  // A step in which the channels wrap is a channel loop of its own.
  const int64_t step = gpu::StepElements(shape.type);
  const int64_t channels = k.box.back();
  return std::max<int64_t>(channels / step / (channels % step == 0 ? 1 : 2), 1);
}

IgemmMapper::IgemmMapper(const Shape& shape)
    : shape_(shape),
      largest_(Lowering(shape, false).LargestSubProblem()),
      chunk_(gpu::ChunkElements(shape.type)) {
  for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
    has_border_[kFirstSpatialAxis + axis] = HasBorder(shape, axis);
  }
  // With one tap the orders are the same, but only this one has channel loops.
  const bool channels_last = IsChannelsLast(largest_.a_strides, kKAxis) ||
                             kernels::Volume(largest_.k) == largest_.k[kKAxis];
  k_options_ = {StudyK({kKAxis, channels_last}),
                StudyK({kKAxis, !channels_last})};
  // Samples always count slowest.
  row_order_ = {kRowAxis, shape.direction == Direction::kBackwardWeights &&
                              IsChannelsLast(largest_.a_strides, kRowAxis)};
  row_contiguous_ = RowContiguous(row_order_);
}

bool IgemmMapper::FillsChunk(const DimOrder& order,
                             const Contiguous& contiguous) const {
  return (contiguous.has_border
              ? largest_.extent[order.Axis(contiguous.first_dim)]
              : contiguous.length) >= chunk_;
}

IgemmMapper::KOption IgemmMapper::StudyK(const DimOrder& order) const {
  const int size = SizeOf(shape_.type);
  const PerDim<int64_t> sizes = order.Pick(largest_.k);
  const PerDim<Wide> a = AStrides(largest_, order, largest_.k_step);
  const PerDim<Wide> b = Widen(order.Pick(largest_.b_strides));
  // The larger share goes to the index with the channels, which in a huge image
  // lie furthest apart.
  const int64_t share =
      kMaxSpanBytes / 4 *
      (shape_.direction == Direction::kBackwardWeights ? 1 : 3);
  std::array<Budget, 3> budgets = {
      Budget{InBytes(a, size), share}, Budget{InBytes(b, size), share},
      Budget{Widen(order.Pick(largest_.k_step)), kMaxMove - 1}};
  const PerDim<int64_t> box = FitBox(sizes, kMaxMove, budgets);

  const auto if_usable = [&](const std::optional<Contiguous>& contiguous) {
    // A run's coordinate does not follow the segments.
    bool usable = contiguous.has_value() && FillsChunk(order, *contiguous) &&
                  std::equal(box.begin() + contiguous->first_dim, box.end(),
                             sizes.begin() + contiguous->first_dim);
    if (usable && contiguous->has_border && contiguous->length % chunk_ != 0) {
      // The load that ends where the holes begin must not start in the padding.
      const size_t axis = order.Axis(contiguous->first_dim) - kFirstSpatialAxis;
      usable = contiguous->length - shape_.pad[axis] >= chunk_;
    }
    return usable ? contiguous : std::nullopt;
  };
  return {.layout = {order, box},
          .sizes = sizes,
          .a_bytes_left = kMaxSpanBytes - share + budgets[0].left,
          .b_bytes_left = kMaxSpanBytes - share + budgets[1].left,
          .a_contiguous =
              if_usable(FindContiguous(sizes, a, order.Pick(has_border_))),
          .b_contiguous = if_usable(FindContiguous(sizes, b, {}))};
}

std::optional<Contiguous> IgemmMapper::RowContiguous(
    const DimOrder& order) const {
  PerDim<int64_t> sizes = order.Pick(largest_.rows);
  // A run across samples would let the batch decide the kernel.
  if (shape_.direction != Direction::kBackwardWeights) sizes[0] = 1;
  const std::optional<Contiguous> contiguous =
      FindContiguous(sizes, AStrides(largest_, order, largest_.row_step),
                     order.Pick(has_border_));
  return contiguous.has_value() && FillsChunk(order, *contiguous)
             ? contiguous
             : std::nullopt;
}

bool IgemmMapper::ChooseK(const KOption& option, IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.shape;
  if (kernel.a_load == Load::kOuter && mapping.a_contiguous.has_border) {
    // The taps move along this run too.
    const size_t axis = row_order_.Axis(mapping.a_contiguous.first_dim);
    for (size_t dim = 0; dim < gpu::kDims; ++dim) {
      if (option.layout.order.Axis(dim) == axis &&
          option.layout.box[dim] < option.sizes[dim]) {
        return false;
      }
    }
  }
  // Both inputs have the same holes, so the shorter run sets them.
  std::optional<Contiguous> shared;
  if (kernel.a_load == Load::kAlongK) {
    if (!option.a_contiguous.has_value()) return false;
    shared = option.a_contiguous;
  }
  if (kernel.b_load == Load::kAlongK) {
    if (!option.b_contiguous.has_value()) return false;
    if (!shared.has_value() || option.b_contiguous->length < shared->length) {
      shared = option.b_contiguous;
    }
    mapping.b_contiguous = {shared->first_dim, shared->length};
  }
  mapping.k = option.layout;
  if (shared.has_value()) {
    if (kernel.a_load == Load::kAlongK) mapping.a_contiguous = *shared;
    mapping.k.first_contiguous_dim = shared->first_dim;
    mapping.k.chunk = chunk_;
  }
  mapping.segments = Product(CountBoxes(option.sizes, option.layout.box));
  mapping.steps = DivideRoundingUp(mapping.k.Count(mapping.k.box),
                                   gpu::StepElements(kernel.type));
  return true;
}

void IgemmMapper::CutOutputs(const KOption& option,
                             IgemmMapping& mapping) const {
  const gpu::IgemmShape& kernel = mapping.shape;
  const DimOrder& order = mapping.rows.order;
  const int size = SizeOf(kernel.type);
  const int output_size = gpu::OutputSizeOf(kernel.type);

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

  const PerDim<int64_t> rows = order.Pick(largest_.rows);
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
    if (!row_contiguous_.has_value()) return std::nullopt;
    mapping.a_contiguous = *row_contiguous_;
    mapping.rows.first_contiguous_dim = row_contiguous_->first_dim;
    mapping.rows.chunk = chunk_;
  }
  for (const KOption& option : k_options_) {
    if (!ChooseK(option, mapping)) continue;
    CutOutputs(option, mapping);
    return mapping;
  }
  return std::nullopt;
}

IgemmMapping IgemmMapper::MapForWinograd() const {
  IgemmMapping mapping;
  mapping.shape = {shape_.type, 32, 32, Load::kGather, Load::kGather};
  const KOption& option =
      k_options_[k_options_[0].layout.order.spatial_first ? 0 : 1];
  ChooseK(option, mapping);
  CutOutputs(option, mapping);
  return mapping;
}

}  // namespace kiln::internal
