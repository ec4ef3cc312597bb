// The calls other than convolution, on numbers that can be checked by hand.
// tests/lib/ops checks the arithmetic itself.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using Floats = std::vector<float>;

// A descriptor and its memory.
template <typename T = float>
struct Array {
  Array(const Dims& lengths, const std::vector<T>& values,
        miopenDataType_t type = miopenFloat, const Dims& strides = {})
      : owned(Describe(type, lengths, strides)),
        size(values.size()),
        data(static_cast<T*>(Allocate(size * sizeof(T)))) {
    std::ranges::copy(values, data);
  }
  std::vector<T> values() const { return {data, data + size}; }

  const Owned<miopenTensorDescriptor> owned;
  miopenTensorDescriptor* const desc = owned.get();
  const size_t size;
  T* const data;
};

auto AreNear(const Floats& expected) {
  return testing::Pointwise(testing::FloatNear(1e-5F), expected);
}

template <typename T>
Owned<T> Make(miopenStatus_t (*create)(T**), miopenStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  EXPECT_EQ(create(&made), miopenStatusSuccess);
  return {made, destroy};
}

class OperationsTest : public testing::Test {
 protected:
  const Owned<miopenHandle> owned_ = MakeHandle();
  miopenHandle* const handle_ = owned_.get();
  // Some of MIOpen's signatures want these to be mutable.
  float zero_ = 0;
  float one_ = 1;
  float two_ = 2;
};

TEST_F(OperationsTest, OpTensorHasEveryOperatorAndBroadcasts) {
  const Array a({2, 2}, Floats{1, 8, -3, 4});
  const Array b({1, 2}, Floats{1, 3});
  const std::pair<miopenTensorOp_t, Floats> cases[] = {
      {miopenTensorOpAdd, {13, 24, 9, 20}},
      {miopenTensorOpMul, {12, 58, 4, 34}},
      {miopenTensorOpMin, {11, 16, 7, 14}},
      {miopenTensorOpMax, {12, 18, 12, 16}}};
  for (const auto& [operation, expected] : cases) {
    const Array c({2, 2}, Floats(4, 10));
    ASSERT_SUCCESS(miopenOpTensor(handle_, operation, &one_, a.desc, a.data,
                                  &two_, b.desc, b.data, &one_, c.desc,
                                  c.data));
    EXPECT_EQ(c.values(), expected);
  }
}

TEST_F(OperationsTest, SetAndScaleTakeAValueOfTheTensorsTypeAndSkipGaps) {
  const Array<uint16_t> y({2}, {7, 7, 7}, miopenHalf, {2});
  const uint16_t three = 0x4200;
  ASSERT_SUCCESS(miopenSetTensor(handle_, y.desc, y.data, &three));
  ASSERT_SUCCESS(miopenScaleTensor(handle_, y.desc, y.data, &three));
  EXPECT_THAT(y.values(), ElementsAre(0x4880, 7, 0x4880));
}

TEST_F(OperationsTest, TransformChangesTheLayoutAndTheType) {
  const Array x({1, 2, 1, 2}, Floats{1, 2, 4, 8});
  const Array<uint16_t> y({1, 2, 1, 2}, {0, 0, 0, 0}, miopenBFloat16,
                          {4, 1, 4, 2});
  ASSERT_SUCCESS(miopenTransformTensor(handle_, &two_, x.desc, x.data, &zero_,
                                       y.desc, y.data));
  EXPECT_THAT(y.values(), ElementsAre(0x4000, 0x4100, 0x4080, 0x4180));
}

TEST_F(OperationsTest, AnActivationGoesForwardAndBackward) {
  const auto activation = MakeActivation({});
  const Array x({4}, Floats{-4, -1.5, 1.5, 4});
  const Array y({4}, Floats(4));
  const Array dy({4}, Floats(4, 2));
  ASSERT_SUCCESS(kilnSetActivation(activation.get(), kilnActivationHARDSWISH));
  ASSERT_SUCCESS(miopenActivationForward(handle_, activation.get(), &one_,
                                         x.desc, x.data, &zero_, y.desc,
                                         y.data));
  EXPECT_THAT(y.values(), AreNear({0, -0.375, 1.125, 4}));
  ASSERT_SUCCESS(miopenActivationBackward(
      handle_, activation.get(), &one_, y.desc, y.data, dy.desc, dy.data,
      x.desc, x.data, &zero_, dy.desc, dy.data));
  EXPECT_THAT(dy.values(), AreNear({0, 0, 2, 2}));
}

