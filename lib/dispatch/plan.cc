#include "kiln/plan.h"

#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"

namespace kiln {

static_assert(std::is_trivially_copyable_v<Plan>);

absl::StatusOr<Plan> Plan::Create(const Problem& problem, const Target& target,
                                  const Policy& policy) {
  const absl::StatusOr<internal::Choice> choice =
      internal::Dispatch(internal::BuiltinCatalog(), problem, target, policy);
  if (!choice.ok()) return choice.status();
  return Plan(problem, target, *choice);
}

absl::StatusOr<Plan> Plan::Create(const Convolution& convolution,
                                  const Target& target, const Policy& policy) {
  const absl::StatusOr<Problem> problem = Problem::Create(convolution);
  if (!problem.ok()) return problem.status();
  return Create(*problem, target, policy);
}

std::string_view Plan::solver() const { return choice_.solver->traits().name; }

std::string Plan::config() const {
  return internal::FormatConfig(*choice_.solver, choice_.config);
}

double internal::RoundUpShare(const Plan& plan) {
  const Choice& choice = Access::ChoiceOf(plan);
  return choice.solver->RoundUpShare(
      {Access::ShapeOf(plan.problem()), plan.target()}, choice.config);
}

}  // namespace kiln
