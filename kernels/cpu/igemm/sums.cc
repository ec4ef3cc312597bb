#include "kernels/cpu/igemm/sums.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

bool HasWholePhases(const Gemm& gemm) {
  for (size_t axis = kDAxis; axis < kAxes; ++axis) {
    if (gemm.folded[axis].last_row_phases < gemm.column_parts[axis]) {
      return false;
    }
  }
  return true;
}

// Takes the spans that cost least. Each has an overhead of about one vector,
// and sums that are not in C cost a few steps more to store.
void ChooseSpans(const Gemm& gemm, const PatchLayout& patch, bool c_takes_sums,
                 int64_t lanes, const PerAxis& rows, int64_t steps,
                 SumLayout& layout) {
  constexpr int64_t kStoreSteps = 4;
  int64_t least = std::numeric_limits<int64_t>::max();
  int64_t spans = Volume(rows);
  int64_t span = 1;
  bool matches_c = c_takes_sums;
  for (size_t axis = kAxes; axis-- > 0;) {
    if (rows[axis] > 1) {
      const int64_t pitch = patch.RowOffset(axis, 1);
      // C has no room for a gap.
      matches_c = matches_c && pitch == span && gemm.c_strides[axis] == pitch;
      span += (rows[axis] - 1) * pitch;
      spans /= rows[axis];
    }
    const int64_t cost = spans * (DivideRoundingUp(span, lanes) + 1) *
                         (steps + (matches_c ? 0 : kStoreSteps));
    if (cost < least) {
      least = cost;
      layout.first_span_axis = axis;
      layout.is_in_c = matches_c;
    }
  }
}

// Adds each output's partial sums as a tree, and closes up the results.
void AddPartialSums(int64_t outputs, Word* sums) {
  for (int64_t i = 0; i < outputs; ++i) {
    std::array<float, kPartialSums> parts;
    std::memcpy(parts.data(), sums + i * kPartialSums, sizeof(parts));
    for (size_t half = kPartialSums / 2; half > 0; half /= 2) {
      for (size_t j = 0; j < half; ++j) parts[j] += parts[j + half];
    }
    sums[i] = std::bit_cast<Word>(parts[0]);
  }
}

int64_t WordsOfAnOutput(const Gemm& gemm) {
  return gemm.in_lanes == InLanes::kK ? kPartialSums : 1;
}

}  // namespace

SumLayout::SumLayout(const Gemm& gemm, const PatchLayout& patch,
                     bool c_takes_sums, int64_t lanes, const PerAxis& rows,
                     const PerAxis& columns, int64_t steps)
    : words(WordsOfAnOutput(gemm)) {
  const auto place = [this](int64_t& stride, int64_t count) {
    stride = words;
    words *= count;
  };
  // As in C, so that the store's loops join.
  const auto place_rows_and_phases = [&] {
    const AxisOrder order = MemoryOrder(gemm.c_strides);
    for (size_t rank = kAxes; rank-- > 0;) {
      const size_t axis = order[rank];
      if (axis >= kDAxis) place(column_strides[axis], columns[axis]);
      place(row_strides[axis], rows[axis]);
    }
  };
  const PerAxis c_column_strides = gemm.CColumnStrides();
  c_takes_sums = c_takes_sums && HasWholePhases(gemm);
  if (gemm.in_lanes == InLanes::kK) {
    place_rows_and_phases();
    place(column_strides[kColumnAxis], columns[kColumnAxis]);
    place(column_strides[kGroupAxis], columns[kGroupAxis]);
  } else if (gemm.in_lanes == InLanes::kRows) {
    ChooseSpans(gemm, patch, c_takes_sums, lanes, rows, steps, *this);
    for (size_t i = first_span_axis; i < kAxes; ++i) {
      row_strides[i] = patch.RowOffset(i, 1);
    }
    words = RoundUp(SpanOf(rows), lanes);
    for (size_t i = first_span_axis; i-- > 0;) place(row_strides[i], rows[i]);
    words = PadToOddCacheLines(words);
    const AxisOrder order = MemoryOrder(c_column_strides);
    for (size_t rank = kAxes; rank-- > 0;) {
      place(column_strides[order[rank]], columns[order[rank]]);
    }
  } else if (gemm.joined_pixels > 1) {
    is_in_c = c_takes_sums && gemm.c_column_stride == 1 &&
              gemm.c_strides[kWAxis] == columns[kGroupAxis];
    place(column_strides[kGroupAxis], columns[kGroupAxis]);
    for (size_t i = kAxes; i-- > 0;) place(row_strides[i], rows[i]);
  } else {
    const bool has_groups = gemm.in_lanes == InLanes::kGroups;
    const size_t in_lanes = has_groups ? kGroupAxis : kColumnAxis;
    const size_t other = has_groups ? kColumnAxis : kGroupAxis;
    is_in_c = c_takes_sums && c_column_strides[in_lanes] == 1;
    place(column_strides[in_lanes], RoundUp(columns[in_lanes], lanes));
    place(column_strides[other], columns[other]);
    if (words >= 64) words = PadToOddCacheLines(words);
    place_rows_and_phases();
  }
  words = RoundUp(words, kCacheLineWords);
  if (is_in_c) {
    row_strides = gemm.c_strides;
    column_strides = c_column_strides;
  }
}

