#include "bench/run_command.h"

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/command.h"
#include "bench/flags.h"
#include "bench/memory_limit.h"
#include "bench/progress.h"
#include "bench/report.h"
#include "bench/tensor_files.h"
#include "kiln/kiln.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/enums.h"
#include "tests/reference/guarded_buffer.h"
#include "tests/reference/operands.h"
#include "tests/reference/verify.h"

namespace kiln::bench {
namespace {

struct Outcome {
  double milliseconds = 0;
  reference::Verdict verdict;
};

absl::StatusOr<Outcome> RunDirection(const Convolution& convolution,
                                     const Plan& plan, const Flags& flags,
                                     CpuContext& context, std::ostream& log) {
  const std::string_view direction = internal::Name(convolution.direction);
  Progress progress(log);
  progress.Set(absl::StrCat(direction, ": filling the tensors"));
  const absl::StatusOr<reference::Operands> operands =
      reference::Operands::Create(
          plan,
          {.guard = static_cast<reference::Guard>(flags.gpubuffer_check)});
  if (!operands.ok()) return operands.status();
  absl::Status status = LoadInputs(flags, *operands);

  Outcome outcome;
  for (int64_t run = 1; run <= flags.iter && status.ok(); ++run) {
    progress.Set(absl::StrFormat(
        "%s: run %d of %d, %.0f GFLOP each", direction, run, flags.iter,
        reference::FlopCount(convolution, plan.problem()) / 1e9));
    const Stopwatch stopwatch;
    status = context.Run(plan, operands->buffers(), operands->workspace());
    // The first run warms the caches, and counts only if it is the only one.
    if (run > 1 || flags.iter == 1) {
      outcome.milliseconds += stopwatch.milliseconds();
    }
  }
  if (flags.iter > 1) {
    outcome.milliseconds /= static_cast<double>(flags.iter - 1);
  }
  if (status.ok() && flags.dump_output != 0) status = DumpTensors(*operands);
  if (!status.ok()) return status;

  if (flags.verify == 1) {
    const auto show = [&](double done) {
      progress.Set(
          absl::StrFormat("%s: verifying, %.0f%%", direction, 100 * done));
    };
    outcome.verdict =
        reference::Verify(convolution, *operands,
                          {.threads = context.threads(), .progress = show});
  }
  return outcome;
}

}  // namespace

absl::StatusOr<bool> RunCommand(const Command& command,
                                std::string_view heading, std::ostream& out,
                                std::ostream& log) {
  const Flags& flags = command.flags;
  const auto& [target, policy] = command.settings;
  if (absl::Status status = internal::CheckCpuRuns(target); !status.ok()) {
    return status;
  }
  std::vector<Plan> plans;
  std::vector<double> planning_ms;
  for (const Convolution& convolution : command.convolutions) {
    const Stopwatch stopwatch;
    const absl::StatusOr<Plan> plan = Plan::Create(convolution, target, policy);
    planning_ms.push_back(stopwatch.milliseconds());
    if (!plan.ok()) return plan.status();
    if (absl::Status fits = CheckFitsInMemory(*plan); !fits.ok()) return fits;
    plans.push_back(*plan);
  }
  absl::StatusOr<CpuContext> context =
      CpuContext::Create(static_cast<int>(flags.threads));
  if (!context.ok()) return context.status();

  out << heading << std::flush;
  bool verified = true;
  std::string backward_checks;  // These follow both backward timings.
  for (size_t i = 0; i < plans.size(); ++i) {
    const Convolution& convolution = command.convolutions[i];
    if (!flags.solution.starts_with('-')) {
      out << SolutionLines(plans[i], policy);
    }
    const absl::StatusOr<Outcome> outcome =
        RunDirection(convolution, plans[i], flags, *context, log);
    if (!outcome.ok()) return outcome.status();
    if (flags.time != 0) {
      if (flags.wall != 0) {
        out << WallClockLine(plans[i], outcome->milliseconds, planning_ms[i]);
      }
      out << TimingLines(convolution, plans[i], outcome->milliseconds);
    }
    if (flags.verify == 1) {
      verified = verified && outcome->verdict.ok();
      const std::string lines =
          VerdictLines(convolution.direction, outcome->verdict);
      if (convolution.direction == Direction::kForward) {
        out << lines;
      } else {
        backward_checks += lines;
      }
    }
    out << std::flush;
  }
  if (command.omits_backward) {
    out << "Int8 Backward Convolution is not supported\n";
  }
  out << backward_checks << std::flush;
  return verified;
}

}  // namespace kiln::bench
