// Uses lib/client as a framework's binding would: with the public headers, and
// with nothing of MIOpen's.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "bench/problems/command.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/cpu_backend.h"
#include "lib/client/plan_text.h"
#include "lib/client/planner.h"
#include "lib/client/solutions.h"
#include "tests/support/status.h"

namespace kiln::client {
namespace {

using test::Fails;

Target Portable() { return Target::Parse("portable").value(); }

Convolution Small(int64_t out_channels = 8) {
  return {.in_channels = 4,
          .out_channels = out_channels,
          .input = {6, 6},
          .filter = {3}};
}

// Few outputs and a long sum, so the best plans split K into a workspace.
Convolution LongSum() {
  return {.direction = Direction::kBackwardWeights,
          .batch = 8,
          .in_channels = 3,
          .out_channels = 4,
          .input = {40, 40},
          .filter = {3}};
}

// Everything that tells the plans of these tests apart.
std::string Describe(const Convolution& convolution, const Plan& plan) {
  return absl::StrCat(
      CommandText(convolution, plan.problem()), " ", plan.problem().x().bytes(),
      " ", plan.problem().y().bytes(), " ",
      static_cast<int>(plan.problem().direction()), " ", PlanText(plan));
}

TEST(SolutionsTest, TheFirstIsTheDispatchersAndOneNeedsNoWorkspace) {
  const Problem problem = Problem::Create(LongSum()).value();
  for (const char* name : {"portable", "avx2", "gfx942", "gfx1100"}) {
    SCOPED_TRACE(name);
    const Target target = Target::Parse(name).value();
    const std::vector<Solution> solutions =
        RankSolutions(problem, target, {}).value();
    const Solution& best = solutions.front();
    EXPECT_EQ(PlanText(best.plan),
              PlanText(Plan::Create(problem, target).value()));
    EXPECT_TRUE(std::ranges::is_sorted(solutions, {}, [](const Solution& s) {
      return ModelledMilliseconds(s.plan);
    }));

    ASSERT_GT(best.plan.workspace_size(), 0);
    const auto without = std::ranges::find(
        solutions, best.id + kWithoutWorkspace, &Solution::id);
    ASSERT_NE(without, solutions.end());
    EXPECT_EQ(without->plan.solver(), best.plan.solver());
    EXPECT_EQ(without->plan.workspace_size(), 0);
    EXPECT_EQ(AlgorithmOfSolution(without->id), AlgorithmOf(best.plan));
  }
  EXPECT_EQ(AlgorithmOfSolution(7), std::nullopt);
}

// A fold spreads a NaN as Winograd does, and naming another algorithm is
// documented to rule that out.
TEST(SolutionsTest, AFoldCountsAsWinograd) {
  const Problem stem = Problem::Create({.direction = Direction::kBackwardData,
                                        .batch = 64,
                                        .in_channels = 3,
                                        .out_channels = 64,
                                        .input = {224, 224},
                                        .filter = {7},
                                        .stride = {2},
                                        .pad = {3}})
                           .value();
  const Solution best =
      RankSolutions(stem, Target::Parse("gfx942").value(), {})->front();
  EXPECT_EQ(best.plan.solver(), "gpu_igemm_folded");
  EXPECT_EQ(AlgorithmOf(best.plan), AlgorithmOfSolution(2002));
  EXPECT_EQ(AlgorithmOfSolution(best.id), AlgorithmOfSolution(2002));
}

// Callers store the ids.
TEST(SolutionsTest, AShortenedListKeepsEverySolver) {
  const Problem problem = Problem::Create({.type = DataType::kFp16,
                                           .in_channels = 2048,
                                           .out_channels = 64,
                                           .input = {27, 27},
                                           .filter = {6},
                                           .pad = {1}})
                              .value();
  const std::vector<Solution> solutions =
      RankSolutions(problem, Target::Parse("gfx1100").value(),
                    {.winograd = Winograd::kRoundedTransforms})
          .value();
  EXPECT_EQ(solutions.size(), kMaxSolutions);
  for (uint64_t id = 2001; id <= 2007; ++id) {
    EXPECT_EQ(std::ranges::count(solutions, id, &Solution::id), 1) << id;
  }
  EXPECT_EQ(
      std::ranges::count(solutions, 2001 + kWithoutWorkspace, &Solution::id),
      1);
}

TEST(SolutionsTest, APlanCanBeRemadeWhateverPolicyAllowedIt) {
  const Target target = Target::Parse("gfx1100").value();
  Convolution convolution = Small();
  convolution.type = DataType::kFp16;
  const Plan plan = Plan::Create(convolution, target,
                                 {.winograd = Winograd::kRoundedTransforms,
                                  .solver = "gpu_winograd_rounded"})
                        .value();
  const Plan again =
      RemakePlan(plan.problem(), target, plan.solver(), plan.config()).value();
  EXPECT_EQ(again.solver(), plan.solver());
  EXPECT_EQ(again.config(), plan.config());
  EXPECT_TRUE(Fails(RemakePlan(plan.problem(), target, "gpu_igemm", "split=-1"),
                    "split"));
}

TEST(PlannerTest, AQueryPicksFromTheRanking) {
  Planner planner(Portable());
  const Convolution convolution = LongSum();
  const auto choose = [&](const PlanQuery& query) {
    return planner.Choose(convolution, query).value();
  };
  const Ranking ranking = planner.Rank(convolution).value();
  ASSERT_GE(ranking.size(), 3);
  EXPECT_EQ(PlanText(choose({})), PlanText(ranking[0].plan));
  for (const auto& [plan, id] : ranking) {
    EXPECT_EQ(PlanText(choose({.id = id})), PlanText(plan));
    EXPECT_EQ(choose({.algorithm = AlgorithmOf(plan)}).solver(), plan.solver());
  }
  EXPECT_EQ(choose({.algorithm = 0}).solver(), "cpu_igemm");
  EXPECT_EQ(choose({.workspace_limit = 0}).workspace_size(), 0);
  EXPECT_TRUE(Fails(planner.Choose(convolution, {.id = 7}), "the id 7",
                    absl::StatusCode::kNotFound));
  EXPECT_TRUE(Fails(planner.Choose(Small(-1)), "out_channels is -1"));
}

TEST(PlannerTest, WinogradNeverStandsInForAnotherAlgorithm) {
  const Convolution convolution = {.batch = 8,
                                   .in_channels = 256,
                                   .out_channels = 256,
                                   .input = {56, 56},
                                   .filter = {3},
                                   .pad = {1}};
  constexpr int kWinograd = 3;
  for (const char* target : {"avx2", "gfx1030"}) {
    Planner planner(Target::Parse(target).value());
    const Plan fastest = planner.Choose(convolution).value();
    ASSERT_EQ(AlgorithmOf(fastest), kWinograd) << target;
    for (int algorithm = 0; algorithm <= 5; ++algorithm) {
      const Plan plan =
          planner.Choose(convolution, {.algorithm = algorithm}).value();
      EXPECT_EQ(AlgorithmOf(plan) == kWinograd, algorithm == kWinograd);
    }
    ASSERT_TRUE(
        planner.SetPolicy({.solver = std::string(fastest.solver())}).ok());
    EXPECT_TRUE(Fails(planner.Choose(convolution, {.algorithm = 0}),
                      "never runs Winograd"));
  }
}

TEST(PlannerTest, ConvolutionsThatDifferInOneFieldAreNotConfused) {
  std::vector<Convolution> all(14, Small());
  all[1].direction = Direction::kBackwardData;
  all[2].type = DataType::kBf16;
  all[3].batch = 2;
  all[4].groups = 2;
  all[5].input = {6};
  all[6].stride = {2};
  all[7].dilation = {2};
  all[8].pad = {1};
  all[9].pad_end = {1};
  all[10].transposed = true;
  all[11].x_layout = Packed::kChannelsLast;
  all[12].x_layout = Dims{1000, 100, 10, 1};
  all[13].y_layout = Packed::kChannelsLast;
  Planner planner(Portable());
  for (int round = 0; round < 2; ++round) {
    for (const Convolution& convolution : all) {
      const Plan chosen = planner.Choose(convolution).value();
      const Plan fresh = Plan::Create(convolution, Portable()).value();
      EXPECT_EQ(Describe(convolution, chosen), Describe(convolution, fresh));
      EXPECT_EQ(chosen.problem().x().type(), convolution.type);
      EXPECT_EQ(chosen.problem().w().lengths(), fresh.problem().w().lengths());
    }
  }
}

// Asks under its own keys, and counts how often the planner has to search.
class CacheTest : public testing::Test {
 protected:
  absl::StatusOr<Problem> Make(int64_t out_channels) {
    ++searches_;
    return Problem::Create(Small(out_channels));
  }

