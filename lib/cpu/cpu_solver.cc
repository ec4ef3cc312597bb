#include "lib/cpu/cpu_solver.h"

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/check.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/empty_tensors.h"
#include "lib/cpu/host.h"
#include "lib/cpu/prepared_weights.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {

absl::Status CheckCpuRuns(const Target& target) {
  if (!target.is_gpu()) return CheckHostRuns(Access::InstructionSetOf(target));
  return absl::FailedPreconditionError(absl::StrCat(
      "the target is ", target.architecture(), ", which is not a CPU"));
}

const cpu::KernelSet& KernelsFor(const Target& target) {
  const cpu::InstructionSet& set = Access::InstructionSetOf(target);
  KILN_DCHECK(HostRuns(set));
  return *cpu::CompiledKernels(set);
}

absl::Status RunOnCpu(const cpu::KernelSet& kernels, const Plan& plan,
                      const Buffers& buffers, const Workspace& workspace,
                      Workers& workers) {
  KILN_DCHECK(kernels.instruction_set ==
              &Access::InstructionSetOf(plan.target()));
  absl::StatusOr<Arguments> arguments =
      CheckArguments(plan, buffers, workspace);
  if (!arguments.ok()) return arguments.status();
  if (arguments->b_is_prepared) {
    const absl::StatusOr<const void*> words = OpenPrepared(
        plan, arguments->b, Access::PreparedSizeOf(buffers).value_or(0));
    if (!words.ok()) return words.status();
    arguments->b = *words;
  }
  if (WritesNothing(plan.problem())) return absl::OkStatus();
  const Workers::Turn turn(workers, Access::ChoiceOf(plan).cost);
  CpuSolverOf(plan).Run({SettingOf(plan), kernels}, *arguments, turn);
  return absl::OkStatus();
}

}  // namespace kiln::internal