int64_t SumLayout::SpanOf(const PerAxis& rows) const {
  int64_t span = 1;
  for (size_t i = first_span_axis; i < kAxes; ++i) {
    span += (rows[i] - 1) * row_strides[i];
  }
  return span;
}

OutputBoxes::OutputBoxes(const Gemm& gemm, const SumLayout& layout,
                         const Box& rows, const Box& columns) {
  const PerAxis column_strides = gemm.CColumnStrides();
  const PerAxis bias_strides = {gemm.columns, 1};
  // By then AddPartialSums has run.
  const int shift = std::countr_zero<uint64_t>(WordsOfAnOutput(gemm));
  const auto add = [&](const Box& some_rows, const PerAxis& column_sizes) {
    OutputBox& box = boxes_[count_++];
    box.c = gemm.c_offset + Dot(some_rows.begin, gemm.c_strides) +
            Dot(columns.begin, column_strides);
    box.bias = Dot(columns.begin, bias_strides);
    box.word = Dot(Minus(some_rows.begin, rows.begin), layout.row_strides);
    for (size_t i = 0; i < kAxes; ++i) {
      box.Add({some_rows.size[i], gemm.c_strides[i],
               layout.row_strides[i] >> shift});
      box.Add({column_sizes[i], column_strides[i],
               layout.column_strides[i] >> shift},
              bias_strides[i]);
    }
  };
  const auto cut = [&](const auto& self, size_t axis, Box some_rows,
                       PerAxis column_sizes) -> void {
    if (axis == kAxes) return add(some_rows, column_sizes);
    const int64_t last_phases =
        gemm.folded[axis].last_row_phases - columns.begin[axis];
    if (rows.end(axis) == gemm.rows[axis] && last_phases < columns.size[axis]) {
      if (--some_rows.size[axis] > 0) {
        self(self, axis + 1, some_rows, column_sizes);
      }
      if (last_phases <= 0) return;
      some_rows.begin[axis] = rows.end(axis) - 1;
      some_rows.size[axis] = 1;
      column_sizes[axis] = last_phases;
    }
    self(self, axis + 1, some_rows, column_sizes);
  };
  cut(cut, kDAxis, rows, columns.size);
}

void StoreSums(const KernelSet& kernels, const Gemm& gemm,
               const SumLayout& layout, const OutputBoxes& boxes, Word* sums,
               const Output& output, Word* spare) {
  const int64_t outputs = layout.words / WordsOfAnOutput(gemm);
  if (gemm.in_lanes == InLanes::kK) AddPartialSums(outputs, sums);
  WriteOutput(kernels, std::span(sums, outputs), boxes.all(), output, spare);
}

}  // namespace kiln::cpu
