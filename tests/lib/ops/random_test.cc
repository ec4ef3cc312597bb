// Random operations on the CPU, between guard pages.

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/operations/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_operation.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

using reference::OperationData;

class RandomOperationTest : public testing::TestWithParam<int> {};

TEST_P(RandomOperationTest, IsAccurateWithTheSameBitsOnAnyCpuAndThreads) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed * 100 + GetParam());
    const reference::OperationSpec spec = RandomOperation(
        random, NthKind(GetParam()), seed % 8 == 0 ? 300'000 : 8000);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", spec.ToString()));
    const auto data = OperationData::Create(
        spec, {static_cast<reference::Guard>(random.Between(1, 2)), seed});
    ASSERT_EQ(data.status(), absl::OkStatus());
    NativeMachine().Run(*data, 1);
    ASSERT_EQ(reference::Verify(*data).failure, "");
    const std::string bytes = OutputBytes(*data);
    for (const int threads : {2, 5}) {
      const Machine& machine = Machines()[(seed + threads) % Machines().size()];
      data->Reset();
      machine.Run(*data, threads);
      ASSERT_TRUE(OutputBytes(*data) == bytes)
          << machine << ", " << threads << " threads";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kinds, RandomOperationTest,
                         testing::Range(0, reference::kOperationKindCount),
                         [](const auto& kind) {
                           return std::string(NameOf(NthKind(kind.param)));
                         });

TEST(BatchInvarianceTest, ASamplesSoftmaxAndPoolingDoNotDependOnItsBatch) {
  using enum reference::OperationKind;
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    Dims lengths = {random.Between(2, 9), random.OneOf({1, 3, 21, 40, 1000}),
                    random.OneOf({1, 7, 20}), random.OneOf({1, 7, 20})};
    const auto layout = static_cast<Packed>(seed % 2);
    reference::OperationSpec spec = {
        .kind = seed % 3 == 0 ? kPool : kSoftmaxForward,
        .pooling = {Pooling::kAverage, {lengths[2], lengths[3]}}};
    const auto first_sample = [&] {
      spec.AddTensors({nullptr, lengths, DataType::kFp32, layout});
      const auto data = OperationData::Create(spec, {}).value();
      NativeMachine().Run(data);
      return OutputBytes(data).substr(
          0, data.buffer("y").tensor.bytes() / lengths[0]);
    };
    const std::string in_batch = first_sample();
    const std::string description = spec.ToString();
    lengths[0] = 1;
    EXPECT_TRUE(first_sample() == in_batch) << description;
  }
}

}  // namespace
}  // namespace kiln::test
