#include "lib/cpu/model/igemm_model.h"

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/block.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/task.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/igemm_block.h"
#include "lib/cpu/model/tally.h"
#include "lib/cpu/model/task_model.h"

namespace kiln::cpu {

// Costs the task's largest block, and scales that by how many there are and how
// full they are.
Picoseconds IgemmModel::TaskTime(const TaskShape& task, int64_t slices) const {
  const Tally tally(costs_, set_.lanes);
  const IgemmBlock block(gemm_, type_, output_type_, set_.lanes, blocking_,
                         task, slices > 1);
  const Blocks& rows = block.rows;
  const Blocks& columns = block.columns;
  const Blocks& k = block.k;
  const int64_t k_blocks =
      std::max<int64_t>(DivideRoundingUp(k.count, slices), 1);
  const bool keeps_sums = k_blocks > 1;
  // The blocks of rows whose sums wait together for the next block of K.
  const int64_t at_once =
      keeps_sums
          ? std::clamp<int64_t>(kMaxSumWords / block.sum_words, 1, rows.count)
          : 1;
  const int64_t packings =
      keeps_sums ? DivideRoundingUp(rows.count, at_once) : 1;
  const int64_t buffers =
      (block.a_is_in_place ? 0 : block.a_words) +
      (block.sums_are_in_c && !keeps_sums ? 0 : block.sum_words);
  const int64_t footprint =
      block.a_words + block.b_words + block.sum_words * at_once;

  const int64_t each_block =
      rows.Average(k.Average(columns.Average(MultiplyTime(tally, block)) +
                             PatchTime(tally, block)) +
                   tally.BufferTime(buffers, footprint)) +
      tally.Time(kBlock, 1);
  const Picoseconds of_columns =
      Count{rows.count} * k_blocks * each_block +
      Count{packings} * k_blocks *
          columns.Average(k.Average(PackTime(tally, block))) +
      Count{rows.count} *
          rows.Average(columns.Average(StoreTime(tally, block)));
  return of_columns * columns.count + tally.Time(kTask, 1);
}

double IgemmModel::LaneShare() const {
  const auto share = [](int64_t used, int64_t words, int64_t multiple) {
    return static_cast<double>(used) /
           static_cast<double>(RoundUp(words, multiple));
  };
  const int64_t groups = gemm_.column_parts[kGroupAxis] * gemm_.joined_pixels;
  switch (gemm_.in_lanes) {
    case InLanes::kColumns:
      return share(gemm_.columns, gemm_.columns, set_.lanes);
    case InLanes::kGroups:
      return share(groups, groups, set_.lanes);
    case InLanes::kK:
      return share(gemm_.k[kWAxis], gemm_.k[kWAxis], kPartialSums);
    case InLanes::kRows:
      break;
  }
  const IgemmBlock block(gemm_, type_, output_type_, set_.lanes, blocking_,
                         whole(), false);
  return share(Volume(block.rows.size) / block.spans.count, block.spans.words,
               set_.lanes);
}

}  // namespace kiln::cpu
