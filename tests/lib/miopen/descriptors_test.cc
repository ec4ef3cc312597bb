#include <array>
#include <cstddef>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "miopen/miopen.h"
#include "miopen/version.h"
#include "tests/lib/miopen/client.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;

constexpr miopenStatus_t kBad = miopenStatusBadParm;

// MIOpen's binary interface.
static_assert(sizeof(miopenConvAlgoPerf_t) == 16 &&
              offsetof(miopenConvAlgoPerf_t, time) == 4 &&
              offsetof(miopenConvAlgoPerf_t, memory) == 8);
static_assert(sizeof(miopenConvSolution_t) == 32 &&
              offsetof(miopenConvSolution_t, workspace_size) == 8 &&
              offsetof(miopenConvSolution_t, solution_id) == 16 &&
              offsetof(miopenConvSolution_t, algorithm) == 24);
static_assert(sizeof(miopenTensorArgument_t) == 24 &&
              offsetof(miopenTensorArgument_t, descriptor) == 8 &&
              offsetof(miopenTensorArgument_t, buffer) == 16);

// Below 3.4, PyTorch declares the find modes itself, and would clash with
// miopen.h.
TEST(DescriptorsTest, TheVersionIsThatOfTheDeclarations) {
  std::array<size_t, 3> version = {};
  ASSERT_SUCCESS(miopenGetVersion(version.data(), &version[1], &version[2]));
  EXPECT_THAT(version, ElementsAre(3, 5, 0));
  EXPECT_THAT(version, ElementsAre(MIOPEN_VERSION_MAJOR, MIOPEN_VERSION_MINOR,
                                   MIOPEN_VERSION_PATCH));
}

TEST(DescriptorsTest, StatusesHaveTheirOwnNames) {
  EXPECT_STREQ(miopenGetErrorString(miopenStatusSuccess),
               "miopenStatusSuccess");
  EXPECT_STREQ(miopenGetErrorString(miopenStatusVersionMismatch),
               "miopenStatusVersionMismatch");
  EXPECT_STREQ(miopenGetErrorString(static_cast<miopenStatus_t>(11)),
               "Unknown error status");
}

TEST(DescriptorsTest, ATensorGivesBackWhatItWasGiven) {
  const auto owned = Describe(miopenHalf, {2, 3, 4, 5});
  miopenTensorDescriptor_t tensor = owned.get();
  const auto strides = [&] {
    std::array<int, 5> values = {};
    EXPECT_EQ(
        miopenGetTensorDescriptor(tensor, nullptr, nullptr, values.data()),
        miopenStatusSuccess);
    return values;
  };
  const int lengths[] = {2, 3, 4, 5, 6};
  EXPECT_THAT(strides(), ElementsAre(60, 20, 5, 1, 0));
  ASSERT_SUCCESS(miopenSetNdTensorDescriptorWithLayout(
      tensor, miopenHalf, miopenTensorNHWC, lengths, 4));
  EXPECT_THAT(strides(), ElementsAre(60, 1, 15, 3, 0));
  ASSERT_SUCCESS(miopenSetNdTensorDescriptorWithLayout(
      tensor, miopenHalf, miopenTensorCHWN, lengths, 4));
  EXPECT_THAT(strides(), ElementsAre(1, 40, 10, 2, 0));
  ASSERT_SUCCESS(miopenSetNdTensorDescriptorWithLayout(
      tensor, miopenHalf, miopenTensorNDHWC, lengths, 5));
  EXPECT_THAT(strides(), ElementsAre(360, 1, 90, 18, 3));

  ASSERT_SUCCESS(miopenSet4dTensorDescriptorEx(tensor, miopenDouble, 2, 3, 4, 5,
                                               100, 30, 7, 1));
  miopenDataType_t type = {};
  std::array<int, 8> v = {};
  size_t bytes = 0;
  ASSERT_SUCCESS(miopenGet4dTensorDescriptor(tensor, &type, v.data(), &v[1],
                                             &v[2], &v[3], &v[4], &v[5], &v[6],
                                             &v[7]));
  ASSERT_SUCCESS(miopenGetTensorNumBytes(tensor, &bytes));
  EXPECT_EQ(type, miopenDouble);
  EXPECT_THAT(v, ElementsAre(2, 3, 4, 5, 100, 30, 7, 1));
  EXPECT_EQ(bytes, 8 * (100 + 60 + 21 + 5));
}

