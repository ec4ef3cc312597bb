#include "lib/cpu/model/task_shape.h"

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "lib/cpu/model/fitted_costs.h"

namespace kiln::cpu {

const Tile& FittingTile(const InstructionSet& set, OperandFormat format,
                        int64_t columns) {
  return *std::ranges::min_element(
      set.tiles_for(format), {}, [&](const Tile& tile) {
        // A last panel of one vector keeps too few sums in flight.
        const int64_t last = (columns - 1) % tile.columns + 1;
        return last >= tile.columns ? 0
               : last > set.lanes   ? 1
                                    : 2 + tile.columns;
      });
}

int64_t TaskModel::LineCost(int64_t columns, int64_t stride,
                            const PerAxis& line_strides) const {
  if (stride == 1 && columns >= 4) {
    return RoundUp(columns, lanes_) * costs::kContiguousWord;
  }
  const bool transposes = std::ranges::count(line_strides, 1) > 0;
  const int64_t one_by_one = transposes ? columns % 4 : columns;
  return one_by_one * costs::kScalarWord +
         (columns - one_by_one) * costs::kTransposedWord;
}

Cycles TaskModel::ProductCost(int64_t rows, int64_t columns, int64_t k,
                              int64_t k_blocks) const {
  const Tile& tile = blocking_.tile;
  const int64_t panels = columns / tile.columns;
  const int64_t last = RoundUp(columns % tile.columns, lanes_);
  // One step of the sum, on some rows of tiles.
  const auto step = [&](int64_t height) {
    const auto on = [&](int64_t width) -> int64_t {
      if (width == 0 || height == 0) return 0;
      return std::max(height * width, costs::kLeastStep) + costs::kPerStep;
    };
    return panels * on(tile.columns) + on(last);
  };
  const int64_t tiles =
      DivideRoundingUp(rows, tile.rows) * (panels + std::min<int64_t>(last, 1));
  return Cycles{rows / tile.rows * step(tile.rows) + step(rows % tile.rows)} *
             k +
         Cycles{tiles} * costs::kPerTile * k_blocks;
}

int64_t TaskModel::FitColumns(int64_t limit) const {
  const int64_t tile = blocking_.tile.columns;
  const int64_t columns = columns_;
  if (columns <= limit) return columns;
  const int64_t parts = DivideRoundingUp(columns, limit / tile * tile);
  return RoundUp(DivideRoundingUp(columns, parts), tile);
}

Cycles TaskModel::SerialCycles() const {
  const int64_t columns = FitColumns(max_columns_);
  const int64_t all_rows = Volume(rows_);
  const int64_t row_parts = DivideRoundingUp(all_rows, MaxRows(columns));
  const int64_t rows = DivideRoundingUp(all_rows, row_parts);
  const int64_t k = k_;
  const int64_t last_columns = columns_ % columns;
  return row_parts *
         (columns_ / columns * TaskCycles(rows, columns, k) +
          (last_columns > 0 ? TaskCycles(rows, last_columns, k) : 0));
}

TaskShape TaskModel::Choose(int64_t copies, int64_t slices, int threads) const {
  struct Candidate {
    TaskShape shape;
    int64_t tasks;
    Cycles each;
  };
  const int64_t k = k_ / slices;
  const auto candidate = [&](const PerAxis& rows, int64_t columns) {
    const int64_t tasks = copies * slices *
                          Tiling({.size = rows_}, rows).count() *
                          DivideRoundingUp(columns_, columns);
    return Candidate{
        {rows, columns}, tasks, TaskCycles(Volume(rows), columns, k)};
  };
  // Threads do not run at quite the same speed, so expect to wait for part of
  // one more task.
  const auto finish = [&](const Candidate& c) {
    return DivideRoundingUp(c.tasks, threads) * c.each + c.each / 8;
  };

  // Start with the largest tasks, and keep halving them the cheaper way.
  const int64_t widest = FitColumns(max_columns_);
  Candidate current = candidate(FitRows(MaxRows(widest)), widest);
  Candidate best = current;
  // Waking a thread takes about this long.
  constexpr Cycles kLeastCycles = 10'000;
  const Tile& tile = blocking_.tile;
  while (threads > 1 && current.tasks < int64_t{8} * threads &&
         current.each > 2 * kLeastCycles) {
    // Halving the rows packs B twice, and halving the columns loads A twice.
    // Two thirds is the limit that makes two equal parts of any size.
    const auto [rows, columns] = current.shape;
    const Candidate fewer_rows =
        candidate(FitRows((2 * Volume(rows) + 2) / 3), columns);
    const Candidate fewer_columns = candidate(
        rows, FitColumns(RoundUp(DivideRoundingUp(columns, 2), tile.columns)));
    const bool can_cut_rows = fewer_rows.tasks > current.tasks;
    const bool can_cut_columns = fewer_columns.tasks > current.tasks;
    if (!can_cut_rows && !can_cut_columns) break;
    const bool rows_are_cheaper = fewer_rows.tasks * fewer_rows.each <
                                  fewer_columns.tasks * fewer_columns.each;
    current = can_cut_rows && (rows_are_cheaper || !can_cut_columns)
                  ? fewer_rows
                  : fewer_columns;
    if (finish(current) < finish(best)) best = current;
  }
  return best.shape;
}

}  // namespace kiln::cpu
