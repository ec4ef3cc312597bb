#include "lib/dispatch/dispatch.h"

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/internal/choice.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/dispatch/bidding.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/miopen_solvers.h"
#include "lib/dispatch/solver.h"
#include "tables/builtin.h"

namespace kiln::internal {
namespace {

bool IsNamed(const Solver& solver, std::string_view name) {
  if (int number = 0; absl::SimpleAtoi(name, &number)) {
    if (solver.traits().id == number) return true;
    name = MiopenSolverName(number);
  }
  const auto matches = [&](std::string_view alias) {
    return alias.ends_with('*')
               ? name.starts_with(alias.substr(0, alias.size() - 1))
               : name == alias;
  };
  return solver.traits().name == name ||
         std::ranges::any_of(solver.traits().aliases, matches);
}

bool Serves(const Solver& solver, const Target& target) {
  return (solver.traits().backend == Backend::kGpu) == target.is_gpu();
}

bool IsAsked(const Solver& solver, const Target& target, const Policy& policy) {
  return Serves(solver, target) &&
         (policy.solver.empty() || IsNamed(solver, policy.solver));
}

// A solver that has passed its screening.
struct Contender {
  // The order of asking: the more promising first, and of equals the earlier in
  // the list.
  friend auto operator<=>(const Contender&, const Contender&) = default;

  int64_t least_cost;
  size_t place;  // In the list.
};

// Enough for the solvers of one back end, so that planning does not allocate.
using Contenders = absl::InlinedVector<Contender, 16>;

Contenders ListContenders(const Catalog& catalog, const Bidding& bidding,
                          const Target& target, const Policy& policy) {
  Contenders contenders;
  for (size_t place = 0; place < catalog.solvers.size(); ++place) {
    const Solver& solver = *catalog.solvers[place];
    if (!IsAsked(solver, target, policy)) continue;
    const Verdict verdict = bidding.Screen(solver);
    if (verdict.refusal.has_value()) continue;
    // The tuner's winner goes first, and then usually ends the bidding.
    contenders.push_back(
        {bidding.IsTunedWinner(solver) ? -1 : verdict.cost, place});
  }
  std::sort(contenders.begin(), contenders.end());
  return contenders;
}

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
    const auto unread = ParsedConfig(*solver, policy.config).unread();
    if (!unread.has_value()) return absl::OkStatus();
    unread_config.Update(absl::InvalidArgumentError(absl::StrCat(
        "config has '", absl::Utf8SafeCHexEscape(*unread), "', but ",
        solver->traits().name, " takes field=number for ",
        absl::StrJoin(solver->traits().fields, ", "))));
  }
  if (!unread_config.ok()) return unread_config;
  if (names.empty()) {
    return absl::UnimplementedError(absl::StrCat(
        "this library has no solver for the target ", target.architecture()));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("solver is '", absl::Utf8SafeCHexEscape(policy.solver),
                   "', but ", target.architecture(), " has only ", names));
}

absl::StatusOr<Choice> Dispatch(const Catalog& catalog, const Problem& problem,
                                const Target& target, const Policy& policy) {
  const Bidding bidding(catalog.table, problem, target, policy);
  Choice best = {.cost = Candidates::kNoBound};
  size_t best_place = catalog.solvers.size();
  for (const auto [least_cost, place] :
       ListContenders(catalog, bidding, target, policy)) {
    if (least_cost > best.cost) break;
    const Offer offer = bidding.Ask(*catalog.solvers[place], best.cost);
    if (offer.refusal.has_value()) continue;
    if (offer.choice.source == Source::kTuned) return offer.choice;
    if (std::pair(offer.choice.cost, place) <
        std::pair(best.cost, best_place)) {
      best = offer.choice;
      best_place = place;
    }
  }
  if (best.solver != nullptr) return best;
  return ExplainFailure(catalog, problem, target, policy);
}

std::vector<Offer> ListOffers(const Catalog& catalog, const Problem& problem,
                              const Target& target, const Policy& policy) {
  const Bidding bidding(catalog.table, problem, target, policy);
  std::vector<Offer> offers;
  for (const Solver* solver : catalog.solvers) {
    if (IsAsked(*solver, target, policy)) {
      offers.push_back(bidding.ScreenAndAsk(*solver));
    }
  }
  return offers;
}

std::vector<Choice> ListCandidates(const Catalog& catalog,
                                   const Problem& problem, const Target& target,
                                   const Policy& policy, Breadth breadth) {
  const Bidding bidding(catalog.table, problem, target, policy);
  std::vector<Choice> candidates;
  for (const Solver* solver : catalog.solvers) {
    if (IsAsked(*solver, target, policy)) {
      bidding.AddCandidates(*solver, breadth, candidates);
    }
  }
  return candidates;
}

std::string Describe(const Refusal& refusal) {
  const auto [name, reason] = *refusal.limit;
  if (!refusal.unread.empty()) {
    return absl::StrCat(name, " has '",
                        absl::Utf8SafeCHexEscape(refusal.unread), "' (", reason,
                        ")");
  }
  if (!refusal.reading.has_value()) return std::string(reason);
  const auto [value, min, max] = *refusal.reading;
  return absl::StrCat(name, " is ", value,
                      value < min ? ", below the bound " : ", above the bound ",
                      value < min ? min : max, " (", reason, ")");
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
