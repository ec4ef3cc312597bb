#include "lib/dispatch/dispatch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/solver.h"
#include "tables/builtin.h"
#include "tables/key.h"
#include "tables/table.h"

namespace kiln::internal {
namespace {

bool IsNamed(const Solver& solver, std::string_view name) {
  int id = 0;
  const auto matches = [&](std::string_view alias) {
    return alias.ends_with('*')
               ? name.starts_with(alias.substr(0, alias.size() - 1))
               : name == alias;
  };
  return solver.traits().name == name ||
         (absl::SimpleAtoi(name, &id) && solver.traits().id == id) ||
         std::ranges::any_of(solver.traits().aliases, matches);
}

bool Serves(const Solver& solver, const Target& target) {
  return (solver.traits().backend == Backend::kGpu) == target.is_gpu();
}

bool IsAsked(const Solver& solver, const Target& target, const Policy& policy) {
  return Serves(solver, target) &&
         (policy.solver.empty() || IsNamed(solver, policy.solver));
}

bool IsBetter(const Offer& a, const Offer& b) {
  return !a.refusal.has_value() &&
         (b.refusal.has_value() || a.choice.cost < b.choice.cost);
}

// Asks solvers about one problem.
class Bidding {
 public:
  Bidding(const Catalog& catalog, const Problem& problem, const Target& target,
          const Policy& policy)
      : table_(catalog.table),
        policy_(policy),
        shape_(Access::ShapeOf(problem)),
        request_{shape_, target,
                 policy.batch_invariant &&
                     shape_.direction != Direction::kBackwardWeights} {
    tables::Key key = Access::KeyOf(problem);
    if (request_.batch_invariant) {
      shape_.batch = key.batch = 1;
      shape_.x_strides[0] = shape_.y_strides[0] = 0;
    }
    record_ = table_.Find(tables::ArchitectureCode(target.architecture()), key);
  }

  Offer Ask(const Solver& solver) const {
    if (solver.traits().winograd > policy_.winograd) {
      return {{&solver},
              Refusal{"winograd", "the policy does not allow this Winograd",
                      Reading{static_cast<int64_t>(solver.traits().winograd), 0,
                              static_cast<int64_t>(policy_.winograd)}}};
    }
    const Offer best = BestModelled(solver);
    if (best.refusal.has_value()) return best;
    if (!policy_.config.empty()) {
      return Forced(best.choice);
    }
    return FromRecord(best).value_or(best);
  }

  void AddCandidates(const Solver& solver,
                     std::vector<Choice>& candidates) const {
    const Offer offer = Ask(solver);
    if (offer.refusal.has_value()) return;
    const auto first = std::ssize(candidates);
    candidates.push_back(offer.choice);
    const auto add = [&](const Config& config) {
      const Offer other =
          JudgeText({&solver, config}, policy_.config, Source::kForced);
      if (!other.refusal.has_value() &&
          std::ranges::count(candidates.begin() + first, candidates.end(),
                             other.choice.config, &Choice::config) == 0) {
        candidates.push_back(other.choice);
      }
    };
    solver.ForEachConfig(request_, add);
    solver.ForEachExtraConfig(request_, add);
  }

 private:
  Offer Judge(const Solver& solver, const Config& config, Source source) const {
    const auto is_outside = [](const Reading& reading) {
      return reading.value < reading.min || reading.value > reading.max;
    };
    for (const Limit& limit : solver.traits().limits) {
      const Reading reading = limit.read(request_, config);
      if (is_outside(reading)) {
        return {{&solver}, Refusal{limit.name, limit.reason, reading}};
      }
    }
    const Reading workspace = {
        solver.Workspace(request_, config), 0,
        static_cast<int64_t>(std::min<size_t>(
            policy_.workspace_limit, std::numeric_limits<int64_t>::max()))};
    if (is_outside(workspace)) {
      return {{&solver}, Refusal{"workspace", "the policy's limit", workspace}};
    }
    return {{&solver, config, source, workspace.value,
             solver.Cost(request_, config)},
            std::nullopt};
  }

  Offer JudgeText(Choice base, std::string_view text, Source source) const {
    if (const auto unread = ApplyConfig(*base.solver, text, base.config)) {
      return {
          {base.solver},
          Refusal{"config", "expected one of the solver's fields and a number",
                  std::nullopt, *unread}};
    }
    return Judge(*base.solver, base.config, source);
  }

  // The other fields are the model's best, or if those do not go with the
  // forced ones, the best that do.
  Offer Forced(const Choice& best) const {
    Offer forced = JudgeText(best, policy_.config, Source::kForced);
    if (!forced.refusal.has_value()) return forced;
    best.solver->ForEachConfig(request_, [&](const Config& config) {
      const Offer other =
          JudgeText({best.solver, config}, policy_.config, Source::kForced);
      if (IsBetter(other, forced)) forced = other;
    });
    return forced;
  }

  // If all are refused, gives the refusal of the first.
  Offer BestModelled(const Solver& solver) const {
    std::optional<Offer> best;
    solver.ForEachConfig(request_, [&](const Config& config) {
      const Offer offer = Judge(solver, config, Source::kModel);
      if (!best.has_value() || IsBetter(offer, *best)) best = offer;
    });
    return best.value_or(
        Offer{{&solver},
              Refusal{"configurations", "the solver has none for this problem",
                      Reading{0, 1, std::numeric_limits<int64_t>::max()}}});
  }

