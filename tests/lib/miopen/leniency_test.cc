// Calls that look wrong, but that MIOpen accepts and its callers make, and the
// few such calls on which Kiln differs on purpose.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "bench/reference/operands.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using Residual = reference::FusionOptions::Residual;

constexpr miopenStatus_t kBad = miopenStatusBadParm;
constexpr float kOne = 1;
constexpr float kZero = 0;

// y is 2x4x3x3.
Convolution Layer() {
  return {.batch = 2,
          .in_channels = 3,
          .out_channels = 4,
          .input = {5, 5},
          .filter = {3}};
}

// Memory that a call may use, with these values in it.
std::span<float> Floats(std::initializer_list<float> values) {
  auto* const data =
      static_cast<float*>(Allocate(values.size() * sizeof(float)));
  std::ranges::copy(values, data);
  return {data, values.size()};
}

class LeniencyTest : public testing::Test {
 protected:
  struct Bias {
    miopenTensorDescriptor_t descriptor;
    const void* data;
  };

  // Runs a fusion plan of the convolution, these biases and a ReLU. As some
  // callers do, it passes a beta of 1 for all but the convolution.
  miopenStatus_t Fuse(const Client& c, std::initializer_list<Bias> biases,
                      float alpha = 1) {
    miopenFusionPlanDescriptor_t plan = nullptr;
    miopenOperatorArgs_t args = nullptr;
    miopenFusionOpDescriptor_t op = nullptr;
    const auto expect = [](miopenStatus_t status) { ASSERT_SUCCESS(status); };
    expect(miopenCreateOperatorArgs(&args));
    expect(miopenCreateFusionPlan(&plan, miopenVerticalFusion, c.x_desc));
    expect(miopenCreateOpConvForward(plan, &op, c.conv, c.w_desc));
    expect(miopenSetOpArgsConvForward(args, op, &alpha, &kZero, c.w));
    for (auto [descriptor, data] : biases) {
      expect(miopenCreateOpBiasForward(plan, &op, descriptor));
      expect(miopenSetOpArgsBiasForward(args, op, &kOne, &kOne, data));
    }
    expect(miopenCreateOpActivationForward(plan, &op, miopenActivationRELU));
    expect(miopenSetOpArgsActivForward(args, op, &kOne, &kOne, 0, 0, 0));
    miopenStatus_t status = miopenCompileFusionPlan(handle_, plan);
    if (status == miopenStatusSuccess) {
      status = miopenExecuteFusionPlan_v2(handle_, plan, c.x_desc, c.x,
                                          c.y_desc, c.y, args, nullptr, 64);
    }
    miopenDestroyOperatorArgs(args);
    miopenDestroyFusionPlan(plan);
    return status;
  }

  std::span<float> Activated(const Fusion& fusion,
                             std::initializer_list<float> values) {
    const std::span<float> y = Floats(values);
    const auto row = Describe(miopenFloat, {static_cast<int64_t>(y.size())});
    EXPECT_EQ(miopenActivationForward(handle_, MakeActivation(fusion).get(),
                                      &kOne, row.get(), y.data(), &kZero,
                                      row.get(), y.data()),
              miopenStatusSuccess);
    return y;
  }

  const Owned<miopenHandle> owned_ = MakeHandle();
  miopenHandle* const handle_ = owned_.get();
};

