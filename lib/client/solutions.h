// The plans that a client can offer its own callers for one problem. The
// dispatcher gives only the winner; this ranks the other solvers behind it.

#ifndef KILN_LIB_CLIENT_SOLUTIONS_H_
#define KILN_LIB_CLIENT_SOLUTIONS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"

namespace kiln::client {

// PyTorch takes no more than this from MIOpen's API.
inline constexpr size_t kMaxSolutions = 10;

inline constexpr uint64_t kWithoutWorkspace = uint64_t{1} << 32;

// A plan, and the number by which a caller can ask for it again.
struct Solution {
  Plan plan;

  // A solver's best plan has the solver's id. If that plan needs a workspace,
  // the solver's best plan that needs none has the id plus kWithoutWorkspace.
  // Users store these numbers, so they never change.
  uint64_t id;
};

// Lists each solver's best plan under `policy`, and its best that needs no
// workspace. The first is the plan that Plan::Create gives, and the others
// follow by their modelled times. There are from 1 to kMaxSolutions, and one of
// them needs no workspace, unless the policy forces a field that needs some.
//
// For example, if cpu_igemm (id 1001) is fastest when it splits K, which takes
// a workspace, and cpu_winograd (id 1002) when it does not, the ids might be
// 1001, 1002 and 1001 + kWithoutWorkspace.
absl::StatusOr<std::vector<Solution>> RankSolutions(const Problem& problem,
                                                    const Target& target,
                                                    const Policy& policy);

// Makes a plan again from its Plan::solver and Plan::config, whichever policy
// first allowed it. The texts need not be trusted: the configuration must pass
// the solver's limits again.
absl::StatusOr<Plan> RemakePlan(const Problem& problem, const Target& target,
                                std::string_view solver,
                                std::string_view config);

// The same solver and configuration, with another Policy::fp16_as_bf16. That
// changes only the kernel's arithmetic, so they still pass their limits.
Plan WithFp16AsBf16(const Plan& plan, bool fp16_as_bf16);

// The number of a plan's or a solution's algorithm: 1 for a direct sum, 3 for
// Winograd and 5 for an implicit GEMM. An id that no solver has gives none.
int AlgorithmOf(const Plan& plan);
std::optional<int> AlgorithmOfSolution(uint64_t id);

// The plan's cost. On a CPU it is that of one core.
float ModelledMilliseconds(const Plan& plan);

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_SOLUTIONS_H_