  std::optional<Offer> FromRecord(const Offer& best) const {
    if (record_ == nullptr) return std::nullopt;
    const Solver& solver = *best.choice.solver;
    const std::string_view tuned = table_.tuned(*record_);
    const std::string_view winner = tuned.substr(0, tuned.find(','));
    if (winner == solver.traits().name) {
      const Offer offer =
          JudgeText(best.choice, tuned.substr(winner.size()), Source::kTuned);
      if (!offer.refusal.has_value()) return offer;
    }
    if (const auto config = solver.Import(request_, table_, *record_)) {
      const Offer offer = Judge(solver, *config, Source::kImported);
      const bool is_close =
          offer.choice.cost - best.choice.cost <= best.choice.cost / 10;
      if (!offer.refusal.has_value() && (is_close || !policy_.solver.empty())) {
        return offer;
      }
    }
    return std::nullopt;
  }

  const tables::Table& table_;
  const Policy& policy_;
  Shape shape_;
  const Request request_;
  const tables::Record* record_ = nullptr;
};

absl::Status ExplainFailure(const Catalog& catalog, const Problem& problem,
                            const Target& target, const Policy& policy) {
  absl::Status usable = CheckPolicy(catalog, target, policy);
  if (!usable.ok()) return usable;
  std::string reasons;
  for (const Offer& offer : ListOffers(catalog, problem, target, policy)) {
    if (!offer.refusal.has_value()) continue;
    absl::StrAppend(&reasons, reasons.empty() ? "" : "; ",
                    offer.choice.solver->traits().name,
                    " refuses: ", Describe(*offer.refusal));
  }
  return absl::InvalidArgumentError(reasons);
}

}  // namespace

Catalog BuiltinCatalog() { return {Solvers(), tables::BuiltinTable()}; }

absl::Status CheckPolicy(const Catalog& catalog, const Target& target,
                         const Policy& policy) {
  std::string names;
  absl::Status unread_config;
  for (const Solver* solver : catalog.solvers) {
    if (!Serves(*solver, target)) continue;
    absl::StrAppend(&names, names.empty() ? "" : ", ", solver->traits().name);
    if (!IsAsked(*solver, target, policy)) continue;
    Config config = {};
    const auto unread = ApplyConfig(*solver, policy.config, config);
    if (!unread.has_value()) return absl::OkStatus();
    unread_config.Update(absl::InvalidArgumentError(
        absl::StrCat("config has '", absl::CHexEscape(*unread), "', but ",
                     solver->traits().name, " takes field=number for ",
                     absl::StrJoin(solver->traits().fields, ", "))));
  }
  if (!unread_config.ok()) return unread_config;
  if (names.empty()) {
    return absl::UnimplementedError(absl::StrCat(
        "this library has no solver for the target ", target.architecture()));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("solver is '", absl::CHexEscape(policy.solver), "', but ",
                   target.architecture(), " has only ", names));
}

absl::StatusOr<Choice> Dispatch(const Catalog& catalog, const Problem& problem,
                                const Target& target, const Policy& policy) {
  const Bidding bidding(catalog, problem, target, policy);
  std::optional<Choice> best;
  for (const Solver* solver : catalog.solvers) {
    if (!IsAsked(*solver, target, policy)) continue;
    const Offer offer = bidding.Ask(*solver);
    if (offer.refusal.has_value()) continue;
    if (offer.choice.source == Source::kTuned) return offer.choice;
    if (!best.has_value() || offer.choice.cost < best->cost) {
      best = offer.choice;
    }
  }
  if (best.has_value()) return *best;
  return ExplainFailure(catalog, problem, target, policy);
}

std::vector<Offer> ListOffers(const Catalog& catalog, const Problem& problem,
                              const Target& target, const Policy& policy) {
  const Bidding bidding(catalog, problem, target, policy);
  std::vector<Offer> offers;
  for (const Solver* solver : catalog.solvers) {
    if (IsAsked(*solver, target, policy)) {
      offers.push_back(bidding.Ask(*solver));
    }
  }
  return offers;
}

std::vector<Choice> ListCandidates(const Catalog& catalog,
                                   const Problem& problem, const Target& target,
                                   const Policy& policy) {
  const Bidding bidding(catalog, problem, target, policy);
  std::vector<Choice> candidates;
  for (const Solver* solver : catalog.solvers) {
    if (IsAsked(*solver, target, policy)) {
      bidding.AddCandidates(*solver, candidates);
    }
  }
  return candidates;
}

std::string Describe(const Refusal& refusal) {
  if (!refusal.reading.has_value()) {
    return absl::StrCat(refusal.limit, " has '", absl::CHexEscape(refusal.text),
                        "' (", refusal.reason, ")");
  }
  const auto [value, min, max] = *refusal.reading;
  return absl::StrCat(refusal.limit, " is ", value,
                      value < min ? ", below the bound " : ", above the bound ",
                      value < min ? min : max, " (", refusal.reason, ")");
}

std::string_view Name(Source source) {
  switch (source) {
    case Source::kTuned:
      return "tuned";
    case Source::kImported:
      return "imported";
    case Source::kModel:
      return "model";
    case Source::kForced:
      return "forced";
  }
  return "unknown";
}

}  // namespace kiln::internal
