#include "lib/client/planner.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/check.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/client/solutions.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/plan_cache.h"
#include "lib/dispatch/solver.h"

namespace kiln::client {
namespace {

// A valid convolution takes at most 59 words, so its key is not allocated.
using ConvolutionKey = absl::InlinedVector<uint64_t, 59>;

// Each list is preceded by its length, so that no two convolutions have the
// same key.
ConvolutionKey KeyOf(const Convolution& convolution) {
  // This stops compiling if Convolution gains a field that the key lacks.
  const auto& [direction, type, batch, in_channels, out_channels, groups, input,
               filter, stride, dilation, pad, pad_end, transposed, output_pad,
               x_layout, w_layout, y_layout, quantization] = convolution;
  ConvolutionKey key;
  const auto add = [&](auto... values) {
    (key.push_back(static_cast<uint64_t>(values)), ...);
  };
  const auto add_list = [&](const Dims& list) {
    add(list.size());
    key.insert(key.end(), list.begin(), list.end());
  };
  add(direction, type, batch, in_channels, out_channels, groups, transposed);
  const auto [x_type, x_zero_point, y_type] = quantization;
  add(x_type, x_zero_point, y_type);
  for (const Dims* list :
       {&input, &filter, &stride, &dilation, &pad, &pad_end, &output_pad}) {
    add_list(*list);
  }
  for (const Layout* layout : {&x_layout, &w_layout, &y_layout}) {
    add(layout->index());
    if (const auto* packed = std::get_if<Packed>(layout)) add(*packed);
    if (const auto* strides = std::get_if<Dims>(layout)) add_list(*strides);
  }
  return key;
}

absl::StatusOr<Plan> Pick(std::span<const Solution> solutions,
                          const PlanQuery& query) {
  KILN_DCHECK(!solutions.empty());
  if (query.id.has_value()) {
    const auto found = std::ranges::find(solutions, *query.id, &Solution::id);
    if (found != solutions.end()) return found->plan;
    return absl::NotFoundError(
        absl::StrCat("the problem has no solution with the id ", *query.id));
  }
  if (!query.algorithm.has_value()) return solutions.front().plan;
  for (const Solution& solution : solutions) {
    if (query.algorithm == AlgorithmOf(solution.plan)) return solution.plan;
  }
  // Winograd rounds differently, so it never stands in for another algorithm.
  constexpr int kWinograd = static_cast<int>(internal::Algorithm::kWinograd);
  for (const Solution& solution : solutions) {
    if (AlgorithmOf(solution.plan) != kWinograd) return solution.plan;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("algorithm is ", *query.algorithm,
                   ", which never runs Winograd, but the policy leaves only ",
                   solutions.front().plan.solver()));
}

}  // namespace

class Planner::Cache : public internal::PlanCache<std::vector<Solution>> {};

Planner::Planner(const Target& target)
    : target_(target), cache_(std::make_unique<Cache>()) {}

Planner::~Planner() = default;

void Planner::SetTarget(const Target& target) {
  target_ = target;
  cache_->Clear();
}

absl::Status Planner::SetPolicy(Policy policy) {
  absl::Status usable =
      internal::CheckPolicy(internal::BuiltinCatalog(), target_, policy);
  if (!usable.ok()) return usable;
  policy_ = std::move(policy);
  cache_->Clear();
  return absl::OkStatus();
}

template <typename Result, typename Read>
absl::StatusOr<Result> Planner::ReadSolutions(Key key, MakeProblem make,
                                              uint64_t workspace_limit,
                                              Read read) {
  const Cache::Key full_key = {
      key, std::min<uint64_t>(workspace_limit, policy_.workspace_limit)};
  if (const Cache::Found found = cache_->Find(full_key);
      found.plans != nullptr) {
    return read(*found.plans);
  }
  // The cache is not locked during the search, so other threads do not wait.
  const absl::StatusOr<Problem> problem = make();
  if (!problem.ok()) return problem.status();
  Policy policy = policy_;
  policy.workspace_limit = full_key.workspace_limit;
  const absl::StatusOr<std::vector<Solution>> solutions =
      RankSolutions(*problem, target_, policy);
  if (!solutions.ok()) return solutions.status();
  cache_->Insert(full_key, *solutions);
  return read(*solutions);
}

absl::StatusOr<Ranking> Planner::Rank(Key key, MakeProblem make,
                                      uint64_t workspace_limit) {
  return ReadSolutions<Ranking>(
      key, make, workspace_limit, [](std::span<const Solution> solutions) {
        return Ranking(solutions.begin(), solutions.end());
      });
}

absl::StatusOr<Plan> Planner::Choose(Key key, MakeProblem make,
                                     const PlanQuery& query) {
  return ReadSolutions<Plan>(key, make, query.workspace_limit,
                             [&](std::span<const Solution> solutions) {
                               return Pick(solutions, query);
                             });
}

absl::StatusOr<Ranking> Planner::Rank(const Convolution& convolution,
                                      uint64_t workspace_limit) {
  return Rank(
      KeyOf(convolution), [&] { return Problem::Create(convolution); },
      workspace_limit);
}

absl::StatusOr<Plan> Planner::Choose(const Convolution& convolution,
                                     const PlanQuery& query) {
  return Choose(
      KeyOf(convolution), [&] { return Problem::Create(convolution); }, query);
}

}  // namespace kiln::client
