#include "bench/cli/run_command.h"

#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/driver_output.h"
#include "bench/cli/harness.h"
#include "bench/cli/progress.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "kiln/kiln.h"

namespace kiln::bench {
namespace {

absl::StatusOr<Outcome> RunOne(Harness& harness, const Convolution& convolution,
                               const Plan& plan,
                               const reference::OperandOptions& options,
                               const Flags& flags, std::ostream& log) {
  Progress progress(log);
  return harness.Run(convolution, plan, options, flags, progress);
}

}  // namespace

absl::StatusOr<bool> RunCommand(Harness& harness, const Command& command,
                                std::string_view heading, std::ostream& out,
                                std::ostream& log) {
  const Flags& flags = command.flags;
  const auto& [target, policy] = command.settings;
  if (absl::Status status = harness.CheckTarget(target); !status.ok()) {
    return status;
  }
  std::vector<Plan> plans;
  std::vector<double> planning_ms;
  for (const Convolution& convolution : command.convolutions) {
    const Stopwatch stopwatch;
    const absl::StatusOr<Plan> plan = Plan::Create(convolution, target, policy);
    planning_ms.push_back(stopwatch.milliseconds());
    if (!plan.ok()) return plan.status();
    if (absl::Status fits = harness.CheckPlan(*plan); !fits.ok()) return fits;
    plans.push_back(*plan);
  }

  out << heading << std::flush;
  bool verified = true;
  std::string backward_checks;  // These follow both backward timings.
  for (size_t i = 0; i < plans.size(); ++i) {
    const Convolution& convolution = command.convolutions[i];
    if (!flags.solution.starts_with('-')) {
      out << SolutionLines(plans[i], policy);
    }
    const bool is_forward = convolution.direction == Direction::kForward;
    const absl::StatusOr<Outcome> outcome = RunOne(
        harness, convolution, plans[i],
        {.fusion = is_forward ? command.fusion : std::nullopt}, flags, log);
    if (!outcome.ok()) return outcome.status();
    out << outcome->notes;
    if (command.is_fused_command) {
      out << FusedLines(flags, outcome->milliseconds, outcome->verdict)
          << std::flush;
      return outcome->verdict.ok();
    }
    if (flags.time != 0) {
      if (flags.wall != 0) {
        out << WallClockLine(plans[i], outcome->milliseconds, planning_ms[i]);
      }
      out << TimingLines(convolution, plans[i], outcome->milliseconds);
      // The bias is part of the same kernel.
      if (is_forward && flags.bias != 0) {
        out << BiasTimingLine(Direction::kForward, 0);
      }
    }
    if (flags.verify == 1 || !outcome->verdict.ok()) {
      verified = verified && outcome->verdict.ok();
      const std::string lines =
          VerdictLines(convolution.direction, outcome->verdict);
      if (is_forward) {
        out << lines;
      } else {
        backward_checks += lines;
      }
    }
    out << std::flush;
  }
  if (const auto& gradient = command.bias_gradient; gradient.has_value()) {
    // This plan never runs. It describes the operands of the bias gradient.
    const absl::StatusOr<Plan> plan =
        Plan::Create(*gradient, target, {.workspace_limit = 0});
    const absl::StatusOr<Outcome> outcome =
        plan.ok() ? RunOne(harness, *gradient, *plan, {.bias_gradient = true},
                           flags, log)
                  : plan.status();
    if (!outcome.ok()) return outcome.status();
    if (flags.time != 0) {
      out << BiasTimingLine(Direction::kBackwardWeights, outcome->milliseconds);
    }
    verified = verified && outcome->verdict.ok();
    if (flags.verify == 1 || !outcome->verdict.ok()) {
      backward_checks += BiasVerdictLines(outcome->verdict);
    }
  }
  if (command.omits_backward) {
    out << "Int8 Backward Convolution is not supported\n";
  }
  out << backward_checks << std::flush;
  return verified;
}

}  // namespace kiln::bench
