#include "bench/cli/cpu_backend.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/cli/backend.h"
#include "bench/cli/progress.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/ops/cpu_pointwise.h"

namespace kiln::bench {

absl::Status CpuBackend::CheckTarget(const Target& target) {
  if (!target.is_gpu()) return internal::CheckCpuRuns(target);
  return absl::FailedPreconditionError(
      absl::StrCat("the target is ", target.architecture(),
                   ", which //bench:driver only plans for; run it with "
                   "//bench:driver_hip or //bench:driver_sim"));
}

absl::StatusOr<Outcome> CpuBackend::Execute(const Plan& plan,
                                            const reference::Operands& operands,
                                            const Flags& flags) {
  if (!context_.has_value() || threads_ != flags.threads) {
    absl::StatusOr<CpuContext> context =
        CpuContext::Create(static_cast<int>(flags.threads));
    if (!context.ok()) return context.status();
    context_ = *std::move(context);
    threads_ = flags.threads;
  }
  Outcome outcome;
  for (int64_t run = 1; run <= flags.iter; ++run) {
    const Stopwatch stopwatch;
    absl::Status status;
    if (operands.options().bias_gradient) {
      internal::RunOnCpu(internal::KernelsFor(plan.target()),
                         operands.ChannelSumAt(operands.addresses()),
                         internal::Access::WorkersOf(*context_));
    } else {
      status = context_->Run(plan, operands.buffers(), operands.workspace());
    }
    if (!status.ok()) return status;
    if (run > 1 || flags.iter == 1) {
      outcome.milliseconds += stopwatch.milliseconds();
    }
  }
  outcome.milliseconds /=
      static_cast<double>(std::max<int64_t>(flags.iter - 1, 1));
  return outcome;
}

}  // namespace kiln::bench
