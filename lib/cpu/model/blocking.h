// Chooses tiles and block sizes, by rules. Costing a grid of them would take
// far longer than planning may; the tuner does that.

#ifndef KILN_LIB_CPU_MODEL_BLOCKING_H_
#define KILN_LIB_CPU_MODEL_BLOCKING_H_

#include <cstdint>

#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"

namespace kiln::cpu {

// The results of both are within the solvers' limits.
Blocking ChooseIgemmBlocking(const InstructionSet& set, const Gemm& gemm);
Blocking ChooseWinogradBlocking(const InstructionSet& set,
                                const WinogradForm& form, int64_t columns);

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_BLOCKING_H_
