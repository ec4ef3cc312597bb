// The implicit GEMM's blocks with groups in the lanes, for depthwise layers and
// narrow groups. Each block is a direct sum; see
// kernels/cpu/depthwise/depthwise.h.
//
// A direct sum does little work for each element, so copies matter. With fp32,
// and groups that are neighbours and fill whole vectors, it reads A and B and
// writes C where they lie.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/depthwise/depthwise.h"
#include "kernels/cpu/igemm/block_loop.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

PerAxis Scaled(PerAxis strides, int64_t factor) {
  for (int64_t& stride : strides) stride *= factor;
  return strides;
}

class GroupLanes {
 public:
  explicit GroupLanes(const IgemmTask& task)
      : t_(task),
        kernels_(task.format_kernels().for_tile(task.blocking.tile)),
        width_(task.blocking.tile.columns),
        reads_b_in_place_(task.operands.prepared == nullptr &&
                          ElementsAreWords(task.operands.input) &&
                          task.correlation.b_column_stride == 1 &&
                          task.task.columns % task.kernels.lanes == 0),
        sums_in_c_(!task.KeepsSums() && task.StoresVectors()) {}

  Panels SumPanels() const {
    return MakePanels(t_.scratch.sums.data(), Volume(t_.RowsWithSums()),
                      width_);
  }

  int64_t SumWords(const PerAxis& rows) const { return Volume(rows) * width_; }

  Panels LoadB(int64_t k_block, const PackedK& k) const {
    if (!reads_b_in_place_) return t_.LoadB(k_block, k);
    int64_t first = 0;
    for (size_t axis = 0; axis < kAxes; ++axis) {
      first += k.low.begin[axis] * t_.correlation.b_strides[axis];
    }
    return InTensor(const_cast<std::byte*>(t_.b), first);
  }

  void Sum(const Block& block) const {
    const Correlation& c = t_.correlation;
    const DirectBlock direct = {
        .rows = block.rows,
        .k = block.k.low,
        .a = t_.LoadA(block),
        .b_strides =
            reads_b_in_place_
                ? c.b_strides
                : Scaled(Pitches(block.k.low.size, t_.k_order), width_),
        .sum_strides =
            sums_in_c_
                ? c.c_strides
                : Scaled(Pitches(block.rows.size, t_.row_order), width_)};
    if (block.stores) t_.ListOutputs(block.rows);
    const DepthwiseArgs args = {
        .b = block.b,
        .sums = sums_in_c_ ? InTensor(t_.output.c, t_.scratch.c_row_offsets[0])
                           : block.sums,
        .columns = t_.task.columns,
        .accumulate = block.accumulates,
        .prefetch = t_.PrefetchesFor(block)};
    SumDirectly(kernels_, c, direct, args, t_.scratch.filter_rows);
    if (sums_in_c_ || !block.stores) return;

    const int64_t rows = Volume(block.rows.size);
    Panels strip = block.sums;
    for (int64_t row = 0; row < rows; row += kStripRows) {
      strip.words = block.sums.words + row * width_;
      t_.StoreStrip(strip, row, std::min(kStripRows, rows - row));
    }
  }

 private:
  // A tensor's neighbouring columns, seen as panels that lie side by side.
  Panels InTensor(std::byte* tensor, int64_t first) const {
    return {reinterpret_cast<Word*>(tensor) + first, width_, width_};
  }

  const IgemmTask& t_;
  const TileKernels& kernels_;
  const int64_t width_;  // Of a panel.
  const bool reads_b_in_place_;
  const bool sums_in_c_;
};

}  // namespace

void RunWithGroupsInLanes(const IgemmTask& task) {
  ForEachBlock(task, GroupLanes(task));
}

}  // namespace kiln::cpu
