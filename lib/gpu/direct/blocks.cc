#include "lib/gpu/direct/blocks.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/lowering.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

using gpu::kChannel;
using gpu::kGroup;
using kernels::Correlation;
using kernels::DivideRoundingUp;

// The size of the fewest equal parts of at most `most`.
int64_t EvenPart(int64_t whole, int64_t most) {
  if (whole <= most) return std::max<int64_t>(whole, 1);
  return DivideRoundingUp(whole, DivideRoundingUp(whole, most));
}

// Cuts the spatial axes to a box near a cube, which has the least halo. The
// shortest axis goes first, and leaves to the others what it cannot use.
void CutSpatial(const kernels::PerAxis& whole, int64_t volume,
                PerCoordinate& box) {
  std::array<size_t, kSpatialAxes> order = {0, 1, 2};
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::pair(whole[kFirstSpatialAxis + i], i);
  });
  for (size_t turn = 0; turn < kSpatialAxes; ++turn) {
    const int64_t size = whole[kFirstSpatialAxis + order[turn]];
    const auto fits = [&](int64_t side) {
      return side * side * (turn == 0 ? side : 1) <= volume;
    };
    int64_t side = turn == 2 ? volume : 1;
    while (turn < 2 && side < size && fits(side + 1)) ++side;
    box[1 + order[turn]] = EvenPart(size, side);
    volume /= box[1 + order[turn]];
  }
}

}  // namespace

int64_t Places(const PerCoordinate& sizes) {
  return sizes[0] * sizes[1] * sizes[2] * sizes[3];
}

int64_t Chunks(const PerCoordinate& sizes) {
  return Places(sizes) * sizes[kChannel] * sizes[kGroup];
}

bool HasChannelsFastest(const PerCoordinate& strides) {
  const int64_t channel = strides[strides[kChannel] != 0 ? kChannel : kGroup];
  return std::all_of(
      strides.begin(), strides.begin() + kChannel,
      [&](int64_t stride) { return stride == 0 || stride > channel; });
}

std::array<PerCoordinate, 3> StridesOf(const Shape& shape,
                                       const Correlation& c) {
  const Lowering::Steps groups = Lowering(shape, false).PartSteps();
  const auto join = [](int64_t leading, const kernels::PerAxis& spatial,
                       int64_t channel, int64_t group) {
    return PerCoordinate{leading,    spatial[2], spatial[3],
                         spatial[4], channel,    group};
  };
  const size_t sample =
      shape.direction == Direction::kBackwardWeights ? kKAxis : kRowAxis;
  return {
      join(c.a_strides[sample], c.a_strides, c.a_strides[1 - sample], groups.a),
      join(c.b_strides[kKAxis], c.b_strides, c.b_column_stride, groups.b),
      join(c.c_strides[kRowAxis], c.c_strides, c.c_column_stride, groups.c)};
}

DirectBlocks::DirectBlocks(const Shape& problem, const Correlation& sub,
                           const BlockBudget& budget)
    : shape(problem),
      largest(sub),
      chunk(gpu::ChunkElements(shape.type)),
      packs(EvenPart(DivideRoundingUp(shape.groups, chunk), budget.packs)) {
  KILN_DCHECK(std::max({budget.packs, budget.samples, budget.channels,
                        budget.pixels, budget.taps}) <= 1 << 12);
  const bool sums_samples = shape.direction == Direction::kBackwardWeights;
  c[0] = EvenPart(sub.rows[kRowAxis],
                  sums_samples ? budget.channels : budget.samples);
  b[0] =
      EvenPart(sub.k[kKAxis], sums_samples ? budget.samples : budget.channels);
  CutSpatial(sub.rows, sums_samples ? budget.taps : budget.pixels, c);
  CutSpatial(sub.k, sums_samples ? budget.pixels : budget.taps, b);
  b[kChannel] = c[kChannel] = EvenPart(sub.columns, budget.channels);
  a[kGroup] = b[kGroup] = c[kGroup] = packs;

  a[0] = sums_samples ? b[0] : c[0];
  a[kChannel] = sums_samples ? c[0] : b[0];
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    const size_t axis = kFirstSpatialAxis + i;
    // Phases share A's block, and each starts somewhere else in it. With stride
    // s and dilation d, their origins differ by ((s - 1) + (s - 1) d) / s <= d.
    const int64_t slack = AxisPhases(shape, i) > 1 ? shape.dilation[i] : 0;
    a[1 + i] = (c[1 + i] - 1) * sub.row_step[axis] +
               (b[1 + i] - 1) * std::abs(sub.k_step[axis]) + 1 + slack;
  }

  // Backward weights has few rows, and fills the threads with K-groups instead.
  const int64_t channels = c[kChannel] * packs;
  const int64_t rows_each =
      sums_samples
          ? gpu::kMaxThreadRows
          : DivideRoundingUp(Places(c), std::max<int64_t>(
                                            gpu::kDirectThreads / channels, 1));
  row_threads = DivideRoundingUp(
      Places(c), std::min<int64_t>(rows_each, gpu::kMaxThreadRows));
  thread_rows = DivideRoundingUp(Places(c), row_threads);
  if (sums_samples) {
    k_groups =
        std::clamp<int64_t>(gpu::kDirectThreads / k_group_size(), 1, Places(b));
  }
}

Wide DirectBlocks::LdsBytes() const {
  Wide a_chunks = 1;
  for (const int64_t size : a) {
    a_chunks = std::min(a_chunks * size, Wide{1} << 48);
  }
  return (a_chunks + Chunks(b)) * gpu::kChunkBytes + Wide{4} * Places(b);
}

Wide DirectBlocks::SpanBytes() const {
  const std::array<PerCoordinate, 3> strides = StridesOf(shape, largest);
  const std::array blocks = {a, b, c};
  Wide longest = 0;
  for (size_t tensor = 0; tensor < blocks.size(); ++tensor) {
    PerCoordinate sizes = blocks[tensor];
    sizes[kGroup] = std::min(packs * chunk, shape.groups);
    Wide span = 1;
    for (size_t i = 0; i < sizes.size(); ++i) {
      span += Wide{sizes[i] - 1} * strides[tensor][i];
    }
    longest = std::max(longest, span);
  }
  return longest * SizeOf(shape.output_type);  // No input is wider.
}

Wide DirectBlocks::TilesPerLeadingBlock() const {
  Wide tiles = Wide{DivideRoundingUp(shape.groups, packs * chunk)} *
               DivideRoundingUp(largest.columns, c[kChannel]);
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    tiles *= DivideRoundingUp(largest.rows[kFirstSpatialAxis + i], c[1 + i]);
  }
  return tiles;
}

int64_t DirectBlocks::LeadingBlocks() const {
  return DivideRoundingUp(largest.rows[kRowAxis], c[0]);
}

Wide DirectBlocks::Rounds() const {
  Wide rounds = 1;
  for (size_t i = 0; i < gpu::kDims; ++i) {
    rounds *= DivideRoundingUp(largest.k[kKAxis + i], b[i]);
  }
  return rounds;
}

int64_t DirectBlocks::LeadingBlocksPerLaunch() const {
  // The second bound keeps the leading coordinate within 2^30.
  return std::min(
      {LeadingBlocks(), (int64_t{1} << 30) / c[0],
       kMaxDirectTiles / static_cast<int64_t>(TilesPerLeadingBlock())});
}

int64_t DirectBlocks::SliceWords() const {
  return thread_rows * k_group_size() * chunk;
}

}  // namespace kiln::internal
