#include "bench/tuner/tuner.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/cli/harness.h"
#include "bench/cli/progress.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"

namespace kiln::bench {
namespace {

using internal::Access;

constexpr double kNever = std::numeric_limits<double>::infinity();

// After one timing of each candidate, the finalists are timed in kRounds more
// rounds. They are the model's choice, and up to kMostRetimed others that took
// at most kClose times as long as the fastest.
constexpr size_t kMostRetimed = 6;
constexpr double kClose = 1.25;
constexpr size_t kRounds = 5;

// Every candidate, with the cost model's choice first. The catalog has no
// table, so that an earlier tuning has no say in that choice.
absl::StatusOr<std::vector<Trial>> ListTrials(const Problem& problem,
                                              const Settings& settings) {
  const internal::Catalog catalog = {internal::Solvers(), {}};
  const absl::StatusOr<internal::Choice> model =
      Dispatch(catalog, problem, settings.target, settings.policy);
  if (!model.ok()) return model.status();
  std::vector<Trial> trials;
  const auto add = [&](const internal::Choice& choice) {
    trials.push_back(
        {Access::MakePlan(problem, settings.target, choice), kNever});
  };
  add(*model);
  for (const internal::Choice& choice :
       ListCandidates(catalog, problem, settings.target, settings.policy)) {
    if (choice.solver != model->solver || choice.config != model->config) {
      add(choice);
    }
  }
  return trials;
}

// Runs the candidates of one problem, all on the same operands.
class Bench {
 public:
  Bench(Harness& harness, Flags flags, reference::Operands operands)
      : harness_(harness),
        flags_(std::move(flags)),
        operands_(std::move(operands)) {}

  // The first of several runs only warms up. A plan whose kernel was caught
  // doing wrong gets an infinite time, so it is verified, and reported, only if
  // every other plan fails.
  absl::StatusOr<double> Time(const Plan& plan, int64_t runs) {
    const absl::StatusOr<Outcome> outcome = Run(plan, runs);
    if (outcome.ok()) return outcome->milliseconds;
    if (absl::IsDataLoss(outcome.status())) return kNever;
    return outcome.status();
  }

  // Empty if the plan is right.
  std::string Failure(const Convolution& convolution, const Plan& plan) {
    operands_.ExpectAccuracyOf(plan);
    operands_.PoisonOutputAndWorkspace();
    const absl::Status status = Run(plan, 1).status();
    return status.ok()
               ? reference::Verify(convolution, operands_, {.max_flops = 1e8})
                     .failure
               : std::string(status.message());
  }

 private:
  absl::StatusOr<Outcome> Run(const Plan& plan, int64_t runs) {
    flags_.iter = runs;
    return harness_.Execute(plan, operands_, flags_);
  }

  Harness& harness_;
  Flags flags_;
  reference::Operands operands_;
};

absl::Status TimeEach(Bench& bench, std::vector<Trial>& trials,
                      Progress& progress) {
  double best = kNever;
  for (size_t i = 0; i < trials.size(); ++i) {
    progress.Set(
        absl::StrCat("timing configuration ", i + 1, " of ", trials.size()));
    absl::StatusOr<double> time = bench.Time(trials[i].plan, 1);
    // A second timing, with warm caches, is worth it only for a plan that could
    // still win. Cold caches do not explain a factor of three.
    if (time.ok() && *time <= 3 * best) time = bench.Time(trials[i].plan, 2);
    if (!time.ok()) return time.status();
    trials[i].milliseconds = *time;
    best = std::min(best, *time);
  }
  return absl::OkStatus();
}

// Gives each finalist the median of its rounds. They take turns, so that a slow
// spell of the machine falls on all of them. Their first times are dropped,
// since a lucky first time is one reason for being a finalist.
absl::Status TimeAgain(Bench& bench, std::span<Trial> finalists) {
  // Enough runs for about a millisecond, but at most 30, and one to warm up.
  const auto runs = static_cast<int64_t>(std::clamp(
                        1 / finalists.back().milliseconds, 1.0, 30.0)) +
                    1;
  std::vector<std::array<double, kRounds>> times(finalists.size());
  for (size_t i = 0; i < kRounds * finalists.size(); ++i) {
    const absl::StatusOr<double> time =
        bench.Time(finalists[i % finalists.size()].plan, runs);
    if (!time.ok()) return time.status();
    times[i % finalists.size()][i / finalists.size()] = *time;
  }
  for (size_t i = 0; i < finalists.size(); ++i) {
    std::ranges::sort(times[i]);
    finalists[i].milliseconds = times[i][kRounds / 2];
  }
  return absl::OkStatus();
}

// Sorts the trials by their times, and gives the time of the cost model's
// choice, which is first on entry.
absl::StatusOr<double> Race(Bench& bench, std::vector<Trial>& trials,
                            Progress& progress) {
  if (absl::Status timed = TimeEach(bench, trials, progress); !timed.ok()) {
    return timed;
  }
  progress.Set("timing the closest again");
  const double best =
      std::ranges::min(trials, {}, &Trial::milliseconds).milliseconds;
  std::ranges::stable_sort(trials.begin() + 1, trials.end(), {},
                           &Trial::milliseconds);
  size_t count = 1;
  while (count < std::min(trials.size(), 1 + kMostRetimed) &&
         trials[count].milliseconds <= kClose * best) {
    ++count;
  }
  const std::span<Trial> finalists(trials.data(), count);
  if (absl::Status timed = TimeAgain(bench, finalists); !timed.ok()) {
    return timed;
  }
  const double first = trials[0].milliseconds;
  std::ranges::stable_sort(finalists, {}, &Trial::milliseconds);
  return first;
}

}  // namespace

absl::StatusOr<Tuning> Tune(Harness& harness, const Command& command,
                            const Convolution& convolution,
                            Progress& progress) {
  const absl::StatusOr<Problem> problem = Problem::Create(convolution);
  if (!problem.ok()) return problem.status();
  absl::StatusOr<std::vector<Trial>> trials =
      ListTrials(*problem, command.settings);
  if (!trials.ok()) return trials.status();
  const Plan roomiest = std::ranges::max(*trials, {}, [](const Trial& trial) {
                          return trial.plan.workspace_size();
                        }).plan;
  if (absl::Status runs = harness.CheckPlan(roomiest); !runs.ok()) return runs;
  absl::StatusOr<reference::Operands> operands =
      reference::Operands::Create(roomiest);
  if (!operands.ok()) return operands.status();
  Bench bench(harness, command.flags, *std::move(operands));
  const absl::StatusOr<double> model = Race(bench, *trials, progress);
  if (!model.ok()) return model.status();

  Tuning tuning = {{}, {}, *model};
  progress.Set("verifying the fastest");
  for (auto trial = trials->begin(); trial != trials->end(); ++trial) {
    const std::string failure = bench.Failure(convolution, trial->plan);
    if (failure.empty()) {
      tuning.trials.assign(trial, trials->end());
      return tuning;
    }
    tuning.failures.push_back(absl::StrCat(
        trial->plan.solver(), " ", trial->plan.config(), ": ", failure));
  }
  return absl::DataLossError(
      absl::StrCat("no configuration verifies; ", tuning.failures[0]));
}

}  // namespace kiln::bench
