#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <latch>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kernels/cpu/instruction_sets.h"
#include "kiln/kiln.h"
#include "lib/cpu/core_estimate.h"
#include "lib/cpu/host.h"
#include "lib/cpu/own_pool.h"
#include "tests/support/machines.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

using reference::Operands;

class CpuContextTest : public testing::Test {
 protected:
  static int64_t ThreadCount() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                         {});
  }

  void ExpectCorrectRun(CpuContext& context) const {
    const Operands own = Operands::Create(plan_).value();
    ASSERT_EQ(context.Run(plan_, own.buffers(), own.workspace()),
              absl::OkStatus());
    EXPECT_EQ(reference::Verify(convolution_, own, {.max_flops = 1e6}).failure,
              "");
  }

  const Convolution convolution_ = {.batch = 4,
                                    .in_channels = 32,
                                    .out_channels = 48,
                                    .input = {20, 20},
                                    .filter = {3}};
  const Plan plan_ =
      Plan::Create(convolution_, Target::Cpu(), {.config = "split=2"}).value();
};

// Runs the calls backwards, one after another.
class SerialPool : public ThreadPool {
 public:
  explicit SerialPool(int size) : size_(size) {}
  int Size() const override { return size_; }
  void Run(int count, absl::FunctionRef<void(int)> job) override {
    EXPECT_LE(count, size_);
    calls_ += count;
    while (count-- > 0) job(count);
  }
  int calls() const { return calls_; }

 private:
  int size_;
  int calls_ = 0;
};

TEST_F(CpuContextTest, StartsOneThreadFewerThanItsCount) {
  // A sanitizer starts a thread of its own along with the first. And a joined
  // thread may stay listed for a moment, so no context ends during the test.
  std::vector<CpuContext> contexts;
  contexts.push_back(CpuContext::Create(2).value());
  for (const int threads : {1, 4}) {
    const int64_t before = ThreadCount();
    contexts.push_back(CpuContext::Create(threads).value());
    ExpectCorrectRun(contexts.back());
    EXPECT_EQ(contexts.back().threads(), threads);
    EXPECT_EQ(ThreadCount(), before + threads - 1);
  }

  const int64_t before = ThreadCount();
  SerialPool pool(5);
  CpuContext borrower = CpuContext::Create(pool).value();
  ExpectCorrectRun(borrower);
  EXPECT_GT(pool.calls(), 1);
  EXPECT_EQ(ThreadCount(), before);
}

TEST_F(CpuContextTest, RefusesABadThreadCount) {
  EXPECT_GE(CpuContext::Create()->threads(), 1);
  EXPECT_TRUE(Fails(CpuContext::Create(-1), "threads is -1"));
  EXPECT_TRUE(Fails(CpuContext::Create(1025), "threads is 1025"));
  SerialPool empty(0);
  EXPECT_TRUE(Fails(CpuContext::Create(empty), "threads is 0"));
}

TEST_F(CpuContextTest, ServesSeveralCallersAndWakesAfterAPause) {
  CpuContext context = CpuContext::Create(3).value();
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&] {
      for (int run = 0; run < 10; ++run) {
        ExpectCorrectRun(context);
        std::this_thread::sleep_for(std::chrono::milliseconds(run));
      }
    });
  }
}

TEST_F(CpuContextTest, BadArgumentsLeaveTheOutputUntouched) {
  CpuContext context = CpuContext::Create(1).value();
  const Operands operands = Operands::Create(plan_).value();
  const std::string before = OutputBytes(operands);
  std::byte* const x = operands.bytes(reference::kX).data();
  std::byte* const w = operands.bytes(reference::kW).data();
  std::byte* const y = operands.bytes(reference::kY).data();
  const Workspace workspace = operands.workspace();
  const auto run = [&](const Buffers& buffers) {
    return context.Run(plan_, buffers, workspace);
  };
  EXPECT_TRUE(Fails(run(Buffers::BackwardData(y, w, x)),
                    "buffers are for backward data"));
  EXPECT_TRUE(Fails(run(Buffers::Forward(x, nullptr, y)), "w is null"));
  EXPECT_TRUE(Fails(run(Buffers::Forward(x + 2, w, y)), "x is not aligned"));
  EXPECT_TRUE(Fails(run(Buffers::Forward(y + 4, w, y)), "y overlaps x"));
  const auto run_in = [&](void* data, size_t size) {
    return context.Run(plan_, operands.buffers(), {data, size});
  };
  EXPECT_TRUE(
      Fails(run_in(workspace.data, workspace.size - 1), "but the plan needs"));
  EXPECT_TRUE(Fails(run_in(nullptr, workspace.size), "the workspace is null"));
  EXPECT_TRUE(Fails(run_in(y, workspace.size), "the workspace overlaps"));
  EXPECT_TRUE(OutputBytes(operands) == before);
  ExpectCorrectRun(context);
}

// Both have six elements, and span the offsets 0 to 4 or 0 to 3.
TEST(OverlapTest, AnOutputMayLieOnlyInAGapOfABroadcastInput) {
  CpuContext context = CpuContext::Create(1).value();
  std::vector<float> memory = {1, 0, 2, 0, 3};
  const std::vector<float> w(6, 1);
  const auto run = [&](const Dims& x_strides) {
    const Convolution c = {.in_channels = 2,
                           .out_channels = 1,
                           .input = {3},
                           .filter = {3},
                           .x_layout = x_strides};
    return context.Run(Plan::Create(c, Target::Cpu()).value(),
                       Buffers::Forward(memory.data(), w.data(), &memory[1]),
                       {});
  };
  EXPECT_TRUE(Fails(run({0, 1, 1}), "y overlaps x"));
  ASSERT_TRUE(run({0, 0, 2}).ok());
  EXPECT_EQ(memory[1], 12);
}

