#ifndef KILN_LIB_OPS_CPU_POINTWISE_H_
#define KILN_LIB_OPS_CPU_POINTWISE_H_

#include "kernels/cpu/kernel_set.h"
#include "lib/cpu/workers.h"
#include "lib/ops/pointwise.h"

namespace kiln::internal {

// The bits depend on neither the kernels' vectors nor the workers.
void RunOnCpu(const cpu::KernelSet& kernels, const Pointwise& pass,
              Workers& workers);
void RunOnCpu(const cpu::KernelSet& kernels, const ChannelSum& pass,
              Workers& workers);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_CPU_POINTWISE_H_
