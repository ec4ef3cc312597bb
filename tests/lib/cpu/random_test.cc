// Random problems against the reference, between guard pages.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/empty_tensors.h"
#include "lib/core/enums.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

constexpr uint64_t kProblems = 2000;
constexpr uint64_t kUnusualProblems = 1000;

class RandomTest : public testing::TestWithParam<Machine> {};
INSTANTIATE_TEST_SUITE_P(, RandomTest, testing::ValuesIn(Machines()),
                         testing::PrintToStringParamName());

TEST_P(RandomTest, DefaultAndForcedPlansMatchTheReference) {
  const Machine& machine = GetParam();
  for (uint64_t seed = 0; seed < kProblems + kUnusualProblems; ++seed) {
    Random random(seed);
    Convolution convolution = RandomConvolution(random);
    if (seed >= kProblems) convolution = Unusual(random, convolution);
    const Problem problem = Problem::Create(convolution).value();
    std::vector<std::string> configs = {
        "", RandomConfig(random, problem, machine.target)};
    if (convolution.type != DataType::kInt8) {
      configs.push_back(RandomWinogradConfig(random, problem, machine.target));
    }
    for (const std::string& config : configs) {
      SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", ToString(convolution), " ",
                                config));
      const absl::StatusOr<Plan> plan =
          Plan::Create(problem, machine.target, {.config = config});
      ASSERT_TRUE(plan.ok()) << plan.status();
      const auto guard = static_cast<reference::Guard>(random.Between(1, 2));
      const reference::Operands operands =
          reference::Operands::Create(*plan, {.guard = guard, .seed = seed})
              .value();
      machine.Run(*plan, operands, static_cast<int>(random.Between(1, 3)));
      ASSERT_EQ(reference::Verify(convolution, operands).failure, "");
    }
  }
}

TEST(RandomProblemsTest, CoverEveryCombinationInScope) {
  std::set<std::string> kinds;
  for (uint64_t seed = 0; seed < kProblems; ++seed) {
    Random random(seed);
    const Convolution c = RandomConvolution(random);
    const std::string kind = absl::StrCat(
        internal::Name(c.type), internal::Name(c.direction), c.transposed);
    kinds.insert(absl::StrCat(kind, "rank", c.input.size()));
    kinds.insert(absl::StrCat(kind, "grouped", c.groups > 1));
    kinds.insert(absl::StrCat(kind, "uneven", c.pad != c.pad_end));
    kinds.insert(absl::StrCat(kind, "strided",
                              std::holds_alternative<Dims>(c.x_layout)));
  }
  // Three types in three directions, and int8 forward; plain and transposed.
  EXPECT_EQ(kinds.size(), (3 * 3 + 1) * 2 * (3 + 2 + 2 + 2));
}

TEST(RandomProblemsTest, TheUnusualOnesHaveEachOddityInEveryDirection) {
  const auto is_broadcast = [](const Tensor& tensor) {
    return tensor.lengths()[1] > 1 && tensor.strides()[1] == 0;
  };
  const auto overlaps = [](const Tensor& tensor) {
    size_t elements = 1;
    for (const int64_t length : tensor.lengths()) elements *= length;
    return std::ranges::min(tensor.strides()) > 0 && elements > tensor.size();
  };
  std::set<std::pair<Direction, size_t>> seen;
  for (uint64_t seed = kProblems; seed < kProblems + kUnusualProblems; ++seed) {
    Random random(seed);
    const Convolution c = Unusual(random, RandomConvolution(random));
    const Problem p = Problem::Create(c).value();
    const bool oddities[] = {
        c.pad[0] < 0,
        c.pad_end[0] < 0,
        c.output_pad[0] >= c.stride[0],
        is_broadcast(p.x()) || is_broadcast(p.y()),
        overlaps(p.x()) || overlaps(p.y()),
        internal::WritesNothing(p),
        internal::HasEmptyTensor(p) && !internal::WritesNothing(p)};
    for (size_t i = 0; i < std::size(oddities); ++i) {
      if (oddities[i]) seen.emplace(c.direction, i);
    }
  }
  EXPECT_EQ(seen.size(), 3 * 7);
}

}  // namespace
}  // namespace kiln::test
