// Widens a box of a tensor into words, with as few calls of a mover as it can.

#ifndef KILN_KERNELS_CPU_COPY_BOX_H_
#define KILN_KERNELS_CPU_COPY_BOX_H_

#include <array>
#include <cstddef>

#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// A loop for each axis, from the slowest to the fastest, and then the columns.
using CopyLoops = std::array<CopyLoop, kAxes + 1>;

void CopyBox(const KernelSet& kernels, DataType type, const std::byte* from,
             const CopyLoops& given, Word* to);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_COPY_BOX_H_
