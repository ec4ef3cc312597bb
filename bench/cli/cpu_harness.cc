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
  return Time(plan.target(), flags, [&] {
    return reference::RunOperands(*backend_, plan, operands,
                                  operands.addresses());
  });
}

absl::StatusOr<Outcome> CpuHarness::Execute(
    const reference::OperationData& data, const Target& target,
    const Flags& flags) {
  const Operation operation = data.operation();
  return Time(target, flags,
              [&] { return backend_->Run(operation, {}, nullptr); });
}

absl::StatusOr<Outcome> CpuHarness::Time(
    const Target& target, const Flags& flags,
    absl::FunctionRef<absl::Status()> run) {
  if (backend_ == nullptr || threads_ != flags.threads ||
      backend_->target() != target) {
    absl::StatusOr<CpuContext> context =
        CpuContext::Create(static_cast<int>(flags.threads));
    if (!context.ok()) return context.status();
    backend_ = client::MakeCpuBackend(*std::move(context), target);
    threads_ = flags.threads;
  }
  const absl::StatusOr<double> milliseconds =
      TimeIterations(flags, [&](int64_t count) {
        return reference::TimeRuns(*backend_, count, run);
      });
  if (!milliseconds.ok()) return milliseconds.status();
  return Outcome{*milliseconds};
}

}  // namespace kiln::bench
