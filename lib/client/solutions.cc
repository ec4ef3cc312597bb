#include "lib/client/solutions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/check.h"
#include "kiln/internal/choice.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/fp16_as_bf16.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"

namespace kiln::client {
namespace {

using internal::Access;

bool NeedsNoWorkspace(const Solution& solution) {
  return solution.plan.workspace_size() == 0;
}

// Adds each solver's offer under `policy`. A solver that is in `solutions`
// already is added again only if its plan there needs a workspace.
//
// Callers sort solutions by their times, so the times must agree with the
// ranking even where a perf-db has overruled the cost model. Two are adjusted:
//
//  - A tuned plan gets the least cost of all the offers. If the model gives it
//    5 ms and another solver 4 ms, both are reported as 4 ms.
//  - A solver's second plan gets at least the cost of its first.
void AddOffers(const Problem& problem, const Target& target,
               const Policy& policy, std::vector<Solution>& solutions) {
  std::vector<internal::Offer> offers =
      internal::ListOffers(internal::BuiltinCatalog(), problem, target, policy);
  std::erase_if(offers, [](const internal::Offer& offer) {
    return offer.refusal.has_value();
  });
  for (const internal::Offer& offer : offers) {
    internal::Choice choice = offer.choice;
    if (choice.source == internal::Source::kTuned) {
      for (const internal::Offer& other : offers) {
        choice.cost = std::min(choice.cost, other.choice.cost);
      }
    }
    auto id = static_cast<uint64_t>(choice.solver->traits().id);
    if (const auto first = std::ranges::find(solutions, id, &Solution::id);
        first != solutions.end()) {
      if (NeedsNoWorkspace(*first)) continue;
      choice.cost = std::max(choice.cost, Access::ChoiceOf(first->plan).cost);
      id += kWithoutWorkspace;
    }
    solutions.push_back({Access::MakePlan(problem, target, choice), id});
  }
}

// The dispatcher's order: a tuned plan, and then the cheapest.
bool IsBefore(const Solution& a, const Solution& b) {
  const auto rank = [](const Solution& solution) {
    const internal::Choice& choice = Access::ChoiceOf(solution.plan);
    return std::tuple(choice.source != internal::Source::kTuned, choice.cost);
  };
  return rank(a) < rank(b);
}

// A solver that the policy's Winograd governs belongs to that algorithm, so
// that naming another rules it out.
int AlgorithmOf(const internal::Solver& solver) {
  return static_cast<int>(solver.traits().winograd == Winograd::kNone
                              ? solver.traits().algorithm
                              : internal::Algorithm::kWinograd);
}

// Drops the slowest of Winograd's second plans, until kMaxSolutions are left.
// Every solver keeps its first, and the implicit GEMM one with no workspace.
void Shorten(std::vector<Solution>& solutions) {
  for (size_t i = solutions.size();
       solutions.size() > kMaxSolutions && i-- > 0;) {
    const internal::Solver& solver =
        *Access::ChoiceOf(solutions[i].plan).solver;
    if ((solutions[i].id & kWithoutWorkspace) != 0 &&
        solver.traits().winograd != Winograd::kNone) {
      solutions.erase(solutions.begin() + static_cast<ptrdiff_t>(i));
    }
  }
  KILN_DCHECK(solutions.size() <= kMaxSolutions);
}

}  // namespace

absl::StatusOr<std::vector<Solution>> RankSolutions(const Problem& problem,
                                                    const Target& target,
                                                    const Policy& policy) {
  std::vector<Solution> solutions;
  AddOffers(problem, target, policy, solutions);
  // Every solver refused, and the dispatcher can say why.
  if (solutions.empty()) return Plan::Create(problem, target, policy).status();

  if (!std::ranges::all_of(solutions, NeedsNoWorkspace)) {
    Policy without_workspace = policy;
    without_workspace.workspace_limit = 0;
    AddOffers(problem, target, without_workspace, solutions);
  }
  std::ranges::stable_sort(solutions, IsBefore);
  Shorten(solutions);
  return solutions;
}

absl::StatusOr<Plan> RemakePlan(const Problem& problem, const Target& target,
                                std::string_view solver,
                                std::string_view config) {
  return Plan::Create(problem, target,
                      {.workspace_limit = std::numeric_limits<size_t>::max(),
                       .winograd = Winograd::kRoundedTransforms,
                       .solver = std::string(solver),
                       .config = std::string(config)});
}

Plan WithFp16AsBf16(const Plan& plan, bool fp16_as_bf16) {
  internal::Choice choice = Access::ChoiceOf(plan);
  choice.fp16_as_bf16 =
      internal::MultipliesAsBf16(plan.problem(), plan.target(), fp16_as_bf16);
  return Access::MakePlan(plan.problem(), plan.target(), choice);
}

int AlgorithmOf(const Plan& plan) {
  return AlgorithmOf(*Access::ChoiceOf(plan).solver);
}

std::optional<int> AlgorithmOfSolution(uint64_t id) {
  for (const internal::Solver* solver : internal::BuiltinCatalog().solvers) {
    if (static_cast<uint64_t>(solver->traits().id) ==
        (id & ~kWithoutWorkspace)) {
      return AlgorithmOf(*solver);
    }
  }
  return std::nullopt;
}

float ModelledMilliseconds(const Plan& plan) {
  return static_cast<float>(Access::ChoiceOf(plan).cost) / 1e6F;
}

}  // namespace kiln::client
