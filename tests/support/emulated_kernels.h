#ifndef KILN_TESTS_SUPPORT_EMULATED_KERNELS_H_
#define KILN_TESTS_SUPPORT_EMULATED_KERNELS_H_

#include "kernels/cpu/kernel_set.h"

namespace kiln::test {

// The micro-kernels' source on vectors of plain C++, which any processor can
// run. Each instruction is emulated exactly. These are the kernels of
// avx512_bf16, which has every format, and of avx_vnni.
const cpu::KernelSet& Emulated16LaneKernels();
const cpu::KernelSet& Emulated8LaneKernels();

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_EMULATED_KERNELS_H_
