#include "kernels/cpu/igemm/block.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/igemm/sums.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/multiply.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// For the patch, and for packed B. One row and one tile of columns always fit.
constexpr int64_t kMaxOperandWords = int64_t{640} * 1024;
// The output stage needs room for two more blocks of sums.
static_assert(2 * kMaxOperandWords + 4 * kMaxSumWords <= Scratch::kWords);

// The rows and columns of a block that use the same taps. Its boxes count from
// the beginning of the block.
class RegionProduct {
 public:
  RegionProduct(const Multiplier& multiplier, const Gemm& gemm,
                const BlockLayout& layout, const Block& block, const Box& rows,
                const Box& columns, const Box& k, Scratch& scratch)
      : multiplier_(multiplier),
        gemm_(gemm),
        layout_(layout),
        scratch_(scratch),
        rows_{Minus(rows.begin, block.rows.begin), rows.size},
        columns_{Minus(columns.begin, block.columns.begin), columns.size},
        k_{Minus(k.begin, block.k.begin), k.size},
        origin_{block.origin.a,
                block.origin.b + Dot(columns_.begin, layout.b.column_strides),
                block.origin.sums +
                    Dot(columns_.begin, layout.sums.column_strides)},
        product_{.a = block.a,
                 .b = block.b,
                 .sums = block.sums + origin_.sums,
                 .rows = scratch.rows.data(),
                 .steps = {},
                 .prefetch = block.prefetch,
                 .accumulates = block.accumulates,
                 .writes_c = layout.sums.is_in_c,
                 .zero = gemm.ZeroOfA()} {}

  void Multiply() {
    switch (gemm_.in_lanes) {
      case InLanes::kColumns:
        return WithColumnsInLanes();
      case InLanes::kRows:
        return WithRowsInLanes();
      case InLanes::kGroups:
        return gemm_.joined_pixels > 1 ? WithJoinedPixels()
                                       : WithGroupsInLanes();
      case InLanes::kK:
        return WithKInLanes();
    }
  }

 private:
  void WithColumnsInLanes() {
    ListSteps(k_);
    ListRows(rows_);
    multiplier_.Broadcast(product_, Volume(rows_.size),
                          LanesFor(columns_.size[kColumnAxis]),
                          {0, layout_.b.panel_stride, multiplier_.width()},
                          Over({kWAxis, kHAxis, kDAxis, kGroupAxis}));
  }

  // The same with A and B swapped: the micro-kernel's rows are the columns of a
  // group, and its columns are a span of rows.
  void WithRowsInLanes() {
    ListSteps(k_);
    for (Step& step : std::span(scratch_.steps).first(product_.steps.size())) {
      std::swap(step.a, step.b);
    }
    std::swap(product_.a, product_.b);
    product_.zero =
        InfoOf(gemm_.format).flip;  // PackB has flipped the weights.
    const SumLayout& sums = layout_.sums;
    Box of_group = {.size = columns_.size};
    of_group.size[kGroupAxis] = 1;
    ListOffsets(
        of_group, MemoryOrder(layout_.b.column_strides), Row{},
        [&](size_t axis, int64_t i) {
          return Row{i * layout_.b.column_strides[axis],
                     i * sums.column_strides[axis]};
        },
        scratch_.rows.data());
    Repeats repeats;
    for (size_t i = sums.first_span_axis; i-- > 0;) {
      repeats.Add(rows_.size[i],
                  {0, layout_.a.RowOffset(i, 1), sums.row_strides[i]});
    }
    const Repeat groups = RepeatOf(kGroupAxis);
    repeats.Add(groups.count,
                {groups.strides.b, groups.strides.a, groups.strides.sums});
    multiplier_.Broadcast(
        product_, Volume(of_group.size), LanesFor(sums.SpanOf(rows_.size)),
        {0, multiplier_.width(), multiplier_.width()}, repeats);
  }

  // A group's columns and its phases all meet the same vector of A. The tile
  // takes whichever there are more of.
  void WithGroupsInLanes() {
    ListSteps(k_);
    ListRows(rows_);
    const bool has_more_phases =
        columns_.size[kWAxis] > columns_.size[kColumnAxis];
    multiplier_.Lanewise(
        product_, Volume(rows_.size), LanesFor(columns_.size[kGroupAxis]),
        RepeatOf(has_more_phases ? kWAxis : kColumnAxis),
        Over({has_more_phases ? kColumnAxis : kWAxis, kHAxis, kDAxis}));
  }

  // What is left at the end of W is a second product, with fewer lanes.
  void WithJoinedPixels() {
    ListSteps(k_);
    const auto multiply = [&](int64_t first, int64_t count, int64_t pixels) {
      if (count == 0 || pixels == 0) return;
      Box rows = rows_;
      rows.begin[kWAxis] = 0;
      rows.size[kWAxis] = count;
      ListRows(rows, rows_.begin[kWAxis] + first, pixels);
      multiplier_.Lanewise(product_, Volume(rows.size),
                           pixels * columns_.size[kGroupAxis], {}, {});
    };
    const int64_t pixels = gemm_.joined_pixels;
    const int64_t whole = rows_.size[kWAxis] / pixels;
    multiply(0, whole, pixels);
    multiply(whole * pixels, 1, rows_.size[kWAxis] % pixels);
  }

