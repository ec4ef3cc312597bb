// Usage: fit FILE [FLAGS]
//
// Times plans for each problem of FILE on one thread, fits the CPU's cost model
// to them, and prints the row for lib/cpu/model/costs.cc. FLAGS are the
// driver's, such as --target.

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/cli/progress.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/problem_file.h"
#include "bench/reference/operands.h"
#include "bench/tuner/fitter.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/cpu/model/costs.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"

namespace kiln::bench {
namespace {

using internal::Access;

// The model chooses among few plans, so all of those are timed. Some of the
// tuner's further ones teach it what block sizes cost.
constexpr size_t kFurtherPlans = 10;
constexpr int kRounds = 4;

// Splits are left out, as one thread gains nothing by them.
std::vector<Plan> PlansFor(const Problem& problem, const Settings& settings) {
  const internal::Catalog catalog = {internal::Solvers(), {}};
  Policy policy = settings.policy;
  policy.workspace_limit = 0;
  std::vector<Plan> plans;
  const auto add = [&](const std::vector<internal::Choice>& choices,
                       size_t every) {
    for (size_t i = 0; i < choices.size(); i += every) {
      plans.push_back(Access::MakePlan(problem, settings.target, choices[i]));
    }
  };
  add(ListCandidates(catalog, problem, settings.target, policy,
                     internal::Breadth::kModels),
      1);
  const std::vector<internal::Choice> all =
      ListCandidates(catalog, problem, settings.target, policy);
  add(all, all.size() / kFurtherPlans | 1);
  return plans;
}

// The plans take turns, and each keeps its least time. One that is far behind
// is timed only once.
absl::StatusOr<Samples> Measure(CpuContext& context,
                                const Convolution& convolution,
                                const Settings& settings) {
  const absl::StatusOr<Problem> problem = Problem::Create(convolution);
  if (!problem.ok()) return problem.status();
  const std::vector<Plan> plans = PlansFor(*problem, settings);
  if (plans.empty()) {
    return Plan::Create(*problem, settings.target, settings.policy).status();
  }
  const absl::StatusOr<reference::Operands> operands =
      reference::Operands::Create(plans[0]);
  if (!operands.ok()) return operands.status();
  Samples samples;
  for (const Plan& plan : plans) {
    samples.push_back(
        {CountTerms(plan), std::numeric_limits<double>::infinity()});
  }
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < plans.size(); ++i) {
      double& time = samples[i].picoseconds;
      if (round > 0 && time > 3 * best) continue;
      for (const Stopwatch turn; turn.milliseconds() < 1;) {
        const Stopwatch run;
        absl::Status status = context.Run(plans[i], operands->buffers());
        if (!status.ok()) return status;
        time = std::min(time, run.milliseconds() * 1e9);
      }
      best = std::min(best, time);
    }
  }
  return samples;
}

absl::Status Fit(const std::string& path,
                 const std::vector<std::string>& flags) {
  const auto lines = ReadProblemFile(path);
  if (!lines.ok()) return lines.status();
  absl::StatusOr<CpuContext> context = CpuContext::Create(1);
  if (!context.ok()) return context.status();
  Target target = Target::Cpu();
  std::vector<Samples> problems;
  for (const FileProblem& line : *lines) {
    const absl::StatusOr<Command> command = line.Parse(flags);
    if (!command.ok()) return command.status();
    target = command->settings.target;
    if (target.is_gpu()) {
      return absl::InvalidArgumentError("the target must be a CPU");
    }
    for (const Convolution& convolution : command->convolutions) {
      const absl::StatusOr<Samples> samples =
          Measure(*context, convolution, command->settings);
      if (!samples.ok()) return samples.status();
      problems.push_back(*samples);
    }
  }
  if (problems.empty()) {
    return absl::InvalidArgumentError(path + " has no problems");
  }

  const cpu::Costs& before = cpu::CostsOf(Access::InstructionSetOf(target));
  const cpu::Costs after = FitCosts(problems, before);
  const auto report = [&](const char* name, const cpu::Costs& costs) {
    const FitQuality quality = QualityOf(problems, costs);
    std::cerr << absl::StrFormat(
        "%s costs: times are off by a factor of %.3f, and choices take %.3f of "
        "the best time\n",
        name, quality.error, quality.regret);
  };
  report("present", before);
  report("fitted", after);
  std::cout << absl::StrFormat("{\"%s\", {%s}},\n", target.architecture(),
                               absl::StrJoin(after, ", "));
  return absl::OkStatus();
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  if (argc < 2 || argv[1][0] == '-') {
    std::cerr << "usage: fit FILE [the driver's flags]\n";
    return 2;
  }
  kiln::bench::ReturnToUsersDirectory();
  const absl::Status status =
      kiln::bench::Fit(argv[1], {argv + 2, argv + argc});
  if (!status.ok()) std::cerr << "error: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