TEST_F(CpuContextTest, RefusesAPlanForAWiderProcessor) {
  const internal::ScopedHiddenFeatures baseline(~cpu::Features{0});
  CpuContext context = CpuContext::Create(1).value();
  int refused = 0;
  for (const Target& target : CpuTargets()) {
    if (target == Target::Cpu()) continue;
    const Plan plan = Plan::Create(convolution_, target).value();
    EXPECT_TRUE(CpuContext::PreparedWeightsSize(plan).ok());
    const Operands operands = Operands::Create(plan).value();
    const absl::Status status =
        context.Run(plan, operands.buffers(), operands.workspace());
    EXPECT_TRUE(Fails(status,
                      "the target is " + std::string(target.architecture()),
                      absl::StatusCode::kFailedPrecondition));
    EXPECT_TRUE(status.message().ends_with("it runs only portable")) << status;
    ++refused;
  }
  EXPECT_EQ(refused, std::ssize(cpu::kInstructionSets) - 1);
}

// The helpers outnumber the bits that they sleep on, and the pauses let them
// fall asleep.
TEST(OwnPoolTest, MakesEachCallOnce) {
  constexpr int kSize = 40;
  internal::OwnPool pool(kSize);
  ASSERT_EQ(pool.Start(), absl::OkStatus());
  for (int run = 0; run < 400; ++run) {
    const int count = 1 + run * 7 % kSize;
    std::vector<int> calls(count);
    pool.Run(count, [&](int index) { ++calls.at(index); });
    ASSERT_EQ(calls, std::vector(count, 1));
    if (run % 50 == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

// Each call waits for all the others, so this ends only if each has a thread.
TEST(OwnPoolTest, WakesAHelperForEachCall) {
  internal::OwnPool pool(40);
  ASSERT_EQ(pool.Start(), absl::OkStatus());
  for (const int count : {2, 3, 32, 33, 34, 40}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::vector<std::thread::id> threads(count);
    std::latch all_have_begun(count);
    pool.Run(count, [&](int index) {
      threads[index] = std::this_thread::get_id();
      all_have_begun.arrive_and_wait();
    });
    EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), count);
  }
}

TEST(CoreEstimateTest, FollowsTheHelpersThatAreAbsent) {
  using internal::CoreEstimate;
  CoreEstimate estimate(16);
  const auto after = [&](int runs, int absent) {
    for (int run = 0; run < runs; ++run) estimate.Record(absent);
    return estimate.cores();
  };
  // A passing disturbance changes nothing.
  EXPECT_EQ(after(2, 14), 16);
  EXPECT_EQ(after(1, 0), 16);
  EXPECT_EQ(after(2, 14), 16);
  // The example in the header.
  EXPECT_EQ(after(1, 14), 2);
  EXPECT_EQ(after(511, 0), 2);
  EXPECT_EQ(after(1, 0), 4);
  EXPECT_EQ(after(3, 2), 2);
  // It keeps a helper, and recovers up to its bound.
  EXPECT_EQ(after(30, 1), 2);
  EXPECT_EQ(after(5 * CoreEstimate::kRunsToGrow, 0), 16);

  CoreEstimate one_core(1);
  for (int run = 0; run < CoreEstimate::kRunsToShrink; ++run) {
    one_core.Record(1);
  }
  EXPECT_EQ(one_core.cores(), 1);
}

TEST(HostTest, RefusesAnInstructionSetWhoseCodeTheBuildLacks) {
  cpu::InstructionSet other = cpu::kInstructionSets[0];
  other.name = "other";
  EXPECT_TRUE(
      Fails(internal::CheckHostRuns(other),
            "the target is other, but this build of Kiln has no kernels",
            absl::StatusCode::kFailedPrecondition));
}

TEST(HostTest, EachMissingFeatureRulesOutTheSetsThatNeedIt) {
  const cpu::InstructionSet& best =
      cpu::kInstructionSets[internal::PreferredInstructionSet()];
  for (int bit = 0; bit < 64; ++bit) {
    const cpu::Features feature = cpu::Features{1} << bit;
    const internal::ScopedHiddenFeatures hidden(feature);
    const cpu::InstructionSet& chosen =
        cpu::kInstructionSets[internal::PreferredInstructionSet()];
    EXPECT_EQ((chosen.needs | chosen.wants) & feature, 0) << bit;
    const bool best_misses_it = ((best.needs | best.wants) & feature) != 0;
    EXPECT_EQ(chosen.name != best.name, best_misses_it) << bit;
    EXPECT_EQ(Target::Cpu().architecture(), chosen.name);
  }
}

TEST_F(CpuContextTest, KeepsWorkingAfterAMove) {
  CpuContext first = CpuContext::Create(2).value();
  CpuContext second = CpuContext::Create(3).value();
  second = std::move(first);
  EXPECT_EQ(second.threads(), 2);
  ExpectCorrectRun(second);
}

}  // namespace
}  // namespace kiln::test
