#include "kernels/cpu/igemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/patch.h"

namespace kiln::cpu {
namespace {

// Rows that are stored together, while their sums are still in cache. A
// multiple of every tile's rows, and of a cache line of a channels-first
// output.
constexpr int64_t kStripRows = kMaxOutputLines;

// Panels start an odd number of cache lines apart, so that one line of each
// does not fall into one set of the cache.
Panels MakePanels(Word* words, int64_t lines, int64_t width) {
  const int64_t stride = lines * width;
  return {words, width, stride % 32 == 0 ? stride + 16 : stride};
}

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
        row_order_(MemoryOrder(correlation.c_strides)),
        depth_order_(MemoryOrder(correlation.b_strides)) {}

  void Run() {
    const Tiling depth_blocks = DepthBlocks(correlation_, blocking_.depth);
    const Tiling row_blocks(task_.rows,
                            FitSizes(task_.rows.size, BlockRows(depth_blocks)));
    const int64_t first = SliceBegin(depth_blocks.count(), task_.slice);
    const int64_t end = SliceBegin(depth_blocks.count(), task_.slice + 1);
    // With a single block of depth, no sum outlives its strip.
    const bool keeps_sums = end - first > 1;
    const Panels sums = MakePanels(
        scratch_.sums.data(), keeps_sums ? Volume(task_.rows.size) : kStripRows,
        blocking_.tile->columns);

    // An empty sum takes one pass too, which stores the zeros.
    for (int64_t block = first; block < std::max(end, first + 1); ++block) {
      const Box depth = block < end ? depth_blocks[block] : Box{};
      Product product = {.a = scratch_.patch.data(),
                         .row_offsets = nullptr,
                         .depth_offsets = scratch_.depth_offsets.data(),
                         .b = PackB(depth),
                         .sums = sums,
                         .rows = 0,
                         .columns = task_.columns,
                         .depth = Volume(depth.size),
                         .accumulate = block > first,
                         .a_has_columns = correlation_.a_column_stride != 0};
      for (int64_t number = 0; number < row_blocks.count(); ++number) {
        MultiplyBlock(row_blocks[number], depth, keeps_sums, block + 1 >= end,
                      product);
      }
    }
  }

 private:
  int64_t BlockRows(const Tiling& depth_blocks) const {
    if (correlation_.a_column_stride == 0) return blocking_.rows;
    return std::min(
        blocking_.rows,
        kMaxPatchWords / MaxPatchWords(1, Volume(depth_blocks.part()),
                                       RoundUp(task_.columns, kernels_.lanes)));
  }

  template <typename Byte>
  Byte* AtFirstColumn(Byte* tensor, int64_t stride, Element element) const {
    return tensor + task_.first_column * stride * SizeOf(element);
  }

  int64_t SliceBegin(int64_t blocks, int64_t slice) const {
    return blocks / task_.slices * slice +
           std::min(slice, blocks % task_.slices);
  }

  Panels PackB(const Box& depth) {
    const int64_t lines = Volume(depth.size);
    const Panels panels =
        MakePanels(scratch_.b.data(), lines, blocking_.tile->columns);
    if (lines == 0) return panels;
    int64_t* const offsets = scratch_.depth_offsets.data();
    ListOffsets(depth, depth_order_, correlation_.b_strides, offsets);
    const int64_t stride = correlation_.b_column_stride;
    kernels_.movers_for(operands_.input)
        .pack(AtFirstColumn(operands_.b, stride, operands_.input),
              {offsets, lines, task_.columns, stride}, panels);
    return panels;
  }

  // Leaves `product.sums` at the next block's sums.
  void MultiplyBlock(const Box& rows, const Box& depth, bool keeps_sums,
                     bool stores, Product& product) {
    Patch patch = {product.a, {}, {}};
    if (product.depth > 0) {
      patch = LoadPatch(kernels_, correlation_, operands_.input,
                        AtFirstColumn(operands_.a, correlation_.a_column_stride,
                                      operands_.input),
                        rows, depth, task_.columns, scratch_.patch.data());
      ListOffsets({.size = depth.size}, depth_order_, patch.depth_strides,
                  scratch_.depth_offsets.data());
    }
    product.a = patch.first;
    ListOffsets({.size = rows.size}, row_order_, patch.row_strides,
                scratch_.a_row_offsets.data());
    if (stores) {
      ListOffsets(rows, row_order_, correlation_.c_strides,
                  scratch_.c_row_offsets.data());
    }

    const auto multiply = SumOf(operands_.input) == Element::kFp32
                              ? blocking_.tile->multiply_fp32
                              : blocking_.tile->multiply_int32;
    const int64_t count = Volume(rows.size);
    for (int64_t row = 0; row < count; row += kStripRows) {
      product.rows = std::min(kStripRows, count - row);
      product.row_offsets = &scratch_.a_row_offsets[row];
      multiply(product);
      if (stores) StoreStrip(product, &scratch_.c_row_offsets[row]);
      if (keeps_sums) product.sums.words += product.rows * product.sums.width;
    }
  }

  void StoreStrip(const Product& product, const int64_t* offsets) const {
    const int64_t stride = correlation_.c_column_stride;
    const Output& output = operands_.output;
    WriteOutput(kernels_, product.sums,
                {offsets, product.rows, task_.columns, stride},
                output.Advanced(task_.first_column * stride,
                                task_.first_column * output.bias_column_stride),
                scratch_.output);
  }

  const KernelSet& kernels_;
  const Correlation& correlation_;
  const Blocking& blocking_;
  const Operands& operands_;
  const Task& task_;
  IgemmScratch& scratch_;
  const AxisOrder row_order_;
  const AxisOrder depth_order_;
};

}  // namespace

void RunTask(const KernelSet& kernels, const Correlation& correlation,
             const Blocking& blocking, const Operands& operands,
             const Task& task, IgemmScratch& scratch) {
  TaskRunner(kernels, correlation, blocking, operands, task, scratch).Run();
}

}  // namespace kiln::cpu
