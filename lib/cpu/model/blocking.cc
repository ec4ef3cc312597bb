#include "lib/cpu/model/blocking.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"

namespace kiln::cpu {
namespace {

// The tile that covers these broadcast words by these vectors in the fewest
// loads and idle cycles.
const Tile& FittingTile(const InstructionSet& set, int64_t all_rows,
                        int64_t all_vectors) {
  // Beyond these the choice hardly changes, and 32 bits divide faster.
  const auto rows = static_cast<uint32_t>(std::clamp<int64_t>(all_rows, 1, 48));
  const auto vectors =
      static_cast<uint32_t>(std::min<int64_t>(all_vectors, 1008));
  const Tile* best = nullptr;
  uint32_t least = 0;
  for (const Tile& tile : set.tiles) {
    const uint32_t row_tiles = (rows + tile.rows - 1) / tile.rows;
    // One step of a panel, in tenths of a multiply-add.
    const auto step = [&](uint32_t width) -> uint32_t {
      if (width == 0) return 0;
      const uint32_t loads = rows + (width + 2) * row_tiles;
      return 10 * std::max({rows * width, loads, 8 * row_tiles}) + loads;
    };
    const uint32_t width =
        tile.columns >> std::countr_zero<uint32_t>(set.lanes);
    const uint32_t cost = vectors / width * step(width) + step(vectors % width);
    if (best == nullptr || cost < least) {
      best = &tile;
      least = cost;
    }
  }
  return *best;
}

class IgemmRules {
 public:
  IgemmRules(const InstructionSet& set, const Gemm& gemm)
      : set_(set),
        gemm_(gemm),
        rows_(std::min(Volume(gemm.rows), kLarge)),
        k_(std::clamp<int64_t>(Volume(gemm.k), 1, kLarge)),
        groups_(gemm.column_parts[kGroupAxis]),
        group_columns_(std::min(
            gemm.columns * kernels::SpatialVolume(gemm.column_parts), kLarge)),
        has_groups_last_(groups_ > 1 &&
                         gemm.a_group_stride < gemm.a_strides[kWAxis]) {}

  Blocking WithColumnsInLanes() const {
    // The cache lines of A that a tile reads must stay in L1. There is one for
    // each k, unless neighbouring channels or taps share them.
    const bool channels_share =
        gemm_.k[kKAxis] > 1 &&
        gemm_.a_strides[kKAxis] <= InfoOf(gemm_.format).slots;
    const bool taps_share =
        gemm_.k[kWAxis] > 2 &&
        std::abs(gemm_.k_step[kWAxis]) <=
            8 / std::max<int64_t>(gemm_.a_strides[kWAxis], 1);
    // Cores with narrower vectors mostly have an L1 of only 32 KiB, and get
    // fewer lines. This was measured only for formats of one element to a word.
    int64_t lines = 192;
    if (set_.lanes < kMaxLanes && InfoOf(gemm_.format).slots == 1) {
      lines = gemm_.k[kWAxis] > 1 ? 96 : 64;
    }
    const int64_t depth = channels_share || taps_share ? 384 : lines;
    // B's panels stay within half of L2. Those of groups are used one at a
    // time.
    const int64_t b_words = int64_t{groups_ > 1 ? 384 : 192} * 384;
    return {FittingTile(set_, rows_, Vectors(gemm_.columns)), kMaxBlockRows,
            std::min(b_words / std::min(depth, k_), kMaxBlockColumns), depth};
  }

  Blocking WithRowsInLanes() const {
    const Tile& tile = FittingTile(set_, group_columns_, Vectors(rows_));
    if (group_columns_ >= 32) {
      return {tile, group_columns_ > 128 ? 384 : 1024, kMaxBlockColumns,
              k_ < 512 ? 512 : 192};
    }
    // A block needs some thousands of outputs to pay for its tables and copies.
    // A channels-first tensor has a sample's groups together, so the narrowest
    // groups get those from further groups, and not from further samples.
    const int64_t plane = kernels::SpatialVolume(gemm_.rows);
    const bool is_by_sample =
        groups_ > 1 && !has_groups_last_ && group_columns_ <= 4 && plane >= 64;
    const int64_t rows = std::min<int64_t>(is_by_sample ? plane : rows_, 4096);
    const int64_t groups = std::min(
        groups_, has_groups_last_ ? kMaxLanes : DivideRoundingUp(8192, rows));
    const bool has_large_patch =
        gemm_.k[kKAxis] > 16 / (has_groups_last_ ? groups : 1);
    return {tile, has_large_patch ? std::min<int64_t>(rows, 2048) : rows,
            std::min(groups * group_columns_, kMaxBlockColumns), kMaxBlockK};
  }

