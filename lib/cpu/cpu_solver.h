#ifndef KILN_LIB_CPU_CPU_SOLVER_H_
#define KILN_LIB_CPU_CPU_SOLVER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/buffers.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/cpu/fingerprint.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/workers.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {

// Every solver whose back end is Backend::kCpu is one of these.
class CpuSolver : public Solver {
 public:
  // A plan, as its solver needs it. The configuration must pass the limits.
  struct Setting {
    const cpu::InstructionSet& set;
    const Shape& shape;
    const Config& config;
  };

  // The same with the code to run it, which planning never sees.
  struct RunSetting : Setting {
    const cpu::KernelSet& kernels;
  };

  virtual void Run(const RunSetting& setting, const Arguments& arguments,
                   const Workers::Turn& turn) const = 0;

  // What one core would take, with these costs. The fitter varies them.
  virtual cpu::Picoseconds SerialTime(const Setting& setting,
                                      const cpu::Costs& costs) const = 0;

  // B in the form that the inner loop reads, for Arguments::b_is_prepared.
  virtual cpu::Count PreparedWords(const Setting& setting) const = 0;
  virtual void Prepare(const RunSetting& setting, const void* b,
                       cpu::Word* prepared,
                       const Workers::Turn& turn) const = 0;

  // Adds all that those words depend on, other than the instruction set and the
  // weights' own type, sizes and strides.
  virtual void AddPacking(const Setting& setting,
                          Fingerprint& fingerprint) const = 0;

 protected:
  using Solver::Solver;
  ~CpuSolver() = default;
};

// These two require a plan for a CPU, and the result refers to it.
inline const CpuSolver& CpuSolverOf(const Plan& plan) {
  return *static_cast<const CpuSolver*>(Access::ChoiceOf(plan).solver);
}
inline CpuSolver::Setting SettingOf(const Plan& plan) {
  return {Access::InstructionSetOf(plan.target()),
          Access::ShapeOf(plan.problem()), Access::ChoiceOf(plan).config};
}

// Gives kFailedPrecondition for a target that this machine can only plan for.
absl::Status CheckCpuRuns(const Target& target);

// Requires a target that passes CheckCpuRuns.
const cpu::KernelSet& KernelsFor(const Target& target);

// Runs a CPU plan with `kernels`, which must be for its target's instruction
// set.
absl::Status RunOnCpu(const cpu::KernelSet& kernels, const Plan& plan,
                      const Buffers& buffers, const Workspace& workspace,
                      Workers& workers);

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_CPU_SOLVER_H_
