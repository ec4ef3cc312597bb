// Scaling, refusals and the extensions.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "bench/problems/command.h"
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

using testing::EndsWith;
using testing::HasSubstr;
using Residual = reference::FusionOptions::Residual;

constexpr miopenStatus_t kBad = miopenStatusBadParm;
constexpr float kOne = 1;
constexpr float kZero = 0;

// Its weight gradient is fastest with a workspace.
Convolution Layer(Direction direction = Direction::kForward) {
  return {.direction = direction,
          .batch = 8,
          .in_channels = 3,
          .out_channels = 4,
          .input = {40, 40},
          .filter = {3}};
}

class CallsTest : public testing::Test {
 protected:
  void StartLog() {
    const auto log = [](void* context, const char* command, const char* plan) {
      static_cast<CallsTest*>(context)->commands_.emplace_back(command);
      static_cast<CallsTest*>(context)->plans_.emplace_back(plan);
    };
    ASSERT_SUCCESS(kilnSetLogCallback(handle_, log, this));
  }

  const Owned<miopenHandle> owned_ = MakeHandle();
  miopenHandle* const handle_ = owned_.get();
  std::vector<std::string> commands_;
  std::vector<std::string> plans_;
};

TEST_F(CallsTest, AlphaAndBetaWorkInEveryDirection) {
  for (const Direction direction :
       {Direction::kForward, Direction::kBackwardData,
        Direction::kBackwardWeights}) {
    for (const float beta : {0.0F, -0.5F}) {
      // With a beta of 0 the output starts as NaN.
      const Client c(
          Layer(direction),
          {.fusion = {{{.scale = 3, .residual_scale = beta},
                       beta == 0 ? Residual::kNone : Residual::kInPlace}}});
      ASSERT_SUCCESS(Convolve(handle_, c, miopenConvolutionAlgoImplicitGEMM,
                              WorkspaceOf(1 << 22), 3, beta));
      EXPECT_EQ(c.Failure(), "");
    }
  }
}

TEST_F(CallsTest, EachNullPointerIsNamed) {
  const Client c(Layer());
  const char* const names[] = {"handle", "alpha", "x_desc", "x",      "w_desc",
                               "w",      "conv",  "beta",   "y_desc", "y"};
  for (int i = 0; i < 10; ++i) {
    const auto unless = [&](int position, auto* pointer) {
      return position == i ? nullptr : pointer;
    };
    EXPECT_TRUE(Refused(
        miopenConvolutionForward(
            unless(0, handle_), unless(1, &kOne), unless(2, c.x_desc),
            unless(3, c.x), unless(4, c.w_desc), unless(5, c.w),
            unless(6, c.conv), miopenConvolutionFwdAlgoGEMM, unless(7, &kZero),
            unless(8, c.y_desc), unless(9, c.y), nullptr, 0),
        kBad,
        std::string("miopenConvolutionForward: ") + names[i] + " is null"));
  }
  int count = 0;
  miopenConvAlgoPerf_t result;
  EXPECT_TRUE(Refused(Find(handle_, c, 1, nullptr, &result, {}), kBad,
                      "count is null"));
  EXPECT_TRUE(
      Refused(Find(handle_, c, 0, &count, &result, {}), kBad, "capacity is 0"));
  EXPECT_TRUE(c.IsUntouched());
}

TEST_F(CallsTest, DescriptorsThatDoNotFitAreRefused) {
  const auto with = [&](miopenTensorDescriptor_t Client::* which,
                        miopenDataType_t type, const Dims& lengths,
                        const Dims& strides = {}) {
    Client c(Layer());
    const auto wrong = Describe(type, lengths, strides);
    c.*which = wrong.get();
    // PyTorch reads the size whatever the status.
    size_t bytes = 77;
    EXPECT_NE(GetWorkspaceSize(handle_, c, &bytes), miopenStatusSuccess);
    EXPECT_EQ(bytes, 0);
    const miopenStatus_t status = Convolve(handle_, c, 0);
    EXPECT_TRUE(c.IsUntouched());
    return status;
  };
  EXPECT_TRUE(Refused(with(&Client::y_desc, miopenFloat, {8, 5, 38, 38}), kBad,
                      "y is 8x5x38x38, but"));
  EXPECT_TRUE(Refused(with(&Client::y_desc, miopenFloat, {7, 4, 38, 38}), kBad,
                      "give 8x4x38x38"));
  EXPECT_TRUE(Refused(with(&Client::y_desc, miopenFloat, {8, 4, 38, 38, 1}),
                      kBad, "y is 8x4x38x38x1"));
  EXPECT_TRUE(Refused(with(&Client::y_desc, miopenHalf, {8, 4, 38, 38}), kBad,
                      "y must be fp32"));
  EXPECT_TRUE(
      Refused(with(&Client::y_desc, miopenFloat, {8, 4, 38, 38}, {1, 1, 1, 1}),
              kBad, "overlap"));
  EXPECT_TRUE(Refused(with(&Client::w_desc, miopenFloat, {4, 2, 3, 3}), kBad,
                      "channels do not fit"));
  EXPECT_TRUE(Refused(with(&Client::w_desc, miopenHalf, {4, 3, 3, 3}), kBad,
                      "differ in type"));
  EXPECT_TRUE(Refused(with(&Client::x_desc, miopenFloat, {8, 3, 40}), kBad,
                      "need 4 dimensions"));
  EXPECT_TRUE(Refused(with(&Client::y_desc, miopenDouble, {8, 4, 38, 38}),
                      miopenStatusNotImplemented, "type 6"));
}

