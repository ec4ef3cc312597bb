#ifndef KILN_TESTS_SUPPORT_EMULATED_KERNELS_H_
#define KILN_TESTS_SUPPORT_EMULATED_KERNELS_H_

#include "kernels/cpu/kernel_set.h"

namespace kiln::test {

// The kernel source with AVX-512's tiles, on 16-lane vectors of plain C++.
const cpu::KernelSet& Emulated16LaneKernels();

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_EMULATED_KERNELS_H_
