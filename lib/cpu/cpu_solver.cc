#include "lib/cpu/cpu_solver.h"

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/cpu/cpuid.h"
#include "lib/cpu/prepared_weights.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {

absl::Status CheckCpuRuns(const Target& target) {
  if (!target.is_gpu() &&
      Access::InstructionSetOf(target) <= WidestInstructionSet()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "the target is ", target.architecture(),
      ", but this CPU runs only up to ", Target::Cpu().architecture()));
}

const cpu::KernelSet& KernelsFor(const Target& target) {
  switch (Access::InstructionSetOf(target)) {
    case InstructionSet::kAvx512:
      return cpu::Avx512Kernels();
    case InstructionSet::kAvx2:
      return cpu::Avx2Kernels();
    case InstructionSet::kPortable:
      break;
  }
  return cpu::PortableKernels();
}

absl::Status RunOnCpu(const cpu::KernelSet& kernels, const Plan& plan,
                      const Buffers& buffers, const Workspace& workspace,
                      Workers& workers) {
  absl::StatusOr<Arguments> arguments =
      CheckArguments(plan, buffers, workspace);
  if (!arguments.ok()) return arguments.status();
  if (arguments->b_is_prepared) {
    const absl::StatusOr<const void*> words = OpenPrepared(
        plan, arguments->b, Access::PreparedSizeOf(buffers).value_or(0));
    if (!words.ok()) return words.status();
    arguments->b = *words;
  }
  CpuSolverOf(plan).Run(SettingOf(kernels, plan), *arguments, workers);
  return absl::OkStatus();
}

}  // namespace kiln::internal
