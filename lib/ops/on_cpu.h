#ifndef KILN_LIB_OPS_ON_CPU_H_
#define KILN_LIB_OPS_ON_CPU_H_

#include "kernels/cpu/kernel_set.h"
#include "kiln/operation.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {

// The bits depend on neither the kernels' instruction set nor the workers.
void RunOnCpu(const cpu::KernelSet& kernels, const Operation& operation,
              Workers& workers);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_ON_CPU_H_