// A Client tells the library neither the far padding nor the output padding.
TEST_F(LeniencyTest, TheSizeOfYDecidesTheFarPadding) {
  struct Case {
    int64_t filter, stride, dilation, pad, x, y, pad_end;
    bool transposed = false;
  };
  const Case cases[] = {
      // ONNX Runtime's ConvTranspose with SAME padding.
      {3, 2, 1, 0, 16, 8, 1},
      {5, 2, 1, 1, 16, 8, 2},
      // PyTorch's ConvTranspose2d(dilation=2, output_padding=1).
      {3, 1, 2, 0, 13, 8, -1},
      // Far longer and far shorter.
      {3, 2, 1, 1, 6, 9, 12},
      {3, 3, 1, 1, 20, 1, -18},
      // In the transposed mode, the formula gives 7.
      {3, 2, 1, 1, 4, 2, 6, true},
      {3, 2, 1, 1, 4, 12, -4, true}};
  for (const Case& sizes : cases) {
    for (const int direction : {0, 1, 2}) {
      const Convolution layer = {.direction = static_cast<Direction>(direction),
                                 .in_channels = 2,
                                 .out_channels = 3,
                                 .input = {sizes.x, sizes.x},
                                 .filter = {sizes.filter},
                                 .stride = {sizes.stride},
                                 .dilation = {sizes.dilation},
                                 .pad = {sizes.pad},
                                 .pad_end = {sizes.pad_end},
                                 .transposed = sizes.transposed};
      SCOPED_TRACE(ToString(layer));
      const Client c(layer);
      ASSERT_EQ(c.operands.problem().y().lengths().back(), sizes.y);
      ASSERT_SUCCESS(Convolve(handle_, c, 0));
      EXPECT_EQ(c.Failure(), "");

      const std::string saved = Saved(FindSolution(handle_, c).get());
      miopenSolution_t loaded = nullptr;
      ASSERT_SUCCESS(miopenLoadSolution(&loaded, saved.data(), saved.size()));
      ASSERT_SUCCESS(miopenDestroySolution(loaded));
      for (const miopenConvSolution_t& solution : GetSolutions(handle_, c)) {
        ASSERT_SUCCESS(Immediate(handle_, c, solution.solution_id,
                                 WorkspaceOf(solution.workspace_size)));
        EXPECT_EQ(c.Failure(solution.algorithm), "");
      }
    }
  }
}

TEST_F(LeniencyTest, AnInputMayOverlapItself) {
  Convolution layer = Layer();
  layer.x_layout = Dims{1, 2, 3, 1};
  const Client c(layer);
  ASSERT_SUCCESS(Convolve(handle_, c, 0));
  EXPECT_EQ(c.Failure(), "");
}

TEST_F(LeniencyTest, ANullWorkspaceIsNoneWhateverItsSize) {
  const Client c({.direction = Direction::kBackwardWeights,
                  .batch = 8,
                  .in_channels = 3,
                  .out_channels = 4,
                  .input = {40, 40},
                  .filter = {3}});
  const Workspace null = {nullptr, 1 << 22};
  const miopenConvSolution_t best = GetSolutions(handle_, c).at(0);
  ASSERT_GT(best.workspace_size, 0);
  EXPECT_TRUE(Refused(Immediate(handle_, c, best.solution_id, null), kBad,
                      "the workspace has 0 bytes"));

  miopenConvAlgoPerf_t found = {};
  int count = 0;
  ASSERT_SUCCESS(Find(handle_, c, 1, &count, &found, null));
  EXPECT_EQ(found.memory, 0);
  ASSERT_SUCCESS(Convolve(handle_, c, 0, null));
  EXPECT_EQ(c.Failure(), "");

  miopenFindOptions_t options = nullptr;
  ASSERT_SUCCESS(miopenCreateFindOptions(&options));
  ASSERT_SUCCESS(
      miopenSetFindOptionPreallocatedWorkspace(options, null.data, null.size));
  const auto solution = FindSolution(handle_, c, options);
  ASSERT_SUCCESS(miopenDestroyFindOptions(options));
  ASSERT_SUCCESS(RunSolution(handle_, solution.get(), c, null));
  EXPECT_EQ(c.Failure(miopenConvolutionAlgoWinograd), "");
}

TEST_F(LeniencyTest, GetSolutionNeedsNeitherOfItsOutputs) {
  const Client c(Layer());
  const auto get = [&](size_t capacity, size_t* count,
                       miopenConvSolution_t* solutions) {
    return miopenConvolutionForwardGetSolution(handle_, c.w_desc, c.x_desc,
                                               c.conv, c.y_desc, capacity,
                                               count, solutions);
  };
  size_t count = 7;
  miopenConvSolution_t solution = {};
  ASSERT_SUCCESS(get(0, &count, &solution));
  EXPECT_EQ(count, 0);
  EXPECT_EQ(solution.solution_id, 0);
  ASSERT_SUCCESS(get(1, &count, nullptr));
  EXPECT_EQ(count, 1);
  ASSERT_SUCCESS(get(1, nullptr, &solution));
  EXPECT_EQ(solution.solution_id, GetSolutions(handle_, c).at(0).solution_id);
  ASSERT_SUCCESS(miopenConvolutionBackwardDataGetSolution(
      handle_, c.y_desc, c.w_desc, c.conv, c.x_desc, 1, nullptr, nullptr));
  ASSERT_SUCCESS(miopenConvolutionBackwardWeightsGetSolution(
      handle_, c.y_desc, c.x_desc, c.conv, c.w_desc, 1, nullptr, nullptr));
}

