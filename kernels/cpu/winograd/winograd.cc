#include "kernels/cpu/winograd/winograd.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/lookahead.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/transforms.h"

namespace kiln::cpu {
namespace {

PointPanels MakePointPanels(Word* words, int64_t lines, int64_t columns,
                            int64_t width) {
  const Panels first = MakePanels(words, lines, width);
  return {first, OddLines(RoundUp(
                     DivideRoundingUp(columns, width) * first.stride, 16))};
}

PointPanels PreparedBlock(const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          Word* prepared, int64_t block) {
  PointPanels panels =
      MakePointPanels(prepared, Volume(form.KBlocks(blocking.k).part()),
                      correlation.columns, blocking.tile->columns);
  if (block > 0) {
    panels.first.words += block * form.points() * panels.point_stride;
  }
  return panels;
}

class TaskRunner {
 public:
  TaskRunner(const KernelSet& kernels, const Correlation& correlation,
             const WinogradForm& form, const Blocking& blocking,
             const Operands& operands, const Task& task,
             WinogradScratch& scratch)
      : correlation_(correlation),
        form_(form),
        blocking_(blocking),
        operands_(operands),
        task_(task),
        scratch_(scratch),
        output_(operands.output.AtColumn(task.first_column,
                                         correlation.c_column_stride)),
        transforms_(kernels, correlation, form, scratch.transforms),
        k_blocks_(form.KBlocks(blocking.k)),
        row_blocks_(task.rows, form.FitRows(task.rows.size, blocking.rows)),
        b_(PanelsAt(scratch.words.data(), Volume(k_blocks_.part()))),
        sums_(PanelsAt(After(b_), Volume(row_blocks_.part()))) {}

  void Run() {
    const auto [first, end] = task_.SliceOf(k_blocks_.count());
    for (int64_t number = 0; number < row_blocks_.count(); ++number) {
      const Box rows = row_blocks_[number];
      if (first == end) {
        std::memset(sums_.first.words, 0,
                    form_.points() * sums_.point_stride * sizeof(Word));
      }
      for (int64_t block = first; block < end; ++block) {
        LookAhead(number, block, first, end);
        Multiply(rows, k_blocks_[block],
                 PanelsOfB(block, number > 0 && end - first == 1),
                 block > first);
      }
      transforms_.TransformC(sums_, rows, task_.columns, output_);
    }
  }

 private:
  PointPanels PanelsAt(Word* words, int64_t lines) const {
    return MakePointPanels(words, lines, task_.columns,
                           blocking_.tile->columns);
  }
  Word* After(const PointPanels& panels) const {
    return panels.first.words + form_.points() * panels.point_stride;
  }

  const std::byte* FirstOfB() const {
    return operands_.b + task_.first_column * correlation_.b_column_stride *
                             SizeOf(operands_.input);
  }

  // Lists the outputs of this block of rows, and the inputs of the next block.
  void LookAhead(int64_t number, int64_t block, int64_t first,
                 int64_t end) const {
    Lookahead& lookahead = scratch_.lookahead;
    lookahead.Clear();
    if (++block == end) {
      lookahead.Add(output_.type, output_.c, form_.RowsOf(row_blocks_[number]),
                    correlation_.c_strides, task_.columns,
                    correlation_.c_column_stride);
      block = first;
      if (++number == row_blocks_.count()) return;
    }
    const Box taps = form_.TapsOf(correlation_, k_blocks_[block]);
    lookahead.Add(
        operands_.input, operands_.a,
        PatchBounds(correlation_, form_.RowsOf(row_blocks_[number]), taps),
        correlation_.a_strides);
    if (end - first > 1 && operands_.prepared == nullptr) {
      lookahead.Add(operands_.input, FirstOfB(), taps, correlation_.b_strides,
                    task_.columns, correlation_.b_column_stride);
    }
  }

  PointPanels PanelsOfB(int64_t block, bool is_still_there) {
    if (operands_.prepared != nullptr) {
      PointPanels all = PreparedBlock(correlation_, form_, blocking_,
                                      operands_.prepared, block);
      all.first.words +=
          task_.first_column / all.first.width * all.first.stride;
      return all;
    }
    if (!is_still_there) {
      transforms_.TransformB(operands_.input, FirstOfB(), k_blocks_[block],
                             task_.columns, b_);
    }
    return b_;
  }

  void Multiply(const Box& rows, const Box& k, const PointPanels& b,
                bool accumulate) {
    const PointMatrices a = transforms_.TransformA(operands_.input, operands_.a,
                                                   rows, k, After(sums_));
    ListOffsets({.size = rows.size}, kAxisOrder, a.row_strides,
                scratch_.row_offsets.data());
    ListOffsets({.size = k.size}, kAxisOrder, a.k_strides,
                scratch_.k_offsets.data());
    Product product = {.a = a.first,
                       .row_offsets = scratch_.row_offsets.data(),
                       .k_offsets = scratch_.k_offsets.data(),
                       .b = b.first,
                       .sums = sums_.first,
                       .rows = Volume(rows.size),
                       .columns = task_.columns,
                       .k = Volume(k.size),
                       .accumulate = accumulate,

                       .lookahead = scratch_.lookahead.Queue(
                           Volume(k.size), form_.points() * Volume(rows.size) *
                                               Volume(k.size) * task_.columns)};
    for (int64_t point = 0; point < form_.points(); ++point) {
      blocking_.tile->multiply_fp32(product);
      product.a += a.point_stride;
      product.b.words += b.point_stride;
      product.sums.words += sums_.point_stride;
    }
  }

  const Correlation& correlation_;
  const WinogradForm& form_;
  const Blocking& blocking_;
  const Operands& operands_;
  const Task& task_;
  WinogradScratch& scratch_;
  const Output output_;  // From the task's first column.
  WinogradTransforms transforms_;
  const Tiling k_blocks_;
  const Tiling row_blocks_;
  const PointPanels b_;
  const PointPanels sums_;
};

}  // namespace

int64_t WinogradWords(int64_t points, const Blocking& blocking,
                      int64_t columns) {
  const int64_t width = blocking.tile->columns;
  // Each panel and each point may be padded.
  return points *
         (DivideRoundingUp(columns, width) *
              ((blocking.rows + blocking.k) * width + 32) +
          64 + WinogradTransforms::WordsOfA(blocking.rows, blocking.k));
}

void RunWinogradTask(const KernelSet& kernels, const Correlation& correlation,
                     const WinogradForm& form, const Blocking& blocking,
                     const Operands& operands, const Task& task,
                     WinogradScratch& scratch) {
  TaskRunner(kernels, correlation, form, blocking, operands, task, scratch)
      .Run();
}

void PrepareWinogradBlock(const KernelSet& kernels,
                          const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          const Operands& operands, int64_t block,
                          WinogradScratch& scratch) {
  WinogradTransforms(kernels, correlation, form, scratch.transforms)
      .TransformB(
          operands.input, operands.b, form.KBlocks(blocking.k)[block],
          correlation.columns,
          PreparedBlock(correlation, form, blocking, operands.prepared, block));
}

int64_t PreparedWinogradBlockWords(const Correlation& correlation,
                                   const WinogradForm& form,
                                   const Blocking& blocking) {
  return form.points() *
         PreparedBlock(correlation, form, blocking, nullptr, 0).point_stride;
}

}  // namespace kiln::cpu