class PoolingTest : public OperationsTest {
 protected:
  miopenStatus_t Forward(const Array<>& y, void* workspace = nullptr,
                         size_t size = 0) {
    return miopenPoolingForward(handle_, pool_, &one_, x_.desc, x_.data, &zero_,
                                y.desc, y.data, workspace != nullptr, workspace,
                                size);
  }
  miopenStatus_t Backward(const Array<>& dy, void* workspace) {
    return miopenPoolingBackward(handle_, pool_, &one_, dy.desc, dy.data,
                                 dy.desc, dy.data, x_.desc, x_.data, &zero_,
                                 x_.desc, x_.data, workspace);
  }

  const Owned<miopenPoolingDescriptor> owned_pool_ =
      Make(miopenCreatePoolingDescriptor, miopenDestroyPoolingDescriptor);
  miopenPoolingDescriptor* const pool_ = owned_pool_.get();
  const Array<> x_{{1, 1, 2, 4}, {1, 6, 3, 2, 5, 2, 4, 9}};
};

TEST_F(PoolingTest, ADescriptorGivesBackWhatWasSet) {
  ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(pool_, miopenPoolingAverage, 2, 3,
                                              0, 1, 1, 2));
  miopenPoolingMode_t mode = miopenPoolingMax;
  std::array<int, 6> v = {};
  auto& [a, b, c, d, e, f] = v;
  ASSERT_SUCCESS(
      miopenGet2dPoolingDescriptor(pool_, &mode, &a, &b, &c, &d, &e, &f));
  EXPECT_EQ(mode, miopenPoolingAverage);
  EXPECT_THAT(v, ElementsAre(2, 3, 0, 1, 1, 2));
  ASSERT_SUCCESS(
      miopenGetPoolingForwardOutputDim(pool_, x_.desc, &a, &b, &c, &d));
  EXPECT_THAT(v, ElementsAre(1, 1, 1, 2, 1, 2));

  const int windows[] = {2, 2, 3};
  const int pads[] = {0, 0, 1};
  ASSERT_SUCCESS(miopenSetNdPoolingDescriptor(pool_, miopenPoolingMax, 3,
                                              windows, pads, windows));
  ASSERT_SUCCESS(
      miopenGetNdPoolingDescriptor(pool_, 3, &mode, &a, &b, nullptr, nullptr));
  EXPECT_THAT(v, ElementsAre(3, 2, 2, 3, 1, 2));
  ASSERT_SUCCESS(miopenGetPoolingNdForwardOutputDim(
      pool_, Describe(miopenFloat, {7, 6, 4, 9, 10}).get(), 5, &a));
  EXPECT_THAT(v, ElementsAre(7, 6, 2, 4, 4, 2));
  miopenIndexType_t type = miopenIndexUint64;
  auto index_mode = miopenPoolingWorkspaceIndexMask;
  ASSERT_SUCCESS(miopenGetPoolingIndexType(pool_, &type));
  ASSERT_SUCCESS(miopenGetPoolingWorkSpaceIndexMode(pool_, &index_mode));
  EXPECT_EQ(type, miopenIndexUint8);
  EXPECT_EQ(index_mode, miopenPoolingWorkspaceIndexImage);
  EXPECT_TRUE(Refused(Forward(x_), miopenStatusBadParm, "needs 5 dimensions"));
}