TEST_F(LeniencyTest, AFusionBiasHasThreeSpellings) {
  const Fusion fusion = {.scale = 2, .activation = Activation::kRelu};
  const Client c(Layer(), {.fusion = {{fusion, Residual::kNone, true}}});
  for (const Dims& lengths : {Dims{1, 4, 1, 1}, Dims{4}, Dims{4, 1, 1, 1}}) {
    ASSERT_SUCCESS(Fuse(c, {{Describe(miopenFloat, lengths).get(), c.bias}},
                        fusion.scale));
    EXPECT_EQ(c.Failure(), "");
  }
  EXPECT_TRUE(Refused(Fuse(c, {{Describe(miopenFloat, {3}).get(), c.bias}}),
                      kBad, "the bias is 3, but must be 1x4x1x1"));
}

TEST_F(LeniencyTest, AFusionBiasOfTheShapeOfYIsAResidual) {
  const Fusion relu = {.activation = Activation::kRelu};
  Convolution layer = Layer();
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    layer.y_layout = layout;
    const Client alone(layer, {.fusion = {{relu, Residual::kSeparate}}});
    ASSERT_SUCCESS(Fuse(alone, {{alone.y_desc, alone.z}}));
    EXPECT_EQ(alone.Failure(), "");

    const Client c(layer, {.fusion = {{relu, Residual::kSeparate, true}}});
    ASSERT_SUCCESS(Fuse(c, {{c.y_desc, c.z}, {c.bias_desc, c.bias}}));
    EXPECT_EQ(c.Failure(), "");
    ASSERT_SUCCESS(Fuse(c, {{c.bias_desc, c.bias}, {c.y_desc, c.z}}));
    EXPECT_EQ(c.Failure(), "");
  }
}

// On this status, callers run the operations one by one.
TEST_F(LeniencyTest, ABiasThatCannotBeFusedIsAnUnsupportedOp) {
  const Client c(Layer(), {.fusion = {{{}, Residual::kSeparate, true}}});
  const auto plane = Describe(miopenFloat, {1, 4, 3, 3});
  EXPECT_TRUE(Refused(Fuse(c, {{plane.get(), c.z}}), miopenStatusUnsupportedOp,
                      "a bias is 1x4x3x3"));
  EXPECT_TRUE(Refused(Fuse(c, {{c.bias_desc, c.bias}, {c.bias_desc, c.bias}}),
                      miopenStatusUnsupportedOp, "only one packed bias"));
  const auto channels_last =
      Describe(miopenFloat, {2, 4, 3, 3}, {36, 1, 12, 4});
  EXPECT_TRUE(Refused(Fuse(c, {{channels_last.get(), c.z}}),
                      miopenStatusUnsupportedOp, "y's lengths and layout"));
  EXPECT_TRUE(c.IsUntouched());
}

TEST_F(LeniencyTest, ForwardBiasBroadcasts) {
  const auto y_desc = Describe(miopenFloat, {2, 2, 1, 2});
  const auto added = [&](const Dims& lengths) {
    const std::span<float> y = Floats({0, 1, 2, 3, 4, 5, 6, 7});
    EXPECT_EQ(miopenConvolutionForwardBias(handle_, &kOne,
                                           Describe(miopenFloat, lengths).get(),
                                           Floats({10, 20, 30, 40}).data(),
                                           &kZero, y_desc.get(), y.data()),
              miopenStatusSuccess);
    return std::vector(y.begin(), y.end());
  };
  EXPECT_THAT(added({1, 2, 1, 2}), ElementsAre(10, 21, 32, 43, 14, 25, 36, 47));
  EXPECT_THAT(added({1, 1, 1, 1}), ElementsAre(10, 11, 12, 13, 14, 15, 16, 17));
}

