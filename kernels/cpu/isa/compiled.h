// The instruction sets whose code this build has.

#ifndef KILN_KERNELS_CPU_ISA_COMPILED_H_
#define KILN_KERNELS_CPU_ISA_COMPILED_H_

#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// Null if the build has no code for `set`. It does not ask whether this machine
// can run the code.
const KernelSet* CompiledKernels(const InstructionSet& set);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_ISA_COMPILED_H_
