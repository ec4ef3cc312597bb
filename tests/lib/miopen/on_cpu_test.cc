// The shared suites on the CPU, and what only the CPU has.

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

}  // namespace
}  // namespace kiln::test
