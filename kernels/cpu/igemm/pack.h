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
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// A block of depth as the multiply takes it. For int8, each word pairs an
// element of `low` with one of a box like it, which lies `shift` further along
// `axis`. An odd size makes the two overlap by one, where B's second element is
// then 0.
struct Words {
  // The direct sum leaves taps out, and so pairs each with a 0.
  Words(DataType type, const Box& block, bool is_direct)
      : low(block), is_paired(type == DataType::kInt8) {
    if (!is_paired || is_direct) return;
    // The longest axis wastes least. A patch's layout depends on its sizes
    // alone.
    axis = std::ranges::max_element(block.size) - block.size.begin();
    shift = block.size[axis] / 2;
    low.size[axis] -= shift;
  }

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

// `b` is at the first of the `columns`.
void PackB(const KernelSet& kernels, const Correlation& correlation,
           DataType type, const std::byte* b, const Words& k, int64_t columns,
           const Panels& to, IgemmScratch& scratch);

// Packs one block of depth into `operands.prepared`.
void PrepareBlock(const KernelSet& kernels, const Correlation& correlation,
                  const Blocking& blocking, const Operands& operands,
                  int64_t block, IgemmScratch& scratch);
int64_t PreparedBlockWords(const Correlation& correlation,
                           const Blocking& blocking);

Panels PreparedBlock(const Correlation& correlation, const Blocking& blocking,
                     Word* prepared, int64_t block);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_PACK_H_
