// Packs B for the implicit GEMM, during a run or ahead of it.

#ifndef KILN_KERNELS_CPU_IGEMM_PACK_H_
#define KILN_KERNELS_CPU_IGEMM_PACK_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// Where the words of a block of B are. The index in the lanes is fastest, and
// is filled up to whole vectors.
//
// With columns in the lanes, a group's columns are cut into *panels* of the
// tile's width, so that a micro-kernel reads B in order. With a width of 16,
// k = 2 and column 19 are at word 2 * 16 + 3 of the second panel.
struct BLayout {
  // Packed, for blocks of these sizes.
  BLayout(const Gemm& gemm, const Tile& tile, int64_t lanes, const PerAxis& k,
          const PerAxis& columns);
  // B's own strides.
  BLayout(const Gemm& gemm, const Tile& tile);

  // Requires a column that starts a panel.
  int64_t ColumnOffset(PerAxis column) const {
    const int64_t panel = column[kColumnAxis] / panel_width;
    column[kColumnAxis] = 0;
    return Dot(column, column_strides) + panel * panel_stride;
  }

  PerAxis k_strides = {};
  PerAxis column_strides = {};
  // If the columns are not in the lanes, each is a panel.
  int64_t panel_width = 1;
  int64_t panel_stride = 0;
  int64_t words = 0;
};

// Whether micro-kernels read B where it lies, in a task of this many rows.
bool ReadsBInPlace(const Gemm& gemm, DataType type, int64_t lanes,
                   int64_t rows);

// The order in which a sum takes the k of a block: that of B's memory.
inline AxisOrder KOrder(const Gemm& gemm) {
  return MemoryOrder(gemm.b_strides);
}

// The same elements of B, in as few phase regions as can be. Where it has all
// the phases of an axis, it takes each further k as further phases. They are
// then one range of taps.
Region AsTaps(const Gemm& gemm, Region columns);

// Packs these columns and k. The first of each goes to `to`.
void PackB(const KernelSet& kernels, const Gemm& gemm, Elements b,
           const Region& columns, const BLayout& layout, Word* to);

// Prepared weights hold one block of K after another, each with all columns.
inline BLayout PreparedLayout(const Gemm& gemm, const Blocking& blocking,
                              int64_t lanes) {
  return {gemm, blocking.tile, lanes, FitK(gemm, blocking.k),
          gemm.column_parts};
}

// Packs one block of K into `operands.prepared`.
void PrepareBlock(const KernelSet& kernels, const Gemm& gemm,
                  const Blocking& blocking, const Operands& operands,
                  int64_t block);

inline Tiling KBlocks(const Gemm& gemm, int64_t limit) {
  return {{.size = gemm.k}, FitK(gemm, limit)};
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_PACK_H_
