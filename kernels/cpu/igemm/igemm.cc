#include "kernels/cpu/igemm/igemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/depthwise/depthwise.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/row_lanes.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// Rows that are stored together, while their sums are still in cache. A
// multiple of every tile's rows, and of a cache line of a channels-first
// output.
constexpr int64_t kStripRows = kMaxOutputLines;

class TaskRunner {
 public:
  TaskRunner(const KernelSet& kernels, const Correlation& correlation,
             const Blocking& blocking, const Operands& operands,
             const Task& task, IgemmScratch& scratch)
      : kernels_(kernels),
        correlation_(correlation),
        blocking_(blocking),
        operands_(operands),
        task_(task),
        scratch_(scratch),
        a_(operands.a + task.first_column * correlation.a_column_stride *
                            SizeOf(operands.input)),
        output_(operands.output.AtColumn(task.first_column,
                                         correlation.c_column_stride)),
        row_order_(MemoryOrder(correlation.c_strides)),
        k_order_(MemoryOrder(correlation.b_strides)),
        k_blocks_(KBlocks(correlation, blocking.k)),
        row_blocks_(task.rows, FitSizes(task.rows.size, BlockRows())),
        slice_(task.SliceOf(k_blocks_.count())) {}

  void Run() {
    const auto [first, end] = slice_;
    const bool is_direct = correlation_.a_column_stride != 0;
    // With a single block of depth, no sum outlives its strip or its block.
    const bool keeps_sums = end - first > 1;
    const Panels sums = PanelsOfSums(keeps_sums);

    // An empty sum takes one pass too, which stores the zeros.
    for (int64_t block = first; block < std::max(end, first + 1); ++block) {
      const Words k(operands_.input, block < end ? k_blocks_[block] : Box{},
                    is_direct);
      Pass pass = {k,          PanelsOfB(block, k), sums,
                   keeps_sums, block > first,       block + 1 >= end};
      for (int64_t number = 0; number < row_blocks_.count(); ++number) {
        const Box rows = row_blocks_[number];
        LookAhead(number, block);
        if (blocking_.across_rows) {
          MultiplyAcrossRows(rows, pass);
        } else if (is_direct) {
          SumBlock(rows, pass);
        } else {
          MultiplyBlock(rows, pass);
        }
        if (keeps_sums) pass.sums.words += SumWords(rows.size);
      }
    }
  }

 private:
  // One block of depth, on its way through the task's rows.
  struct Pass {
    const Words& k;
    Panels b;
    Panels sums;  // Of the block of rows that is next.
    bool keeps_sums;
    bool accumulates;
    bool stores;
  };

  bool IsFp32() const { return SumType(operands_.input) == DataType::kFp32; }

  int64_t BlockRows() const {
    const int64_t columns = correlation_.a_column_stride == 0
                                ? 1
                                : RoundUp(task_.columns, kernels_.lanes);
    return std::min(
        blocking_.rows,
        kMaxPatchWords / MaxPatchWords(1, Volume(k_blocks_.part()), columns));
  }

  // How far a block of rows reaches into the first panel of sums, or with rows
  // in the lanes, the first line.
  int64_t SumWords(const PerAxis& rows) const {
    return blocking_.across_rows
               ? SlotCount(rows, kernels_.lanes) * kernels_.lanes
               : Volume(rows) * blocking_.tile->columns;
  }

  Panels PanelsOfSums(bool keeps_sums) const {
    Word* const words = scratch_.sums.data();
    const PerAxis& rows = keeps_sums ? task_.rows.size : row_blocks_.part();
    if (blocking_.across_rows) return {words, OddLines(SumWords(rows)), 0};
    const bool by_strips = !keeps_sums && correlation_.a_column_stride == 0;
    return MakePanels(words, by_strips ? kStripRows : Volume(rows),
                      blocking_.tile->columns);
  }

  bool StoresVectors() const {
    return output_.TakesVectors(SumType(operands_.input),
                                correlation_.c_column_stride) &&
           task_.columns % kernels_.lanes == 0;
  }

  const std::byte* FirstOfB() const {
    return operands_.b + task_.first_column * correlation_.b_column_stride *
                             SizeOf(operands_.input);
  }

