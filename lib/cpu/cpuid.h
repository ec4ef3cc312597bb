#ifndef KILN_LIB_CPU_CPUID_H_
#define KILN_LIB_CPU_CPUID_H_

#include "kiln/target.h"

namespace kiln::internal {

// The widest that both the processor and the operating system support. They
// then support the narrower ones too.
InstructionSet WidestInstructionSet();

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_CPUID_H_
