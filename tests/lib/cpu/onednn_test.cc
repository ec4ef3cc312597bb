// oneDNN as a second oracle. It also checks that the reference, and the
// library's output sizes and weight order, mean what everyone else's do.

#include "bench/suites/onednn.h"

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/elements.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

TEST(OneDnnTest, AgreesWithKilnAndTheReference) {
  CpuContext context = CpuContext::Create(1).value();
  std::map<std::pair<Direction, bool>, int> compared;
  for (uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    Convolution convolution = RandomConvolution(random);
    convolution.type = DataType::kFp32;
    convolution.x_layout = convolution.w_layout = convolution.y_layout =
        static_cast<Packed>(seed % 2);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", ToString(convolution)));
    const Plan plan =
        Plan::Create(convolution, Target::Cpu(), {.winograd = Winograd::kNone})
            .value();
    // Such short values sum exactly in any order, so the results must be equal.
    const reference::Operands operands =
        reference::Operands::Create(plan, {.seed = seed, .significant_bits = 4})
            .value();
    const absl::StatusOr<bench::OneDnnRun> onednn = bench::PrepareOneDnn(
        convolution, operands, bench::Reorder::kNothing, 1);
    // It refuses a filter larger than the padded input, for one.
    if (!onednn.ok()) continue;
    onednn->run();
    ASSERT_EQ(reference::Verify(convolution, operands).failure, "");
    const std::string theirs = OutputBytes(operands);

    operands.PoisonOutputAndWorkspace();
    ASSERT_TRUE(
        context.Run(plan, operands.buffers(), operands.workspace()).ok());
    const std::string ours = OutputBytes(operands);
    for (int64_t i = 0; std::cmp_less(i, ours.size() / sizeof(float)); ++i) {
      ASSERT_EQ(reference::ReadElement(DataType::kFp32, ours.data(), i),
                reference::ReadElement(DataType::kFp32, theirs.data(), i));
    }
    ++compared[{convolution.direction, convolution.transposed}];
  }
  EXPECT_EQ(compared.size(), 6);
  for (const auto& [kind, count] : compared) EXPECT_GE(count, 15);
}

}  // namespace
}  // namespace kiln::test
