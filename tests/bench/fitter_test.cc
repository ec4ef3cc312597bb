#include "bench/tuner/fitter.h"

#include <cstddef>
#include <numeric>
#include <vector>

#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/costs.h"
#include "lib/dispatch/dispatch.h"
#include "tests/support/problem_lists.h"

namespace kiln::bench {
namespace {

using internal::Access;

// The "measurements" are what the model says with other costs, so the fit must
// be able to match them.
TEST(FitterTest, RecoversTheCostsThatMadeTheTimes) {
  const Target target = Target::Parse("avx2").value();
  const cpu::Costs& start = cpu::CostsOf(Access::InstructionSetOf(target));
  cpu::Costs truth = start;
  truth[cpu::kMultiply] *= 2;
  truth[cpu::kSquare] *= 3;
  truth[cpu::kInputPoint] /= 2;

  std::vector<Samples> problems;
  for (const Convolution& convolution :
       test::ReadList("bench/tuner/training.txt")) {
    const Problem problem = Problem::Create(convolution).value();
    Samples& samples = problems.emplace_back();
    for (const auto& choice :
         ListCandidates({internal::Solvers(), {}}, problem, target,
                        {.workspace_limit = 0}, internal::Breadth::kModels)) {
      const Plan plan = Access::MakePlan(problem, target, choice);
      const auto time =
          static_cast<double>(internal::CpuSolverOf(plan).SerialTime(
              internal::SettingOf(plan), truth));
      samples.push_back({CountTerms(plan), time});
      // The fit relies on the model being linear.
      ASSERT_NEAR(std::inner_product(truth.begin(), truth.end(),
                                     samples.back().counts.begin(), 0.0),
                  time, time / 100);
    }
  }
  EXPECT_GT(QualityOf(problems, start).error, 1.1);
  const cpu::Costs fitted = FitCosts(problems, start);
  EXPECT_LT(QualityOf(problems, fitted).error, 1.01);
  EXPECT_LT(QualityOf(problems, fitted).regret, 1.001);
  for (const size_t term : {cpu::kMultiply, cpu::kSquare, cpu::kInputPoint}) {
    EXPECT_NEAR(fitted[term], truth[term], truth[term] / 10.0) << term;
  }
}

}  // namespace
}  // namespace kiln::bench