TEST_F(CallsTest, ASolutionNeedsItsWorkspaceAndItsId) {
  const Client c(Layer(Direction::kBackwardWeights));
  const miopenConvSolution_t best = GetSolutions(handle_, c).at(0);
  ASSERT_GT(best.workspace_size, 0);
  const Workspace short_one = WorkspaceOf(best.workspace_size - 1);
  EXPECT_TRUE(Refused(Immediate(handle_, c, best.solution_id, short_one), kBad,
                      "but the plan needs"));
  EXPECT_TRUE(Refused(
      RunSolution(handle_, FindSolution(handle_, c).get(), c, short_one), kBad,
      "but the plan needs"));
  EXPECT_TRUE(
      Refused(Immediate(handle_, c, 0, short_one), kBad, "solution_id is 0"));
  EXPECT_TRUE(c.IsUntouched());

  miopenFindOptions_t options = nullptr;
  ASSERT_SUCCESS(miopenCreateFindOptions(&options));
  ASSERT_SUCCESS(miopenSetFindOptionResultsOrder(
      options, miopenFindResultsOrderByWorkspaceSize));
  const auto solution = FindSolution(handle_, c, options);
  ASSERT_SUCCESS(miopenDestroyFindOptions(options));
  uint64_t id = 0;
  miopenConvAlgorithm_t algorithm = {};
  ASSERT_SUCCESS(miopenGetSolutionSolverId(solution.get(), &id));
  ASSERT_SUCCESS(miopenGetSolverIdConvAlgorithm(id, &algorithm));
  const std::vector<miopenConvSolution_t> listed = GetSolutions(handle_, c);
  const auto same =
      std::ranges::find(listed, id, &miopenConvSolution_t::solution_id);
  ASSERT_NE(same, listed.end());
  EXPECT_EQ(algorithm, same->algorithm);
  ASSERT_SUCCESS(Immediate(handle_, c, id, {}));
  EXPECT_EQ(c.Failure(algorithm), "");
}