TEST_F(PoolingTest, MaxKeepsIndexesForItsBackwardPass) {
  ASSERT_SUCCESS(
      miopenSet2dPoolingDescriptor(pool_, miopenPoolingMax, 2, 2, 0, 0, 2, 2));
  const Array y({1, 1, 1, 2}, Floats(2));
  size_t size = 0;
  ASSERT_SUCCESS(miopenPoolingGetWorkSpaceSize(y.desc, &size));
  ASSERT_EQ(size, 2);
  const Array<uint8_t> in_window({2}, {9, 9});
  EXPECT_TRUE(Refused(Forward(y, in_window.data, 1), miopenStatusBadParm,
                      "the indexes need 2"));
  ASSERT_SUCCESS(Forward(y, in_window.data, size));
  EXPECT_THAT(in_window.values(), ElementsAre(1, 3));

  ASSERT_SUCCESS(miopenSetPoolingIndexType(pool_, miopenIndexUint64));
  ASSERT_SUCCESS(miopenSetPoolingWorkSpaceIndexMode(
      pool_, miopenPoolingWorkspaceIndexImage));
  ASSERT_SUCCESS(miopenPoolingGetWorkSpaceSizeV2(pool_, y.desc, &size));
  ASSERT_EQ(size, 16);
  const Array<int64_t> in_image({2}, {-1, -1});
  ASSERT_SUCCESS(Forward(y, in_image.data, size));
  EXPECT_THAT(y.values(), ElementsAre(6, 9));
  EXPECT_THAT(in_image.values(), ElementsAre(1, 7));
  ASSERT_SUCCESS(Backward(y, in_image.data));
  EXPECT_THAT(x_.values(), ElementsAre(0, 6, 0, 0, 0, 0, 0, 9));
}

// The last window hangs over the end, as with PyTorch's ceil_mode.
TEST_F(PoolingTest, AnAverageCountsThePaddingOrNotAndGoesByTheSizeOfY) {
  const Array y({1, 1, 1, 3}, Floats(3));
  ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(
      pool_, miopenPoolingAverageInclusive, 2, 3, 0, 1, 2, 2));
  ASSERT_SUCCESS(Forward(y));
  EXPECT_THAT(y.values(), AreNear({14.0F / 6, 26.0F / 6, 11.0F / 6}));
  ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(pool_, miopenPoolingAverage, 2, 3,
                                              0, 1, 2, 2));
  ASSERT_SUCCESS(Forward(y));
  EXPECT_THAT(y.values(), AreNear({14.0F / 4, 26.0F / 6, 11.0F / 2}));
  ASSERT_SUCCESS(Backward(Array({1, 1, 1, 3}, Floats{4, 12, 6}), nullptr));
  EXPECT_THAT(x_.values(), AreNear({1, 3, 2, 5, 1, 3, 2, 5}));
}

TEST_F(OperationsTest, LocalResponse) {
  const auto lrn = Make(miopenCreateLRNDescriptor, miopenDestroyLRNDescriptor);
  ASSERT_SUCCESS(
      miopenSetLRNDescriptor(lrn.get(), miopenLRNCrossChannel, 3, 6, 1, 2));
  std::tuple<miopenLRNMode_t, unsigned, double, double, double> got;
  auto& [mode, size, alpha, beta, k] = got;
  ASSERT_SUCCESS(
      miopenGetLRNDescriptor(lrn.get(), &mode, &size, &alpha, &beta, &k));
  EXPECT_EQ(got, std::tuple(miopenLRNCrossChannel, 3U, 6.0, 1.0, 2.0));
  const Array x({1, 3, 1, 1}, Floats{1, 2, 3});
  const Array y({1, 3, 1, 1}, Floats(3));
  size_t bytes = 1;
  ASSERT_SUCCESS(miopenLRNGetWorkSpaceSize(y.desc, &bytes));
  EXPECT_EQ(bytes, 0);
  ASSERT_SUCCESS(miopenLRNForward(handle_, lrn.get(), &one_, x.desc, x.data,
                                  &zero_, y.desc, y.data, false, nullptr));
  EXPECT_THAT(y.values(), AreNear({1.0F / 12, 2.0F / 30, 3.0F / 28}));
}

// The first channel has a mean of 2 and a variance of 1, and the second 10
// and 4.
class BatchNormTest : public OperationsTest {
 protected:
  const Array<> x_{{2, 2, 1, 2}, {1, 3, 8, 12, 3, 1, 8, 12}};
  const Array<> y_{{2, 2, 1, 2}, Floats(8)};
  const Array<> scale_{{1, 2, 1, 1}, {1, 3}};
  const Array<> bias_{{1, 2, 1, 1}, {0, 10}};
  const Floats normalized_ = {-1, 1, 7, 13, 1, -1, 7, 13};
};

