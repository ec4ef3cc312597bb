// The public API of the operations, on numbers that can be checked by hand.

#include "kiln/operation.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "kiln/internal/traversal.h"
#include "kiln/kiln.h"
#include "lib/ops/simplify.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

using test::Fails;
using Floats = std::vector<float>;

class OperationTest : public testing::Test {
 protected:
  void Run(const absl::StatusOr<Operation>& operation) {
    ASSERT_EQ(operation.status(), absl::OkStatus());
    ASSERT_EQ(context_.Run(*operation), absl::OkStatus());
  }

  // Two samples of three channels.
  Floats values_ = {1, -2, 3, -4, 5, -6};
  const OutputTensor y_ = {values_.data(), {2, 3}};
  Floats channels_ = {10, 1, 0};
  const OutputTensor bias_ = {channels_.data(), {1, 3}};

 private:
  CpuContext context_ = CpuContext::Create(1).value();
};

TEST_F(OperationTest, AddsABiasAndActivatesInPlace) {
  Run(Operation::Combine({}, y_, bias_, y_));
  Run(Operation::Activate({Activation::kRelu}, y_, y_));
  EXPECT_EQ(values_, Floats({11, 0, 3, 6, 6, 0}));
}

TEST_F(OperationTest, SumsABiasGradientAndBlendsIt) {
  Run(Operation::Reduce(
      {}, y_,
      {.data = channels_.data(), .lengths = {1, 3}, .alpha = 2, .beta = 1}));
  EXPECT_EQ(channels_, Floats({10 - 6, 1 + 6, 0 - 6}));
}

TEST_F(OperationTest, CopiesToAnotherLayoutAndType) {
  std::vector<uint16_t> halves(6);
  Run(Operation::Copy(y_,
                      {halves.data(), {2, 3}, DataType::kFp16, Dims{1, 2}}));
  EXPECT_EQ(halves, std::vector<uint16_t>(
                        {0x3c00, 0xc400, 0xc000, 0x4500, 0x4200, 0xc600}));
}

TEST_F(OperationTest, PoolsAndSendsTheGradientBack) {
  const Pooling pooling = {.window = {3}, .stride = {2}, .pad = {1}};
  std::vector<int32_t> indexes(3);
  const OutputTensor x = {values_.data(), {1, 1, 6}};
  const OutputTensor y = {channels_.data(), {1, 1, 3}};
  const OutputTensor found = {indexes.data(), {1, 1, 3}, DataType::kInt32};
  Run(Operation::Pool(pooling, x, y, found));
  EXPECT_EQ(channels_, Floats({1, 3, 5}));
  EXPECT_EQ(indexes, std::vector<int32_t>({0, 2, 4}));
  Run(Operation::PoolBackward(pooling, y, x, found));
  EXPECT_EQ(values_, Floats({1, 0, 3, 0, 5, 0}));
}

TEST_F(OperationTest, NormalisesABatchAndKeepsRunningStatistics) {
  Run(Operation::BatchNormTraining(
      {.epsilon = 0}, y_, y_,
      {.running_variance = {.data = channels_.data(),
                            .lengths = {3},
                            .alpha = 0.5,
                            .beta = 0.5}}));
  for (int i = 0; i < 6; ++i) EXPECT_FLOAT_EQ(values_[i], i % 2 == 0 ? 1 : -1);
  EXPECT_EQ(channels_, Floats({(10 + 12.5) / 2, (1 + 24.5) / 2, 40.5 / 2}));
}