TEST_F(CallsTest, FusionPlansAndPassesAreChecked) {
  const Client c(Layer(), {.fusion = {{.has_bias = true}}});
  miopenFusionPlanDescriptor_t plan = nullptr;
  miopenFusionOpDescriptor_t op = nullptr;
  miopenOperatorArgs_t args = nullptr;
  ASSERT_SUCCESS(miopenCreateOperatorArgs(&args));
  ASSERT_SUCCESS(miopenCreateFusionPlan(&plan, miopenVerticalFusion, c.x_desc));
  const auto execute = [&](miopenTensorDescriptor_t x_desc) {
    return miopenExecuteFusionPlan(handle_, plan, x_desc, c.x, c.y_desc, c.y,
                                   args);
  };
  ASSERT_SUCCESS(miopenCreateOpConvForward(plan, &op, c.conv, c.w_desc));
  EXPECT_TRUE(Refused(execute(c.x_desc), kBad, "not been compiled"));
  ASSERT_SUCCESS(miopenCompileFusionPlan(handle_, plan));
  EXPECT_TRUE(Refused(execute(c.y_desc), kBad, "x is not the plan's"));
  EXPECT_TRUE(Refused(execute(c.x_desc), kBad, "no weights"));
  EXPECT_TRUE(
      Refused(miopenSetOpArgsBiasForward(args, op, &kOne, &kZero, c.bias), kBad,
              "another kind"));
  ASSERT_SUCCESS(
      miopenCreateOpActivationForward(plan, &op, miopenActivationRELU));
  ASSERT_SUCCESS(miopenCreateOpBiasForward(plan, &op, c.bias_desc));
  EXPECT_TRUE(Refused(miopenCompileFusionPlan(handle_, plan),
                      miopenStatusUnsupportedOp, "Kiln fuses"));
  miopenDestroyFusionPlan(plan);
  miopenDestroyOperatorArgs(args);

  const auto short_bias = Describe(miopenFloat, {1, 3, 1, 1});
  EXPECT_TRUE(
      Refused(miopenConvolutionForwardBias(handle_, &kOne, short_bias.get(),
                                           c.bias, &kZero, c.y_desc, c.y),
              kBad, "the bias is 1x3x1x1, but y is 8x4x38x38"));
  EXPECT_TRUE(
      Refused(miopenActivationForward(handle_, MakeActivation({}).get(), &kOne,
                                      c.x_desc, c.x, &kZero, c.y_desc, c.y),
              kBad, "x is 8x3x40x40, but y is"));
  const auto overlapping = Describe(miopenFloat, {8, 3, 40, 40}, {1, 1, 1, 1});
  EXPECT_TRUE(Refused(
      miopenActivationForward(handle_, MakeActivation({}).get(), &kOne,
                              c.x_desc, c.x, &kZero, overlapping.get(), c.y),
      kBad, "overlap"));
  EXPECT_TRUE(
      Refused(miopenOpTensor(handle_, miopenTensorOpMul, &kOne, c.y_desc, c.y,
                             &kOne, c.x_desc, c.x, &kZero, c.y_desc, c.y),
              kBad, "b is 8x3x40x40"));
  EXPECT_TRUE(c.IsUntouched());
}

TEST_F(CallsTest, ThePolicyReachesPlansThatWereRemembered) {
  StartLog();
  const Client c(Layer(Direction::kBackwardWeights));
  const auto plan = [&] {
    EXPECT_EQ(Convolve(handle_, c, 0, WorkspaceOf(1 << 22)),
              miopenStatusSuccess);
    EXPECT_EQ(c.Failure(), "");
    return plans_.back();
  };
  const std::string first = plan();
  EXPECT_EQ(plan(), first);
  ASSERT_SUCCESS(kilnSetSolver(handle_, nullptr, "split=3"));
  EXPECT_THAT(plan(), HasSubstr("split=3"));
  EXPECT_TRUE(Refused(kilnSetSolver(handle_, "none", nullptr), kBad,
                      "solver is 'none'"));
  EXPECT_TRUE(
      Refused(kilnSetTarget(handle_, "gfx950"), kBad, "the target is gfx950"));
  EXPECT_TRUE(Refused(kilnSetThreadCount(handle_, -1), kBad, "threads is -1"));
  EXPECT_THAT(plan(), HasSubstr("split=3"));
  ASSERT_SUCCESS(kilnSetSolver(handle_, "", ""));
  ASSERT_SUCCESS(kilnSetThreadCount(handle_, 3));
  EXPECT_EQ(plan(), first);
  ASSERT_SUCCESS(kilnSetWorkspaceLimit(handle_, 0));
  EXPECT_THAT(plan(), EndsWith("workspace 0"));
}

TEST_F(CallsTest, AHandleCanBeCreatedWithAThreadCount) {
  miopenHandle_t handle = nullptr;
  EXPECT_TRUE(
      Refused(kilnCreateWithThreadCount(nullptr, 1), kBad, "handle is null"));
  EXPECT_TRUE(
      Refused(kilnCreateWithThreadCount(&handle, -1), kBad, "threads is -1"));
  EXPECT_TRUE(Refused(kilnCreateWithThreadCount(&handle, 1025), kBad,
                      "threads is 1025"));
  EXPECT_EQ(handle, nullptr);
  for (const int threads : {0, 3}) {
    ASSERT_SUCCESS(kilnCreateWithThreadCount(&handle, threads));
    const Owned<miopenHandle> owned(handle, miopenDestroy);
    int created = 0;
    int set = 0;
    ASSERT_SUCCESS(kilnGetThreadCount(handle, &created));
    ASSERT_SUCCESS(kilnSetThreadCount(handle_, threads));
    ASSERT_SUCCESS(kilnGetThreadCount(handle_, &set));
    EXPECT_EQ(created, set);
  }
}