  // The direct sum uses each word of B too seldom for a copy to pay.
  bool ReadsBInPlace() const {
    return correlation_.a_column_stride != 0 && operands_.prepared == nullptr &&
           operands_.input == DataType::kFp32 &&
           correlation_.b_column_stride == 1 &&
           task_.columns % kernels_.lanes == 0;
  }

  Panels PanelsOfB(int64_t block, const Words& k) {
    if (ReadsBInPlace()) {
      int64_t first = 0;
      ListOffsets({k.low.begin, {1, 1, 1, 1, 1}}, kAxisOrder,
                  correlation_.b_strides, &first);
      const int64_t width = blocking_.tile->columns;
      return {
          reinterpret_cast<Word*>(const_cast<std::byte*>(FirstOfB())) + first,
          width, width};
    }
    if (operands_.prepared != nullptr && block < slice_.second) {
      Panels all =
          PreparedBlock(correlation_, blocking_, operands_.prepared, block);
      all.words += task_.first_column / all.width * all.stride;
      return all;
    }
    const Panels panels = MakePanels(scratch_.b.data(), Volume(k.low.size),
                                     blocking_.tile->columns);
    if (block < slice_.second) {
      PackB(kernels_, correlation_, operands_.input, FirstOfB(), k,
            task_.columns, panels, scratch_);
    }
    return panels;
  }

  // Lists the outputs of this block of rows, and the inputs of the next.
  void LookAhead(int64_t number, int64_t block) const {
    Lookahead& lookahead = scratch_.lookahead;
    lookahead.Clear();
    if (block + 1 >= slice_.second) {
      lookahead.Add(output_.type, output_.c, row_blocks_[number],
                    correlation_.c_strides, task_.columns,
                    correlation_.c_column_stride);
    }
    const bool is_last = number + 1 == row_blocks_.count();
    if (is_last) ++block;
    if (block >= slice_.second) return;
    const Box k = k_blocks_[block];
    if (is_last && operands_.prepared == nullptr) {
      lookahead.Add(operands_.input, FirstOfB(), k, correlation_.b_strides,
                    task_.columns, correlation_.b_column_stride);
    }
    lookahead.Add(
        operands_.input, a_,
        PatchBounds(correlation_, row_blocks_[is_last ? 0 : number + 1], k),
        correlation_.a_strides, task_.columns, correlation_.a_column_stride);
  }

  Patch LoadA(const Box& rows, const Words& k) const {
    if (Volume(k.low.size) == 0) return {scratch_.patch.data(), {}, {}};
    const auto load = [&](const Box& box, Word* buffer) {
      return LoadPatch(kernels_, correlation_, operands_.input, a_, rows, box,
                       task_.columns, blocking_.across_rows, buffer);
    };
    const Patch patch = load(k.low, scratch_.patch.data());
    if (k.shift > 0) {
      load(k.High(), &scratch_.patch[kMaxPatchWords]);
      kernels_.pair(&scratch_.patch[kMaxPatchWords], patch.words,
                    scratch_.patch.data());
    }
    return patch;
  }

  void StoreStrip(const Panels& sums, int64_t first, int64_t rows) const {
    WriteOutput(kernels_, sums,
                {&scratch_.c_row_offsets[first], rows, task_.columns,
                 correlation_.c_column_stride},
                output_, scratch_.output);
  }

  void ListOutputs(const Box& rows) const {
    ListOffsets(rows, row_order_, correlation_.c_strides,
                scratch_.c_row_offsets.data());
  }

  LineQueue* LinesFor(const Box& rows, const Pass& pass) const {
    const int64_t k = Volume(pass.k.low.size);
    return scratch_.lookahead.Queue(k, Volume(rows.size) * k * task_.columns);
  }

  // All but its rows.
  Product ProductOf(const Box& rows, const Patch& patch,
                    const Pass& pass) const {
    const PerAxis& k = pass.k.low.size;
    if (Volume(k) > 0) {
      ListOffsets({.size = k}, k_order_, patch.k_strides,
                  scratch_.k_offsets.data());
    }
    return {.a = patch.first + patch.origin,
            .row_offsets = scratch_.a_row_offsets.data(),
            .k_offsets = scratch_.k_offsets.data(),
            .b = pass.b,
            .sums = pass.sums,
            .rows = 0,
            .columns = task_.columns,
            .k = Volume(k),
            .accumulate = pass.accumulates,
            .lookahead = LinesFor(rows, pass)};
  }

