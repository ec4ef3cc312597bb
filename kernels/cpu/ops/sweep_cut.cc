#include "kernels/cpu/ops/sweep_cut.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/op_kernels.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {
namespace {

// Changing any of these can change the bits.

// Fewer neighbouring sets would leave most of a vector empty. It is then worth
// transposing them, provided that they are long.
constexpr int64_t kFewestNeighbours = 8;
constexpr int64_t kLongRange = 256;
// A block's elements. Each lane adds its share of them in order, so accuracy
// limits that to 128. Fewer than 64 would spend too long on the merges.
constexpr int64_t kMostAcross = 128;
constexpr int64_t kFewestAcross = 64;
constexpr int64_t kMostAlong = kMostAcross * kMaxLanes;
// With short rows, a sheet has less of each set and so more sets, which may be
// neighbours in memory.
constexpr int64_t kMostAlongShortRows = kMostAlong / 4;
// Across sets, a softmax in halves must have room to keep this many.
constexpr int64_t kFewestKeptSets = 64;
// A box of this size pays for its call of a micro-kernel.
constexpr int64_t kEnoughForABox = 48;

// As FitSizes. But if the last `axes` are long enough by themselves, it leaves
// the others out, so that the box is a plain array of that many dimensions and
// needs no copy.
PerAxis FitPlainly(const PerAxis& whole, int64_t limit, size_t axes) {
  const PerAxis sizes = FitSizes(whole, limit);
  PerAxis plain = sizes;
  std::fill_n(plain.begin(), kAxes - axes, 1);
  return Volume(plain) >= std::min(limit / 2, kEnoughForABox) ? plain : sizes;
}

}  // namespace

SweepCut::SweepCut(const internal::Sweep& sweep) {
  const int64_t elements = Volume(sweep.lengths);
  const int64_t neighbours = sweep.set_lengths.back();
  // The lanes follow memory, unless that would leave them nearly empty.
  is_along = sweep.sets_are_fastest
                 ? neighbours < kFewestNeighbours && elements >= kLongRange
                 : elements >= 2 * kMaxLanes;
  is_in_halves = sweep.formula == internal::SweepFormula::kSoftmax &&
                 sweep.constants.flag == 0 &&
                 elements <= kMaxGroupWords / (is_along ? 1 : kFewestKeptSets);
  const int64_t sets_in_cache = std::max<int64_t>(kMaxGroupWords / elements, 1);

  int64_t sets;
  if (is_along) {
    const bool has_short_rows = sweep.lengths.back() < kLongRange;
    block = FitPlainly(sweep.lengths,
                       has_short_rows ? kMostAlongShortRows : kMostAlong, 2);
    if (block.back() < kMaxLanes) first_lane_axis = 0;
    // Each set has kMaxLanes entries in a table of states.
    sets = std::min(sets_in_cache, kTableEntries / kMaxLanes);
  } else {
    block = FitPlainly(
        sweep.lengths,
        std::clamp(kMaxSheetWords / neighbours, kFewestAcross, kMostAcross), 1);
    sets =
        std::min(is_in_halves ? sets_in_cache : kTableEntries, kTableEntries);
  }
  group = FitPlainly(sweep.set_lengths,
                     std::min(sets, kMaxSheetWords / Volume(block)), 1);
}

}  // namespace kiln::cpu
