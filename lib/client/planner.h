// Gives plans to a client that is handed a description on every call, and has
// nowhere to keep a Plan between calls.

#ifndef KILN_LIB_CLIENT_PLANNER_H_
#define KILN_LIB_CLIENT_PLANNER_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/client/solutions.h"

namespace kiln::client {

// As a workspace limit, leaves only the policy's own.
inline constexpr uint64_t kAnyWorkspace = std::numeric_limits<uint64_t>::max();

// What RankSolutions gives, in a form that needs no allocation.
using Ranking = absl::InlinedVector<Solution, kMaxSolutions>;

// Which of a problem's solutions a call wants. By default, the first.
struct PlanQuery {
  // Only the solution with this id will do. If none has it, Choose gives
  // kNotFound.
  std::optional<uint64_t> id = {};
  // The first of this algorithm. If it has none, the first that is not
  // Winograd, or kInvalidArgument if the policy leaves only Winograd.
  std::optional<int> algorithm = {};
  // The bytes that the caller can lend. The policy's limit applies too.
  uint64_t workspace_limit = kAnyWorkspace;
};

// The answers depend only on the question, the target and the policy. The
// planner remembers up to 1024 recent rankings, one for each problem and
// workspace limit, and answers from those without searching or allocating. It
// does not remember errors.
//
// Several threads may call Rank and Choose at once, but not during a setter.
class Planner {
 public:
  explicit Planner(const Target& target);
  ~Planner();

  const Target& target() const { return target_; }
  const Policy& policy() const { return policy_; }

  void SetTarget(const Target& target);
  // Keeps the old policy if the new one names a solver or a field that the
  // target lacks.
  absl::Status SetPolicy(Policy policy);

  absl::StatusOr<Ranking> Rank(const Convolution& convolution,
                               uint64_t workspace_limit = kAnyWorkspace);
  absl::StatusOr<Plan> Choose(const Convolution& convolution,
                              const PlanQuery& query = {});

  // The same, for a client that has its own description as plain integers, and
  // so need not build and check a Convolution on every call. `make` is called
  // only if the planner does not remember `key`. Equal keys must mean equal
  // problems. Both pairs of functions share one cache, so a client uses either
  // this pair or the one above.
  using Key = std::span<const uint64_t>;
  using MakeProblem = absl::FunctionRef<absl::StatusOr<Problem>()>;
  absl::StatusOr<Ranking> Rank(Key key, MakeProblem make,
                               uint64_t workspace_limit = kAnyWorkspace);
  absl::StatusOr<Plan> Choose(Key key, MakeProblem make,
                              const PlanQuery& query = {});

 private:
  class Cache;

  // Returns what `read` makes of the problem's solutions.
  template <typename Result, typename Read>
  absl::StatusOr<Result> ReadSolutions(Key key, MakeProblem make,
                                       uint64_t workspace_limit, Read read);

  Target target_;
  Policy policy_;
  const std::unique_ptr<Cache> cache_;
};

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_PLANNER_H_
