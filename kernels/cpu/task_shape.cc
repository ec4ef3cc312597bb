#include "kernels/cpu/task_shape.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {
namespace {

// Costs are in sixteenths of a cycle, with the data coming from L3.
constexpr int64_t kContiguousWord = 8;
constexpr int64_t kTransposedWord = 12;
constexpr int64_t kScalarWord = 32;
constexpr int64_t kTileOverhead = int64_t{30} * 16;
// A patch's layout and offsets.
constexpr int64_t kBlockOverhead = int64_t{600} * 16;

// One step of the sum, on one tile.
int64_t StepCost(int64_t rows, int64_t vectors, bool a_has_columns) {
  if (vectors == 0) return 0;
  // With fewer than 8 accumulators, each waits for its last result. The line of
  // B comes from L2, and that is not quite hidden.
  return 8 * std::max<int64_t>(rows * vectors, 8) +
         (a_has_columns ? 8 : 2) * vectors;
}

}  // namespace

TaskModel::TaskModel(const KernelSet& kernels, const Correlation& correlation,
                     const Blocking& blocking, int64_t max_columns)
    : correlation_(correlation),
      blocking_(blocking),
      lanes_(kernels.lanes),
      max_columns_(max_columns) {
  for (size_t i = 0; i < kAxes; ++i) {
    const int64_t overlap = std::min(correlation.rows[i], correlation.depth[i]);
    if (overlap <= 1) continue;
    const int64_t step =
        std::max(correlation.row_step[i], std::abs(correlation.depth_step[i]));
    patch_reuse_ *= std::max<int64_t>(overlap / step, 1);
  }
  // A block's border is copied again for its neighbours.
  patch_reuse_ = (patch_reuse_ + 1) / 2;
}

int64_t TaskModel::LineCost(int64_t columns, int64_t stride) const {
  const int64_t ragged = columns & (lanes_ - 1);
  return ragged * kScalarWord +
         (columns - ragged) * (stride == 1 ? kContiguousWord : kTransposedWord);
}

Cycles TaskModel::TaskCycles(int64_t rows, int64_t columns,
                             int64_t depth) const {
  const Tile& tile = *blocking_.tile;
  const bool a_has_columns = correlation_.a_column_stride != 0;
  const int64_t tile_rows = std::min<int64_t>(rows, tile.rows);
  const int64_t row_tiles = DivideRoundingUp(rows, tile.rows);
  const int64_t panels = columns / tile.columns;
  const int64_t last_vectors = DivideRoundingUp(columns % tile.columns, lanes_);
  const int64_t patch_row =
      a_has_columns ? LineCost(columns, correlation_.a_column_stride)
                    : kContiguousWord;
  const int64_t each_step =
      row_tiles *
          (panels * StepCost(tile_rows, tile.columns / lanes_, a_has_columns) +
           StepCost(tile_rows, last_vectors, a_has_columns)) +
      LineCost(columns, correlation_.b_column_stride) +
      rows * patch_row / patch_reuse_;
  const int64_t each_block =
      row_tiles * (panels + std::min<int64_t>(last_vectors, 1)) *
          kTileOverhead +
      DivideRoundingUp(rows, blocking_.rows) * kBlockOverhead;
  return (Cycles{each_step} * depth +
          Cycles{each_block} * (depth / blocking_.depth + 1) +
          Cycles{rows} * LineCost(columns, correlation_.c_column_stride)) >>
         4;
}

int64_t TaskModel::FitColumns(int64_t limit) const {
  const int64_t tile = blocking_.tile->columns;
  const int64_t columns = correlation_.columns;
  if (columns <= limit) return columns;
  const int64_t parts = DivideRoundingUp(columns, limit / tile * tile);
  return RoundUp(DivideRoundingUp(columns, parts), tile);
}

int64_t TaskModel::MaxRows(int64_t columns) const {
  return kMaxTaskSums / RoundUp(columns, blocking_.tile->columns);
}

Cycles TaskModel::SerialCycles() const {
  const int64_t columns = FitColumns(max_columns_);
  const int64_t all_rows = Volume(correlation_.rows);
  const int64_t row_parts = DivideRoundingUp(all_rows, MaxRows(columns));
  const int64_t rows = DivideRoundingUp(all_rows, row_parts);
  const int64_t depth = Volume(correlation_.depth);
  const int64_t last_columns = correlation_.columns % columns;
  return row_parts *
         (correlation_.columns / columns * TaskCycles(rows, columns, depth) +
          (last_columns > 0 ? TaskCycles(rows, last_columns, depth) : 0));
}

TaskShape TaskModel::Choose(int64_t copies, int64_t slices, int threads) const {
  struct Candidate {
    TaskShape shape;
    int64_t tasks;
    Cycles each;
  };
  const int64_t depth = Volume(correlation_.depth) / slices;
  const auto candidate = [&](const Digits& rows, int64_t columns) {
    const int64_t tasks = copies * slices *
                          Tiling({.size = correlation_.rows}, rows).count() *
                          DivideRoundingUp(correlation_.columns, columns);
    return Candidate{
        {rows, columns}, tasks, TaskCycles(Volume(rows), columns, depth)};
  };
  // Threads do not run at quite the same speed, so expect to wait for part of
  // one more task.
  const auto finish = [&](const Candidate& c) {
    return DivideRoundingUp(c.tasks, threads) * c.each + c.each / 8;
  };

  const int64_t widest = FitColumns(max_columns_);
  Candidate current =
      candidate(FitSizes(correlation_.rows, MaxRows(widest)), widest);
  Candidate best = current;
  // Waking a thread takes about this long.
  constexpr Cycles kLeastCycles = 10'000;
  const Tile& tile = *blocking_.tile;
  while (threads > 1 && current.tasks < int64_t{8} * threads &&
         current.each > 2 * kLeastCycles) {
    // Halving the rows packs B twice, and halving the columns loads A twice.
    // Two thirds is the limit that makes two equal parts of any size.
    const auto [rows, columns] = current.shape;
    const Candidate fewer_rows = candidate(
        FitSizes(correlation_.rows, (2 * Volume(rows) + 2) / 3), columns);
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
