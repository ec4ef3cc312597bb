#include "lib/cpu/model/task_model.h"

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "lib/cpu/model/costs.h"

namespace kiln::cpu {

TaskShape TaskModel::Choose(int64_t copies, int64_t slices, int threads) const {
  if (threads == 1) return whole_;
  struct Candidate {
    TaskShape shape;
    Count tasks;
    Picoseconds each;
  };
  const auto candidate = [&](const TaskShape& shape) {
    const Count tasks = Count{copies} * slices *
                        Tiling({.size = whole_.rows}, shape.rows).count() *
                        Tiling({.size = whole_.columns}, shape.columns).count();
    return Candidate{shape, tasks, TaskTime(shape, slices)};
  };
  // Threads do not run at quite the same speed, so expect to wait for part of
  // one more task.
  const auto finish = [&](const Candidate& c) {
    return (c.tasks + threads - 1) / threads * c.each + c.each / 4;
  };

  // Start with the largest tasks, and keep halving them the cheaper way.
  Candidate current = candidate(whole_);
  Candidate best = current;
  // Waking a thread takes about this long.
  constexpr Picoseconds kLeastTime = 3'000'000;
  while (current.tasks < Count{8} * threads && current.each > 2 * kLeastTime) {
    // Halving the rows packs B twice, and halving the columns may load A twice.
    // Two thirds is the limit that makes two equal parts of any size.
    const auto [rows, columns] = current.shape;
    const auto two_thirds = [](const PerAxis& sizes) {
      const int64_t all = Volume(sizes);
      return all == 2 ? 1 : all - all / 3;
    };
    const Candidate fewer_rows =
        candidate({CutRows(two_thirds(rows)), columns});
    const Candidate fewer_columns =
        candidate({rows, CutColumns(two_thirds(columns))});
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