  // A step takes kPartialSums neighbours along W. What is left at the end of W
  // is a second product, which adds to only the first partial sums.
  void WithKInLanes() {
    ListRows(rows_);
    const auto multiply = [&](int64_t lanes) {
      multiplier_.Lanewise(product_, Volume(rows_.size), lanes,
                           RepeatOf(kColumnAxis), Over({kGroupAxis}));
    };
    Box steps = k_;
    steps.size[kWAxis] /= kPartialSums;
    ListSteps(steps, kPartialSums);
    multiply(kPartialSums);
    if (k_.size[kWAxis] % kPartialSums == 0) return;
    steps.begin[kWAxis] = std::exchange(steps.size[kWAxis], 1);
    ListSteps(steps, kPartialSums);
    product_.accumulates = true;
    multiply(k_.size[kWAxis] % kPartialSums);
  }

  // Each index of `k` on W stands for `w_scale` values of k.
  void ListSteps(const Box& k, int64_t w_scale = 1) {
    Step* const steps = scratch_.steps.data();
    product_.steps = {steps, ListOffsets(
                                 k, KOrder(gemm_), Step{origin_.a, origin_.b},
                                 [&](size_t axis, int64_t i) {
                                   if (axis == kWAxis) i *= w_scale;
                                   return Step{layout_.a.KOffset(axis, i),
                                               i * layout_.b.k_strides[axis]};
                                 },
                                 steps)};
  }

  // Index i of `rows` on W stands for row w_first + i * w_scale.
  void ListRows(const Box& rows, int64_t w_first = 0, int64_t w_scale = 1) {
    const PerAxis& sum_strides = layout_.sums.row_strides;
    ListOffsets(
        rows, MemoryOrder(sum_strides), Row{},
        [&](size_t axis, int64_t i) {
          if (axis == kWAxis) i = w_first + i * w_scale;
          return Row{layout_.a.RowOffset(axis, i), i * sum_strides[axis]};
        },
        scratch_.rows.data());
  }

  // The loop over one part of the columns.
  Repeat RepeatOf(size_t axis) const {
    return {
        columns_.size[axis],
        {axis == kGroupAxis ? layout_.a.group_pitch() : 0,
         layout_.b.column_strides[axis], layout_.sums.column_strides[axis]}};
  }

  Repeats Over(std::initializer_list<size_t> axes) const {
    Repeats repeats;
    for (const size_t axis : axes) {
      const Repeat repeat = RepeatOf(axis);
      repeats.Add(repeat.count, repeat.strides);
    }
    return repeats;
  }

  // Outside C there is room for whole vectors, which are faster.
  int64_t LanesFor(int64_t count) const {
    return layout_.sums.is_in_c ? count : RoundUp(count, multiplier_.lanes());
  }

  const Multiplier& multiplier_;
  const Gemm& gemm_;
  const BlockLayout& layout_;
  Scratch& scratch_;
  const Box rows_;
  const Box columns_;
  const Box k_;
  const Offsets origin_;  // Of the region's first column.
  Product product_;
};

}  // namespace

BlockLayout BlockLayout::Of(const Gemm& gemm, const Blocking& blocking,
                            const Task& task, DataType type, int64_t lanes,
                            SourceOfB source, bool c_takes_sums) {
  const PerAxis k = FitK(gemm, blocking.k);
  int64_t most_rows = MostRows(gemm, blocking);
  int64_t most_columns = blocking.columns;
  while (true) {
    const PerAxis rows = FitRows(gemm, task.rows.size, most_rows);
    const PerAxis columns =
        FitColumns(gemm, blocking.tile, task.columns.size, most_columns);
    const PatchLayout a(gemm, type, lanes, rows, k, columns[kGroupAxis]);
    const BLayout b = source == SourceOfB::kPacked
                          ? BLayout(gemm, blocking.tile, lanes, k, columns)
                      : source == SourceOfB::kInPlace
                          ? BLayout(gemm, blocking.tile)
                          : PreparedLayout(gemm, blocking, lanes);
    const SumLayout sums(gemm, a, c_takes_sums, lanes, rows, columns,
                         Volume(k));
    const bool b_fits =
        source != SourceOfB::kPacked || b.words <= kMaxOperandWords;
    if (b_fits && a.words() <= kMaxOperandWords && sums.words <= kMaxSumWords) {
      return {rows, columns, k, a, b, sums};
    }
    int64_t& most = b_fits && Volume(rows) > 1 ? most_rows : most_columns;
    KILN_DCHECK(most > 1);
    most /= 2;
  }
}

void MultiplyBlock(const Multiplier& multiplier, const Gemm& gemm,
                   const BlockLayout& layout, const Block& block,
                   Scratch& scratch) {
  ForEachPhaseRegion(
      gemm, {block.columns, block.k}, [&](const Region& columns) {
        ForEachRowRegion(gemm, {block.rows, columns.k},
                         [&](const Region& rows) {
                           // With no taps, the first block of K still has zeros
                           // to write.
                           if (block.accumulates && Volume(rows.k.size) == 0) {
                             return;
                           }
                           RegionProduct(multiplier, gemm, layout, block,
                                         rows.box, columns.box, rows.k, scratch)
                               .Multiply();
                         });
      });
}

}  // namespace kiln::cpu
