#include "lib/gpu/repack/copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/repack/arguments.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"
#include "lib/gpu/repack/fold.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingUp;
using kernels::PerAxis;

// K's share of a launch's window, and its most elements, which keep the grid's
// y below 2^16.
constexpr int64_t kMaxKSpanBytes = kMaxSpanBytes / 4 * 3;
constexpr int64_t kMaxLineLength = int64_t{1} << 20;
// With this, a length times a copy's stride cannot overflow.
constexpr int64_t kMaxLength = int64_t{1} << 30;
constexpr int64_t kMaxCopyElements = int64_t{1} << 29;

GemmOperand Join(DataType type, int64_t first, int64_t second,
                 const Spatial& rest, const Strides& strides) {
  return {type, {first, second, rest[0], rest[1], rest[2]}, strides};
}

GemmOperand SwapFirstTwo(GemmOperand operand) {
  std::swap(operand.lengths[0], operand.lengths[1]);
  std::swap(operand.strides[0], operand.strides[1]);
  return operand;
}

GemmOperand X(const Shape& s) {
  return Join(s.type, s.batch, s.groups * s.in_channels, s.input, s.x_strides);
}
GemmOperand W(const Shape& s) {
  return Join(s.type, s.groups * s.out_channels, s.in_channels, s.filter,
              s.w_strides);
}
GemmOperand Y(const Shape& s) {
  return Join(s.type, s.batch, s.groups * s.out_channels, s.output,
              s.y_strides);
}

// How a copy is cut into launches.
struct Parts {
  explicit Parts(const Copy& copy) {
    const PerAxis& strides = copy.from.strides;
    const int size = SizeOf(copy.from.type);
    order.spatial_first =
        copy.sizes[kRowAxis] > 1 &&
        std::all_of(strides.begin() + kFirstSpatialAxis, strides.end(),
                    [&](int64_t s) { return s == 0 || s > strides[kRowAxis]; });
    const int64_t chunk = gpu::ChunkElements(copy.from.type);
    const int64_t k_step = strides[kKAxis] * size;
    const int64_t most =
        std::min(kMaxKSpanBytes / std::max<int64_t>(k_step, 1), kMaxLineLength);
    length = std::min(copy.sizes[kKAxis], most / chunk * chunk);
    lines = all_lines = order.Pick(copy.sizes);
    // Folded weights are small, and their lines are not the input's.
    if (copy.fold != nullptr) return;
    std::array budget = {Budget{InBytes(Widen(order.Pick(strides)), size),
                                kMaxSpanBytes - (length - 1) * k_step}};
    lines = FitBox(all_lines, kMaxCopyElements, budget);
  }

  DimOrder order;
  PerDim<int64_t> all_lines;
  PerDim<int64_t> lines;  // Of one launch.
  int64_t length;         // Likewise.
};

// Sets where the lines of a plain copy come from, and returns the box of the
// input that they are in.
Box WritePlainSource(const Copy& copy, const DimOrder& order, Box lines,
                     gpu::RepackArguments& arguments) {
  arguments.positions = IndexLayout().Number({1, 1, 1, 1});
  arguments.line_steps = {1, 1, 1, 1};
  for (size_t dim = 0; dim < gpu::kDims; ++dim) {
    lines.begin[dim] += copy.begin[order.Axis(dim)];
  }
  return lines;
}

// The same for folded weights, whose box is the whole tensor.
Box WriteFoldedSource(const Copy& copy, const DimOrder& order,
                      gpu::RepackArguments& arguments) {
  PerAxis positions = {1, 1, 1, 1, 1};
  arguments.line_steps = {1, 1, 1, 1};
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    const Fold::Taps taps = copy.fold->TapsOn(i);
    const size_t dim = order.Dim(kFirstSpatialAxis + i);
    positions[kFirstSpatialAxis + i] = copy.fold->sizes()[i];
    arguments.origin[dim] = static_cast<int32_t>(taps.origin);
    arguments.fold_steps[dim] = static_cast<int32_t>(taps.position_step);
    arguments.line_steps[dim] = static_cast<int32_t>(taps.tap_step);
  }
  arguments.positions = IndexLayout().Number(order.Pick(positions));
  return {.size = order.Pick(copy.from.lengths)};
}

// Extends `address` and `bytes`, which start as one element's, to a box, and
// returns the box's steps.
gpu::DimValues Cover(const Box& box, const PerDim<int64_t>& strides, int size,
                     uint64_t& address, uint32_t& bytes) {
  gpu::Placement placement = {};
  const gpu::DimValues steps = AddIndex(box, Widen(strides), size, placement);
  address += placement.origin;
  bytes += placement.reach_end;
  return steps;
}

