// The time of an IgemmBlock's micro-kernels. It follows
// kernels/cpu/igemm/block.cc.

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/igemm_block.h"
#include "lib/cpu/model/tally.h"

namespace kiln::cpu {
namespace {

// A product that the block makes `repeats` times.
struct Products {
  TileWork tiles;
  int64_t repeats;
  int64_t steps;
  int64_t load_time = 0;  // What a step adds for where its operands are.
  int64_t ragged_vectors = 0;
  int64_t calls = 0;
};

class Counter {
 public:
  Counter(const Tally& tally, const IgemmBlock& block)
      : tally_(tally),
        block_(block),
        rows_(Volume(block.rows.size)),
        groups_(block.columns.size[kGroupAxis]),
        columns_(block.columns.size[kColumnAxis]),
        phases_(kernels::SpatialVolume(block.columns.size)),
        steps_(Volume(block.k.size)) {}

  Products WithColumnsInLanes() const {
    Products p =
        Broadcasting(rows_, columns_, block_.row_regions, groups_ * phases_);
    p.load_time = Streaming(block_.b_words, p.tiles.vector_loads());
    return p;
  }

  Products WithRowsInLanes() const {
    Products p =
        Broadcasting(columns_ * phases_, block_.spans.words,
                     block_.phase_regions, block_.spans.count * groups_);
    // Neighbouring taps load the same cache lines, at other alignments.
    const int64_t taps = kernels::SpatialVolume(block_.k.size);
    const int64_t loads = p.tiles.vector_loads();
    p.load_time = tally_.Time(kShiftedLoad, taps > 1 ? loads : 0) +
                  Streaming(block_.a_words, loads / std::min<int64_t>(taps, 3));
    return p;
  }

  Products WithGroupsInLanes() const {
    const int64_t pixels = block_.gemm.joined_pixels;
    const int64_t width = block_.rows.size[kWAxis];
    const int64_t lanes = groups_ * std::min(pixels, width);
    const int64_t rows = rows_ / width * DivideRoundingUp(width, pixels);
    const int64_t sharing = std::max(columns_, block_.columns.size[kWAxis]);
    const int64_t all_vectors = tally_.Vectors(lanes) * phases_ * columns_;
    // The form is Form::kShared, or else Form::kDepthwise.
    const int64_t vectors = sharing > 1 ? sharing : tally_.Vectors(lanes);
    Products p = {Tiles(rows, vectors, block_.row_regions),
                  all_vectors / vectors, steps_};
    const int64_t a_loads = sharing > 1 ? p.tiles.row_loads() : rows * vectors;
    p.load_time = tally_.Time(kLanewiseLoad, a_loads + p.tiles.vector_loads()) +
                  tally_.Time(kShiftedLoad, pixels > 1 ? a_loads : 0);
    p.ragged_vectors = IsRagged(lanes) ? rows : 0;
    return p;
  }

  Products WithKInLanes() const {
    const int64_t width = block_.k.size[kWAxis];
    Products p = {Tiles(rows_, columns_, 1),
                  groups_ * tally_.Vectors(kPartialSums),
                  steps_ / width * DivideRoundingUp(width, kPartialSums)};
    p.load_time = tally_.Time(kShiftedLoad, p.tiles.row_loads()) +
                  Streaming(block_.a_words + block_.b_words,
                            p.tiles.vector_loads() + p.tiles.row_loads() / 3);
    p.ragged_vectors = width % kPartialSums != 0 ? rows_ * columns_ : 0;
    p.calls = 1;
    return p;
  }

 private:
  // Each region ends in a tile that is not full.
  TileWork Tiles(int64_t rows, int64_t vectors, int64_t regions) const {
    const int64_t row_tiles =
        DivideRoundingUp(rows, block_.tile.rows) + regions / 3;
    return {rows, vectors, std::min(rows, std::max(row_tiles, regions)),
            DivideRoundingUp(vectors * tally_.lanes(), block_.tile.columns)};
  }

  Products Broadcasting(int64_t rows, int64_t lanes, int64_t regions,
                        int64_t repeats) const {
    Products p = {Tiles(rows, tally_.Vectors(lanes), regions), repeats, steps_};
    p.ragged_vectors = IsRagged(lanes) ? rows : 0;
    // A single tile is repeated within one call.
    p.calls = p.tiles.row_tiles * p.tiles.panels == 1 ? 0 : regions;
    return p;
  }

  bool IsRagged(int64_t lanes) const {
    return block_.sums_are_in_c && lanes % tally_.lanes() != 0;
  }

  // Vectors come from L2 if a group's share of `words` outgrows L1.
  int64_t Streaming(int64_t words, int64_t loads) const {
    return tally_.Time(kStreamedLoad, words > kL1Words * groups_ ? loads : 0);
  }

  const Tally& tally_;
  const IgemmBlock& block_;
  const int64_t rows_;
  const int64_t groups_;
  const int64_t columns_;
  const int64_t phases_;
  const int64_t steps_;
};

Products ProductsOf(const Tally& tally, const IgemmBlock& block) {
  const Counter counter(tally, block);
  switch (block.gemm.in_lanes) {
    case InLanes::kColumns:
      return counter.WithColumnsInLanes();
    case InLanes::kRows:
      return counter.WithRowsInLanes();
    case InLanes::kGroups:
      return counter.WithGroupsInLanes();
    case InLanes::kK:
      return counter.WithKInLanes();
  }
  return {};
}

}  // namespace

int64_t MultiplyTime(const Tally& tally, const IgemmBlock& block) {
  const Products p = ProductsOf(tally, block);
  const OperandFormat format = block.gemm.format;
  int64_t step = tally.StepTime(p.tiles) + p.load_time;
  if (format == OperandFormat::kInt16Pairs) {
    step += tally.Time(kPairAdd, p.tiles.rows * p.tiles.vectors);
  }
  // Summing the excess is like two more rows.
  if (InfoOf(format).flip != 0) {
    step += tally.Time(kMultiply, 2 * p.tiles.vectors * block.row_regions);
  }

  // In parts of kWhole.
  const int64_t steps = p.steps * block.phase_taps * block.inside_taps / kWhole;
  const int64_t regions = block.row_regions * block.phase_regions;
  const int64_t each = step * steps / kWhole + tally.TileTime(p.tiles) +
                       tally.Time(kRaggedVector, p.ragged_vectors) +
                       tally.Time(kCall, p.calls);
  return p.repeats * each + tally.Time(kRegion, regions) +
         tally.Time(kListedOffset, regions * steps / kWhole +
                                       p.tiles.rows * block.phase_regions);
}

}  // namespace kiln::cpu
