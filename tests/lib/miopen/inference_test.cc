// The extensions for frameworks: solutions, prepared weights and end padding.

#include <algorithm>
#include <array>
#include <cstddef>

#include "bench/reference/operands.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;

Convolution Layer() {
  return {.in_channels = 16,
          .out_channels = 24,
          .input = {8, 8},
          .filter = {3},
          .stride = {2},
          .pad_end = {1}};
}

class InferenceTest : public testing::Test {
 protected:
  InferenceTest() {
    EXPECT_EQ(kilnSetWinograd(handle_, kilnWinogradNone), miopenStatusSuccess);
  }

  Owned<miopenSolution> Solve(const Client& c) {
    miopenSolution_t solution = nullptr;
    EXPECT_EQ(kilnCreateForwardSolution(handle_, c.conv, c.x_desc, c.w_desc,
                                        c.y_desc, &solution),
              miopenStatusSuccess);
    return {solution, miopenDestroySolution};
  }

  static kilnForwardArguments_t PlainArguments(const Client& c) {
    kilnForwardArguments_t arguments = {};
    arguments.x = c.x;
    arguments.w = c.w;
    arguments.y = c.y;
    arguments.workspace_size = 1 << 20;
    arguments.workspace = Allocate(arguments.workspace_size);
    return arguments;
  }

  const Owned<miopenHandle> owned_ = MakeHandle();
  miopenHandle* const handle_ = owned_.get();
};

TEST_F(InferenceTest, WhatIsLeftOutIsNotFused) {
  const Client c(Layer());
  const kilnForwardArguments_t arguments = PlainArguments(c);
  ASSERT_SUCCESS(kilnRunForward(handle_, Solve(c).get(), &arguments));
  EXPECT_EQ(c.Failure(), "");
}

TEST_F(InferenceTest, ABiasAResidualAndAnActivationAreFused) {
  const Fusion relu = {.activation = Activation::kRelu};
  const Client c(
      Layer(), {.fusion = {{relu, reference::FusionOptions::Residual::kSeparate,
                            true}}});
  const auto activation = MakeActivation(relu);
  kilnForwardArguments_t arguments = PlainArguments(c);
  arguments.bias = c.bias;
  arguments.residual = c.z;
  arguments.activation = activation.get();
  ASSERT_SUCCESS(kilnRunForward(handle_, Solve(c).get(), &arguments));
  EXPECT_EQ(c.Failure(), "");
}

TEST_F(InferenceTest, PreparedWeightsStandInForW) {
  // On a GPU only this solver has anything to prepare.
  kilnSetSolver(handle_, "gpu_igemm_repacked", nullptr);
  const Client c(Layer());
  const auto solution = Solve(c);
  size_t size = 0;
  ASSERT_SUCCESS(kilnGetPreparedWeightsSize(handle_, solution.get(), &size));
  ASSERT_GT(size, 0);
  void* const prepared = Allocate(size);
  EXPECT_TRUE(Refused(
      kilnPrepareWeights(handle_, solution.get(), c.w, prepared, size - 4),
      miopenStatusBadParm, "but the plan needs"));
  ASSERT_SUCCESS(
      kilnPrepareWeights(handle_, solution.get(), c.w, prepared, size));

  kilnForwardArguments_t arguments = PlainArguments(c);
  arguments.w = nullptr;
  EXPECT_TRUE(Refused(kilnRunForward(handle_, solution.get(), &arguments),
                      miopenStatusBadParm, "w is null"));
  arguments.prepared = prepared;
  arguments.prepared_size = size;
  ASSERT_SUCCESS(kilnRunForward(handle_, solution.get(), &arguments));
  EXPECT_EQ(c.Failure(), "");
}

TEST_F(InferenceTest, ABackwardSolutionIsRefused) {
  Convolution backward = Layer();
  backward.direction = Direction::kBackwardData;
  const Client c(backward);
  const kilnForwardArguments_t arguments = PlainArguments(c);
  EXPECT_TRUE(Refused(
      kilnRunForward(handle_, FindSolution(handle_, c).get(), &arguments),
      miopenStatusBadParm, "backward pass"));
  EXPECT_TRUE(c.IsUntouched());
}

TEST_F(InferenceTest, TheEndPaddingSetsTheOutputsSize) {
  const Client c(Layer());
  const auto output = [&] {
    int rank = 0;
    std::array<int, 4> lengths = {};
    EXPECT_EQ(miopenGetConvolutionNdForwardOutputDim(c.conv, c.x_desc, c.w_desc,
                                                     &rank, lengths.data()),
              miopenStatusSuccess);
    return lengths;
  };
  EXPECT_THAT(output(), ElementsAre(1, 24, 3, 3));
  const int pads[] = {1, 3};
  ASSERT_SUCCESS(kilnSetConvolutionEndPadding(c.conv, 2, pads));
  EXPECT_THAT(output(), ElementsAre(1, 24, 4, 5));

  const int negative[] = {0, -1};
  EXPECT_TRUE(Refused(kilnSetConvolutionEndPadding(c.conv, 2, negative),
                      miopenStatusBadParm, "a pad is -1"));
  EXPECT_TRUE(Refused(kilnSetConvolutionEndPadding(c.conv, 1, pads),
                      miopenStatusBadParm, "has 2 axes"));
  EXPECT_THAT(output(), ElementsAre(1, 24, 4, 5));
}

}  // namespace
}  // namespace kiln::test
