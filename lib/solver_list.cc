#include <array>
#include <span>

#include "lib/solver.h"

namespace kiln::internal {

// Each is defined by its file under solvers/.
const Solver* CpuIgemmSolver();
const Solver* GpuIgemmSolver();

std::span<const Solver* const> Solvers() {
  static const std::array kSolvers = {CpuIgemmSolver(), GpuIgemmSolver()};
  return kSolvers;
}

}  // namespace kiln::internal
