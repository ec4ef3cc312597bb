#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>

#include "gtest/gtest.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/random_problem.h"

namespace kiln::fuzz {
namespace {

TEST(SeedsTest, AreAcceptedAndSurviveDamage) {
  constexpr const char* kPieces[] = {
      "",  "0", "-1", "65536", "2147483648", "4611686018427387904",
      "x", ",", "\n", "\xff"};
  test::Random random(1);
  int refused = 0;
  for (const std::string& seed : Seeds()) {
    EXPECT_TRUE(Fuzz(seed)) << seed;
    for (int i = 0; i < 1000; ++i) {
      std::string input = seed;
      for (int64_t edits = random.Between(1, 3); edits > 0; --edits) {
        const auto at =
            static_cast<size_t>(random.Between(0, std::ssize(input)));
        const auto length = static_cast<size_t>(random.Between(0, 2));
        input.replace(at, length,
                      kPieces[random.Between(1, std::ssize(kPieces)) - 1]);
      }
      refused += Fuzz(input) ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace kiln::fuzz
