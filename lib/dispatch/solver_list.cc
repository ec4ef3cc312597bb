#include <pthread.h>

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
const Solver* GpuIgemmRepackedSolver();
const Solver* GpuIgemmFoldedSolver();

namespace {

auto ListSolvers() {
  return std::array{
      CpuIgemmSolver(),        CpuWinogradSolver(),
      GpuIgemmSolver(),        GpuWinogradF2x3Solver(),
      GpuWinogradF3x2Solver(), GpuWinogradRoundedSolver(),
      GpuDirectSolver(),       GpuIgemmRepackedSolver(),
      GpuIgemmFoldedSolver(),
  };
}

}  // namespace

std::span<const Solver* const> Solvers() {
  // Unlike a static's own guard, pthread_once starts again in the child of a
  // fork that interrupted it.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit decltype(ListSolvers()) solvers = {};
  pthread_once(&once, [] { solvers = ListSolvers(); });
  return solvers;
}

}  // namespace kiln::internal