TEST_F(BatchNormTest, TheDerivedDescriptorHasTheStatisticsShape) {
  const auto derived = Describe(miopenHalf, {1});
  for (const auto mode : {miopenBNSpatial, miopenBNPerActivation}) {
    ASSERT_SUCCESS(miopenDeriveBNTensorDescriptor(
        derived.get(), Describe(miopenHalf, {2, 3, 4, 5}).get(), mode));
    size_t bytes = 0;
    ASSERT_SUCCESS(miopenGetTensorNumBytes(derived.get(), &bytes));
    EXPECT_EQ(bytes, sizeof(float) * (mode == miopenBNSpatial ? 3 : 60));
  }
}

TEST_F(BatchNormTest, TrainingSavesWhatTheOtherPassesNeed) {
  const Array running_mean({2}, Floats{0, 2});
  const Array running_variance({2}, Floats{4, 0});
  const Array mean({2}, Floats(2));
  const Array inverse({2}, Floats(2));
  ASSERT_SUCCESS(miopenBatchNormalizationForwardTraining(
      handle_, miopenBNSpatial, &one_, &zero_, x_.desc, x_.data, y_.desc,
      y_.data, scale_.desc, scale_.data, bias_.data, 0.75, running_mean.data,
      running_variance.data, 0, mean.data, inverse.data));
  EXPECT_THAT(y_.values(), AreNear(normalized_));
  EXPECT_THAT(mean.values(), AreNear({2, 10}));
  EXPECT_THAT(inverse.values(), AreNear({1, 0.5}));
  EXPECT_THAT(running_mean.values(), AreNear({1.5, 8}));
  EXPECT_THAT(running_variance.values(), AreNear({2, 4}));

  const Array dy({2, 2, 1, 2}, Floats{4, 0, 0, 0, 0, 0, 0, 8});
  for (const float* saved : {mean.data, static_cast<float*>(nullptr)}) {
    const Array dscale({2}, Floats(2, 1));
    const Array dbias({2}, Floats(2, 1));
    ASSERT_SUCCESS(miopenBatchNormalizationBackward(
        handle_, miopenBNSpatial, &one_, &zero_, &two_, &one_, x_.desc, x_.data,
        dy.desc, dy.data, y_.desc, y_.data, scale_.desc, scale_.data,
        dscale.data, dbias.data, 0, saved, inverse.data));
    EXPECT_THAT(y_.values(), AreNear({2, 0, 0, -6, 0, -2, 0, 6}));
    EXPECT_THAT(dscale.values(), AreNear({-7, 17}));
    EXPECT_THAT(dbias.values(), AreNear({9, 17}));
  }
}

TEST_F(BatchNormTest, InferenceTakesItsStatisticsOrFindsThem) {
  const Array mean({2}, Floats{2, 10});
  const Array variance({2}, Floats{1, 4});
  for (float* given : {mean.data, static_cast<float*>(nullptr)}) {
    std::fill_n(y_.data, 8, 0.0F);
    ASSERT_SUCCESS(miopenBatchNormalizationForwardInference(
        handle_, miopenBNSpatial, &one_, &zero_, x_.desc, x_.data, y_.desc,
        y_.data, scale_.desc, scale_.data, bias_.data, given, variance.data,
        0));
    EXPECT_THAT(y_.values(), AreNear(normalized_));
  }
  EXPECT_TRUE(Refused(miopenBatchNormalizationForwardInference(
                          handle_, miopenBNPerActivation, &one_, &zero_,
                          x_.desc, x_.data, y_.desc, y_.data, scale_.desc,
                          scale_.data, bias_.data, mean.data, variance.data, 0),
                      miopenStatusBadParm, "scale is 1x2x1x1"));
}