TEST(DescriptorsTest, ABadTensorLeavesTheOldOne) {
  const auto owned = Describe(miopenFloat, {2, 3});
  miopenTensorDescriptor_t tensor = owned.get();
  const int lengths[] = {2, 3, 4, 5, 6, 7};
  const size_t huge[] = {size_t{1} << 40, size_t{1} << 40};
  EXPECT_TRUE(Refused(
      miopenSetTensorDescriptor(tensor, miopenFloat, 4, nullptr, nullptr),
      miopenStatusInvalidValue, "null"));
  EXPECT_TRUE(Refused(
      miopenSetTensorDescriptor(tensor, miopenFloat, 0, lengths, nullptr),
      miopenStatusInvalidValue, "rank is 0"));
  EXPECT_TRUE(Refused(
      miopenSetTensorDescriptor(tensor, miopenFloat, 6, lengths, nullptr),
      miopenStatusNotImplemented, "rank is 6"));
  EXPECT_TRUE(
      Refused(miopenSet4dTensorDescriptor(tensor, miopenFloat, 1, 0, 1, 1),
              kBad, "a length is 0"));
  EXPECT_TRUE(Refused(miopenSet4dTensorDescriptorEx(tensor, miopenFloat, 1, 1,
                                                    1, 1, 1, -1, 1, 1),
                      kBad, "a stride is -1"));
  EXPECT_TRUE(Refused(miopenSet4dTensorDescriptor(
                          tensor, static_cast<miopenDataType_t>(4), 1, 1, 1, 1),
                      kBad, "type is 4"));
  EXPECT_TRUE(Refused(
      miopenSetTensorDescriptorV2(tensor, miopenFloat, 2, huge, nullptr), kBad,
      "overflow"));
  EXPECT_TRUE(Refused(miopenSetNdTensorDescriptorWithLayout(
                          tensor, miopenFloat, miopenTensorNHWC, lengths, 5),
                      kBad, "rank is 5"));
  EXPECT_TRUE(Refused(miopenSetNdTensorDescriptorWithLayout(
                          tensor, miopenFloat, miopenTensorNCHWc4, lengths, 4),
                      miopenStatusNotImplemented, "vectorised"));
  int rank = 0;
  ASSERT_SUCCESS(miopenGetTensorDescriptorSize(tensor, &rank));
  EXPECT_EQ(rank, 2);

  ASSERT_SUCCESS(
      miopenSetTensorDescriptorV2(tensor, miopenFloat, 1, huge, nullptr));
  EXPECT_TRUE(
      Refused(miopenGetTensorDescriptor(tensor, nullptr, &rank, nullptr), kBad,
              "does not fit an int"));
}

class ConvolutionDescriptorTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_SUCCESS(miopenCreateConvolutionDescriptor(&conv_));
  }
  void TearDown() override { miopenDestroyConvolutionDescriptor(conv_); }

  miopenStatus_t Output(const Dims& x, const Dims& w) {
    return miopenGetConvolutionForwardOutputDim(
        conv_, Describe(miopenFloat, x).get(), Describe(miopenFloat, w).get(),
        y_.data(), &y_[1], &y_[2], &y_[3]);
  }

  miopenConvolutionDescriptor_t conv_ = nullptr;
  std::array<int, 4> y_ = {};
};

