#include "kernels/cpu/igemm/row_lanes.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/block_loop.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

class RowLanes {
 public:
  explicit RowLanes(const IgemmTask& task)
      : t_(task), lanes_(task.kernels.lanes) {}

  Panels SumPanels() const {
    return {t_.scratch.sums.data(),
            PadToOddCacheLines(SumWords(t_.RowsWithSums())), 0};
  }

  int64_t SumWords(const PerAxis& rows) const {
    return SlotCount(rows, lanes_) * lanes_;
  }

  Panels LoadB(int64_t k_block, const PackedK& k) const {
    return t_.LoadB(k_block, k);
  }

  void Sum(const Block& block) const {
    const Patch patch = t_.LoadA(block);
    ListSlots(block.rows.size, patch.row_strides);
    Product product = t_.ProductOf(block, patch);
    product.rows = SlotCount(block.rows.size, lanes_);
    t_.format_kernels().multiply_rows(product);
    if (block.stores) Store(block);
  }

 private:
  // Lists where each slot's first row is in the patch.
  void ListSlots(PerAxis rows, PerAxis strides) const {
    rows[kWAxis] = DivideRoundingUp(rows[kWAxis], lanes_);
    strides[kWAxis] = lanes_;
    ListOffsets({.size = rows}, kAxisOrder, strides,
                t_.scratch.a_row_offsets.data());
  }

  // The sums are transposed, so WriteOutput is given C's columns as its lines,
  // and the rows of one W-range as its columns.
  void Store(const Block& block) const {
    const Correlation& c = t_.correlation;
    Box starts = block.rows;
    starts.size[kWAxis] = 1;
    int64_t* const start_offsets = t_.scratch.c_row_offsets.data();
    ListOffsets(starts, kAxisOrder, c.c_strides, start_offsets);
    const int64_t w_ranges = Volume(starts.size);
    const int64_t length = block.rows.size[kWAxis];
    const int64_t w_range_words = RoundUp(length, lanes_);
    const int64_t columns = t_.task.columns;
    std::array<int64_t, kMaxOutputLines> column_offsets;
    for (int64_t i = 0; i < std::min(columns, kMaxOutputLines); ++i) {
      column_offsets[i] = i * c.c_column_stride;
    }

    for (int64_t column = 0; column < columns; column += kMaxOutputLines) {
      Output output = t_.output.AtColumn(column, c.c_column_stride);
      output.bias_column_stride = 0;
      output.bias_is_by_line = true;
      Word* const sums = block.sums.words + column * block.sums.width;
      for (int64_t i = 0; i < w_ranges; ++i) {
        for (int64_t row = 0; row < length; row += kMaxOutputColumns) {
          const Scatter scatter = {
              .line_offsets = column_offsets.data(),
              .lines = std::min(columns - column, kMaxOutputLines),
              .columns = std::min(length - row, kMaxOutputColumns),
              .column_stride = c.c_strides[kWAxis]};
          WriteOutput(
              t_.kernels, {sums + i * w_range_words + row, block.sums.width, 0},
              scatter,
              output.Advanced(start_offsets[i] + row * c.c_strides[kWAxis], 0),
              t_.scratch.output);
        }
      }
    }
  }

  const IgemmTask& t_;
  const int64_t lanes_;
};

}  // namespace

void RunWithRowsInLanes(const IgemmTask& task) {
  ForEachBlock(task, RowLanes(task));
}

Correlation JoinAxesIntoW(Correlation c) {
  const auto is_plain = [&](size_t axis) {
    return c.k[axis] == 1 && c.origin[axis] == 0 && c.row_step[axis] == 1 &&
           c.rows[axis] == c.extent[axis];
  };
  if (!is_plain(kWAxis)) return c;
  for (size_t axis = kWAxis; axis-- > 0;) {
    if (!is_plain(axis) ||
        c.a_strides[axis] != c.rows[kWAxis] * c.a_strides[kWAxis] ||
        c.c_strides[axis] != c.rows[kWAxis] * c.c_strides[kWAxis]) {
      continue;
    }
    c.extent[kWAxis] = c.rows[kWAxis] *= c.rows[axis];
    c.extent[axis] = c.rows[axis] = 1;
  }
  return c;
}

}  // namespace kiln::cpu
