#include <array>
#include <span>

#include "lib/dispatch/solver.h"

namespace kiln::internal {

// Each is defined in lib/cpu/solvers/, or in its folder of lib/gpu/.
const Solver* CpuIgemmSolver();
const Solver* CpuWinogradSolver();
const Solver* GpuIgemmSolver();
const Solver* GpuWinogradF2x3Solver();
const Solver* GpuWinogradF3x2Solver();
const Solver* GpuWinogradRoundedSolver();
const Solver* GpuDirectSolver();

std::span<const Solver* const> Solvers() {
  static const std::array kSolvers = {
      CpuIgemmSolver(),        CpuWinogradSolver(),
      GpuIgemmSolver(),        GpuWinogradF2x3Solver(),
      GpuWinogradF3x2Solver(), GpuWinogradRoundedSolver(),
      GpuDirectSolver(),
  };
  return kSolvers;
}

}  // namespace kiln::internal
