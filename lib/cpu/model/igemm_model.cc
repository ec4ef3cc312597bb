#include "lib/cpu/model/igemm_model.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "lib/cpu/model/fitted_costs.h"
#include "lib/cpu/model/task_shape.h"

namespace kiln::cpu {
namespace {

size_t FastestAxis(const PerAxis& strides) {
  size_t fastest = 0;
  for (size_t i = 1; i < kAxes; ++i) {
    if (strides[i] != 0 &&
        (strides[fastest] == 0 || strides[i] < strides[fastest])) {
      fastest = i;
    }
  }
  return fastest;
}

// Whether a row of A is a few long contiguous ranges, as in a channels-last
// forward pass.
bool IsContiguousAlongK(const Correlation& c) {
  const size_t fastest = FastestAxis(c.a_strides);
  return c.k[fastest] >= c.rows[fastest];
}

// How many of a patch's words 16 products of one column need.
int64_t PatchWords(const Correlation& c) {
  int64_t reuse = 1;
  for (size_t i = 0; i < kAxes; ++i) {
    const int64_t overlap = std::min(c.rows[i], c.k[i]);
    if (overlap <= 1) continue;
    reuse *= std::max<int64_t>(
        overlap / std::max(c.row_step[i], std::abs(c.k_step[i])), 1);
  }
  // A block's border is copied again for its neighbours.
  return DivideRoundingUp(32, reuse + 1);
}

// See IgemmModel::patch_cost_. It follows the ways in which LoadPatch copies.
int64_t PatchCost(const Correlation& c, bool across_rows) {
  const int64_t words = PatchWords(c);
  if (c.columns_are_groups()) return words;
  const size_t i = FastestAxis(c.a_strides);
  const int64_t step = c.k[i] == 1      ? c.row_step[i]
                       : c.rows[i] == 1 ? std::abs(c.k_step[i])
                                        : 1;
  const int64_t copy_loop =
      std::clamp<int64_t>(std::max(c.rows[i], c.k[i]), 1, 64);
  int64_t each = costs::kPatchWord;
  if (step > 1 || c.a_strides[i] > 1 ||
      (across_rows && c.row_step[kWAxis] > 1)) {
    each = costs::kStridedPatchWord;
  } else if (across_rows && i != kWAxis) {
    each = costs::kTransposedPatchWord;
  } else if (!across_rows && words == 16 && c.k[i] >= 16) {
    return words * costs::kWordInPlace;
  }
  return words * each + words * costs::kPatchCopyLoop / copy_loop;
}

}  // namespace

IgemmModel::IgemmModel(const InstructionSet& set,
                       const Correlation& correlation, const Blocking& blocking,
                       int64_t max_columns)
    : TaskModel(set, correlation.rows, Volume(correlation.k),
                correlation.columns, blocking, max_columns),
      correlation_(correlation),
      patch_cost_(PatchCost(correlation, blocking.across_rows)) {}

Cycles IgemmModel::SumCost(int64_t rows, int64_t columns, int64_t k) const {
  const int64_t w_range = std::min(correlation_.rows[kWAxis], rows);
  if (correlation_.columns_are_groups()) {
    const int64_t vectors = DivideRoundingUp(columns, lanes());
    return Cycles{rows} * vectors * k * costs::kDirectStep * lanes() / 8 +
           Cycles{DivideRoundingUp(rows, w_range)} * vectors * (k / 16 + 1) *
               costs::kDirectWRange;
  }
  const int64_t k_blocks = DivideRoundingUp(k, blocking().k);
  if (!blocking().across_rows) {
    return ProductCost(rows, columns, k, k_blocks);
  }
  const int64_t slots =
      DivideRoundingUp(rows * DivideRoundingUp(w_range, lanes()), w_range);
  const int64_t loads = slots * DivideRoundingUp(columns, kRowTileColumns);
  return Cycles{slots * columns * lanes() +
                loads * costs::kRowLoad * lanes() / 8} *
             k +
         Cycles{loads * costs::kPerTile / 3} * k_blocks;
}

Cycles IgemmModel::OutputCost(int64_t rows, int64_t columns) const {
  const Correlation& c = correlation_;
  if (!blocking().across_rows) {
    return Cycles{rows} * LineCost(columns, c.c_column_stride, c.c_strides);
  }
  const int64_t w_range = std::min(c.rows[kWAxis], rows);
  return Cycles{DivideRoundingUp(rows, w_range)} * columns *
         (costs::kPerWRange + LineCost(w_range, c.c_strides[kWAxis],
                                       {columns >= 4 ? c.c_column_stride : 0}));
}

Cycles IgemmModel::TaskCycles(int64_t rows, int64_t columns, int64_t k) const {
  const Correlation& c = correlation_;
  const int64_t patch =
      patch_cost_ * (c.columns_are_groups()
                         ? LineCost(columns, c.a_column_stride, c.a_strides)
                         : 1);
  const int64_t each_step =
      LineCost(columns, c.b_column_stride, c.b_strides) + rows * patch / 16;
  const Cycles blocks = Cycles{DivideRoundingUp(rows, blocking().rows)} *
                        DivideRoundingUp(k, blocking().k);
  return (SumCost(rows, columns, k) + Cycles{each_step} * k +
          OutputCost(rows, columns) + blocks * costs::kPerBlock +
          costs::kPerTask) >>
         4;
}

int64_t IgemmModel::MaxRows(int64_t columns) const {
  const int64_t words =
      kMaxTaskSums / RoundUp(columns, blocking().tile.columns);
  if (!blocking().across_rows) return words;
  // A W-range takes whole vectors, and a line of sums may be padded by one
  // more. Later phases may have shorter W-ranges.
  const int64_t w_range = std::min<int64_t>(correlation_.rows[kWAxis], 256);
  return (words - 32) * w_range / (w_range + lanes() - 1);
}

BlockSizes ChooseIgemmBlocks(const Correlation& c, DataType type,
                             bool is_weights, bool across_rows) {
  const int64_t taps = kernels::SpatialVolume(c.k);
  if (c.a_column_stride == 1) {
    return is_weights ? BlockSizes{384, 96, 144}
                      : BlockSizes{384, taps > 25 ? 192 : 384, 384};
  }
  // These columns are transposed into the patch, which stays small.
  if (c.columns_are_groups()) return {384, 64, 384};
  // B's panels stay within half of a 512 KiB L2.
  if (!across_rows && IsContiguousAlongK(c)) return {384, 192, 384};
  // Otherwise each channel is on other cache lines, and those that a tile reads
  // must stay in L1.
  const bool is_flat = (taps < 4 || (is_weights && c.columns > 64)) &&
                       InfoOf(FormatFor(type)).elements_per_word == 1 &&
                       Volume(c.k) > 144;
  const int32_t k = is_flat ? 64 : taps > 16 && !is_weights ? 384 : 144;
  if (across_rows) return {c.columns <= 8 && taps > 1 ? 3072 : 768, 128, k};
  return {384, k == 64 ? 384 : 192, k};
}

}  // namespace kiln::cpu