// Visits the launch that copies `lines`, from element `first_k` of each on.
absl::Status VisitPart(const Copy& copy, const Parts& parts, const Box& lines,
                       int64_t first_k, const void* data, uint64_t to,
                       LaunchVisitor visit) {
  const DataType type = copy.from.type;
  const int size = SizeOf(type);
  const int64_t chunk = gpu::ChunkElements(type);
  const int64_t length = std::min(parts.length, copy.sizes[kKAxis] - first_k);
  const int64_t chunks = DivideRoundingUp(length, chunk);
  const int64_t k_step = copy.from.strides[kKAxis] * size;
  gpu::RepackArguments a = {};
  a.from = reinterpret_cast<uintptr_t>(data) + first_k * k_step;
  a.from_bytes = static_cast<uint32_t>((length - 1) * k_step + size);
  a.to = to + first_k * size;
  a.to_bytes = static_cast<uint32_t>(chunks * gpu::kChunkBytes);
  a.lines = IndexLayout().Number(lines.size);
  a.length = static_cast<int32_t>(length);
  a.from_k_step = static_cast<int32_t>(k_step);
  a.k_bits = std::min(std::countr_zero(std::bit_ceil<uint64_t>(chunks)), 3);

  const Box source = copy.fold == nullptr
                         ? WritePlainSource(copy, parts.order, lines, a)
                         : WriteFoldedSource(copy, parts.order, a);
  std::ranges::copy(source.size, a.extents.begin());
  a.from_steps = Cover(source, parts.order.Pick(copy.from.strides), size,
                       a.from, a.from_bytes);

  // A folded column is a channel and a position, in either order.
  PerAxis to_strides = copy.layout.strides;
  const int64_t positions = copy.fold == nullptr ? 1 : copy.fold->positions();
  if (copy.fold != nullptr) {
    const bool channels_fastest = copy.fold->channels_fastest();
    a.to_position_step =
        static_cast<int32_t>(to_strides[kRowAxis] * size *
                             (channels_fastest ? copy.sizes[kRowAxis] : 1));
    a.to_bytes += static_cast<uint32_t>((positions - 1) * a.to_position_step);
    if (!channels_fastest) to_strides[kRowAxis] *= positions;
  }
  a.to_steps =
      Cover(lines, parts.order.Pick(to_strides), size, a.to, a.to_bytes);

  const int64_t workgroup_lines = (gpu::kRepackThreads >> a.k_bits) * chunk;
  return visit({&gpu::FindKernel(type, gpu::Kernel::Kind::kRepack),
                {static_cast<uint32_t>(
                     DivideRoundingUp(Product(lines.size), workgroup_lines)),
                 static_cast<uint32_t>(DivideRoundingUp(chunks, 1 << a.k_bits)),
                 static_cast<uint32_t>(positions)},
                &a});
}

}  // namespace

GemmOperand GemmOperand::A(const Shape& shape) {
  if (shape.direction == Direction::kForward) return X(shape);
  return shape.direction == Direction::kBackwardData ? Y(shape)
                                                     : SwapFirstTwo(X(shape));
}

GemmOperand GemmOperand::B(const Shape& shape) {
  if (shape.direction == Direction::kForward) return W(shape);
  return SwapFirstTwo(shape.direction == Direction::kBackwardData ? W(shape)
                                                                  : Y(shape));
}

bool GemmOperand::GainsFromCopy() const {
  return strides[kKAxis] != 1 && lengths[kKAxis] >= gpu::ChunkElements(type);
}

bool GemmOperand::CanBeCopied() const {
  return std::ranges::max(lengths) <= kMaxLength &&
         strides[kKAxis] <= kMaxKSpanBytes / gpu::kChunkBytes;
}

CopyLayout::CopyLayout(DataType type, const PerAxis& sizes) {
  strides[kKAxis] = 1;
  int64_t elements = kernels::RoundUp(sizes[kKAxis], gpu::ChunkElements(type));
  for (const size_t axis :
       {kernels::kWAxis, kernels::kHAxis, kernels::kDAxis, kRowAxis}) {
    strides[axis] = std::min(elements, kMaxCopyElements);
    elements = strides[axis] * std::min(sizes[axis], kMaxCopyElements);
  }
  bytes = kernels::RoundUp(std::min(elements, kMaxCopyElements) * SizeOf(type),
                           kWorkspaceAlignment);
}

int64_t Copy::Launches() const {
  const Parts parts(*this);
  return Product(CountBoxes(parts.all_lines, parts.lines)) *
         DivideRoundingUp(sizes[kKAxis], parts.length);
}

absl::Status Copy::ForEachLaunch(const void* data, uint64_t to,
                                 LaunchVisitor visit) const {
  const Parts parts(*this);
  const PerDim<int64_t> counts = CountBoxes(parts.all_lines, parts.lines);
  for (int64_t i = 0; i < Product(counts); ++i) {
    const Box lines = NthBox(i, counts, parts.lines, parts.all_lines);
    for (int64_t k = 0; k < sizes[kKAxis]; k += parts.length) {
      absl::Status status = VisitPart(*this, parts, lines, k, data, to, visit);
      if (!status.ok()) return status;
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln::internal