TEST_F(BatchNormTest, TheSecondFormsHaveATypeForEachParameter) {
  const Array<uint16_t> scale({1, 2, 1, 1}, {0x3c00, 0x4200}, miopenHalf);
  const Array<uint16_t> mean({1, 2, 1, 1}, {0, 0}, miopenBFloat16);
  const Array spread({1, 2, 1, 1}, Floats(2));
  ASSERT_SUCCESS(miopenBatchNormalizationForwardTraining_V2(
      handle_, miopenBNSpatial, &one_, &zero_, x_.desc, x_.data, y_.desc,
      y_.data, scale.desc, bias_.desc, mean.desc, spread.desc, scale.data,
      bias_.data, 0, nullptr, nullptr, 0, mean.data, spread.data));
  EXPECT_THAT(y_.values(), AreNear(normalized_));
  EXPECT_THAT(mean.values(), ElementsAre(0x4000, 0x4120));

  const Array dscale({2}, Floats(2));
  const Array dbias({2}, Floats(2));
  ASSERT_SUCCESS(miopenBatchNormalizationBackward_V2(
      handle_, miopenBNSpatial, &one_, &zero_, &one_, &zero_, x_.desc, x_.data,
      y_.desc, y_.data, y_.desc, y_.data, scale.desc, bias_.desc, mean.desc,
      spread.desc, scale.data, dscale.data, dbias.data, 0, mean.data,
      spread.data));
  EXPECT_THAT(dscale.values(), AreNear({4, 12}));
  EXPECT_THAT(dbias.values(), AreNear({0, 40}));

  std::ranges::copy(Floats{1, 4}, spread.data);
  ASSERT_SUCCESS(miopenBatchNormalizationForwardInference_V2(
      handle_, miopenBNSpatial, &one_, &zero_, x_.desc, x_.data, y_.desc,
      y_.data, scale.desc, bias_.desc, mean.desc, spread.desc, scale.data,
      bias_.data, mean.data, spread.data, 0));
  EXPECT_THAT(y_.values(), AreNear(normalized_));
}

TEST_F(OperationsTest, SoftmaxIsOverTheChannelsOrTheSample) {
  const Array x({1, 2, 1, 2}, Floats{0, 0, std::log(3.0F), 0});
  const Array y({1, 2, 1, 2}, Floats(4));
  const Array dy({1, 2, 1, 2}, Floats{16, 0, 0, 8});
  const Array dx({1, 2, 1, 2}, Floats(4));
  ASSERT_SUCCESS(miopenSoftmaxForward(handle_, &one_, x.desc, x.data, &zero_,
                                      y.desc, y.data));
  EXPECT_THAT(y.values(), AreNear({0.25, 0.5, 0.75, 0.5}));
  ASSERT_SUCCESS(miopenSoftmaxBackward(handle_, &one_, y.desc, y.data, dy.desc,
                                       dy.data, &zero_, dx.desc, dx.data));
  EXPECT_THAT(dx.values(), AreNear({3, -2, -3, 2}));

  ASSERT_SUCCESS(miopenSoftmaxForward_V2(handle_, &one_, x.desc, x.data, &zero_,
                                         y.desc, y.data, MIOPEN_SOFTMAX_LOG,
                                         MIOPEN_SOFTMAX_MODE_INSTANCE));
  const float sixth = -std::log(6.0F);
  EXPECT_THAT(y.values(), AreNear({sixth, sixth, -std::log(2.0F), sixth}));
  ASSERT_SUCCESS(miopenSoftmaxBackward_V2(
      handle_, &one_, y.desc, y.data, dy.desc, dy.data, &zero_, dx.desc,
      dx.data, MIOPEN_SOFTMAX_LOG, MIOPEN_SOFTMAX_MODE_INSTANCE));
  EXPECT_THAT(dx.values(), AreNear({12, -4, -12, 4}));
}