TEST_F(OperationTest, RefusesTensorsThatDoNotFit) {
  EXPECT_TRUE(Fails(Operation::Copy(bias_, y_), "x is 1x3, but y is 2x3"));
  EXPECT_TRUE(Fails(Operation::Copy({}, y_), "x is missing"));
  EXPECT_TRUE(Fails(Operation::Fill(0, {nullptr, {2}}), "null"));
  EXPECT_TRUE(Fails(Operation::Fill(0, {values_.data(), {2, -1}}), "negative"));
  EXPECT_TRUE(
      Fails(Operation::Fill(0, {values_.data(), Dims(6, 1)}), "6 dimensions"));
  OutputTensor other = y_;
  other.layout = Dims{2, 1};
  EXPECT_TRUE(Fails(Operation::Copy(y_, other), "dimensions overlap"));
  other.layout = Dims{1, 2};
  EXPECT_TRUE(Fails(Operation::Copy(other, y_), "another layout"));
  EXPECT_TRUE(Fails(Operation::Copy(y_, {y_.data, {2, 3}, DataType::kFp16}),
                    "another element size"));
  EXPECT_TRUE(Fails(Operation::BatchNormBackward(
                        {}, {.mean = {channels_.data()}}, y_, y_, y_, {}, {}),
                    "mean has 0 dimensions"));
  other.type = DataType::kInt8;
  EXPECT_TRUE(Fails(Operation::Reduce({}, other, bias_),
                    "x is int8; it must be fp32, fp16",
                    absl::StatusCode::kUnimplemented));
  EXPECT_TRUE(Fails(
      Operation::Reduce(
          {}, y_, {reinterpret_cast<char*>(channels_.data()) + 1, {1, 3}}),
      "y is not aligned"));
  EXPECT_TRUE(Fails(Operation::Reduce({}, y_, {values_.data(), {1, 3}}),
                    "y overlaps x"));
}

TEST_F(OperationTest, RefusesParametersThatMakeNoSense) {
  const OutputTensor x = {values_.data(), {1, 1, 6}};
  const OutputTensor y = {channels_.data(), {1, 1, 3}};
  EXPECT_TRUE(Fails(Operation::Pool({.window = {2}}, x, y),
                    "the pooled shape is 1x1x5"));
  EXPECT_TRUE(Fails(Operation::Pool({.window = {0}}, x, y), "window is 0"));
  EXPECT_TRUE(
      Fails(Operation::Pool({.window = {2, 2}}, x, y), "window has 2 values"));
  EXPECT_TRUE(Fails(Operation::Pool({.window = {1}}, x, x), "y overlaps x"));
  EXPECT_TRUE(Fails(Operation::PoolBackward({.window = {4}}, y, x),
                    "indexes is missing"));
  uint8_t index = 0;
  EXPECT_TRUE(Fails(
      Operation::Reduce(
          {Reduction::kMax}, {values_.data(), {300}, DataType::kFp32, Dims{0}},
          {channels_.data(), {1}}, {&index, {1}, DataType::kUint8}),
      "cannot count 300 positions"));
  EXPECT_TRUE(Fails(Operation::BatchNormTraining({.epsilon = NAN}, y_, y_),
                    "epsilon is nan"));
  EXPECT_TRUE(
      Fails(Operation::SoftmaxForward({{2}}, y_, y_), "dimensions has 2"));
  EXPECT_TRUE(Fails(Operation::LocalResponseNorm({.size = 0}, bias_,
                                                 {values_.data(), {1, 3}}),
                    "size is 0"));
  EXPECT_TRUE(
      Fails(Operation::Activate({Activation{16}}, y_, y_), "activation is 16"));
}

TEST(MergeDimensionsTest, ABiasKeepsTheChannelsApart) {
  using internal::PerDimension;
  PerDimension lengths = {2, 8, 3, 5, 1};
  PerDimension strides = {120, 1, 40, 8, 0};
  PerDimension bias_strides = {0, 1, 0, 0, 0};
  internal::MergeDimensions(lengths, std::array{&strides, &bias_strides});
  EXPECT_EQ(lengths, (PerDimension{1, 1, 1, 30, 8}));
  internal::MergeDimensions(lengths, std::array{&strides});
  EXPECT_EQ(lengths, (PerDimension{1, 1, 1, 1, 240}));
}

}  // namespace
}  // namespace kiln