TEST_F(LeniencyTest, PackedOperandsNeedOnlyHaveAsManyElements) {
  const auto row = Describe(miopenFloat, {6});
  const auto wide = Describe(miopenFloat, {1, 2, 3});
  const auto tall = Describe(miopenFloat, {3, 2}, {1, 3});
  const std::span<float> a = Floats({1, -2, 3, -4, 5, -6});
  const std::span<float> c = Floats({0, 0, 0, 0, 0, 0});
  const auto abs = MakeActivation({.activation = Activation::kAbs});
  ASSERT_SUCCESS(miopenActivationForward(handle_, abs.get(), &kOne, wide.get(),
                                         a.data(), &kZero, tall.get(),
                                         c.data()));
  EXPECT_THAT(std::vector(c.begin(), c.end()), ElementsAre(1, 2, 3, 4, 5, 6));
  ASSERT_SUCCESS(miopenOpTensor(handle_, miopenTensorOpAdd, &kOne, row.get(),
                                c.data(), &kOne, tall.get(), a.data(), &kZero,
                                wide.get(), c.data()));
  EXPECT_THAT(std::vector(c.begin(), c.end()), ElementsAre(2, 0, 6, 0, 10, 0));

  const auto with_gaps = Describe(miopenFloat, {3}, {2});
  EXPECT_TRUE(Refused(
      miopenActivationForward(handle_, abs.get(), &kOne, with_gaps.get(),
                              a.data(), &kZero,
                              Describe(miopenFloat, {1, 3}).get(), c.data()),
      kBad, "x is 3, but y is 1x3"));
}

TEST_F(LeniencyTest, RunSolutionPassesOverOtherTensors) {
  const Client c(Layer());
  const auto solution = FindSolution(handle_, c);
  miopenTensorArgument_t tensors[] = {
      {miopenTensorConvolutionX, nullptr, c.x},
      {miopenTensorArgumentIdInvalid, nullptr, nullptr},
      {miopenTensorConvolutionW, nullptr, c.w},
      {miopenTensorConvolutionY, nullptr, c.y},
      {miopenTensorArgumentIdInvalid, nullptr, c.x}};
  // MIOpen's header has this id, and Kiln's enum cannot hold it.
  constexpr int kOtherId = 40;
  std::memcpy(&tensors[4].id, &kOtherId, sizeof(kOtherId));
  ASSERT_SUCCESS(miopenRunSolution(handle_, solution.get(), 5, tensors,
                                   Allocate(1 << 16), 1 << 16));
  EXPECT_EQ(c.Failure(miopenConvolutionAlgoWinograd), "");
}

TEST_F(LeniencyTest, AProblemThatLacksATensorIsAnInvalidValue) {
  const Client c(Layer());
  miopenProblem_t problem = nullptr;
  ASSERT_SUCCESS(
      miopenCreateConvProblem(&problem, c.conv, miopenProblemDirectionForward));
  ASSERT_SUCCESS(miopenSetProblemTensorDescriptor(
      problem, miopenTensorConvolutionX, c.x_desc));
  miopenSolution_t solution = nullptr;
  EXPECT_TRUE(Refused(
      miopenFindSolutions(handle_, problem, nullptr, &solution, nullptr, 1),
      miopenStatusInvalidValue, "no descriptor for w"));
  ASSERT_SUCCESS(miopenDestroyProblem(problem));
}

TEST_F(LeniencyTest, AClampWithCrossedLimitsGivesTheLowerOne) {
  for (const float y : Activated(
           {.activation = Activation::kClamp, .a = 2, .b = 1}, {0, 1.5, 3})) {
    EXPECT_EQ(y, 2);
  }
}

TEST_F(LeniencyTest, TheDeliberateDifferencesStay) {
  EXPECT_TRUE(std::isnan(
      Activated({.activation = Activation::kClippedRelu, .a = 6}, {NAN})[0]));
  EXPECT_NEAR(Activated({.activation = Activation::kPower, .b = 1, .g = 0.5},
                        {1e-8F})[0],
              1e-4, 1e-8);

  const Client c(
      {.in_channels = 2, .out_channels = 2, .input = {4, 4}, .filter = {1}});
  EXPECT_TRUE(Refused(
      miopenConvolutionForward(handle_, &kOne, c.x_desc, c.x, c.w_desc, c.w,
                               c.conv, {}, &kZero, c.y_desc, c.x, nullptr, 0),
      kBad, "y overlaps x"));
}

TEST_F(LeniencyTest, Int8MayHaveAnFp32Output) {
  const Client c({.type = DataType::kInt8,
                  .in_channels = 3,
                  .out_channels = 4,
                  .input = {5, 5},
                  .filter = {3},
                  .quantization = {.y_type = DataType::kFp32}});
  ASSERT_SUCCESS(Convolve(handle_, c, 0));
  EXPECT_EQ(c.Failure(), "");
}

}  // namespace
}  // namespace kiln::test
