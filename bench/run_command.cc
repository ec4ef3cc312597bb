#include "bench/run_command.h"

#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/backend.h"
#include "bench/command.h"
#include "bench/flags.h"
#include "bench/progress.h"
#include "bench/report.h"
#include "kiln/kiln.h"

namespace kiln::bench {

absl::StatusOr<bool> RunCommand(Backend& backend, const Command& command,
                                std::string_view heading, std::ostream& out,
                                std::ostream& log) {
  const Flags& flags = command.flags;
  const auto& [target, policy] = command.settings;
  if (absl::Status status = backend.CheckTarget(target); !status.ok()) {
    return status;
  }
  std::vector<Plan> plans;
  std::vector<double> planning_ms;
  for (const Convolution& convolution : command.convolutions) {
    const Stopwatch stopwatch;
    const absl::StatusOr<Plan> plan = Plan::Create(convolution, target, policy);
    planning_ms.push_back(stopwatch.milliseconds());
    if (!plan.ok()) return plan.status();
    if (absl::Status fits = backend.CheckPlan(*plan); !fits.ok()) return fits;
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
    const absl::StatusOr<Outcome> outcome = [&] {
      Progress progress(log);
      return backend.Run(convolution, plans[i], flags, progress);
    }();
    if (!outcome.ok()) return outcome.status();
    out << outcome->notes;
    if (flags.time != 0) {
      if (flags.wall != 0) {
        out << WallClockLine(plans[i], outcome->milliseconds, planning_ms[i]);
      }
      out << TimingLines(convolution, plans[i], outcome->milliseconds);
    }
    if (flags.verify == 1 || !outcome->verdict.ok()) {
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
