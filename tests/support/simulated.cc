#include "tests/support/simulated.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "bench/simulator/spot_check.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

testing::AssertionResult Judged(const std::string& failure,
                                const Convolution& convolution,
                                const Plan& plan) {
  if (failure.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << failure << "\n"
         << ToString(convolution) << "\non " << plan.target().architecture()
         << " with " << plan.solver() << " " << plan.config();
}

}  // namespace

std::vector<Target> FamilyTargets() {
  std::vector<Target> targets;
  for (const char* name :
       {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"}) {
    targets.push_back(Target::Parse(name).value());
  }
  return targets;
}

Target RandomFamily(Random& random) {
  const std::vector<Target> targets = FamilyTargets();
  return targets[random.Between(1, std::ssize(targets)) - 1];
}

Convolution CheapConvolution(Random& random, int64_t most_parts,
                             std::span<const DataType> types) {
  while (true) {
    Convolution c = RandomConvolution(random, types);
    if (std::reduce(c.stride.begin(), c.stride.end(), c.groups,
                    std::multiplies()) <= most_parts) {
      return c;
    }
  }
}

std::vector<std::byte> SimulatedOutput(
    const Plan& plan, const reference::Operands& operands,
    const simulator::Simulator::Options& options) {
  simulator::Simulator machine(options);
  operands.PoisonOutputAndWorkspace();
  EXPECT_EQ(Simulate(machine, plan, operands), absl::OkStatus());
  const std::span<const std::byte> bytes = operands.bytes(operands.output());
  return {bytes.begin(), bytes.end()};
}

testing::AssertionResult PassesOnChosenWorkgroups(
    const Convolution& convolution, const Plan& plan) {
  const auto check = simulator::CheckChosenWorkgroups(convolution, plan);
  if (!check.ok()) return Judged(check.status().ToString(), convolution, plan);
  return Judged(check->verdict.ok() && check->verdict.compared == 0
                    ? "nothing was compared"
                    : check->verdict.failure,
                convolution, plan);
}

testing::AssertionResult SimulatesCorrectly(
    const Convolution& convolution, const Plan& plan,
    const reference::OperandOptions& options) {
  const auto operands = reference::Operands::Create(plan, options).value();
  // A sparse output has no poison to check, and its gaps may be terabytes.
  std::vector<reference::Index> all;
  if (options.sparse) {
    const Tensor& output = operands.tensor(operands.output());
    reference::ForEachRange(output, [&](int64_t first, int64_t count) {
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
  return Judged(failure, convolution, plan);
}

}  // namespace kiln::test
