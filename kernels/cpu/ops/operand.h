// Between a box of a traversal's operand and words.

#ifndef KILN_KERNELS_CPU_OPS_OPERAND_H_
#define KILN_KERNELS_CPU_OPS_OPERAND_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/internal/traversal.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {

using internal::Operand;

// Whether micro-kernels of this one of kDirectTypes can read or write the
// elements where they lie, provided that their strides suit.
bool SuitsDirectType(const Operand& operand, DataType type);

inline void* AddressOf(const Operand& operand, int64_t offset) {
  return static_cast<std::byte*>(operand.data) +
         offset * internal::SizeOf(operand.type);
}

// In both, `first` is the offset of the box's first element.
void LoadOperand(const KernelSet& kernels, const Operand& operand,
                 int64_t first, const CopyLoops& loops, Word* to);

// The box must fill `words`, which may be changed. `spare` needs twice as many.
void StoreOperand(const KernelSet& kernels, std::span<Word> words,
                  const Operand& operand, int64_t first, const CopyLoops& loops,
                  Word* spare);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OPS_OPERAND_H_