  Blocking WithGroupsInLanes() const {
    const int64_t vectors =
        group_columns_ > 1
            ? std::max(gemm_.columns, gemm_.column_parts[kWAxis])
            : Vectors(std::min<int64_t>(groups_, 192) * gemm_.joined_pixels);
    // Long ranges of a channels-last tensor stream best. Groups that are
    // transposed are taken fewer at a time, so that the patch stays in cache.
    const int64_t groups = has_groups_last_ || rows_ * k_ <= 16 ? 1024 : 96;
    return {FittingTile(set_, rows_ / gemm_.joined_pixels, vectors),
            kMaxBlockRows,
            std::min(groups * group_columns_,
                     group_columns_ > 16 ? kMaxLaneGroups : 1024),
            rows_ < k_ && has_groups_last_ ? 384 : kMaxBlockK};
  }

  Blocking WithKInLanes() const {
    return {FittingTile(set_, rows_, gemm_.columns), kMaxBlockRows,
            std::min((has_groups_last_ ? kMaxLanes : 1) * group_columns_,
                     kMaxBlockColumns),
            rows_ * group_columns_ > 256 ? 128 : 256};
  }

 private:
  // No rule tells larger sizes apart, and their products could overflow.
  static constexpr int64_t kLarge = int64_t{1} << 24;

  int64_t Vectors(int64_t lanes) const {
    return DivideRoundingUp(lanes, set_.lanes);
  }

  const InstructionSet& set_;
  const Gemm& gemm_;
  const int64_t rows_;
  const int64_t k_;
  const int64_t groups_;
  const int64_t group_columns_;  // With its folded phases.
  const bool has_groups_last_;   // The groups of a pixel lie together in A.
};

}  // namespace

Blocking ChooseIgemmBlocking(const InstructionSet& set, const Gemm& gemm) {
  const IgemmRules rules(set, gemm);
  switch (gemm.in_lanes) {
    case InLanes::kColumns:
      return rules.WithColumnsInLanes();
    case InLanes::kRows:
      return rules.WithRowsInLanes();
    case InLanes::kGroups:
      return rules.WithGroupsInLanes();
    case InLanes::kK:
      return rules.WithKInLanes();
  }
  return {};
}

// Each block of rows transforms B again, and each block of columns A, so blocks
// are as large as stays in cache.
Blocking ChooseWinogradBlocking(const InstructionSet& set,
                                const WinogradForm& form, int64_t columns) {
  const Tile& tile = FittingTile(set, std::max<int64_t>(Volume(form.rows), 4),
                                 DivideRoundingUp(columns, set.lanes));
  if (form.points() <= kMaxAxisPoints) return {tile, 128, 256, 64};
  if (form.points() > 36) return {tile, 48, 128, columns <= 32 ? 64 : 32};
  // With one block of K, B is transformed once, and few rows at a time do.
  if (form.sums_channels() && Volume(form.k) <= 64) return {tile, 48, 192, 64};
  if (columns <= 64) return {tile, form.sums_channels() ? 96 : 192, 128, 64};
  // The transforms of A and B are written and then read at once, so it is they
  // that must stay in L2. A faster multiply waits longer for them if not.
  if (set.lanes == kMaxLanes) {
    return {tile, 128, columns <= 192 ? 192 : 128, 32};
  }
  if (!form.sums_channels()) return {tile, 192, 192, 64};
  return Volume(form.rows) <= 56 ? Blocking{tile, 96, 384, 64}
                                 : Blocking{tile, 96, 192, 128};
}

}  // namespace kiln::cpu