// More problems than the handle remembers, which differ in little.
TEST_F(CallsTest, RememberedPlansAreNeverAnotherProblems) {
  const Client c(Layer(Direction::kBackwardWeights));
  const uint64_t id = GetSolutions(handle_, c).at(0).solution_id;
  const std::string solver = std::to_string(id);
  ASSERT_SUCCESS(kilnSetSolver(handle_, solver.c_str(), "split=2"));
  const auto forgetful = MakeHandle();
  for (int round = 0; round < 2; ++round) {
    for (int64_t filters = 1; filters < 1500; ++filters) {
      const auto dw = Describe(miopenFloat, {filters, 3, 3, 3});
      const auto dy = Describe(miopenFloat, {8, filters, 38, 38});
      size_t remembered = 0;
      size_t fresh = 0;
      miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
          handle_, dy.get(), c.x_desc, c.conv, dw.get(), id, &remembered);
      // Setting the policy makes a handle forget.
      ASSERT_SUCCESS(kilnSetSolver(forgetful.get(), solver.c_str(), "split=2"));
      ASSERT_SUCCESS(miopenConvolutionBackwardWeightsGetWorkSpaceSize(
          forgetful.get(), dy.get(), c.x_desc, c.conv, dw.get(), &fresh));
      ASSERT_EQ(remembered, fresh) << filters;
    }
  }
}

TEST_F(CallsTest, TheLogGivesCommandsThatTheDriverReadsBack) {
  StartLog();
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    Convolution layer = RandomConvolution(random);
    // The log has the far padding that was inferred from y.
    if (i % 2 == 0) layer.pad_end.back() -= 2;
    for (Layout* layout : {&layer.x_layout, &layer.w_layout, &layer.y_layout}) {
      *layout = static_cast<Packed>(random.Between(0, 1));
    }
    const auto problem = Problem::Create(layer);
    if (!problem.ok() || problem->y().size() == 0) continue;
    miopenConvAlgoPerf_t result;
    int count = 0;
    ASSERT_SUCCESS(
        Find(handle_, Client(layer, {.sparse = true}), 1, &count, &result, {}));
    SCOPED_TRACE(commands_.back());
    const std::vector<std::string> words =
        absl::StrSplit(commands_.back(), ' ');
    const auto read =
        bench::ParseCommand(std::span(words).subspan(1)).value().convolutions;
    ASSERT_EQ(read.size(), 1);
    const Problem again = Problem::Create(read[0]).value();
    ASSERT_EQ(again.direction(), layer.direction);
    for (const auto tensor : {&Problem::x, &Problem::w, &Problem::y}) {
      const Tensor& wanted = ((*problem).*tensor)();
      const Tensor& got = (again.*tensor)();
      ASSERT_EQ(got.type(), wanted.type());
      ASSERT_EQ(got.lengths(), wanted.lengths());
      for (size_t d = 0; d < got.lengths().size(); ++d) {
        ASSERT_TRUE(got.lengths()[d] == 1 ||
                    got.strides()[d] == wanted.strides()[d]);
      }
    }
  }

  const Fusion elu = {.activation = Activation::kElu, .a = 0.5};
  const Client c(Layer(), {.fusion = {{elu, Residual::kNone, true}}});
  ASSERT_SUCCESS(miopenConvolutionBiasActivationForward(
      handle_, nullptr, c.x_desc, c.x, c.w_desc, c.w, c.conv, {}, nullptr, 0,
      &kZero, c.y_desc, nullptr, c.bias_desc, c.bias, MakeActivation(elu).get(),
      c.y_desc, c.y));
  EXPECT_EQ(commands_.back(),
            "MIOpenDriver CBAInfer -n 8 -c 3 -H 40 -W 40 -k 4 -y 3 -x 3 -p 0 "
            "-q 0 -u 1 -v 1 -l 1 -j 1 -g 1 "
            "--fusion_mode 4 -m 9 -A 0.5 -B 0 -G 0 -t 1");
}

TEST_F(CallsTest, ProfilingKeepsTheLastTime) {
  const Client c(Layer());
  float milliseconds = -1;
  for (const bool profiles : {false, true}) {
    ASSERT_SUCCESS(miopenEnableProfiling(handle_, profiles));
    ASSERT_SUCCESS(Convolve(handle_, c, 0));
    ASSERT_SUCCESS(miopenGetKernelTime(handle_, &milliseconds));
    EXPECT_EQ(milliseconds > 0, profiles);
  }
}

}  // namespace
}  // namespace kiln::test
