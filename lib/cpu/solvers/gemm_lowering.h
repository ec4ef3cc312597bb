// Turns a convolution into what the CPU's implicit GEMM takes.

#ifndef KILN_LIB_CPU_SOLVERS_GEMM_LOWERING_H_
#define KILN_LIB_CPU_SOLVERS_GEMM_LOWERING_H_

#include <cstdint>

#include "kernels/cpu/igemm/gemm.h"
#include "kiln/internal/shape.h"

namespace kiln::internal {

struct GemmOptions {
  cpu::InLanes in_lanes = cpu::InLanes::kColumns;
  bool folds_phases = false;  // Requires CanFoldPhases.
  bool skips_padding = false;
  bool uses_dot_product = false;  // Requires a type that has such a format.
};

// For backward data.
bool CanFoldPhases(const Shape& shape);

// `phase` is 0 if the phases are folded.
cpu::Gemm LowerToGemm(const Shape& shape, const GemmOptions& options,
                      int64_t phase);

// The same before PackWords, so that K counts elements.
cpu::Gemm LowerToUnpackedGemm(const Shape& shape, const GemmOptions& options,
                              int64_t phase);

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_SOLVERS_GEMM_LOWERING_H_