  void MultiplyBlock(const Box& rows, const Pass& pass) const {
    const Patch patch = LoadA(rows, pass.k);
    ListOffsets({.size = rows.size}, row_order_, patch.row_strides,
                scratch_.a_row_offsets.data());
    Product product = ProductOf(rows, patch, pass);
    if (pass.stores) ListOutputs(rows);
    if (pass.stores && StoresVectors()) {
      product.c = reinterpret_cast<Word*>(output_.c);
    }
    const Tile& tile = *blocking_.tile;
    const int64_t count = Volume(rows.size);
    for (int64_t row = 0; row < count; row += kStripRows) {
      product.rows = std::min(kStripRows, count - row);
      product.row_offsets = &scratch_.a_row_offsets[row];
      product.c_offsets = &scratch_.c_row_offsets[row];
      (IsFp32() ? tile.multiply_fp32 : tile.multiply_int32)(product);
      if (pass.stores && product.c == nullptr) {
        StoreStrip(product.sums, row, product.rows);
      }
      if (pass.keeps_sums) {
        product.sums.words += product.rows * product.sums.width;
      }
    }
  }

  void MultiplyAcrossRows(const Box& rows, const Pass& pass) const {
    const Patch patch = LoadA(rows, pass.k);
    ListSlots(rows.size, patch.row_strides, kernels_.lanes,
              scratch_.a_row_offsets.data());
    Product product = ProductOf(rows, patch, pass);
    product.rows = SlotCount(rows.size, kernels_.lanes);
    (IsFp32() ? kernels_.multiply_rows_fp32
              : kernels_.multiply_rows_int32)(product);
    if (!pass.stores) return;
    StoreRuns(kernels_, correlation_, rows, task_.columns, pass.sums, output_,
              scratch_.c_row_offsets.data(), scratch_.output);
  }

  void SumBlock(const Box& rows, const Pass& pass) const {
    const Box& k = pass.k.low;
    DirectBlock block = {rows, k, LoadA(rows, pass.k),
                         Pitches(k.size, k_order_),
                         Pitches(rows.size, row_order_)};
    Panels sums = pass.sums;
    for (int64_t& stride : block.sum_strides) stride *= sums.width;
    if (pass.stores) ListOutputs(rows);
    for (int64_t& stride : block.b_strides) stride *= pass.b.width;
    if (ReadsBInPlace()) block.b_strides = correlation_.b_strides;
    const bool in_place = !pass.keeps_sums && StoresVectors();
    if (in_place) {
      block.sum_strides = correlation_.c_strides;
      sums = {reinterpret_cast<Word*>(output_.c) + scratch_.c_row_offsets[0],
              sums.width, sums.width};
    }
    SumDirectly(
        IsFp32() ? blocking_.tile->slide_fp32 : blocking_.tile->slide_int32,
        correlation_, block,
        {pass.b, sums, task_.columns, pass.accumulates, LinesFor(rows, pass)},
        scratch_.runs);
    if (in_place || !pass.stores) return;
    const int64_t count = Volume(rows.size);
    for (int64_t row = 0; row < count; row += kStripRows) {
      sums.words = pass.sums.words + row * sums.width;
      StoreStrip(sums, row, std::min(kStripRows, count - row));
    }
  }

  const KernelSet& kernels_;
  const Correlation& correlation_;
  const Blocking& blocking_;
  const Operands& operands_;
  const Task& task_;
  IgemmScratch& scratch_;
  // Both from the task's first column.
  const std::byte* const a_;
  const Output output_;
  const AxisOrder row_order_;
  const AxisOrder k_order_;
  const Tiling k_blocks_;
  const Tiling row_blocks_;
  const std::pair<int64_t, int64_t> slice_;
};

}  // namespace

void RunTask(const KernelSet& kernels, const Correlation& correlation,
             const Blocking& blocking, const Operands& operands,
             const Task& task, IgemmScratch& scratch) {
  TaskRunner(kernels, correlation, blocking, operands, task, scratch).Run();
}

}  // namespace kiln::cpu
