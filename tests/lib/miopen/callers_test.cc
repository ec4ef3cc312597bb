// The call sequences of PyTorch, XLA and MIGraphX.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"
#include "tests/support/random_problem.h"

extern "C" miopenStatus_t
miopenHiddenSetConvolutionFindMode(  // NOLINT(readability-identifier-naming)
    miopenConvolutionDescriptor_t conv, int mode);

namespace kiln::test {
namespace {

using Residual = reference::FusionOptions::Residual;

constexpr float kOne = 1;
constexpr float kZero = 0;

// Each in every direction that it has.
std::vector<Convolution> Layers() {
  constexpr Packed kLast = Packed::kChannelsLast;
  const Convolution shapes[] = {
      // Its weight gradient is a long sum with few outputs, which needs
      // workspace.
      {.batch = 8,
       .in_channels = 3,
       .out_channels = 4,
       .input = {40, 40},
       .filter = {3},
       .pad = {1}},
      // dx is a row and a column larger than dy implies.
      {.type = DataType::kFp16,
       .batch = 2,
       .in_channels = 16,
       .out_channels = 24,
       .input = {10, 12},
       .filter = {3},
       .stride = {2},
       .pad = {1},
       .x_layout = kLast,
       .w_layout = kLast,
       .y_layout = kLast},
      {.type = DataType::kBf16,
       .in_channels = 6,
       .out_channels = 6,
       .groups = 6,
       .input = {7, 7},
       .filter = {3, 1},
       .dilation = {2}},
      {.in_channels = 2,
       .out_channels = 3,
       .input = {4, 5, 6},
       .filter = {2, 3, 1},
       .stride = {1, 2, 1}},
      {.in_channels = 4,
       .out_channels = 6,
       .groups = 2,
       .input = {3, 4},
       .filter = {3},
       .stride = {2},
       .pad = {1},
       .transposed = true,
       .output_pad = {1, 0}},
      {.type = DataType::kInt8,
       .in_channels = 8,
       .out_channels = 5,
       .input = {6, 6},
       .filter = {3}}};
  std::vector<Convolution> layers;
  for (Convolution layer : shapes) {
    for (int direction = 0; direction < (layer.type == DataType::kInt8 ? 1 : 3);
         ++direction) {
      layer.direction = static_cast<Direction>(direction);
      layers.push_back(layer);
    }
  }
  return layers;
}

std::vector<Convolution> FloatForwardLayers() {
  std::vector<Convolution> layers = Layers();
  std::erase_if(layers, [](const Convolution& layer) {
    return layer.direction != Direction::kForward ||
           layer.type == DataType::kInt8;
  });
  return layers;
}

void PrepareAsPyTorch(miopenHandle_t handle, const Client& c) {
  ASSERT_SUCCESS(miopenSetStream(handle, nullptr));
  ASSERT_SUCCESS(miopenSetConvolutionAttribute(
      c.conv, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC, 1));
  ASSERT_SUCCESS(miopenSetConvolutionAttribute(
      c.conv, MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE, miopenMathPedantic));
  ASSERT_SUCCESS(
      miopenSetConvolutionFindMode(c.conv, miopenConvolutionFindModeNormal));
}

TEST(PyTorchTest, FindsOnceAndFallsBackToAlgorithmZero) {
  const auto handle = MakeHandle();
  size_t largest = 0;
  for (const Convolution& layer : Layers()) {
    SCOPED_TRACE(ToString(layer));
    const Client c(layer);
    PrepareAsPyTorch(handle.get(), c);
    size_t bytes = 0;
    GetWorkspaceSize(handle.get(), c, &bytes);
    miopenConvAlgoPerf_t best = {};
    int count = 0;
    ASSERT_SUCCESS(Find(handle.get(), c, 1, &count, &best, WorkspaceOf(bytes)));
    EXPECT_TRUE(c.IsUntouched());
    EXPECT_EQ(count, 1);
    EXPECT_GT(best.time, 0);
    EXPECT_LE(best.memory, bytes);
    largest = std::max(largest, best.memory);

    // Another thread's handle has seen no Find.
    ASSERT_SUCCESS(Convolve(MakeHandle().get(), c, best.fwd_algo,
                            WorkspaceOf(best.memory)));
    EXPECT_EQ(c.Failure(), "");
    ASSERT_SUCCESS(Convolve(handle.get(), c, 0));
    EXPECT_EQ(c.Failure(), "");
  }
  EXPECT_GT(largest, 0);
}

TEST(PyTorchTest, UsesImmediateModeAndFallsBackToNoWorkspace) {
  const auto handle = MakeHandle();
  for (const Convolution& layer : Layers()) {
    SCOPED_TRACE(ToString(layer));
    const Client c(layer);
    PrepareAsPyTorch(handle.get(), c);
    const std::vector<miopenConvSolution_t> solutions =
        GetSolutions(handle.get(), c);
    EXPECT_LE(solutions.size(), 10);
    EXPECT_TRUE(
        std::ranges::is_sorted(solutions, {}, &miopenConvSolution_t::time));
    EXPECT_GT(std::ranges::count(solutions, size_t{0},
                                 &miopenConvSolution_t::workspace_size),
              0);
    for (const miopenConvSolution_t& solution : solutions) {
      ASSERT_SUCCESS(Immediate(handle.get(), c, solution.solution_id,
                               WorkspaceOf(solution.workspace_size)));
      EXPECT_EQ(c.Failure(solution.algorithm), "");
    }
  }
}

// As earlier PyTorch, XLA and MIGraphX all do.
void RunFusionPlan(miopenHandle_t handle, const Client& c, bool has_bias,
                   const Fusion& fusion) {
  miopenFusionPlanDescriptor_t plan = nullptr;
  miopenOperatorArgs_t args = nullptr;
  miopenFusionOpDescriptor_t op = nullptr;
  ASSERT_SUCCESS(miopenCreateFusionPlan(&plan, miopenVerticalFusion, c.x_desc));
  ASSERT_SUCCESS(miopenCreateOpConvForward(plan, &op, c.conv, c.w_desc));
  if (has_bias) {
    ASSERT_SUCCESS(miopenCreateOpBiasForward(plan, &op, c.bias_desc));
  }
  ASSERT_SUCCESS(miopenCreateOpActivationForward(
      plan, &op, static_cast<miopenActivationMode_t>(fusion.activation)));
  int count = 0;
  miopenConvFwdAlgorithm_t algorithm = {};
  size_t bytes = 0;
  ASSERT_SUCCESS(
      miopenFusionPlanConvolutionGetAlgo(plan, 1, &count, &algorithm));
  ASSERT_SUCCESS(miopenFusionPlanConvolutionSetAlgo(plan, algorithm));
  ASSERT_SUCCESS(
      miopenFusionPlanGetWorkSpaceSize(handle, plan, &bytes, algorithm));
  ASSERT_SUCCESS(miopenCompileFusionPlan(handle, plan));

  ASSERT_SUCCESS(miopenCreateOperatorArgs(&args));
  ASSERT_SUCCESS(miopenSetOpArgsActivForward(args, op, &kOne, &kZero, fusion.a,
                                             fusion.b, fusion.g));
  ASSERT_SUCCESS(miopenFusionPlanGetOp(plan, 0, &op));
  ASSERT_SUCCESS(miopenSetOpArgsConvForward(args, op, &kOne, &kZero, c.w));
  if (has_bias) {
    ASSERT_SUCCESS(miopenFusionPlanGetOp(plan, 1, &op));
    ASSERT_SUCCESS(miopenSetOpArgsBiasForward(args, op, &kOne, &kZero, c.bias));
  }
  ASSERT_SUCCESS(miopenExecuteFusionPlan(handle, plan, c.x_desc, c.x, c.y_desc,
                                         c.y, args));
  EXPECT_EQ(c.Failure(), "");
  ASSERT_SUCCESS(miopenExecuteFusionPlan_v2(handle, plan, c.x_desc, c.x,
                                            c.y_desc, c.y, args,
                                            Allocate(bytes), bytes));
  EXPECT_EQ(c.Failure(), "");
  ASSERT_SUCCESS(miopenDestroyOperatorArgs(args));
  ASSERT_SUCCESS(miopenDestroyFusionPlan(plan));
}

TEST(AllThreeTest, RunFusionPlans) {
  const auto handle = MakeHandle();
  for (const Convolution& layer : FloatForwardLayers()) {
    for (const bool has_bias : {false, true}) {
      const Fusion fusion = {
          .activation = has_bias ? Activation::kRelu : Activation::kTanh,
          .a = 0.5,
          .b = 2};
      RunFusionPlan(
          handle.get(),
          Client(layer, {.fusion = {{fusion, Residual::kNone, has_bias}}}),
          has_bias, fusion);
    }
  }
}

TEST(XlaTest, AsksForShapesAndThenRunsEachSolution) {
  miopenHandle_t handle = nullptr;
  ASSERT_SUCCESS(miopenCreateWithStream(&handle, nullptr));
  const auto allocate = [](void*, size_t) -> void* {
    ADD_FAILURE() << "Kiln allocates no device memory";
    return nullptr;
  };
  ASSERT_SUCCESS(
      miopenSetAllocator(handle, allocate, [](void*, void*) {}, nullptr));
  for (const Convolution& layer : Layers()) {
    SCOPED_TRACE(ToString(layer));
    const Client c(layer);
    int axes = 0;
    ASSERT_SUCCESS(miopenGetConvolutionNdDescriptor(c.conv, 0, &axes, nullptr,
                                                    nullptr, nullptr, nullptr));
    int spatial = 0;
    ASSERT_SUCCESS(miopenGetConvolutionSpatialDim(c.conv, &spatial));
    EXPECT_EQ(spatial, std::ssize(layer.input));
    if (layer.transposed) {
      ASSERT_SUCCESS(miopenSetTransposeConvOutputPadding(c.conv, 1, 0));
    }
    int rank = 0;
    std::vector<int> lengths(axes + 2);
    ASSERT_SUCCESS(miopenGetConvolutionNdForwardOutputDim(
        c.conv, c.x_desc, c.w_desc, &rank, lengths.data()));
    EXPECT_EQ(rank, axes + 2);
    EXPECT_TRUE(
        std::ranges::equal(lengths, c.operands.problem().y().lengths()));
    for (const miopenConvSolution_t& solution : GetSolutions(handle, c)) {
      size_t bytes = 1;
      ASSERT_SUCCESS(
          GetSolutionWorkspaceSize(handle, c, solution.solution_id, &bytes));
      EXPECT_EQ(bytes, solution.workspace_size);
      ASSERT_SUCCESS(
          Immediate(handle, c, solution.solution_id, WorkspaceOf(bytes)));
      EXPECT_EQ(c.Failure(solution.algorithm), "");
    }
  }
  ASSERT_SUCCESS(miopenDestroy(handle));
}

TEST(XlaTest, FusesASideInputOrRunsThePassesInTurn) {
  const auto owned = MakeHandle();
  miopenHandle_t handle = owned.get();
  const Fusion fusion = {.scale = 0.5,
                         .residual_scale = -2,
                         .activation = Activation::kLeakyRelu,
                         .a = 0.25};
  const auto activation = MakeActivation(fusion);
  for (const Convolution& layer : FloatForwardLayers()) {
    SCOPED_TRACE(ToString(layer));
    for (const Residual residual :
         {Residual::kNone, Residual::kSeparate, Residual::kInPlace}) {
      const Client c(layer, {.fusion = {{fusion, residual, true}}});
      ASSERT_SUCCESS(miopenConvolutionBiasActivationForward(
          handle, &fusion.scale, c.x_desc, c.x, c.w_desc, c.w, c.conv,
          miopenConvolutionFwdAlgoDirect, nullptr, 0,
          residual == Residual::kNone ? &kZero : &fusion.residual_scale,
          c.y_desc, residual == Residual::kSeparate ? c.z : c.y, c.bias_desc,
          c.bias, activation.get(), c.y_desc, c.y));
      EXPECT_EQ(c.Failure(), "");
    }
    // On small integers, the roundings between the passes change nothing.
    const Client c(layer, {.small_integers = true,
                           .fusion = {{fusion, Residual::kSeparate, true}}});
    for (const bool uses_op_tensor : {false, true}) {
      ASSERT_SUCCESS(Convolve(handle, c, 0));
      ASSERT_SUCCESS(miopenOpTensor(handle, miopenTensorOpAdd, &fusion.scale,
                                    c.y_desc, c.y, &fusion.residual_scale,
                                    c.y_desc, c.z, &kZero, c.y_desc, c.y));
      ASSERT_SUCCESS(
          uses_op_tensor
              ? miopenOpTensor(handle, miopenTensorOpAdd, &kZero, c.y_desc, c.y,
                               &kOne, c.bias_desc, c.bias, &kOne, c.y_desc, c.y)
              : miopenConvolutionForwardBias(handle, &kOne, c.bias_desc, c.bias,
                                             &kZero, c.y_desc, c.y));
      ASSERT_SUCCESS(miopenActivationForward(handle, activation.get(), &kOne,
                                             c.y_desc, c.y, &kZero, c.y_desc,
                                             c.y));
      EXPECT_EQ(c.Failure(), "");
    }
  }
}

TEST(XlaTest, SumsABiasGradient) {
  const Client c(
      {.direction = Direction::kBackwardWeights,
       .batch = 3,
       .in_channels = 1,
       .out_channels = 37,
       .input = {5, 9},
       .filter = {1}},
      {.fusion = {{{.scale = 2, .residual_scale = 3}, Residual::kInPlace}},
       .bias_gradient = true});
  const float alpha = 2;
  const float beta = 3;
  ASSERT_SUCCESS(miopenConvolutionBackwardBias(
      MakeHandle().get(), &alpha, c.y_desc, c.y, &beta, c.bias_desc, c.w));
  EXPECT_EQ(c.Failure(), "");
}

TEST(MigraphxTest, SavesASolutionAndRunsItLater) {
  for (const Convolution& layer : Layers()) {
    SCOPED_TRACE(ToString(layer));
    std::string saved;
    size_t found_bytes = 0;
    {
      const auto handle = MakeHandle();
      const Client c(layer);
      ASSERT_SUCCESS(miopenHiddenSetConvolutionFindMode(c.conv, 1));
      size_t bytes = 0;
      ASSERT_SUCCESS(GetWorkspaceSize(handle.get(), c, &bytes));
      miopenFindOptions_t options = nullptr;
      ASSERT_SUCCESS(miopenCreateFindOptions(&options));
      ASSERT_SUCCESS(miopenSetFindOptionTuning(options, 1));
      ASSERT_SUCCESS(miopenSetFindOptionPreallocatedWorkspace(
          options, Allocate(bytes), bytes));
      ASSERT_SUCCESS(miopenSetFindOptionPreallocatedTensor(
          options, miopenTensorConvolutionX, c.x));
      const auto solution = FindSolution(handle.get(), c, options);
      ASSERT_SUCCESS(miopenDestroyFindOptions(options));
      ASSERT_SUCCESS(
          miopenGetSolutionWorkspaceSize(solution.get(), &found_bytes));
      saved = Saved(solution.get());
    }
    miopenSolution_t solution = nullptr;
    ASSERT_SUCCESS(miopenLoadSolution(&solution, saved.data(), saved.size()));
    EXPECT_EQ(Saved(solution), saved);
    const Client c(layer);
    ASSERT_SUCCESS(
        RunSolution(MakeHandle().get(), solution, c, WorkspaceOf(found_bytes)));
    EXPECT_EQ(c.Failure(), "");
    ASSERT_SUCCESS(miopenDestroySolution(solution));
  }
}

}  // namespace
}  // namespace kiln::test
