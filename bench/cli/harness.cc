#include "bench/cli/harness.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/cli/progress.h"
#include "bench/cli/tensor_files.h"
#include "bench/problems/flags.h"
#include "bench/problems/flop_count.h"
#include "bench/problems/memory_limit.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/enums.h"
#include "lib/cpu/own_pool.h"

namespace kiln::bench {

absl::Status Harness::CheckPlan(const Plan& plan) {
  return CheckFitsInMemory(plan);
}

absl::StatusOr<Outcome> Harness::Run(const Convolution& convolution,
                                     const Plan& plan,
                                     reference::OperandOptions options,
                                     const Flags& flags, Progress& progress) {
  const std::string_view direction = internal::Name(convolution.direction);
  progress.Set(absl::StrCat(direction, ": filling the tensors"));
  options.guard = static_cast<reference::Guard>(flags.gpubuffer_check);
  const auto operands = reference::Operands::Create(plan, options);
  if (!operands.ok()) return operands.status();
  absl::Status status = LoadInputs(flags, *operands);
  if (!status.ok()) return status;

  progress.Set(absl::StrFormat("%s: %d x %.0f GFLOP", direction, flags.iter,
                               UsefulFlops(convolution, plan.problem()) / 1e9));
  absl::StatusOr<Outcome> outcome = Execute(plan, *operands, flags);
  if (absl::IsDataLoss(outcome.status())) {
    return Outcome{.verdict =
                       reference::Verdict::Failed(outcome.status().message())};
  }
  if (!outcome.ok()) return outcome;
  if (flags.dump_output != 0) status = DumpTensors(*operands);
  if (!status.ok()) return status;

  if (flags.verify == 1) {
    const auto show = [&](double done) {
      progress.Set(
          absl::StrFormat("%s: verifying, %.0f%%", direction, 100 * done));
    };
    const int cpus = internal::AvailableCpus();
    const auto threads =
        static_cast<int>(std::min<int64_t>(flags.threads, cpus));
    outcome->verdict = reference::Verify(
        convolution, *operands,
        {.threads = threads > 0 ? threads : cpus, .progress = show});
  }
  return outcome;
}

absl::StatusOr<double> TimeIterations(
    const Flags& flags,
    absl::FunctionRef<absl::StatusOr<double>(int64_t)> time) {
  absl::StatusOr<double> first = time(1);
  if (!first.ok() || flags.iter == 1) return first;
  return time(flags.iter - 1);
}

}  // namespace kiln::bench