TEST_F(OperationsTest, ReduceHasEveryOperatorAndGivesIndexes) {
  const auto owned = Make(miopenCreateReduceTensorDescriptor,
                          miopenDestroyReduceTensorDescriptor);
  miopenReduceTensorDescriptor* const reduction = owned.get();
  const Array a({2, 3}, Floats{1, -2, 2, 6, -3, 2});
  const Array c({2, 1}, Floats(2));
  const std::tuple<miopenReduceTensorOp_t, Floats, std::vector<int>> cases[] = {
      {MIOPEN_REDUCE_TENSOR_ADD, {1, 5}, {}},
      {MIOPEN_REDUCE_TENSOR_MUL, {-4, -36}, {}},
      {MIOPEN_REDUCE_TENSOR_MIN, {-2, -3}, {1, 1}},
      {MIOPEN_REDUCE_TENSOR_MAX, {2, 6}, {2, 0}},
      {MIOPEN_REDUCE_TENSOR_AMAX, {2, 6}, {1, 0}},
      {MIOPEN_REDUCE_TENSOR_AVG, {1.0F / 3, 5.0F / 3}, {}},
      {MIOPEN_REDUCE_TENSOR_NORM1, {5, 11}, {}},
      {MIOPEN_REDUCE_TENSOR_NORM2, {3, 7}, {}}};
  for (const auto& [operation, expected, expected_indexes] : cases) {
    const auto given = std::tuple(operation, miopenFloat, MIOPEN_PROPAGATE_NAN,
                                  MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES,
                                  MIOPEN_32BIT_INDICES);
    auto got = decltype(given)();
    ASSERT_SUCCESS(std::apply(
        [&](auto... v) {
          return miopenSetReduceTensorDescriptor(reduction, v...);
        },
        given));
    ASSERT_SUCCESS(std::apply(
        [&](auto&... v) {
          return miopenGetReduceTensorDescriptor(reduction, &v...);
        },
        got));
    EXPECT_EQ(got, given);
    size_t size = 1;
    ASSERT_SUCCESS(miopenGetReductionWorkspaceSize(handle_, reduction, a.desc,
                                                   c.desc, &size));
    EXPECT_EQ(size, 0);
    ASSERT_SUCCESS(miopenGetReductionIndicesSize(handle_, reduction, a.desc,
                                                 c.desc, &size));
    const Array<int> indexes({1}, std::vector<int>(size / sizeof(int)));
    ASSERT_SUCCESS(miopenReduceTensor(handle_, reduction, indexes.data, size,
                                      nullptr, 0, &one_, a.desc, a.data, &zero_,
                                      c.desc, c.data));
    EXPECT_THAT(c.values(), AreNear(expected));
    EXPECT_EQ(indexes.values(), expected_indexes);
  }
  EXPECT_TRUE(
      Refused(miopenReduceTensor(handle_, reduction, nullptr, 0, nullptr, 0,
                                 &one_, c.desc, c.data, &zero_, a.desc, a.data),
              miopenStatusBadParm, "must be a's or 1"));
}

TEST_F(OperationsTest, AQuantizedLayerSurvivesSavingAndLoading) {
  const Array<uint8_t> x({1, 1, 1, 4}, {200, 210, 190, 255}, miopenInt8);
  const Array<int8_t> w({1, 1, 1, 1}, {4}, miopenInt8);
  const Array<uint8_t> y({1, 1, 1, 4}, {0, 0, 0, 0}, miopenInt8);
  const Array<int32_t> bias({1}, {8});
  const Array scales({1}, Floats{0.25});
  const auto conv = Make(miopenCreateConvolutionDescriptor,
                         miopenDestroyConvolutionDescriptor);
  ASSERT_SUCCESS(miopenInitConvolutionDescriptor(conv.get(), miopenConvolution,
                                                 0, 0, 1, 1, 1, 1));
  ASSERT_SUCCESS(kilnSetConvolutionQuantization(conv.get(), true, 200, true));
  miopenSolution_t solution = nullptr;
  ASSERT_SUCCESS(kilnCreateForwardSolution(handle_, conv.get(), x.desc, w.desc,
                                           y.desc, &solution));
  const auto saved =
      Saved(Owned<miopenSolution>(solution, miopenDestroySolution).get());
  ASSERT_SUCCESS(miopenLoadSolution(&solution, saved.data(), saved.size()));
  const Owned<miopenSolution> loaded(solution, miopenDestroySolution);
  const auto relu = MakeActivation({.activation = Activation::kRelu});
  kilnForwardArguments_t run = {};
  run.x = x.data;
  run.w = w.data;
  run.y = y.data;
  run.bias = bias.data;
  run.activation = relu.get();
  run.channel_scales = scales.data;
  run.output_scale = 2;
  run.output_zero_point = 150;
  run.workspace_size = 1 << 16;
  run.workspace = Allocate(run.workspace_size);
  ASSERT_SUCCESS(kilnRunForward(handle_, solution, &run));
  EXPECT_THAT(y.values(), ElementsAre(154, 174, 150, 255));
}

}  // namespace
}  // namespace kiln::test
