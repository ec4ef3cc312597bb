#include "kernels/cpu/igemm/block_loop.h"

#include <algorithm>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// Cuts the task's rows into blocks whose patches fit the scratch.
Tiling RowBlocks(const IgemmTask& t) {
  const int64_t patch_columns = t.correlation.columns_are_groups()
                                    ? RoundUp(t.task.columns, t.kernels.lanes)
                                    : 1;
  const int64_t most =
      kMaxPatchWords /
      MaxPatchWords(1, Volume(t.k_blocks.part()), patch_columns);
  return {t.task.rows,
          FitSizes(t.task.rows.size, std::min(t.blocking.rows, most))};
}

}  // namespace

IgemmTask::IgemmTask(const KernelSet& kernel_set, const Correlation& c,
                     const Blocking& sizes, const Operands& tensors,
                     const Task& share, IgemmScratch& memory)
    : kernels(kernel_set),
      correlation(c),
      blocking(sizes),
      operands(tensors),
      task(share),
      scratch(memory),
      a(operands.a +
        task.first_column * c.a_column_stride * SizeOf(operands.input)),
      b(operands.prepared != nullptr
            ? nullptr
            : operands.b + task.first_column * c.b_column_stride *
                               SizeOf(operands.input)),
      output(operands.output.AtColumn(task.first_column, c.c_column_stride)),
      row_order(MemoryOrder(c.c_strides)),
      k_order(MemoryOrder(c.b_strides)),
      k_blocks(KBlocks(c, blocking.k)),
      row_blocks(RowBlocks(*this)),
      slice(task.SliceOf(k_blocks.count())) {
  KILN_DCHECK(task.first_column % blocking.tile.columns == 0);
  KILN_DCHECK(task.columns <= kMaxTaskColumns && blocking.k <= kMaxBlockK);
}

bool IgemmTask::StoresVectors() const {
  return output.TakesVectors(SumType(operands.input),
                             correlation.c_column_stride) &&
         task.columns % kernels.lanes == 0;
}

Panels IgemmTask::LoadB(int64_t k_block, const PackedK& k) const {
  const bool is_empty = k_block >= slice.end;
  if (operands.prepared != nullptr && !is_empty) {
    Panels all =
        PreparedBlock(correlation, blocking, operands.prepared, k_block);
    all.words += task.first_column / all.width * all.stride;
    return all;
  }
  const Panels panels =
      MakePanels(scratch.b.data(), k.lines(), blocking.tile.columns);
  if (!is_empty) {
    PackB(kernels, {correlation, operands.input, b, task.columns}, k, panels,
          scratch);
  }
  return panels;
}

Patch IgemmTask::LoadA(const Block& block) const {
  Word* const low = scratch.patch.data();
  if (block.k.lines() == 0) return {low, {}, {}};
  const PatchSource source = {correlation, operands.input, a,
                              InLanesOf(correlation, blocking), task.columns};
  const Patch patch = LoadPatch(kernels, source, block.rows, block.k.low, low);
  if (block.k.shift > 0) {
    // A box of the same size has the same layout, so the two pair word by word.
    Word* const high = low + kMaxPatchWords;
    LoadPatch(kernels, source, block.rows, block.k.High(), high);
    kernels.pair(high, patch.words, low);
  }
  return patch;
}

void IgemmTask::ListPrefetches(int64_t row_block, int64_t k_block) const {
  PrefetchList& list = scratch.prefetch;
  list.Clear();
  if (k_block + 1 >= slice.end) {
    list.Add(output.type, output.c, row_blocks[row_block],
             correlation.c_strides, task.columns, correlation.c_column_stride);
  }
  const bool wraps = row_block + 1 == row_blocks.count();
  const int64_t next_k_block = wraps ? k_block + 1 : k_block;
  if (next_k_block >= slice.end) return;
  const Box k = k_blocks[next_k_block];
  if (wraps && operands.prepared == nullptr) {
    list.Add(operands.input, b, k, correlation.b_strides, task.columns,
             correlation.b_column_stride);
  }
  list.Add(operands.input, a,
           PatchBounds(correlation, row_blocks[wraps ? 0 : row_block + 1], k),
           correlation.a_strides, task.columns, correlation.a_column_stride);
}

PrefetchQueue* IgemmTask::PrefetchesFor(const Block& block) const {
  const int64_t k = block.k.lines();
  return scratch.prefetch.Queue(k, Volume(block.rows.size) * k * task.columns);
}

Product IgemmTask::ProductOf(const Block& block, const Patch& patch) const {
  if (block.k.lines() > 0) {
    ListOffsets({.size = block.k.low.size}, k_order, patch.k_strides,
                scratch.k_offsets.data());
  }
  return {.a = patch.first + patch.origin,
          .row_offsets = scratch.a_row_offsets.data(),
          .k_offsets = scratch.k_offsets.data(),
          .b = block.b,
          .sums = block.sums,
          .rows = 0,
          .columns = task.columns,
          .k = block.k.lines(),
          .accumulate = block.accumulates,
          .prefetch = PrefetchesFor(block)};
}

void IgemmTask::ListOutputs(const Box& rows) const {
  ListOffsets(rows, row_order, correlation.c_strides,
              scratch.c_row_offsets.data());
}

void IgemmTask::StoreStrip(const Panels& sums, int64_t first,
                           int64_t count) const {
  WriteOutput(kernels, sums,
              {&scratch.c_row_offsets[first], count, task.columns,
               correlation.c_column_stride},
              output, scratch.output);
}

}  // namespace kiln::cpu
