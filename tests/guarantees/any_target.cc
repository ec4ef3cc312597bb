#include "tests/guarantees/any_target.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/pattern.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

using reference::Operands;

testing::AssertionResult Judged(const reference::Verdict& verdict,
                                const Convolution& convolution,
                                const Plan& plan) {
  if (verdict.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << verdict.failure << "\n"
         << ToString(convolution) << "\non " << plan.target().architecture()
         << " with " << plan.solver() << " " << plan.config();
}

}  // namespace

std::string RunAnywhere(const Plan& plan, const Operands& operands,
                        int variation) {
  if (!plan.target().is_gpu()) {
    MachineFor(plan.target()).Run(plan, operands, 1 + variation % 16);
    return OutputBytes(operands);
  }
  const auto shuffled = [&](const simulator::PendingLaunch& launch) {
    const auto [x, y, z] = launch.grid;
    std::vector<simulator::Grid> order(size_t{x} * y * z);
    for (uint32_t i = 0; i < order.size(); ++i) {
      order[i] = {i % x, i / x % y, i / x / y};
    }
    std::ranges::sort(order, {}, [&](const simulator::Grid& at) {
      return reference::Scramble((at[2] * y + at[1]) * uint64_t{x} + at[0] +
                                 variation);
    });
    return order;
  };
  simulator::Simulator::Options options;
  if (variation > 0) options.choose = shuffled;
  SimulatedOutput(plan, operands, options);
  return OutputBytes(operands);
}

testing::AssertionResult RunsSparsely(const Convolution& convolution,
                                      const Plan& plan) {
  const reference::OperandOptions options = {.guard = reference::Guard::kAfter,
                                             .small_integers = true,
                                             .sparse = true};
  if (plan.target().is_gpu()) {
    return SimulatesCorrectly(convolution, plan, options);
  }
  const Operands operands = Operands::Create(plan, options).value();
  std::vector<reference::Index> outputs;
  for (const reference::Role role : reference::kRoles) {
    const Tensor& tensor = operands.tensor(role);
    reference::ForEachRange(tensor, [&](int64_t first, int64_t count) {
      if (role != operands.output()) {
        operands.pattern(role).Copy(
            first, count,
            &operands.bytes(role)[first * (tensor.bytes() / tensor.size())]);
        return;
      }
      for (int64_t i = first; i < first + count; ++i) {
        outputs.push_back(
            reference::IndexAt(tensor, i).value_or(reference::Index()));
      }
    });
  }
  MachineFor(plan.target()).Run(plan, operands);
  return Judged(reference::Verify(convolution, operands, {.only = outputs}),
                convolution, plan);
}

testing::AssertionResult RunsWhole(const Convolution& convolution,
                                   const Plan& plan) {
  const reference::OperandOptions options = {.guard = reference::Guard::kAfter};
  if (plan.target().is_gpu()) {
    return SimulatesCorrectly(convolution, plan, options);
  }
  const Operands operands = Operands::Create(plan, options).value();
  MachineFor(plan.target()).Run(plan, operands);
  return Judged(reference::Verify(convolution, operands, {.max_flops = 2e7}),
                convolution, plan);
}

}  // namespace kiln::test
