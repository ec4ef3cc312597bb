// Sixteen threads share plans, prepared weights and contexts. CI runs this
// under ThreadSanitizer.

#include <cstddef>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"

namespace kiln::test {
namespace {

using reference::Operands;

// Starts a thread for each call, the last first.
class LentPool : public ThreadPool {
 public:
  int Size() const override { return 5; }
  void Run(int count, absl::FunctionRef<void(int)> job) override {
    std::vector<std::jthread> threads;
    while (count-- > 0) threads.emplace_back(job, count);
  }
};

void ExpectSameBits(CpuContext& context, const Plan& plan,
                    PreparedWeights prepared, const std::string& expected) {
  const Operands own = Operands::Create(plan).value();
  EXPECT_EQ(context.Run(plan, own.buffers(), own.workspace()),
            absl::OkStatus());
  EXPECT_TRUE(OutputBytes(own) == expected);
  own.PoisonOutputAndWorkspace();
  EXPECT_EQ(context.Run(plan, own.BuffersWith(prepared), own.workspace()),
            absl::OkStatus());
  EXPECT_TRUE(OutputBytes(own) == expected);
}

TEST(ThreadsTest, SharingChangesNoBit) {
  const Convolution layer = {.batch = 2,
                             .in_channels = 24,
                             .out_channels = 40,
                             .input = {20, 20},
                             .filter = {3}};
  LentPool pool;
  CpuContext shared = CpuContext::Create(3).value();
  CpuContext lent = CpuContext::Create(pool).value();
  for (const char* config :
       {"across_rows=1,split=1",
        "across_rows=0,block_rows=96,block_depth=64,split=2", "points_h=6"}) {
    const Plan plan =
        Plan::Create(layer, Target::Cpu(), {.config = config}).value();
    const Operands first = Operands::Create(plan).value();
    ASSERT_EQ(
        CpuContext::Create(1)->Run(plan, first.buffers(), first.workspace()),
        absl::OkStatus());
    const std::string expected = OutputBytes(first);
    std::vector<char> buffer(CpuContext::PreparedWeightsSize(plan).value());
    const PreparedWeights prepared =
        shared
            .PrepareWeights(plan, first.bytes(reference::kW).data(),
                            buffer.data(), buffer.size())
            .value();

    std::vector<std::jthread> threads(16);
    for (size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] {
        EXPECT_EQ(
            Plan::Create(layer, Target::Cpu(), {.config = config})->config(),
            plan.config());
        CpuContext own = CpuContext::Create(1).value();
        ExpectSameBits(i % 4 == 0   ? shared
                       : i % 4 == 1 ? lent
                                    : own,
                       plan, prepared, expected);
      });
    }
  }
}

}  // namespace
}  // namespace kiln::test
