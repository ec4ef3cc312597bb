#include "kernels/cpu/winograd/winograd.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/transforms.h"

namespace kiln::cpu {
namespace {

PointPanels MakePointPanels(Word* words, int64_t lines, int64_t columns,
                            int64_t width) {
  const Panels first = MakePanels(words, lines, width);
  return {first, PadToOddCacheLines(
                     RoundUp(DivideRoundingUp(columns, width) * first.stride,
                             kCacheLineWords))};
}

PointPanels PreparedBlock(const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          Word* prepared, int64_t block) {
  PointPanels panels =
      MakePointPanels(prepared, Volume(form.KBlocks(blocking.k).part()),
                      correlation.columns, blocking.tile.columns);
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
        context_{kernels, correlation, form, scratch.transforms},
        multiply_(kernels.kernels_for(OperandFormat::kFp32)
                      .for_tile(blocking.tile)
                      .multiply),
        k_blocks_(form.KBlocks(blocking.k)),
        row_blocks_(task.rows, form.FitRows(task.rows.size, blocking.rows)),
        slice_(task.SliceOf(k_blocks_.count())),
        b_(PanelsAt(scratch.words.data(), Volume(k_blocks_.part()))),
        sums_(PanelsAt(After(b_), Volume(row_blocks_.part()))) {}

  void Run() {
    for (int64_t row_block = 0; row_block < row_blocks_.count(); ++row_block) {
      const Box rows = row_blocks_[row_block];
      if (slice_.count() == 0) {
        std::memset(sums_.first.words, 0,
                    form_.points() * sums_.point_stride * sizeof(Word));
      }
      // With one block of K, the scratch still has the B of the rows before.
      const bool b_is_still_there = row_block > 0 && slice_.count() == 1;
      for (int64_t k_block = slice_.begin; k_block < slice_.end; ++k_block) {
        ListPrefetches(row_block, k_block);
        Multiply(rows, k_blocks_[k_block], LoadB(k_block, b_is_still_there),
                 /*accumulate=*/k_block > slice_.begin);
      }
      TransformC(context_, sums_, rows, task_.columns, output_);
    }
  }

 private:
  PointPanels PanelsAt(Word* words, int64_t lines) const {
    return MakePointPanels(words, lines, task_.columns, blocking_.tile.columns);
  }
  Word* After(const PointPanels& panels) const {
    return panels.first.words + form_.points() * panels.point_stride;
  }

  const std::byte* FirstOfB() const {
    return operands_.b + task_.first_column * correlation_.b_column_stride *
                             SizeOf(operands_.input);
  }

  // Lists the outputs of this block, and the inputs of the next.
  void ListPrefetches(int64_t row_block, int64_t k_block) const {
    PrefetchList& list = scratch_.prefetch;
    list.Clear();
    const bool wraps = k_block + 1 == slice_.end;
    if (wraps) {
      list.Add(output_.type, output_.c, form_.RowsOf(row_blocks_[row_block]),
               correlation_.c_strides, task_.columns,
               correlation_.c_column_stride);
    }
    const int64_t next_row_block = wraps ? row_block + 1 : row_block;
    if (next_row_block == row_blocks_.count()) return;
    const Box rows = form_.RowsOf(row_blocks_[next_row_block]);
    const Box taps = form_.TapsOf(
        correlation_, k_blocks_[wraps ? slice_.begin : k_block + 1]);
    list.Add(operands_.input, operands_.a,
             PatchBounds(correlation_, rows, taps), correlation_.a_strides);
    if (slice_.count() > 1 && operands_.prepared == nullptr) {
      list.Add(operands_.input, FirstOfB(), taps, correlation_.b_strides,
               task_.columns, correlation_.b_column_stride);
    }
  }

  PointPanels LoadB(int64_t block, bool is_still_there) {
    if (operands_.prepared != nullptr) {
      PointPanels all = PreparedBlock(correlation_, form_, blocking_,
                                      operands_.prepared, block);
      all.first.words +=
          task_.first_column / all.first.width * all.first.stride;
      return all;
    }
    if (!is_still_there) {
      TransformB(context_, {operands_.input, FirstOfB()}, k_blocks_[block],
                 task_.columns, b_);
    }
    return b_;
  }

  void Multiply(const Box& rows, const Box& k, const PointPanels& b,
                bool accumulate) {
    const PointMatrices a = TransformA(context_, {operands_.input, operands_.a},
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
                       .prefetch = scratch_.prefetch.Queue(
                           Volume(k.size), form_.points() * Volume(rows.size) *
                                               Volume(k.size) * task_.columns)};
    for (int64_t point = 0; point < form_.points(); ++point) {
      multiply_(product);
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
  const TransformContext context_;
  void (*const multiply_)(const Product&);
  const Tiling k_blocks_;
  const Tiling row_blocks_;
  const BlockRange slice_;
  const PointPanels b_;
  const PointPanels sums_;
};

}  // namespace

int64_t WinogradWords(int64_t points, const Blocking& blocking,
                      int64_t columns) {
  const int64_t width = blocking.tile.columns;
  // Each panel and each point may be padded.
  return points *
         (DivideRoundingUp(columns, width) *
              ((blocking.rows + blocking.k) * width + 2 * kCacheLineWords) +
          4 * kCacheLineWords +
          MaxTransformedAWords(blocking.rows, blocking.k));
}

void RunWinogradTask(const KernelSet& kernels, const Correlation& correlation,
                     const WinogradForm& form, const Blocking& blocking,
                     const Operands& operands, const Task& task,
                     WinogradScratch& scratch) {
  KILN_DCHECK(WinogradWords(form.points(), blocking, task.columns) <=
              WinogradScratch::kWords);
  TaskRunner(kernels, correlation, form, blocking, operands, task, scratch)
      .Run();
}

void PrepareWinogradBlock(const KernelSet& kernels,
                          const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          const Operands& operands, int64_t block,
                          WinogradScratch& scratch) {
  TransformB(
      {kernels, correlation, form, scratch.transforms},
      {operands.input, operands.b}, form.KBlocks(blocking.k)[block],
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
