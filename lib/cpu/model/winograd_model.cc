#include "lib/cpu/model/winograd_model.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/winograd.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/tally.h"
#include "lib/cpu/model/task_model.h"

namespace kiln::cpu {

namespace {

// The times of an average block of a task.
class WinogradBlock {
 public:
  WinogradBlock(const Tally& tally, const Correlation& c, int64_t groups,
                const WinogradForm& form, DataType type,
                const Blocking& blocking, const TaskShape& task)
      : tally_(tally),
        c_(c),
        groups_(groups),
        form_(form),
        type_(type),
        tile_(blocking.tile),
        row_blocks_({.size = task.rows},
                    form.FitRows(task.rows, blocking.rows)),
        k_blocks_(form.KBlocks(blocking.k)),
        column_blocks_(DivideRoundingUp(
            task.columns[kColumnAxis],
            WinogradColumns(blocking, task.columns[kColumnAxis]))),
        rows_(DivideRoundingUp(Volume(task.rows), row_blocks_.count())),
        k_(DivideRoundingUp(Volume(form.k),
                            std::max<int64_t>(k_blocks_.count(), 1))),
        columns_(DivideRoundingUp(task.columns[kColumnAxis], column_blocks_)),
        vectors_(tally.Vectors(columns_)),
        panels_(DivideRoundingUp(columns_, tile_.columns)) {}

  int64_t row_blocks() const { return row_blocks_.count(); }
  int64_t k_blocks() const { return k_blocks_.count(); }
  int64_t column_blocks() const { return column_blocks_; }

  int64_t TransformATime() const {
    const PerAxis& rows = row_blocks_.part();
    const PerAxis& k = k_blocks_.part();
    const int64_t channels =
        (form_.sums_channels() ? k : rows)[form_.channel_axis];
    const int64_t input_tiles = DivideRoundingUp(rows_ * k_, channels);
    // What is copied of one channel's plane. It has the halo, and the gaps of a
    // stride or a dilation unless those are most of it.
    int64_t plane = 1;
    int64_t plane_tiles = 1;
    for (const size_t i : kTiledAxes) {
      const TiledAxis& axis = form_.on(i);
      const Count reach =
          Count{rows[i] * axis.tiles.length - 1} * c_.row_step[i] +
          Count{k[i] * axis.pieces.length - 1} * std::abs(c_.k_step[i]) + 1;
      plane *= static_cast<int64_t>(std::min<Count>(
          reach, std::min(c_.extent[i], 2 * rows[i] * k[i] * axis.points())));
      plane_tiles *= rows[i] * k[i];
    }
    const int64_t words =
        DivideRoundingUp(input_tiles, plane_tiles) * plane * channels;
    return input_tiles * TransformTime(kInputTile, 1, kInputPoint,
                                       tally_.Vectors(channels)) +
           MoveTime(words, channels, c_.a_strides[form_.channel_axis], plane,
                    Volume(c_.extent), Way::kIn);
  }

  int64_t TransformBTime() const {
    const int64_t taps = k_ * form_.taps_per_piece();
    const int64_t filter = std::min(kernels::SpatialVolume(c_.k), taps);
    int64_t neighbours = c_.b_strides[kKAxis] <= filter ? taps : filter;
    if (c_.b_strides[kWAxis] > 1 && c_.b_strides[kKAxis] > 1) neighbours = 1;
    return k_ * TransformTime(kPiece, panels_, kTapPoint, vectors_) +
           MoveTime(taps * columns_, PanelWidth(), c_.b_column_stride,
                    neighbours, Count{Volume(c_.k)} * c_.columns, Way::kIn);
  }

  int64_t TransformCTime() const {
    const int64_t outputs = rows_ * form_.outputs_per_tile();
    const bool are_apart =
        (c_.c_strides[kWAxis] > 1 && c_.c_strides[kRowAxis] != 1) ||
        form_.w.tiles.spacing > 1;
    return rows_ * TransformTime(kOutputTile, panels_, kOutputPoint, vectors_) +
           MoveTime(outputs * columns_, PanelWidth(), c_.c_column_stride,
                    are_apart ? 1 : std::min<int64_t>(outputs, 32),
                    Count{Volume(c_.rows)} * c_.columns, Way::kOut);
  }

