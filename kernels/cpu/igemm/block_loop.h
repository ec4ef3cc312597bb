// What the implicit GEMM's three algorithms share: the loop over the blocks of
// a task, and the steps that load and store a block.

#ifndef KILN_KERNELS_CPU_IGEMM_BLOCK_LOOP_H_
#define KILN_KERNELS_CPU_IGEMM_BLOCK_LOOP_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// A strip is the rows that are stored together, while their sums are still in
// cache. It is whole tiles, and whole cache lines of a channels-first output.
inline constexpr int64_t kStripRows = kMaxOutputLines;

// One block of the product: some rows by some of K, for all the task's columns.
struct Block {
  Box rows;
  const PackedK& k;
  Panels b;
  Panels sums;       // Where the sums of these rows are kept.
  bool accumulates;  // An earlier block of K has begun those sums.
  bool stores;       // This block of K completes them.
};

// The arguments of RunIgemmTask, and what follows from them.
struct IgemmTask {
  IgemmTask(const KernelSet& kernel_set, const Correlation& c,
            const Blocking& sizes, const Operands& tensors, const Task& share,
            IgemmScratch& memory);

  // Whether sums must wait in the scratch for another block of K. If not, every
  // block of rows can use the same memory for them.
  bool KeepsSums() const { return slice.count() > 1; }
  // The rows that the scratch has sums for at once.
  const PerAxis& RowsWithSums() const {
    return KeepsSums() ? task.rows.size : row_blocks.part();
  }
  // Whether a micro-kernel can write its sums straight to C.
  bool StoresVectors() const;
  const FormatKernels& format_kernels() const {
    return kernels.kernels_for(blocking.format);
  }

  // Packs this block of B, or finds it among the prepared weights.
  Panels LoadB(int64_t k_block, const PackedK& k) const;
  Patch LoadA(const Block& block) const;

  // Lists the outputs of this block, and the inputs of the next.
  void ListPrefetches(int64_t row_block, int64_t k_block) const;
  PrefetchQueue* PrefetchesFor(const Block& block) const;

  // All of a Product but its count of rows. It lists the offsets of k, and
  // leaves those of the rows, in scratch.a_row_offsets, to the caller.
  Product ProductOf(const Block& block, const Patch& patch) const;

  // Lists where the rows are in C, in scratch.c_row_offsets.
  void ListOutputs(const Box& rows) const;
  // Stores `count` of the rows that were listed, from number `first` on.
  void StoreStrip(const Panels& sums, int64_t first, int64_t count) const;

  const KernelSet& kernels;
  const Correlation& correlation;
  const Blocking& blocking;
  const Operands& operands;
  const Task& task;
  IgemmScratch& scratch;
  // These three start at the task's first column. `b` is null if B is prepared.
  const std::byte* const a;
  const std::byte* const b;
  const Output output;
  const AxisOrder row_order;  // That of C's memory.
  const AxisOrder k_order;    // That of B's memory.
  const Tiling k_blocks;
  const Tiling row_blocks;
  const BlockRange slice;
};

// The outer loops. An Algorithm has these functions:
//
//   Panels SumPanels()             lays out the sums in the scratch
//   int64_t SumWords(rows)         the words that a block's sums occupy
//   Panels LoadB(k_block, k)       as IgemmTask::LoadB
//   void Sum(block)                sums a block, and stores it if it should
template <typename Algorithm>
void ForEachBlock(const IgemmTask& t, const Algorithm& algorithm) {
  const auto [first, end] = t.slice;
  const Panels sums = algorithm.SumPanels();
  // An empty sum takes one pass too, which stores the zeros.
  for (int64_t k_block = first; k_block < std::max(end, first + 1); ++k_block) {
    const PackedK k(t.correlation, t.blocking.format,
                    k_block < end ? t.k_blocks[k_block] : Box{});
    Block block = {.rows = {},
                   .k = k,
                   .b = algorithm.LoadB(k_block, k),
                   .sums = sums,
                   .accumulates = k_block > first,
                   .stores = k_block + 1 >= end};
    for (int64_t row_block = 0; row_block < t.row_blocks.count(); ++row_block) {
      block.rows = t.row_blocks[row_block];
      t.ListPrefetches(row_block, k_block);
      algorithm.Sum(block);
      if (t.KeepsSums()) {
        block.sums.words += algorithm.SumWords(block.rows.size);
      }
    }
  }
}

// Each calls ForEachBlock with its own Algorithm.
void RunWithColumnsInLanes(const IgemmTask& task);
void RunWithRowsInLanes(const IgemmTask& task);
void RunWithGroupsInLanes(const IgemmTask& task);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_BLOCK_LOOP_H_
