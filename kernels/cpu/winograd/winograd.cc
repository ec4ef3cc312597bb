#include "kernels/cpu/winograd/winograd.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/multiply.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/transforms.h"

namespace kiln::cpu {
namespace {

PointPanels MakePointPanels(Word* words, int64_t lines, int64_t columns,
                            int64_t width) {
  const Panels first = {words, width, PadToOddCacheLines(lines * width)};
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

constexpr int64_t kTransformWords = sizeof(TransformScratch) / sizeof(Word);
static_assert(kTransformWords + kMaxWinogradWords <= Scratch::kWords);

// It takes the first words of the scratch.
TransformScratch& TransformScratchIn(Scratch& scratch) {
  return *new (scratch.words.data()) TransformScratch;
}

class TaskRunner {
 public:
  TaskRunner(const KernelSet& kernels, const Correlation& correlation,
             const WinogradForm& form, const Blocking& blocking,
             const Operands& operands, const Task& task, Scratch& scratch)
      : correlation_(correlation),
        form_(form),
        blocking_(blocking),
        operands_(operands),
        first_column_(task.columns.begin[kColumnAxis]),
        columns_(task.columns.size[kColumnAxis]),
        scratch_(scratch),
        output_(operands.output.Advanced(
            first_column_ * correlation.c_column_stride, first_column_)),
        context_{kernels, correlation, form, TransformScratchIn(scratch)},
        multiplier_(kernels, OperandFormat::kFp32, blocking.tile),
        k_blocks_(form.KBlocks(blocking.k)),
        row_blocks_(task.rows, form.FitRows(task.rows.size, blocking.rows)),
        slice_(task.SliceOf(k_blocks_.count())),
        b_(PanelsAt(&scratch.words[kTransformWords], Volume(k_blocks_.part()))),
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
      TransformC(context_, sums_, rows, columns_, output_);
    }
  }

 private:
  PointPanels PanelsAt(Word* words, int64_t lines) const {
    return MakePointPanels(words, lines, columns_, blocking_.tile.columns);
  }
  Word* After(const PointPanels& panels) const {
    return panels.first.words + form_.points() * panels.point_stride;
  }

  Elements FirstOfB() const {
    return operands_.b + first_column_ * correlation_.b_column_stride;
  }

  // Lists a box of a tensor, for each of `columns`.
  void Prefetch(Elements tensor, const Box& box, const PerAxis& strides,
                const CopyLoop& columns = {}) const {
    if (Volume(box.size) == 0) return;
    CopyLoops loops;
    loops.Add(box.size, strides, {});
    loops.Add(columns);
    scratch_.prefetch.Add(tensor + Dot(box.begin, strides), loops);
  }

  // Lists the outputs of this block, and the inputs of the next.
  void ListPrefetches(int64_t row_block, int64_t k_block) const {
    scratch_.prefetch.Clear();
    const bool wraps = k_block + 1 == slice_.end;
    const Correlation& c = correlation_;
    if (wraps &&
        PrefetchList::PaysFor(Volume(c.rows) * c.columns, output_.type)) {
      Prefetch({output_.type, output_.c}, form_.RowsOf(row_blocks_[row_block]),
               correlation_.c_strides,
               {columns_, correlation_.c_column_stride});
    }
    const int64_t next_row_block = wraps ? row_block + 1 : row_block;
    if (next_row_block == row_blocks_.count()) return;
    const Box rows = form_.RowsOf(row_blocks_[next_row_block]);
    const Box taps = form_.TapsOf(
        correlation_, k_blocks_[wraps ? slice_.begin : k_block + 1]);
    if (PrefetchList::PaysFor(Volume(c.extent), operands_.a.type)) {
      Prefetch(operands_.a, BoundsInA(c, rows, taps), c.a_strides);
    }
    if (slice_.count() > 1 && operands_.prepared == nullptr &&
        PrefetchList::PaysFor(Volume(c.k) * c.columns, operands_.b.type)) {
      Prefetch(FirstOfB(), taps, correlation_.b_strides,
               {columns_, correlation_.b_column_stride});
    }
  }

