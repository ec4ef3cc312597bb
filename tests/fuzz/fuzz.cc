#include "tests/fuzz/fuzz.h"

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/problem_file.h"
#include "kiln/kiln.h"
#include "lib/gpu/gpu_solver.h"
#include "tables/text_source.h"
#include "tests/support/launch_limits.h"

namespace kiln::fuzz {

void Require(bool condition, std::string_view promise) {
  if (condition) return;
  std::cerr << "broken: " << promise << "\n";
  std::abort();
}

bool Plans(const Convolution& convolution, const Target& target,
           const Policy& policy) {
  const absl::StatusOr<Problem> problem = Problem::Create(convolution);
  if (!problem.ok()) return false;
  const absl::StatusOr<Plan> plan = Plan::Create(*problem, target, policy);
  if (!plan.ok()) {
    // The last is the exception of docs/guarantees.md.
    Require(!policy.solver.empty() || !policy.config.empty() ||
                plan.status().message().starts_with(
                    "gpu_igemm refuses: segments is"),
            plan.status().ToString());
    return true;
  }
  Require(plan->workspace_size() <= policy.workspace_limit,
          "the workspace is within its limit");
  if (!target.is_gpu()) return true;
  int left = 3;
  internal::ForEachLaunch(*plan, {}, [&](const internal::Launch& launch) {
    Require(test::FitsHip(launch, target), "a launch is inside HIP's limits");
    return --left > 0 ? absl::OkStatus() : absl::CancelledError();
  }).IgnoreError();
  return true;
}

bool PlansFile(std::string_view bytes) {
  bench::ProblemReader reader("input", tables::TextSource(bytes));
  bool any = false;
  int64_t count = 0;
  while (const std::optional<bench::FileProblem> problem = reader.Next()) {
    ++count;
    const absl::StatusOr<bench::Command> command = problem->Parse({});
    if (!command.ok()) continue;
    for (const Convolution& convolution : command->convolutions) {
      any |= Plans(convolution, command->settings.target,
                   command->settings.policy);
    }
  }
  Require(count > 0 || !reader.status().ok(),
          "a file gives a problem or an error");
  return any;
}

}  // namespace kiln::fuzz
