#include "lib/ops/gpu_pointwise.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/ops/arguments.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"
#include "lib/ops/pointwise.h"

namespace kiln::internal {
namespace {

using gpu::Kernel;
using kernels::PerAxis;

// The most elements in a box. Holes can make its index up to a chunk's elements
// times as long, which is still below the 2^31 that a Divisor takes.
constexpr int64_t kMaxVolume = int64_t{1} << 26;

// A kernel's index has four dims, which are the last four of the five
// dimensions.
PerDim<int64_t> Inner(const PerAxis& values) {
  return {values[1], values[2], values[3], values[4]};
}

Budget BytesOf(const PerAxis& strides, int size) {
  return {InBytes(Widen(Inner(strides)), size), kMaxSpanBytes};
}

IndexLayout LayoutOf(DataType type, const PerDim<int64_t>& box) {
  return {.order = {},
          .box = box,
          .first_contiguous_dim = gpu::kDims - 1,
          .chunk = gpu::ChunkElements(type)};
}

// Where a kernel finds `box` in a tensor, at the index `outer` of the first
// dimension. A kernel that takes several of those indexes calls them groups.
gpu::StridedTensor Describe(const void* data, const PerAxis& lengths,
                            const PerAxis& strides, int size, int64_t outer,
                            const Box& box) {
  gpu::StridedTensor tensor = {
      Place(data, Span(lengths, strides), size, outer * strides[0], strides[0]),
      {}};
  tensor.steps = AddIndex(box, Widen(Inner(strides)), size, tensor.placement);
  return tensor;
}

}  // namespace

// One launch covers a box that fits a window in all three tensors. There is a
// launch for each such box and each index of the first dimension. After
// merging, most passes have just one.
absl::Status ForEachLaunch(const Pointwise& pass, LaunchVisitor visit) {
  const Pointwise merged = Merged(pass);
  const DataType type = pass.type;
  const int size = SizeOf(type);
  const PerDim<int64_t> whole = Inner(merged.lengths);
  std::array budgets = {BytesOf(merged.a_strides, size),
                        BytesOf(merged.b_strides, size),
                        BytesOf(merged.out_strides, size)};
  const IndexLayout layout = LayoutOf(type, FitBox(whole, kMaxVolume, budgets));
  const PerDim<int64_t> counts = CountBoxes(whole, layout.box);
  absl::Status status;
  for (int64_t i = 0; i < merged.lengths[0] * Product(counts) && status.ok();
       ++i) {
    const Box box = NthBox(i % Product(counts), counts, layout.box, whole);
    const auto describe = [&](const void* data, const PerAxis& strides) {
      return Describe(data, merged.lengths, strides, size, i / Product(counts),
                      box);
    };
    const gpu::PointwiseArguments arguments = {
        layout.Number(box.size),
        describe(pass.a, merged.a_strides),
        describe(pass.fusion.residual, merged.b_strides),
        describe(pass.out, merged.out_strides),
        EpilogueOf(pass.fusion),
        pass.alpha,
        pass.beta};
    const int64_t workgroups = kernels::DivideRoundingUp(
        layout.Count(box.size), layout.chunk * gpu::kPointwiseThreads);
    status = visit({&gpu::FindKernel(type, Kernel::Kind::kPointwise),
                    {static_cast<uint32_t>(workgroups), 1, 1},
                    &arguments});
  }
  return status;
}

// A workgroup sums one channel. If the channel does not fit one window, the
// workgroup goes through it segment by segment.
absl::Status ForEachLaunch(const ChannelSum& pass, LaunchVisitor visit) {
  constexpr int64_t kMaxChannels = int64_t{1} << 22;  // For one grid.
  const DataType type = pass.type;
  const int size = SizeOf(type);
  // The other four dimensions are merged, which leaves the first place free for
  // the channels.
  PerAxis lengths = pass.lengths;
  PerAxis strides = pass.strides;
  const int64_t channels = std::exchange(lengths[1], 1);
  MergeDimensions(lengths, std::array{&strides});
  lengths[0] = channels;
  strides[0] = pass.strides[1];

  std::array budgets = {BytesOf(strides, size)};
  const IndexLayout layout =
      LayoutOf(type, FitBox(Inner(lengths), kMaxVolume, budgets));
  const Box box = {.size = layout.box};
  absl::Status status;
  for (int64_t first = 0; first < channels && status.ok();
       first += kMaxChannels) {
    const gpu::ChannelSumArguments arguments = {
        .segments = CutIntoSegments(Inner(lengths), box),
        .index = layout.Number(box.size),
        .count = static_cast<int32_t>(layout.Count(box.size)),
        .in = Describe(pass.in, lengths, strides, size, first, box),
        .segment_steps = SegmentStepsOf(box, Widen(Inner(strides)), size),
        .out = Place(pass.out, channels, size, first, 1),
        .alpha = pass.alpha,
        .beta = pass.beta};
    status =
        visit({&gpu::FindKernel(type, Kernel::Kind::kChannelSum),
               {static_cast<uint32_t>(std::min(channels - first, kMaxChannels)),
                1, 1},
               &arguments});
  }
  return status;
}

}  // namespace kiln::internal
