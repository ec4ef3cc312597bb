#include "bench/tuner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/backend.h"
#include "bench/command.h"
#include "bench/flags.h"
#include "bench/progress.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/access.h"
#include "lib/dispatch.h"
#include "lib/solver.h"
#include "tests/reference/operands.h"
#include "tests/reference/verify.h"

namespace kiln::bench {
namespace {

using internal::Access;

// Those within this factor of the best are timed again, but no more than these.
constexpr double kClose = 1.25;
constexpr size_t kMostRetimed = 6;
constexpr int kRounds = 4;

// The model's choice is the first.
absl::StatusOr<std::vector<Trial>> ListTrials(const Problem& problem,
                                              const Settings& settings) {
  const internal::Catalog catalog = {internal::Solvers(), {}};
  const absl::StatusOr<internal::Choice> model =
      Dispatch(catalog, problem, settings.target, settings.policy);
  if (!model.ok()) return model.status();
  std::vector<Trial> trials;
  const auto add = [&](const internal::Choice& choice) {
    trials.push_back({Access::MakePlan(problem, settings.target, choice),
                      std::numeric_limits<double>::infinity()});
  };
  add(*model);
  for (const internal::Choice& choice :
       ListCandidates(catalog, problem, settings.target, settings.policy)) {
    if (choice.solver != model->solver || choice.config != model->config)
      add(choice);
  }
  return trials;
}

class Bench {
 public:
  Bench(Backend& backend, Flags flags, reference::Operands operands)
      : backend_(backend),
        flags_(std::move(flags)),
        operands_(std::move(operands)) {}

  // The first of several runs only warms up.
  absl::Status Time(Trial& trial, int64_t runs) {
    flags_.iter = runs;
    const absl::StatusOr<Outcome> outcome =
        backend_.Execute(trial.plan, operands_, flags_);
    if (outcome.ok())
      trial.milliseconds = std::min(trial.milliseconds, outcome->milliseconds);
    return outcome.status();
  }

  // Empty if the plan is right.
  std::string Failure(const Convolution& convolution, Trial trial) {
    operands_.ExpectAccuracyOf(trial.plan);
    operands_.PoisonOutputAndWorkspace();
    const absl::Status status = Time(trial, 1);
    return status.ok()
               ? reference::Verify(convolution, operands_, {.max_flops = 1e8})
                     .failure
               : std::string(status.message());
  }

 private:
  Backend& backend_;
  Flags flags_;
  reference::Operands operands_;
};

absl::Status Race(Bench& bench, std::vector<Trial>& trials,
                  Progress& progress) {
  double best = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < trials.size(); ++i) {
    progress.Set(
        absl::StrCat("timing configuration ", i + 1, " of ", trials.size()));
    absl::Status status = bench.Time(trials[i], 1);
    // Cold caches do not explain a factor of three.
    if (status.ok() && trials[i].milliseconds <= 3 * best)
      status = bench.Time(trials[i], 2);
    // One that was caught doing wrong is reported, should all else fail too.
    if (!status.ok() && !absl::IsDataLoss(status)) return status;
    best = std::min(best, trials[i].milliseconds);
  }
  progress.Set("timing the closest again");
  std::ranges::stable_sort(trials.begin() + 1, trials.end(), {},
                           &Trial::milliseconds);
  const auto runs = static_cast<int64_t>(std::clamp(1 / best, 1.0, 30.0)) + 1;
  // They take turns, so that a slow spell of the machine falls on all of them.
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < std::min(trials.size(), 1 + kMostRetimed); ++i) {
      if (i > 0 && trials[i].milliseconds > kClose * best) continue;
      absl::Status status = bench.Time(trials[i], runs);
      if (!status.ok() && !absl::IsDataLoss(status)) return status;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tuning> Tune(Backend& backend, const Command& command,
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
  if (absl::Status runs = backend.CheckPlan(roomiest); !runs.ok()) return runs;
  absl::StatusOr<reference::Operands> operands =
      reference::Operands::Create(roomiest);
  if (!operands.ok()) return operands.status();
  Bench bench(backend, command.flags, *std::move(operands));
  if (absl::Status raced = Race(bench, *trials, progress); !raced.ok())
    return raced;

  Tuning tuning = {{}, {}, trials->front().milliseconds};
  std::ranges::stable_sort(*trials, {}, &Trial::milliseconds);
  progress.Set("verifying the fastest");
  for (auto trial = trials->begin(); trial != trials->end(); ++trial) {
    const std::string failure = bench.Failure(convolution, *trial);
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
