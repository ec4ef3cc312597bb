// The shared suites on the CPU, and what only the CPU has.

#include <algorithm>
#include <span>
#include <string>

#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"

namespace kiln::test {
namespace {

TEST(OnCpuTest, TheThreadCountAndTheTargetCanBeSet) {
  const auto handle = MakeHandle();
  int threads = 0;
  ASSERT_SUCCESS(kilnSetThreadCount(handle.get(), 5));
  EXPECT_TRUE(Refused(kilnSetThreadCount(handle.get(), 1025),
                      miopenStatusBadParm, "threads is 1025"));
  ASSERT_SUCCESS(kilnGetThreadCount(handle.get(), &threads));
  EXPECT_EQ(threads, 5);

  ASSERT_SUCCESS(kilnSetTarget(handle.get(), "portable"));
  const Client c(
      {.in_channels = 2, .out_channels = 2, .input = {4, 4}, .filter = {3}});
  EXPECT_NE(Saved(FindSolution(handle.get(), c).get()).find("target portable"),
            std::string::npos);
}

TEST(OnCpuTest, ALentPoolRunsTheJobs) {
  const auto handle = MakeHandle();
  const kilnParallelFor_t backwards =
      [](void* most, int count, void (*job)(void*, int), void* job_context) {
        *static_cast<int*>(most) = std::max(*static_cast<int*>(most), count);
        while (count > 0) job(job_context, --count);
      };
  int most_jobs = 0;
  ASSERT_SUCCESS(kilnSetThreadPool(handle.get(), 3, backwards, &most_jobs));
  EXPECT_TRUE(Refused(kilnSetThreadPool(handle.get(), 0, backwards, nullptr),
                      miopenStatusBadParm, "is 0"));
  EXPECT_TRUE(Refused(kilnSetThreadPool(handle.get(), 2, nullptr, nullptr),
                      miopenStatusBadParm, "parallel_for is null"));

  const Client c({.batch = 4,
                  .in_channels = 32,
                  .out_channels = 32,
                  .input = {40, 40},
                  .filter = {3}});
  ASSERT_SUCCESS(Convolve(handle.get(), c, miopenConvolutionAlgoImplicitGEMM));
  EXPECT_EQ(c.Failure(), "");
  EXPECT_EQ(most_jobs, 3);
}

TEST(OnCpuTest, GemmAndDirectAreExactWhereWinogradIsFastest) {
  const auto handle = MakeHandle();
  const Client c({.in_channels = 64,
                  .out_channels = 64,
                  .input = {58, 58},
                  .filter = {3}});
  ASSERT_EQ(GetSolutions(handle.get(), c).at(0).algorithm,
            miopenConvolutionAlgoWinograd);
  const Problem& problem = c.operands.problem();
  std::fill_n(static_cast<float*>(c.x), problem.x().size(), 1);
  std::fill_n(static_cast<float*>(c.w), problem.w().size(), 1);
  const std::span y(static_cast<float*>(c.y), problem.y().size());
  for (const int algorithm :
       {miopenConvolutionAlgoGEMM, miopenConvolutionAlgoDirect}) {
    std::ranges::fill(y, 0);
    ASSERT_SUCCESS(Convolve(handle.get(), c, algorithm, WorkspaceOf(1 << 22)));
    EXPECT_EQ(std::ranges::count(y, 576), y.size());
  }
}

}  // namespace
}  // namespace kiln::test