  // With the block's own overhead, and that of its buffers.
  int64_t MultiplyTime() const {
    const TileWork work = {rows_, vectors_, DivideRoundingUp(rows_, tile_.rows),
                           panels_};
    const int64_t streamed =
        k_ * columns_ > kL1Words ? vectors_ * work.row_tiles : 0;
    const int64_t step =
        tally_.StepTime(work) + tally_.Time(kStreamedLoad, streamed);
    const int64_t words =
        form_.points() *
        (rows_ * k_ + (rows_ + k_) * vectors_ * tally_.lanes());
    return form_.points() *
               (k_ * step + tally_.TileTime(work) + tally_.Time(kCall, 1)) +
           tally_.BufferTime(words, words) + tally_.Time(kWinogradBlock, 1);
  }

 private:
  int64_t PanelWidth() const {
    return std::min<int64_t>(columns_, tile_.columns);
  }

  // A call of a transform follows a pointer for each point, and has some work
  // besides.
  int64_t TransformTime(Term call, int64_t calls, Term vector,
                        int64_t vectors) const {
    return tally_.Time(call, calls * (form_.points() + 8)) +
           tally_.Time(vector, vectors * form_.points());
  }

  // Moves `words` between a tensor and lines of `width` channels or columns,
  // which are `stride` apart there. If that is not 1, `neighbours` lines are
  // instead. A group has `elements` in all.
  int64_t MoveTime(int64_t words, int64_t width, int64_t stride,
                   int64_t neighbours, Count elements, Way way) const {
    const bool is_wide = ElementsAreWords(type_);
    const int64_t length =
        stride == 1 ? width : std::max<int64_t>(neighbours, 1);
    const int64_t bytes = SizeOf(type_);
    const int64_t reach = tally_.MemoryTime(words * bytes, length * bytes,
                                            elements * groups_ * bytes, way);
    if (way == Way::kIn && is_wide && stride == 1 &&
        width % tally_.lanes() == 0) {
      return reach;
    }
    return reach + tally_.CopyTime(
                       {words, length, width, stride != 1},
                       tally_.Time(way == Way::kIn ? kNarrowLoad : kNarrowStore,
                                   is_wide ? 0 : 1));
  }

  const Tally& tally_;
  const Correlation& c_;
  const int64_t groups_;
  const WinogradForm& form_;
  const DataType type_;
  const Tile tile_;
  const Tiling row_blocks_;
  const Tiling k_blocks_;
  const int64_t column_blocks_;
  const int64_t rows_;
  const int64_t k_;
  const int64_t columns_;
  const int64_t vectors_;
  const int64_t panels_;
};

}  // namespace

Picoseconds WinogradModel::TaskTime(const TaskShape& task,
                                    int64_t slices) const {
  const Tally tally(costs_, set_.lanes);
  const WinogradBlock block(tally, correlation_, whole().columns[kGroupAxis],
                            form_, type_, blocking_, task);
  const int64_t k_blocks =
      std::max<int64_t>(DivideRoundingUp(block.k_blocks(), slices), 1);
  const Count blocks = Count{block.row_blocks()} * k_blocks;
  // With one block of K, B is transformed once for all the rows.
  const Picoseconds of_columns =
      blocks * (block.TransformATime() + block.MultiplyTime()) +
      (k_blocks > 1 ? blocks : 1) * block.TransformBTime() +
      Count{block.row_blocks()} * block.TransformCTime() + tally.Time(kTask, 1);
  return of_columns * task.columns[kGroupAxis] * block.column_blocks();
}

PerAxis WinogradModel::CutRows(int64_t limit) const {
  return form_.FitRows(form_.rows, form_.sums_channels()
                                       ? limit
                                       : std::max(limit, kChannelGranule));
}

PerAxis WinogradModel::CutColumns(int64_t limit) const {
  const int64_t width = blocking_.tile.columns;
  return FitSizesAround(whole().columns, std::max(limit, width), kColumnAxis,
                        width);
}

}  // namespace kiln::cpu
