#include "kernels/cpu/winograd_model.h"

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/task_shape.h"
#include "kernels/cpu/winograd_form.h"

namespace kiln::cpu {
namespace {

// In sixteenths of a cycle. A transform costs this for each word of each point,
// and this for each patch, piece or tile.
constexpr int64_t kInputPoint = 9;
constexpr int64_t kTapPoint = 8;
constexpr int64_t kOutputPoint = 6;
constexpr int64_t kPerTransform = 60 * 16;
constexpr int64_t kPerBlock = 2000 * 16;

}  // namespace

WinogradModel::WinogradModel(const KernelSet& kernels,
                             const Correlation& correlation,
                             const WinogradForm& form, Element element,
                             const Blocking& blocking, int64_t max_columns)
    : TaskModel(kernels, form.rows, Volume(form.depth), correlation.columns,
                blocking, max_columns),
      correlation_(correlation),
      form_(form),
      element_(element) {}

Cycles WinogradModel::TaskCycles(int64_t rows, int64_t columns,
                                 int64_t depth) const {
  const auto& [high, wide] = form_.axes;
  const int64_t points = form_.points();
  const int64_t outputs = high.tiles.length * wide.tiles.length;
  const int64_t taps = high.pieces.length * wide.pieces.length;
  const int64_t row_blocks = DivideRoundingUp(rows, blocking().rows);
  const int64_t depth_blocks = DivideRoundingUp(depth, blocking().depth);
  const int64_t words = RoundUp(columns, lanes());
  const int64_t panels = DivideRoundingUp(columns, blocking().tile->columns);
  const auto copying = [&](int64_t count, int64_t stride) {
    const bool in_place =
        element_ == Element::kFp32 && stride == 1 && count % lanes() == 0;
    return in_place ? LineCost(count, 1) / 2 : LineCost(count, stride);
  };

  const int64_t all_channels = std::max<int64_t>(
      (form_.sums_channels() ? form_.depth : form_.rows)[form_.channel_axis],
      1);
  const int64_t channels = std::min(
      all_channels, form_.sums_channels() ? blocking().depth
                                          : std::min(rows, blocking().rows));
  const int64_t patch =
      kPerTransform + RoundUp(channels, lanes()) * points * kInputPoint +
      copying(channels, correlation_.a_strides[form_.channel_axis]) *
          (form_.sums_channels() ? outputs : taps);
  const int64_t piece = panels * kPerTransform + words * points * kTapPoint +
                        copying(columns, correlation_.b_column_stride) * taps;
  const int64_t tile =
      panels * kPerTransform + words * points * kOutputPoint +
      LineCost(columns, correlation_.c_column_stride) * outputs;
  return (points * row_blocks *
              ProductCost(DivideRoundingUp(rows, row_blocks), columns, depth,
                          false) +
          Cycles{rows} * depth / channels * patch +
          Cycles{depth_blocks > 1 ? row_blocks : 1} * depth * piece +
          Cycles{rows} * tile +
          Cycles{row_blocks} * depth_blocks * kPerBlock) >>
         4;
}

// With one block of depth, a task transforms B once for all its rows.
int64_t WinogradModel::MaxRows(int64_t /*columns*/) const {
  return Volume(form_.depth) <= blocking().depth ? 64 * blocking().rows
                                                 : blocking().rows;
}

Digits WinogradModel::FitRows(int64_t limit) const {
  return form_.FitRows(form_.rows, std::max(limit, kChannelGranule));
}

void ChooseWinogradBlocks(const WinogradForm& form, int64_t columns,
                          const Tile& tile, int32_t& block_rows,
                          int32_t& block_columns, int32_t& block_depth) {
  block_rows = 96;
  block_columns = 144;
  block_depth = 128;
  (void)form, (void)columns, (void)tile;
}

}  // namespace kiln::cpu
