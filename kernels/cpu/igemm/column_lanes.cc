// The implicit GEMM with columns in the lanes, which suits most layers. The
// sums are panels like B's, with a line for each row.

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/block_loop.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

class ColumnLanes {
 public:
  explicit ColumnLanes(const IgemmTask& task)
      : t_(task),
        multiply_(task.format_kernels().for_tile(task.blocking.tile).multiply) {
  }

  // With a single block of K, no sum outlives its strip.
  Panels SumPanels() const {
    return MakePanels(t_.scratch.sums.data(),
                      t_.KeepsSums() ? Volume(t_.task.rows.size) : kStripRows,
                      t_.blocking.tile.columns);
  }

  int64_t SumWords(const PerAxis& rows) const {
    return Volume(rows) * t_.blocking.tile.columns;
  }

  Panels LoadB(int64_t k_block, const PackedK& k) const {
    return t_.LoadB(k_block, k);
  }

  void Sum(const Block& block) const {
    IgemmScratch& scratch = t_.scratch;
    const Patch patch = t_.LoadA(block);
    ListOffsets({.size = block.rows.size}, t_.row_order, patch.row_strides,
                scratch.a_row_offsets.data());
    Product product = t_.ProductOf(block, patch);
    if (block.stores) {
      t_.ListOutputs(block.rows);
      if (t_.StoresVectors()) product.c = reinterpret_cast<Word*>(t_.output.c);
    }
    const int64_t rows = Volume(block.rows.size);
    for (int64_t row = 0; row < rows; row += kStripRows) {
      product.rows = std::min(kStripRows, rows - row);
      product.row_offsets = &scratch.a_row_offsets[row];
      product.c_offsets = &scratch.c_row_offsets[row];
      multiply_(product);
      if (block.stores && product.c == nullptr) {
        t_.StoreStrip(product.sums, row, product.rows);
      }
      if (t_.KeepsSums()) {
        product.sums.words += product.rows * product.sums.width;
      }
    }
  }

 private:
  const IgemmTask& t_;
  void (*const multiply_)(const Product&);
};

}  // namespace

void RunWithColumnsInLanes(const IgemmTask& task) {
  ForEachBlock(task, ColumnLanes(task));
}

}  // namespace kiln::cpu
