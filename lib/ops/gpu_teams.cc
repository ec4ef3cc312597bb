#include "lib/ops/gpu_teams.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/ops/arguments.h"
#include "kiln/internal/traversal.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"
#include "lib/ops/gpu_boxes.h"

namespace kiln::internal {
namespace {

using gpu::kOpThreads;
using gpu::kQuadsInFlight;
using kernels::DivideRoundingUp;
using kernels::RoundUp;
using kernels::Volume;

// A thread adds at most this many quads in turn, which keeps its sum accurate.
constexpr int64_t kSegmentRounds = 16;
// Each slice of a reduction has a state in the workspace. Those of a map only
// need to fit the grid.
constexpr int64_t kMaxReducingSlices = 256;
constexpr int64_t kMaxGridY = 65535;
// The quads of fp32 in a cache line of 128 bytes.
constexpr int64_t kLineQuads = 8;
// Across sets, neighbouring teams read neighbouring quads. The most fill a
// cache line even in fp16.
constexpr int64_t kFewestSideBySide = 4;
constexpr int64_t kMostSideBySide = 16;

// The next power of two, but at most a workgroup.
int64_t ThreadsFor(int64_t count) {
  return static_cast<int64_t>(
      std::bit_ceil<uint64_t>(std::min<int64_t>(count, kOpThreads)));
}

// If it can, a team is large enough to keep its set in registers, where each
// member holds kQuadsInFlight quads. It must also leave a wave long ranges of
// memory to read.
//
//   along    1,000 elements are 250 quads, so the team has 64 members.
//            32 elements would fit in 2, but get 8: a cache line in each round.
//   across   49 elements need 13 members, so the team has 16.
//            1,000 would need them all, but then no team would lie beside it.
int64_t TeamSize(const Sweep& sweep) {
  if (!sweep.sets_are_fastest) {
    const int64_t row = sweep.lengths.back();
    const int64_t quads =
        Volume(sweep.lengths) / row * DivideRoundingUp(row, 4);
    return std::max(ThreadsFor(DivideRoundingUp(quads, kQuadsInFlight)),
                    std::min<int64_t>(ThreadsFor(quads), kLineQuads));
  }
  const int64_t holding =
      ThreadsFor(DivideRoundingUp(Volume(sweep.lengths), kQuadsInFlight));
  if (kOpThreads / holding >= kFewestSideBySide) return holding;
  const int64_t teams =
      ThreadsFor(DivideRoundingUp(sweep.set_lengths.back(), 4));
  return kOpThreads / std::min<int64_t>(teams, kMostSideBySide);
}

}  // namespace

Division::Division(Sweep sweep) : team_size(TeamSize(sweep)) {
  std::array<Budget, Sweep::kOperands> budgets;
  size_t count = 0;
  sweep.ForEachOperand([&](const Operand& /*operand*/) {
    budgets[count++].left = kMaxSpanBytes;
  });
  // Gives an index the largest box that every operand's budget still allows.
  const auto fit = [&](const PerDimension& lengths,
                       PerDimension Operand::* strides, int64_t threads,
                       bool has_quads) {
    count = 0;
    sweep.ForEachOperand([&](const Operand& operand) {
      budgets[count++].steps =
          InBytes(Widen(Inner(operand.*strides)), BytesOf(operand));
    });
    const int64_t chunk = has_quads ? 4 : 1;
    PerDim<int64_t> whole = Inner(lengths);
    whole.back() = RoundUp(whole.back(), chunk);
    PerDim<int64_t> box = FitBox(whole, threads * chunk, budgets);
    if (box.back() > chunk) box.back() -= box.back() % chunk;
    box.back() = std::min(box.back(), lengths.back());
    return IndexLayout{.order = {},
                       .box = box,
                       .first_contiguous_dim = gpu::kDims - 1,
                       .chunk = chunk};
  };
  const bool is_across = sweep.sets_are_fastest;
  const auto fit_sets = [&] {
    sets = fit(sweep.set_lengths, &Operand::set_strides, teams(), is_across);
  };
  // The index that is faster in memory goes first.
  if (is_across) fit_sets();
  elements = fit(sweep.lengths, &Operand::strides, team_size * kSegmentRounds,
                 !is_across);
  if (!is_across) fit_sets();
  segments = CountBoxes(sweep.lengths, elements.box);
  slice_segments = DivideRoundingUp(
      segments, Reduces(sweep.formula) ? kMaxReducingSlices : kMaxGridY);
  slices = DivideRoundingUp(segments, slice_segments);
}

}  // namespace kiln::internal