  absl::StatusOr<Plan> Choose(int64_t out_channels,
                              const PlanQuery& query = {}) {
    const std::array key = {static_cast<uint64_t>(out_channels)};
    return planner_.Choose(key, [&] { return Make(out_channels); }, query);
  }

  Planner planner_{Portable()};
  int searches_ = 0;
};

TEST_F(CacheTest, OneSearchServesEveryQuestionWithTheSameLimit) {
  const Ranking ranking =
      planner_.Rank(std::array{uint64_t{8}}, [&] { return Make(8); }).value();
  EXPECT_TRUE(Choose(8).ok());
  EXPECT_TRUE(Choose(8, {.id = ranking.back().id}).ok());
  EXPECT_TRUE(Choose(8, {.algorithm = 3}).ok());
  // That is above the policy's limit, so it makes no difference.
  EXPECT_TRUE(Choose(8, {.workspace_limit = uint64_t{1} << 40}).ok());
  EXPECT_EQ(searches_, 1);
  EXPECT_TRUE(Choose(8, {.workspace_limit = 0}).ok());
  EXPECT_EQ(searches_, 2);
}

TEST_F(CacheTest, ANewPolicyOrTargetReachesRememberedProblems) {
  ASSERT_TRUE(Choose(8).ok());
  for (const char* solver : {"cpu_winograd", "cpu_igemm"}) {
    ASSERT_EQ(planner_.SetPolicy({.solver = solver}), absl::OkStatus());
    EXPECT_EQ(Choose(8).value().solver(), solver);
  }
  EXPECT_TRUE(
      Fails(planner_.SetPolicy({.solver = "none"}), "solver is 'none'"));
  EXPECT_EQ(planner_.policy().solver, "cpu_igemm");
  planner_.SetTarget(Target::Parse("avx2").value());
  EXPECT_EQ(Choose(8).value().target().architecture(), "avx2");
}

TEST_F(CacheTest, EvictsWhatIsUnusedAndKeepsWhatIsInUse) {
  constexpr int kProblems = 3000;
  for (int i = 1; i <= kProblems; ++i) {
    ASSERT_EQ(Choose(i).value().problem().y().lengths()[1], i);
    ASSERT_TRUE(Choose(1).ok());
  }
  // The first problem stayed in use, so it was searched only once.
  EXPECT_EQ(searches_, kProblems);

  // At most 1024 are remembered, and the others come back the same.
  searches_ = 0;
  for (int i = kProblems; i >= 1; --i) {
    const Convolution convolution = Small(i);
    ASSERT_EQ(
        Describe(convolution, Choose(i).value()),
        Describe(convolution, Plan::Create(convolution, Portable()).value()));
  }
  EXPECT_GE(searches_, kProblems - 1024);
  EXPECT_LE(searches_, kProblems - 900);
}

// There are more problems than fit, so entries are evicted as others are read.
TEST(PlannerTest, ThreadsShareOne) {
  Planner planner(Portable());
  std::vector<std::jthread> threads;
  for (const int step : {1, 1, 7, 11}) {
    threads.emplace_back([&planner, step] {
      for (int i = 0; i < 1500; ++i) {
        const int64_t channels = 1 + i * step % 1300;
        const Plan plan = planner.Choose(Small(channels)).value();
        ASSERT_EQ(plan.problem().y().lengths()[1], channels);
        const Ranking ranking = planner.Rank(Small(channels)).value();
        ASSERT_EQ(PlanText(ranking.front().plan), PlanText(plan));
      }
    });
  }
}

TEST(PlanTextTest, TheDriverReadsACommandBack) {
  const Convolution convolution = {.direction = Direction::kBackwardData,
                                   .type = DataType::kBf16,
                                   .in_channels = 4,
                                   .out_channels = 8,
                                   .input = {9, 7},
                                   .filter = {3},
                                   .pad = {1},
                                   .pad_end = {-1, 2},
                                   .x_layout = Packed::kChannelsLast};
  const Problem problem = Problem::Create(convolution).value();
  const std::string text = CommandText(convolution, problem);
  EXPECT_EQ(
      text,
      "MIOpenDriver convbfp16 -n 1 -c 4 -H 9 -W 7 -k 8 -y 3 -x 3 -p 1 -q 1 "
      "--pad_end_h 0 --pad_end_w 2 --crop_end_h 1 --crop_end_w 0 -u 1 -v 1 -l "
      "1 -j 1 --in_layout NHWC "
      "-g 1 -F 2 -t 1");
  const std::vector<std::string> words = absl::StrSplit(text, ' ');
  const Convolution read = bench::ParseCommand(std::span(words).subspan(1))
                               .value()
                               .convolutions.at(0);
  EXPECT_EQ(CommandText(read, Problem::Create(read).value()), text);
}

// Runs each job on the calling thread, and counts them.
class CountingPool final : public ThreadPool {
 public:
  int Size() const override { return 3; }
  void Run(int count, absl::FunctionRef<void(int)> job) override {
    for (int i = 0; i < count; ++i, ++jobs) job(i);
  }

  int jobs = 0;
};

TEST(BackendTest, RunsAChosenPlanOnLentThreads) {
  CountingPool pool;
  const std::unique_ptr<Backend> backend =
      MakeCpuBackend(CpuContext::Create(pool).value());
  EXPECT_EQ(backend->threads(), 3);
  const Plan plan = Planner(backend->target()).Choose(LongSum()).value();
  const auto operands = reference::Operands::Create(plan).value();
  ASSERT_EQ(
      backend->Run(plan, operands.buffers(), operands.workspace(), nullptr),
      absl::OkStatus());
  EXPECT_EQ(reference::Verify(LongSum(), operands).failure, "");
  EXPECT_GT(pool.jobs, 0);

  const Plan for_gpu =
      Plan::Create(Small(), Target::Parse("gfx942").value()).value();
  EXPECT_TRUE(Fails(backend->CheckRuns(for_gpu), "gfx942",
                    absl::StatusCode::kFailedPrecondition));
  EXPECT_TRUE(Fails(
      backend->Time(nullptr, [] { return absl::InvalidArgumentError("work"); }),
      "work"));
}

}  // namespace
}  // namespace kiln::client
