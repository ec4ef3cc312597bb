// Plans as text, for `explain`, and as JSON, for `plan`.

#ifndef KILN_BENCH_CLI_DESCRIBE_PLAN_H_
#define KILN_BENCH_CLI_DESCRIBE_PLAN_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "kiln/plan.h"
#include "kiln/problem.h"

namespace kiln::bench {

// The problem, its plan or why it has none, and every solver's answer.
std::string Explain(const Problem& problem, const Settings& settings,
                    const absl::StatusOr<Plan>& plan);

// The members "target", "solver", "config", "source", "workspace" and
// "modelled_ms", without braces.
std::string JsonMembers(const Plan& plan);

// In quotes, and escaped. UTF-8 stays as it is, and any other byte above 127
// becomes U+FFFD.
std::string JsonString(std::string_view text);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_DESCRIBE_PLAN_H_
