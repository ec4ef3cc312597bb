#include "kernels/cpu/igemm_model.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/task_shape.h"

namespace kiln::cpu {
namespace {

// In sixteenths of a cycle: a word of a patch, and a patch's layout and
// offsets.
constexpr int64_t kPatchWord = 8;
constexpr int64_t kPerBlock = int64_t{600} * 16;

}  // namespace

IgemmModel::IgemmModel(const KernelSet& kernels, const Correlation& correlation,
                       const Blocking& blocking, int64_t max_columns)
    : TaskModel(kernels, correlation.rows, Volume(correlation.depth),
                correlation.columns, blocking, max_columns),
      correlation_(correlation) {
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

Cycles IgemmModel::TaskCycles(int64_t rows, int64_t columns,
                              int64_t depth) const {
  const bool a_has_columns = correlation_.a_column_stride != 0;
  const int64_t patch_row =
      a_has_columns ? LineCost(columns, correlation_.a_column_stride)
                    : kPatchWord;
  const int64_t each_step = LineCost(columns, correlation_.b_column_stride) +
                            rows * patch_row / patch_reuse_;
  return (ProductCost(rows, columns, depth, a_has_columns) +
          Cycles{each_step} * depth +
          Cycles{DivideRoundingUp(rows, blocking().rows)} * kPerBlock *
              (depth / blocking().depth + 1) +
          Cycles{rows} * LineCost(columns, correlation_.c_column_stride)) >>
         4;
}

int64_t IgemmModel::MaxRows(int64_t columns) const {
  const int64_t words =
      kMaxTaskSums / RoundUp(columns, blocking().tile->columns);
  if (!blocking().across_rows) return words;
  // A run takes whole vectors, and a line of sums may be padded by one more.
  // Later phases may have shorter runs.
  const int64_t run = std::min<int64_t>(correlation_.rows.back(), 256);
  return (words - 32) * run / (run + lanes() - 1);
}

}  // namespace kiln::cpu
