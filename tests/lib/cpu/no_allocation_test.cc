#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "bench/suites/allocation_count.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/client/planner.h"
#include "tests/support/random_operation.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

using bench::AllocationCount;

TEST(NoAllocationTest, InValidatingPlanningOrRunning) {
  const int64_t at_start = AllocationCount();
  CpuContext context = CpuContext::Create(2).value();
  ASSERT_GT(AllocationCount(), at_start) << "the counter does not count";

  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Convolution convolution = RandomConvolution(random);
    Policy policy;
    if (seed % 2 == 1) {
      policy.config = RandomConfig(random, Problem::Create(convolution).value(),
                                   Target::Cpu());
    }
    int64_t before = AllocationCount();
    const absl::StatusOr<Plan> plan =
        Plan::Create(convolution, Target::Cpu(), policy);
    ASSERT_EQ(AllocationCount(), before);

    const reference::Operands operands =
        reference::Operands::Create(plan.value()).value();
    before = AllocationCount();
    const absl::Status status =
        context.Run(*plan, operands.buffers(), operands.workspace());
    ASSERT_EQ(AllocationCount(), before);
    ASSERT_TRUE(status.ok());
  }
}

TEST(NoAllocationTest, InRunningAnOperation) {
  CpuContext context = CpuContext::Create(2).value();
  for (int i = 0; i < 100; ++i) {
    Random random(i);
    const auto data = reference::OperationData::Create(
                          RandomOperation(random, NthKind(i), 100'000), {})
                          .value();
    const Operation operation = data.operation();
    const int64_t before = AllocationCount();
    const absl::Status status = context.Run(operation);
    ASSERT_EQ(AllocationCount(), before);
    ASSERT_TRUE(status.ok());
  }
}

TEST(NoAllocationTest, InAskingAPlannerWhatItRemembers) {
  client::Planner planner(Target::Cpu());
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed);
    const Convolution convolution = RandomConvolution(random);
    ASSERT_TRUE(planner.Rank(convolution).ok());
    const int64_t before = AllocationCount();
    const bool answered =
        planner.Rank(convolution).ok() && planner.Choose(convolution).ok();
    ASSERT_EQ(AllocationCount(), before);
    ASSERT_TRUE(answered);
  }
}

}  // namespace
}  // namespace kiln::test
