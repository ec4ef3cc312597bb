#include "lib/cpu/model/winograd_model.h"

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "lib/cpu/model/fitted_costs.h"
#include "lib/cpu/model/task_shape.h"

namespace kiln::cpu {

WinogradModel::WinogradModel(const InstructionSet& set,
                             const Correlation& correlation,
                             const WinogradForm& form, DataType type,
                             const Blocking& blocking, int64_t max_columns)
    : TaskModel(set, form.rows, Volume(form.k), correlation.columns, blocking,
                max_columns),
      correlation_(correlation),
      form_(form),
      type_(type) {}

Cycles WinogradModel::TaskCycles(int64_t rows, int64_t columns,
                                 int64_t k) const {
  const int64_t points = form_.points();
  const int64_t outputs = form_.outputs_per_tile();
  const int64_t taps = form_.taps_per_piece();
  const int64_t all_channels = std::max<int64_t>(
      (form_.sums_channels() ? form_.k : form_.rows)[form_.channel_axis], 1);
  // A block counts fewer channels than a granule as a whole one.
  const int64_t thinning = DivideRoundingUp(kChannelGranule, all_channels);
  const int64_t row_blocks = DivideRoundingUp(
      rows * (form_.sums_channels() ? 1 : thinning), blocking().rows);
  const int64_t k_blocks = DivideRoundingUp(
      k * (form_.sums_channels() ? thinning : 1), blocking().k);
  const int64_t words = RoundUp(columns, lanes());
  const int64_t panels = DivideRoundingUp(columns, blocking().tile.columns);
  const Correlation& c = correlation_;
  const auto copying = [&](int64_t count, int64_t stride,
                           const PerAxis& strides) {
    const bool in_place =
        ElementsAreWords(type_) && stride == 1 && count % lanes() == 0;
    return in_place ? count * costs::kWordInPlace
                    : LineCost(count, stride, strides);
  };

  const int64_t channels = std::min(
      all_channels,
      form_.sums_channels() ? blocking().k : std::min(rows, blocking().rows));
  // Thin blocks hold only a few pieces, and each copies the whole of its
  // strided filter.
  const int64_t own_inputs =
      form_.sums_channels()
          ? outputs *
                (thinning > 1 ? std::min<int64_t>(c.row_step[kWAxis], 8) : 1)
          : taps;
  // A transform follows a pointer for each point, and has some work besides.
  const int64_t overhead = points + 8;
  const int64_t input_tiles = form_.sums_channels()
                                  ? rows * DivideRoundingUp(k, channels)
                                  : DivideRoundingUp(rows, channels) * k;
  const int64_t input_tile =
      overhead * costs::kPerInputTile +
      RoundUp(channels, lanes()) * points * costs::kInputPoint +
      copying(channels, c.a_strides[form_.channel_axis], c.a_strides) *
          own_inputs;
  const int64_t piece = panels * overhead * costs::kPerPiece +
                        words * points * costs::kTapPoint +
                        copying(columns, c.b_column_stride, c.b_strides) * taps;
  const int64_t tile =
      panels * overhead * costs::kPerOutputTile +
      words * points * costs::kOutputPoint +
      LineCost(columns, c.c_column_stride, c.c_strides) * outputs;
  return (Cycles{points} * row_blocks *
              ProductCost(DivideRoundingUp(rows, row_blocks), columns, k,
                          k_blocks) +
          Cycles{input_tiles} * input_tile +
          Cycles{k_blocks > 1 ? row_blocks : 1} * k * piece +
          Cycles{rows} * tile +
          Cycles{row_blocks} * k_blocks * costs::kPerWinogradBlock +
          costs::kPerTask) >>
         4;
}

// With one block of K, a task transforms B once for all its rows.
int64_t WinogradModel::MaxRows(int64_t /*columns*/) const {
  return Volume(form_.k) <= blocking().k ? 64 * blocking().rows
                                         : blocking().rows;
}

PerAxis WinogradModel::FitRows(int64_t limit) const {
  return form_.FitRows(form_.rows, form_.sums_channels()
                                       ? limit
                                       : std::max(limit, kChannelGranule));
}

// Each block of rows transforms B again, and each block of columns A, so blocks
// are as large as stays in cache.
BlockSizes ChooseWinogradBlocks(const WinogradForm& form, int64_t columns) {
  // With few tiles, B's transform is most of the work, and is used while it is
  // still in L2.
  if (form.sums_channels() &&
      Volume(form.rows) <= 200 / form.outputs_per_tile()) {
    return {96, 384, 64};
  }
  if (form.points() <= kMaxAxisPoints) return {384, 384, 128};
  if (!form.sums_channels()) return {192, 192, 64};
  if (columns <= 64) return {192, 96, 64};
  return Volume(form.rows) <= 56 ? BlockSizes{56, 192, 256}
                                 : BlockSizes{96, 192, 128};
}

}  // namespace kiln::cpu
