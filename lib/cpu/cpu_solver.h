#ifndef KILN_LIB_CPU_CPU_SOLVER_H_
#define KILN_LIB_CPU_CPU_SOLVER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/buffers.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/cpu/model/task_shape.h"
#include "lib/cpu/workers.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {

// Every solver whose back end is Backend::kCpu is one of these.
class CpuSolver : public Solver {
 public:
  // The configuration must pass the limits.
  struct Setting {
    const cpu::KernelSet& kernels;
    const Shape& shape;
    const Config& config;
  };

  virtual void Run(const Setting& setting, const Arguments& arguments,
                   Workers& workers) const = 0;

  // B in the form that the inner loop reads, for Arguments::b_is_prepared.
  virtual cpu::Cycles PreparedWords(const Setting& setting) const = 0;
  virtual void Prepare(const Setting& setting, const void* b,
                       cpu::Word* prepared, Workers& workers) const = 0;

 protected:
  using Solver::Solver;
  ~CpuSolver() = default;
};

// These two require a plan for a CPU, and the result refers to it.
inline const CpuSolver& CpuSolverOf(const Plan& plan) {
  return *static_cast<const CpuSolver*>(Access::ChoiceOf(plan).solver);
}
inline CpuSolver::Setting SettingOf(const cpu::KernelSet& kernels,
                                    const Plan& plan) {
  return {kernels, Access::ShapeOf(plan.problem()),
          Access::ChoiceOf(plan).config};
}

// Gives kFailedPrecondition for a target that this machine can only plan for.
absl::Status CheckCpuRuns(const Target& target);

// Requires a CPU target.
const cpu::KernelSet& KernelsFor(const Target& target);

// Runs a CPU plan with `kernels`, which must have the tiles of its target's.
absl::Status RunOnCpu(const cpu::KernelSet& kernels, const Plan& plan,
                      const Buffers& buffers, const Workspace& workspace,
                      Workers& workers);

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_CPU_SOLVER_H_
