// Packs B for the implicit GEMM, during a run or ahead of it.

#ifndef KILN_KERNELS_CPU_IGEMM_PACK_H_
#define KILN_KERNELS_CPU_IGEMM_PACK_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// A block of K as the multiply takes it: one line of B, and one step of the
// multiply, for each index of the box `low`.
//
// With one element to a word, `low` is the whole block. With int16 pairs it is
// the block's first half along `axis`, and each word also holds the element
// that lies `shift` further on. If the size is odd, the two halves overlap by
// one, and B has a 0 in place of the repeat. Five channels, for example, have a
// shift of 2, and make three words:
//
//   A   (a0, a2)  (a1, a3)  (a2, a4)
//   B   (b0, 0)   (b1, b3)  (b2, b4)
//
// The direct sum leaves out single taps, so it cannot pair them. Its `low` is
// the whole block, and each element of B is paired with a 0.
struct PackedK {
  PackedK(const Correlation& correlation, OperandFormat format,
          const Box& block)
      : low(block), is_paired(format == OperandFormat::kInt16Pairs) {
    if (!is_paired || correlation.columns_are_groups()) return;
    // The longest axis wastes least.
    axis = std::ranges::max_element(block.size) - block.size.begin();
    shift = block.size[axis] / 2;
    low.size[axis] -= shift;
  }

  int64_t lines() const { return Volume(low.size); }

  // The second elements of the pairs.
  Box High() const {
    Box high = low;
    high.begin[axis] += shift;
    return high;
  }

  Box low;
  bool is_paired;
  size_t axis = 0;
  int64_t shift = 0;
};

// Some columns of B.
struct ColumnsOfB {
  const Correlation& correlation;
  DataType type;
  const std::byte* first;
  int64_t count;
};

void PackB(const KernelSet& kernels, const ColumnsOfB& b, const PackedK& k,
           const Panels& to, IgemmScratch& scratch);

// Packs one block of K into `operands.prepared`.
void PrepareBlock(const KernelSet& kernels, const Correlation& correlation,
                  const Blocking& blocking, const Operands& operands,
                  int64_t block, IgemmScratch& scratch);

// The room that each block has among the prepared weights.
int64_t PreparedBlockWords(const Correlation& correlation,
                           const Blocking& blocking);

// Where a block is among them.
Panels PreparedBlock(const Correlation& correlation, const Blocking& blocking,
                     Word* prepared, int64_t block);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_PACK_H_
