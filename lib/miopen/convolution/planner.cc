#include "lib/miopen/convolution/planner.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kiln/internal/choice.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

using internal::Access;

// PyTorch takes no more.
constexpr size_t kMaxSolutions = 10;

// Callers take the order of times for the ranking. So where the dispatcher
// overrules the cost model, the times give way: a tuned winner is never slower
// than another, nor a solver's first plan than its second.
void AddOffers(const Problem& problem, const Target& target,
               const Policy& policy, std::vector<Solution>& solutions) {
  std::vector<internal::Offer> offers =
      internal::ListOffers(internal::BuiltinCatalog(), problem, target, policy);
  std::erase_if(offers, [](const internal::Offer& offer) {
    return offer.refusal.has_value();
  });
  for (const internal::Offer& offer : offers) {
    internal::Choice choice = offer.choice;
    for (const internal::Offer& other : offers) {
      if (choice.source == internal::Source::kTuned) {
        choice.cost = std::min(choice.cost, other.choice.cost);
      }
    }
    auto id = static_cast<uint64_t>(choice.solver->traits().id);
    if (const auto earlier = std::ranges::find(solutions, id, &Solution::id);
        earlier != solutions.end()) {
      if (earlier->plan.workspace_size() == 0) continue;
      choice.cost = std::max(choice.cost, Access::ChoiceOf(earlier->plan).cost);
      id += kWithoutWorkspace;
    }
    solutions.push_back({Access::MakePlan(problem, target, choice), id});
  }
}

// The dispatcher's order.
bool IsBefore(const Solution& a, const Solution& b) {
  const auto rank = [](const Solution& solution) {
    const internal::Choice& choice = Access::ChoiceOf(solution.plan);
    return std::tuple(choice.source != internal::Source::kTuned, choice.cost);
  };
  return rank(a) < rank(b);
}

}  // namespace

miopenConvAlgorithm_t Solution::algorithm() const {
  return static_cast<miopenConvAlgorithm_t>(
      Access::ChoiceOf(plan).solver->traits().algorithm);
}

float Solution::milliseconds() const {
  return static_cast<float>(Access::ChoiceOf(plan).cost) / 1e6F;
}

Planner::Planner(const Target& target)
    : target_(target), slots_(new Slot[kSlots]) {}

void Planner::Reset(const Target& target, Policy policy) {
  target_ = target;
  policy_ = std::move(policy);
  tags_ = {};
}

absl::StatusOr<std::vector<Solution>> Planner::Rank(const Layer& layer,
                                                    uint64_t workspace) const {
  const absl::StatusOr<Problem> problem = layer.ToProblem();
  if (!problem.ok()) return problem.status();
  Policy policy = policy_;
  policy.workspace_limit = std::min<size_t>(policy.workspace_limit, workspace);
  std::vector<Solution> solutions;
  AddOffers(*problem, target_, policy, solutions);
  // The dispatcher can say why there is none.
  if (solutions.empty()) {
    return Plan::Create(*problem, target_, policy).status();
  }

  const auto needs_none = [](const Solution& solution) {
    return solution.plan.workspace_size() == 0;
  };
  if (!std::ranges::all_of(solutions, needs_none)) {
    policy.workspace_limit = 0;
    AddOffers(*problem, target_, policy, solutions);
  }
  std::ranges::stable_sort(solutions, IsBefore);
  if (solutions.size() > kMaxSolutions) {
    const auto last = solutions.begin() + kMaxSolutions - 1;
    const auto free = std::ranges::find_if(solutions, needs_none);
    if (free > last && free != solutions.end()) *last = *free;
    solutions.erase(last + 1, solutions.end());
  }
  return solutions;
}

absl::StatusOr<Plan> Planner::ChooseAfresh(const Layer& layer,
                                           const Wish& wish) const {
  const absl::StatusOr<std::vector<Solution>> solutions =
      Rank(layer, wish.workspace);
  if (!solutions.ok()) return solutions.status();
  for (const Solution& solution : *solutions) {
    if (wish.number == (wish.is_id != 0
                            ? solution.id
                            : static_cast<uint64_t>(solution.algorithm()))) {
      return solution.plan;
    }
  }
  if (wish.is_id == 0) return solutions->front().plan;
  return BadParameter("solution_id is ", wish.number,
                      ", which GetSolution does not list for this problem");
}

absl::StatusOr<Plan> Planner::Choose(const Layer& layer, const Wish& wish) {
  struct Question {
    Layer layer;
    Wish wish;
  };
  const auto key = std::bit_cast<Key>(Question{layer, wish});
  uint64_t hash = 0;
  for (const uint64_t word : key) hash = std::rotl(hash, 7) + word;
  hash *= 0x9e3779b97f4a7c15;
  const auto tag = static_cast<uint32_t>(hash >> 16) | 1;
  const size_t first = (hash >> 48) * kWays % kSlots;

  const std::scoped_lock lock(mutex_);
  for (size_t i = first; i < first + kWays; ++i) {
    if (tags_[i] == tag && slots_[i].key == key) {
      return std::bit_cast<Plan>(slots_[i].plan);
    }
  }
  absl::StatusOr<Plan> plan = ChooseAfresh(layer, wish);
  if (!plan.ok()) return plan;
  size_t slot = first;
  while (slot < first + kWays && tags_[slot] != 0) ++slot;
  if (slot == first + kWays) slot = first + misses_++ % kWays;
  tags_[slot] = tag;
  slots_[slot] = {key, std::bit_cast<decltype(Slot::plan)>(*plan)};
  return plan;
}

}  // namespace kiln::c_api
