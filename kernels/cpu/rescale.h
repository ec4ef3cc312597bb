#ifndef KILN_KERNELS_CPU_RESCALE_H_
#define KILN_KERNELS_CPU_RESCALE_H_

#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

// WriteOutput's work on one box, for integer sums that C holds as another type.
// `sums` has the box's first. Where C's bytes lie as the sums do, it takes one
// pass, which is what keeps an 8-bit output as fast as an int32 one.
void WriteRescaled(const KernelSet& kernels, Word* sums, const OutputBox& box,
                   const Output& output);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_RESCALE_H_