TEST_F(ConvolutionDescriptorTest, InitResetsEverything) {
  ASSERT_SUCCESS(miopenSetConvolutionGroupCount(conv_, 4));
  ASSERT_SUCCESS(miopenSetConvolutionAttribute(
      conv_, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC, 1));
  ASSERT_SUCCESS(
      miopenSetConvolutionFindMode(conv_, miopenConvolutionFindModeFast));
  ASSERT_SUCCESS(miopenInitConvolutionDescriptor(conv_, miopenDepthwise, 1, 2,
                                                 3, 4, 5, 6));
  miopenConvolutionMode_t mode = miopenTranspose;
  miopenConvolutionFindMode_t find_mode = miopenConvolutionFindModeNormal;
  std::array<int, 8> v = {};
  ASSERT_SUCCESS(miopenGetConvolutionDescriptor(conv_, &mode, v.data(), &v[1],
                                                &v[2], &v[3], &v[4], &v[5]));
  ASSERT_SUCCESS(miopenGetConvolutionGroupCount(conv_, &v[6]));
  ASSERT_SUCCESS(miopenGetConvolutionAttribute(
      conv_, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC, &v[7]));
  ASSERT_SUCCESS(miopenGetConvolutionFindMode(conv_, &find_mode));
  EXPECT_THAT(v, ElementsAre(1, 2, 3, 4, 5, 6, 1, 0));
  EXPECT_EQ(mode, miopenConvolution);
  EXPECT_EQ(find_mode, miopenConvolutionFindModeDynamicHybrid);
}

TEST_F(ConvolutionDescriptorTest, GivesOutputSizes) {
  ASSERT_SUCCESS(miopenInitConvolutionDescriptor(conv_, miopenConvolution, 1, 0,
                                                 2, 1, 1, 3));
  ASSERT_SUCCESS(Output({2, 3, 10, 5}, {7, 3, 3, 3}));
  EXPECT_THAT(y_, ElementsAre(2, 7, 5, 1));  // The filter is wider than x.

  ASSERT_SUCCESS(miopenInitConvolutionDescriptor(conv_, miopenTranspose, 1, 0,
                                                 2, 2, 1, 1));
  ASSERT_SUCCESS(miopenSetConvolutionGroupCount(conv_, 2));
  ASSERT_SUCCESS(miopenSetTransposeConvOutputPadding(conv_, 1, 0));
  ASSERT_SUCCESS(Output({2, 4, 5, 5}, {4, 3, 3, 3}));
  EXPECT_THAT(y_, ElementsAre(2, 6, 10, 11));
  ASSERT_SUCCESS(miopenSetTransposeConvOutputPadding(conv_, 2, 0));
  EXPECT_TRUE(Refused(Output({2, 4, 5, 5}, {4, 3, 3, 3}), kBad,
                      "less than the stride"));
  ASSERT_SUCCESS(miopenInitConvolutionDescriptor(conv_, miopenTranspose, 1, 0,
                                                 1, 1, 1, 1));
  EXPECT_TRUE(
      Refused(Output({1, 1, 1, 1}, {1, 1, 2, 2}), kBad, "y would be 1x1x0x2"));
}

TEST_F(ConvolutionDescriptorTest, RefusesAsMiopenDoes) {
  EXPECT_TRUE(Refused(miopenInitConvolutionDescriptor(conv_, miopenConvolution,
                                                      -1, 0, 1, 1, 1, 1),
                      kBad, "a pad is -1"));
  EXPECT_TRUE(Refused(miopenInitConvolutionDescriptor(conv_, miopenConvolution,
                                                      0, 0, 1, 0, 1, 1),
                      kBad, "a stride is 0"));
  EXPECT_TRUE(Refused(miopenInitConvolutionDescriptor(conv_, miopenConvolution,
                                                      0, 0, 1, 1, 0, 1),
                      kBad, "a dilation is 0"));
  EXPECT_TRUE(
      Refused(miopenSetConvolutionGroupCount(conv_, 0), kBad, "groups is 0"));
  EXPECT_TRUE(Refused(miopenSetConvolutionAttribute(
                          conv_, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC, -1),
                      kBad, "value is -1"));
  ASSERT_SUCCESS(miopenSetConvolutionAttribute(
      conv_, MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL, -1));
  const int ones[] = {1, 1, 1};
  ASSERT_SUCCESS(miopenInitConvolutionNdDescriptor(conv_, 3, ones, ones, ones,
                                                   miopenConvolution));
  EXPECT_TRUE(Refused(Output({1, 1, 4, 4, 4}, {1, 1, 1, 1, 1}),
                      miopenStatusUnknownError, "use the Nd function"));
}

}  // namespace
}  // namespace kiln::test
