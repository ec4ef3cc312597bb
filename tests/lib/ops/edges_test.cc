// Operations at the edges of their values and addresses, on the CPU and on the
// simulator.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/operations/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_operation.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

using reference::OperationData;
using reference::OperationSpec;
using reference::Values;
using enum reference::OperationKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Packed kLayouts[] = {Packed::kChannelsFirst, Packed::kChannelsLast};

// Runs on both, verifies, and after each calls `check`.
template <typename Check = void (*)()>
void ExpectRight(const OperationData& data, Check check = [] {}) {
  SCOPED_TRACE(data.spec().ToString());
  NativeMachine().Run(data);
  EXPECT_EQ(reference::Verify(data).failure, "") << "on the CPU";
  check();
  data.Reset();
  simulator::Simulator machine;
  ASSERT_EQ(Simulate(machine, FamilyTargets()[4], data), absl::OkStatus());
  EXPECT_EQ(reference::Verify(data).failure, "") << "on the simulator";
  check();
}

TEST(EdgesTest, AVarianceSurvivesAMeanThatIsAMillionTimesLarger) {
  for (const Packed layout : kLayouts) {
    OperationSpec spec = {.kind = kBatchNormTraining, .norm = {.epsilon = 0}};
    spec.AddTensors({nullptr, {4, 10, 60, 60}, DataType::kFp32, layout});
    auto data = OperationData::Create(spec, {}).value();
    Values x(144000);
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = i % 2 == 0 ? 1e6 - 0.5 : 1e6 + 0.5;
    }
    data.Set("x", x);
    ExpectRight(data, [&] {
      EXPECT_EQ(data.Read("mean"), Values(10, 1e6));
      for (const double inverse : data.Read("inverse_deviation")) {
        EXPECT_NEAR(inverse, 2, 1e-5);
      }
    });
  }
}

// One running sum in fp32 would be off by a hundredth.
TEST(EdgesTest, ALongSumOfOneSignStaysAccurate) {
  for (const Packed layout : kLayouts) {
    OperationSpec spec = {
        .kind = kReduce, .reduced = {0, 2}, .mean = 0.1, .spread = 0};
    spec.AddTensors({nullptr, {2, 2, 500'000}, DataType::kFp32, layout});
    const auto data = OperationData::Create(spec, {}).value();
    ExpectRight(data, [&] { EXPECT_NEAR(data.Read("y")[1], 1e5, 0.2); });
  }
}

TEST(EdgesTest, NansAndInfinitiesGoWhereTheDefinitionsSendThem) {
  for (const Packed layout : kLayouts) {
    for (OperationSpec spec :
         {OperationSpec{.kind = kPool,
                        .pooling = {Pooling::kMax, {3}, {2}, {1}}},
          {.kind = kPool, .pooling = {Pooling::kMax, {40}}},
          {.kind = kPool, .pooling = {Pooling::kAverage, {2}, {2}}},
          {.kind = kReduce, .reduction = {Reduction::kMin}, .reduced = {2}},
          {.kind = kReduce,
           .reduction = {Reduction::kMax, true},
           .reduced = {2}},
          {.kind = kSoftmaxForward, .softmax = {{2}}},
          {.kind = kSoftmaxForward, .softmax = {{2}, true}}}) {
      spec.AddTensors({nullptr, {1, 9, 40}, DataType::kFp32, layout});
      auto data = OperationData::Create(spec, {}).value();
      Values x = data.Read("x");
      x[0] = x[1] = x[17] = -kInfinity;  // A masked softmax has these.
      x[45] = x[70] = NAN;
      x[99] = 3e38;
      x[100] = -3e38;
      if (spec.kind != kSoftmaxForward) x[130] = kInfinity;
      data.Set("x", x);
      ExpectRight(data);
    }
  }
}

TEST(EdgesTest, ARowThatIsAllMaskedHasNoSoftmax) {
  for (const bool is_log : {false, true}) {
    OperationSpec spec = {.kind = kSoftmaxForward, .softmax = {{1}, is_log}};
    spec.AddTensors({nullptr, {1, 40}});
    auto data = OperationData::Create(spec, {}).value();
    data.Set("x", Values(40, -kInfinity));
    ExpectRight(data, [&] { EXPECT_TRUE(std::isnan(data.Read("y")[7])); });
  }
}

TEST(EdgesTest, WithConstantStatisticsDxDoesNotDependOnX) {
  OperationSpec spec = {.kind = kBatchNormBackward,
                        .statistics_are_constant = true};
  spec.AddTensors({nullptr, {2, 3, 20}});
  spec.outputs.erase("dscale");
  auto data = OperationData::Create(spec, {}).value();
  data.Set("x", Values(120, kInfinity));
  ExpectRight(data, [&] { EXPECT_TRUE(std::isfinite(data.Read("dx")[7])); });
}

// Along W, a tile then has no source, however much it has along the others.
TEST(EdgesTest, ALargeWindowMayLieWhollyInThePadding) {
  for (const auto kind : {kPool, kPoolBackward}) {
    OperationSpec spec = {
        .kind = kind,
        .pooling = {Pooling::kAverage, {800, 800, 1}, {1, 1, 2}, {0, 0, 1}}};
    spec.AddTensors({nullptr, {1, 1, 800, 800, 2}});
    ExpectRight(OperationData::Create(spec, {}).value());
  }
}

TEST(EdgesTest, AWindowMayBeLargerThanAnyTile) {
  for (const auto kind : {kPool, kPoolBackward}) {
    for (const auto pooling : {Pooling::kMax, Pooling::kAverage}) {
      OperationSpec spec = {.kind = kind,
                            .pooling = {pooling, {100, 90}, {30}, {2}}};
      spec.AddTensors({nullptr, {1, 3, 130, 125}});
      ExpectRight(OperationData::Create(spec, {}).value());
    }
  }
}

// One dimension of every tensor has a stride of 3 GiB, which is more than a
// GPU's buffer descriptor can span.
TEST(EdgesTest, EveryOperationCrossesGigabytes) {
  for (int i = 0; i < 3 * reference::kOperationKindCount; ++i) {
    OperationSpec spec = {.kind = NthKind(i), .pooling = {Pooling::kMax, {2}}};
    if (spec.kind == kReduce) spec.reduced = {0, 2};
    spec.AddTensors({nullptr, {3, 3, 3, 7}});
    for (auto* tensors : {&spec.inputs, &spec.outputs}) {
      for (auto& [name, tensor] : *tensors) {
        Dims strides = {63, 21, 7, 1};
        strides[i / reference::kOperationKindCount] = int64_t{3} << 28;
        tensor.layout = strides;
      }
    }
    ExpectRight(OperationData::Create(spec, {.sparse = true}).value());
  }
}

TEST(EdgesTest, AnEmptyBatchIsNoError) {
  for (const auto kind :
       {kFill, kActivate, kPool, kPoolBackward, kLocalResponseNorm,
        kBatchNormInference, kSoftmaxForward, kReduce}) {
    OperationSpec spec = {.kind = kind, .pooling = {Pooling::kMax, {2}}};
    if (kind == kReduce) spec.reduced = {0, 2};
    spec.AddTensors({nullptr, {0, 3, 4}});
    const auto data = OperationData::Create(spec, {}).value();
    NativeMachine().Run(data);
    if (kind == kReduce) EXPECT_EQ(data.Read("y"), Values(3, 0));
    simulator::Simulator machine;
    EXPECT_EQ(Simulate(machine, FamilyTargets()[0], data), absl::OkStatus());
  }
}

}  // namespace
}  // namespace kiln::test