  PointPanels LoadB(int64_t block, bool is_still_there) {
    if (operands_.prepared != nullptr) {
      PointPanels all = PreparedBlock(correlation_, form_, blocking_,
                                      operands_.prepared, block);
      all.first.words += first_column_ / all.first.width * all.first.stride;
      return all;
    }
    if (!is_still_there) {
      TransformB(context_, FirstOfB(), k_blocks_[block], columns_, b_);
    }
    return b_;
  }

  void Multiply(const Box& rows, const Box& k, const PointPanels& b,
                bool accumulate) {
    const PointMatrices a =
        TransformA(context_, operands_.a, rows, k, After(sums_));
    const int64_t width = blocking_.tile.columns;
    const PerAxis row_lines = Pitches(rows.size, kAxisOrder);
    const PerAxis k_lines = Pitches(k.size, kAxisOrder);
    ListOffsets(
        {.size = rows.size}, kAxisOrder, Row{},
        [&](size_t axis, int64_t i) {
          return Row{i * a.row_strides[axis], i * row_lines[axis] * width};
        },
        scratch_.rows.data());
    Step* const steps = scratch_.steps.data();
    Step* const end = ListOffsets(
        {.size = k.size}, kAxisOrder, Step{},
        [&](size_t axis, int64_t i) {
          return Step{i * a.k_strides[axis], i * k_lines[axis] * width};
        },
        steps);
    const int64_t vectors = DivideRoundingUp(columns_, multiplier_.lanes());
    const Product product = {
        .a = a.first,
        .b = b.first.words,
        .sums = sums_.first.words,
        .rows = scratch_.rows.data(),
        .steps = {steps, end},
        .prefetch = scratch_.prefetch.Queue(
            end - steps,
            form_.points() * Volume(rows.size) * (end - steps) * vectors),
        .accumulates = accumulate};
    Repeats points;
    points.Add(form_.points(),
               {a.point_stride, b.point_stride, sums_.point_stride});
    multiplier_.Broadcast(product, Volume(rows.size),
                          vectors * multiplier_.lanes(),
                          {0, b.first.stride, sums_.first.stride}, points);
  }

  const Correlation& correlation_;
  const WinogradForm& form_;
  const Blocking& blocking_;
  const Operands& operands_;
  const int64_t first_column_;
  const int64_t columns_;
  Scratch& scratch_;
  const Output output_;  // From the task's first column.
  const TransformContext context_;
  const Multiplier multiplier_;
  const Tiling k_blocks_;
  const Tiling row_blocks_;
  const Range slice_;
  const PointPanels b_;
  const PointPanels sums_;
};

}  // namespace

int64_t WinogradWords(int64_t points, const Blocking& blocking) {
  const int64_t width = blocking.tile.columns;
  // Each panel and each point may be padded.
  return points *
         (DivideRoundingUp(blocking.columns, width) *
              ((blocking.rows + blocking.k) * width + 2 * kCacheLineWords) +
          4 * kCacheLineWords +
          MaxTransformedAWords(blocking.rows, blocking.k));
}

void RunWinogradTask(const KernelSet& kernels, const Correlation& correlation,
                     const WinogradForm& form, const Blocking& blocking,
                     const Operands& operands, const Task& task,
                     Scratch& scratch) {
  KILN_DCHECK(WinogradWords(form.points(), blocking) <= kMaxWinogradWords);
  TaskRunner(kernels, correlation, form, blocking, operands, task, scratch)
      .Run();
}

void PrepareWinogradBlock(const KernelSet& kernels,
                          const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          const Operands& operands, int64_t block,
                          Scratch& scratch) {
  TransformB(
      {kernels, correlation, form, TransformScratchIn(scratch)}, operands.b,
      form.KBlocks(blocking.k)[block], correlation.columns,
      PreparedBlock(correlation, form, blocking, operands.prepared, block));
}

int64_t PreparedWinogradBlockWords(const Correlation& correlation,
                                   const WinogradForm& form,
                                   const Blocking& blocking) {
  return form.points() *
         PreparedBlock(correlation, form, blocking, nullptr, 0).point_stride;
}

}  // namespace kiln::cpu
