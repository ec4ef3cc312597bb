#include "kernels/cpu/igemm/row_lanes.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

Correlation JoinRuns(Correlation c) {
  constexpr size_t kLast = kAxes - 1;
  const auto is_plain = [&](size_t axis) {
    return c.k[axis] == 1 && c.origin[axis] == 0 && c.row_step[axis] == 1 &&
           c.rows[axis] == c.extent[axis];
  };
  if (!is_plain(kLast)) return c;
  for (size_t axis = kLast; axis-- > 0;) {
    if (!is_plain(axis) ||
        c.a_strides[axis] != c.rows[kLast] * c.a_strides[kLast] ||
        c.c_strides[axis] != c.rows[kLast] * c.c_strides[kLast]) {
      continue;
    }
    c.extent[kLast] = c.rows[kLast] *= c.rows[axis];
    c.extent[axis] = c.rows[axis] = 1;
  }
  return c;
}

void ListSlots(const PerAxis& rows, const PerAxis& strides, int64_t lanes,
               int64_t* offsets) {
  Box slots = {.size = rows};
  slots.size.back() = DivideRoundingUp(rows.back(), lanes);
  PerAxis slot_strides = strides;
  slot_strides.back() = lanes;
  ListOffsets(slots, kAxisOrder, slot_strides, offsets);
}

void StoreRuns(const KernelSet& kernels, const Correlation& correlation,
               const Box& rows, int64_t columns, const Panels& sums,
               const Output& output, int64_t* offsets, OutputScratch& scratch) {
  Box runs = rows;
  runs.size.back() = 1;
  ListOffsets(runs, kAxisOrder, correlation.c_strides, offsets);
  const int64_t length = rows.size.back();
  const int64_t step = correlation.c_strides.back();
  std::array<int64_t, kMaxOutputLines> lines;
  for (int64_t i = 0; i < std::min(columns, kMaxOutputLines); ++i) {
    lines[i] = i * correlation.c_column_stride;
  }

  for (int64_t column = 0; column < columns; column += kMaxOutputLines) {
    Output by_line = output.AtColumn(column, correlation.c_column_stride);
    by_line.bias_column_stride = 0;
    by_line.bias_is_by_line = true;
    Word* words = sums.words + column * sums.width;
    for (int64_t run = 0; run < Volume(runs.size);
         ++run, words += RoundUp(length, kernels.lanes)) {
      for (int64_t row = 0; row < length; row += kMaxOutputColumns) {
        WriteOutput(kernels, {words + row, sums.width, 0},
                    {lines.data(), std::min(columns - column, kMaxOutputLines),
                     std::min(length - row, kMaxOutputColumns), step},
                    by_line.Advanced(offsets[run] + row * step, 0), scratch);
      }
    }
  }
}

}  // namespace kiln::cpu
