// Operations on the simulator, which watches every access.

#include <cstdint>
#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/operations/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "bench/suites/network_operations.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/random_operation.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

using reference::OperationData;
using reference::OperationSpec;
using enum reference::OperationKind;

class RandomOperationTest : public testing::TestWithParam<int> {};

TEST_P(RandomOperationTest, IsAccurateWithTheSameBitsInAnyWorkspace) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed * 100 + GetParam());
    const OperationSpec spec = RandomOperation(random, NthKind(GetParam()),
                                               seed % 6 == 0 ? 100'000 : 3000);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", spec.ToString()));
    const Target target = RandomFamily(random);
    const auto data = OperationData::Create(spec, {.seed = seed}).value();
    simulator::Simulator machine;
    ASSERT_EQ(Simulate(machine, target, data), absl::OkStatus());
    ASSERT_EQ(reference::Verify(data).failure, "");
    const std::string bytes = OutputBytes(data);
    data.Reset();
    simulator::Simulator other;
    ASSERT_EQ(Simulate(other, target, data, random.OneOf({0, 0, 9000})),
              absl::OkStatus());
    ASSERT_TRUE(OutputBytes(data) == bytes);
  }
}

INSTANTIATE_TEST_SUITE_P(Kinds, RandomOperationTest,
                         testing::Range(0, reference::kOperationKindCount),
                         [](const auto& kind) {
                           return std::string(NameOf(NthKind(kind.param)));
                         });

TEST(BiasGradientTest, FewChannelsStillFillTheGpu) {
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    OperationSpec spec = {.kind = kReduce, .reduced = {0, 2, 3}};
    spec.AddTensors({nullptr, {8, 3, 384, 384}, DataType::kFp16, layout});
    spec.outputs["y"].type = DataType::kFp32;
    const auto data = OperationData::Create(spec, {}).value();
    simulator::Simulator machine;
    ASSERT_EQ(Simulate(machine, FamilyTargets()[1], data), absl::OkStatus());
    EXPECT_EQ(reference::Verify(data).failure, "");
    EXPECT_GE(machine.counters().workgroups, 100);
    EXPECT_LE(machine.counters().bytes(), data.Traffic() * 6 / 5);
  }
}

// Each tensor is needed once. But what finds sums before it maps must read its
// inputs again if a set is too large for one workgroup to hold. That goes for a
// batch normalisation's channel, and for a softmax above 64 KiB of fp32.
int64_t NeededBytes(const OperationData& data) {
  const OperationSpec& spec = data.spec();
  const bool is_long_softmax = spec.kind >= kSoftmaxForward &&
                               data.buffer("y").tensor.lengths()[1] > 16384;
  int64_t bytes = data.Traffic();
  if (is_long_softmax || spec.kind == kBatchNormTraining ||
      spec.kind == kBatchNormBackward) {
    for (const char* name : {"x", "y", "dy"}) {
      if (spec.inputs.contains(name)) {
        bytes += static_cast<int64_t>(data.buffer(name).tensor.bytes());
      }
    }
  }
  return bytes;
}

TEST(TrafficTest, LayersOfRealNetworksAskForLittleMoreThanTheyNeed) {
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    for (const auto& [name, group, spec] : bench::NetworkOperations(
             DataType::kFp16, layout, /*most_elements=*/400'000)) {
      SCOPED_TRACE(spec.ToString());
      const auto data = OperationData::Create(spec, {}).value();
      simulator::Simulator machine;
      ASSERT_EQ(Simulate(machine, FamilyTargets()[1], data), absl::OkStatus());
      EXPECT_EQ(reference::Verify(data).failure, "");
      const double ratio = static_cast<double>(machine.counters().bytes()) /
                           static_cast<double>(NeededBytes(data));
      std::cout << absl::StrFormat("%.3f %s\n", ratio, name);
      EXPECT_LE(ratio, 1.2) << name;
    }
  }
}

}  // namespace
}  // namespace kiln::test
