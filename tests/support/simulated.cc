#include "tests/support/simulated.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/reference/operands.h"
#include "tests/reference/verify.h"
#include "tests/simulator/simulate.h"
#include "tests/simulator/simulator.h"
#include "tests/support/random_problem.h"

namespace kiln::test {

std::vector<Target> FamilyTargets() {
  std::vector<Target> targets;
  for (const char* name :
       {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"}) {
    targets.push_back(Target::Parse(name).value());
  }
  return targets;
}

testing::AssertionResult SimulatesCorrectly(
    const Convolution& convolution, const Plan& plan,
    const reference::OperandOptions& options) {
  const auto operands = reference::Operands::Create(plan, options).value();
  // A sparse output has no poison to check, and its gaps may be terabytes.
  std::vector<reference::Index> all;
  if (options.sparse) {
    const Tensor& output = operands.tensor(operands.output());
    reference::ForEachRun(output, [&](int64_t first, int64_t count) {
      for (int64_t i = first; i < first + count; ++i) {
        all.push_back(
            reference::IndexAt(output, i).value_or(reference::Index()));
      }
    });
  }
  simulator::Simulator machine;
  const absl::Status status = Simulate(machine, plan, operands);
  const std::string failure =
      status.ok()
          ? reference::Verify(convolution, operands, {.only = all}).failure
          : status.ToString();
  if (failure.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << failure << "\n"
         << ToString(convolution) << "\non " << plan.target().architecture()
         << " with " << plan.config();
}

}  // namespace kiln::test
