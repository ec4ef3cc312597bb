#include "bench/cli/cpu_harness.h"

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/cli/harness.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "bench/reference/run_operands.h"
#include "kiln/kiln.h"
#include "lib/client/cpu_backend.h"
#include "lib/cpu/cpu_solver.h"

namespace kiln::bench {

absl::Status CpuHarness::CheckTarget(const Target& target) {
  if (!target.is_gpu()) return internal::CheckCpuRuns(target);
  return absl::FailedPreconditionError(
      absl::StrCat("the target is ", target.architecture(),
                   ", which //bench:driver only plans for; run it with "
                   "//bench:driver_hip or //bench:driver_sim"));
}

absl::StatusOr<Outcome> CpuHarness::Execute(const Plan& plan,
                                            const reference::Operands& operands,
                                            const Flags& flags) {
  if (backend_ == nullptr || threads_ != flags.threads ||
      backend_->target() != plan.target()) {
    absl::StatusOr<CpuContext> context =
        CpuContext::Create(static_cast<int>(flags.threads));
    if (!context.ok()) return context.status();
    backend_ = client::MakeCpuBackend(*std::move(context), plan.target());
    threads_ = flags.threads;
  }
  const absl::StatusOr<double> milliseconds =
      TimeIterations(flags, [&](int64_t count) {
        return reference::TimeOperands(*backend_, plan, operands,
                                       operands.addresses(), count);
      });
  if (!milliseconds.ok()) return milliseconds.status();
  return Outcome{*milliseconds};
}

}  // namespace kiln::bench
