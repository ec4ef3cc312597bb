#include "lib/cpu/model/igemm_block.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/block.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/type_table.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/task_model.h"

namespace kiln::cpu {
namespace {

// Larger counts on one axis are taken as this, so that no product overflows.
constexpr int64_t kLarge = int64_t{1} << 20;

// The end of an axis, past which the outermost row's outermost tap reaches by
// `overshoot`. The products in the padding form a triangle: with an overshoot
// of 2 and steps of 1, they are two taps of one row and one of the next.
struct Border {
  Border(const Gemm& gemm, size_t axis, int64_t overshoot) {
    if (overshoot <= 0) return;
    const auto reached = [&](int64_t count, int64_t step) {
      return std::min(
          {count,
           DivideRoundingUp(overshoot, std::max<int64_t>(std::abs(step), 1)),
           kLarge});
    };
    const int64_t rows = reached(gemm.rows[axis], gemm.row_step[axis]);
    const int64_t taps = reached(gemm.k[axis], gemm.k_step[axis]);
    regions = std::min(rows, taps);
    products = (rows * taps + std::max(rows, taps)) / 2;
  }

  int64_t regions = 0;
  int64_t products = 0;
};

}  // namespace

Blocks::Blocks(const PerAxis& whole, const PerAxis& part) : size(part) {
  for (size_t i = 0; i < kAxes; ++i) {
    if (whole[i] == part[i]) continue;
    const int64_t parts = DivideRoundingUp(whole[i], part[i]);
    count *= parts;
    if (parts > 0 && parts < kWhole) fill = fill * whole[i] / (parts * part[i]);
  }
}

IgemmBlock::IgemmBlock(const Gemm& whole, DataType input, DataType output,
                       int64_t lanes, const Blocking& blocking,
                       const TaskShape& task, bool is_split)
    : gemm(whole),
      type(input),
      output_type(output),
      tile(blocking.tile),
      rows(task.rows, FitRows(gemm, task.rows, MostRows(gemm, blocking))),
      columns(task.columns,
              FitColumns(gemm, tile, task.columns, blocking.columns)),
      k(gemm.k, FitK(gemm, blocking.k)),
      a_is_in_place(ReadsAInPlace(gemm, type, lanes)),
      b_is_in_place(ReadsBInPlace(gemm, type, lanes, Volume(task.rows))) {
  for (size_t i = 0; i < kAxes; ++i) {
    // Footprints overlap, or else lie side by side.
    const Count reach = Count{rows.size[i] - 1} * gemm.row_step[i] +
                        Count{k.size[i] - 1} * std::abs(gemm.k_step[i]) + 1;
    patch[i] = static_cast<int64_t>(
        std::min<Count>(reach, Count{rows.size[i]} * k.size[i]));
    if (gemm.folded[i].stride > 1 && gemm.k[i] > 0) CountPhaseRegions(i);
    if (gemm.skips_padding && i >= kDAxis && gemm.ReachesPadding(i)) {
      CountRowRegions(i);
    }
  }
  if (gemm.in_lanes == InLanes::kRows) spans = ChooseSpans(lanes);
  a_words = Volume(patch) * columns.size[kGroupAxis];
  b_words = Volume(k.size) * Volume(columns.size) * phase_taps / kWhole;
  sum_words = Volume(rows.size) * Volume(columns.size) *
              (gemm.in_lanes == InLanes::kK ? kPartialSums : 1);
  sums_are_in_c = KeepsSumsInC(is_split);
}

// The taps change at the phase that has the first tap, and after the one that
// has the last.
void IgemmBlock::CountPhaseRegions(size_t axis) {
  const FoldedAxis& folded = gemm.folded[axis];
  const int64_t cuts = int64_t{folded.first_tap % folded.stride != 0} +
                       int64_t{folded.taps % folded.stride != 0};
  phase_regions *= std::min(1 + cuts, columns.size[axis]);
  const int64_t room =
      std::min(folded.stride, kLarge) * std::min(gemm.k[axis], kLarge);
  phase_taps =
      std::max<int64_t>(phase_taps * std::min(folded.taps, room) / room, 1);
}

void IgemmBlock::CountRowRegions(size_t axis) {
  const int64_t taps = (gemm.k[axis] - 1) * gemm.k_step[axis];
  const int64_t all_rows = gemm.rows[axis];
  const Border before(gemm, axis,
                      -gemm.origin[axis] - std::min<int64_t>(taps, 0));
  const Border after(gemm, axis,
                     gemm.origin[axis] + std::max<int64_t>(taps, 0) +
                         (all_rows - 1) * gemm.row_step[axis] + 1 -
                         gemm.extent[axis]);
  // A block has its share of the borders' regions.
  const int64_t cuts =
      ((before.regions + after.regions) * rows.size[axis] + all_rows / 2) /
      all_rows;
  row_regions *= std::min(rows.size[axis], 1 + cuts);
  const int64_t products =
      std::min(all_rows, kLarge) * std::clamp<int64_t>(gemm.k[axis], 1, kLarge);
  inside_taps =
      inside_taps *
      std::max(products - before.products - after.products, products / 4) /
      products;
}

Spans IgemmBlock::ChooseSpans(int64_t lanes) const {
  const auto cost = [&](const Spans& s) {
    return s.count * (DivideRoundingUp(s.words, lanes) + 1);
  };
  Spans longer = {.count = Volume(rows.size)};
  Spans best = longer;
  int64_t pitch = 1;
  for (size_t i = kAxes; i-- > 0;) {
    const int64_t size = rows.size[i];
    if (size == 1) continue;
    longer = {longer.words + (size - 1) * pitch, longer.count / size,
              longer.have_gaps || pitch != longer.words};
    if (cost(longer) < cost(best)) best = longer;
    const int64_t sections =
        std::max<int64_t>(std::min(gemm.row_step[i], k.size[i]), 1);
    pitch *= std::max(size, patch[i] / sections);
  }
  return best;
}

// The slices of a split sum have the columns of all groups fastest.
bool IgemmBlock::KeepsSumsInC(bool is_split) const {
  if (!is_split && output_type != SumType(type)) return false;
  const bool has_columns_fastest = is_split || gemm.c_column_stride == 1;
  switch (gemm.in_lanes) {
    case InLanes::kColumns:
      return has_columns_fastest;
    case InLanes::kGroups:
      return has_columns_fastest && gemm.columns == 1;
    case InLanes::kRows:
      return !is_split && gemm.c_strides[kWAxis] == 1 && !spans.have_gaps &&
             spans.words <= kernels::SpatialVolume(rows.size);
    case InLanes::kK:
      return false;
  }
  return false;
}

}  // namespace kiln::cpu
