#include "kernels/gpu/indexing.h"

#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/random_problem.h"

namespace kiln::gpu {
namespace {

constexpr int64_t kMax = std::numeric_limits<int32_t>::max();

TEST(DivisorTest, IsExactUpToTheLargestNumber) {
  test::Random random(1);
  std::vector<int64_t> divisors = {kMax};
  for (int64_t power = 2; power < kMax; power *= 2) {
    divisors.insert(divisors.end(), {power - 1, power, power + 1});
    for (int i = 0; i < 300; ++i) {
      divisors.push_back(random.Between(1, 2 * power - 1));
    }
  }
  for (const int64_t d : divisors) {
    const Divisor divisor(static_cast<int32_t>(d));
    // The error grows with the number, and shows first just below a multiple.
    for (const int64_t n : {int64_t{0}, d - 1, d, kMax / d * d - 1,
                            kMax / d * d, kMax, random.Between(0, kMax)}) {
      auto rest = static_cast<int32_t>(n);
      ASSERT_EQ(divisor.Divide(rest), n / d) << n << " / " << d;
      ASSERT_EQ(rest, n % d);
    }
  }
}

TEST(RangeTest, NarrowingKeepsWhatIsInsideAndLeavesHolesOutside) {
  constexpr int64_t kSpan = kMaxCoordinateSpan;
  const std::vector<int64_t> sizes = {0,
                                      1,
                                      7,
                                      kSpan - 1,
                                      kSpan,
                                      2 * kSpan + 1,
                                      kMax,
                                      2 * kMax + 2,
                                      int64_t{1} << 61};
  for (const int64_t distance : sizes) {
    for (const int64_t origin : {distance, -distance}) {
      for (const int64_t extent : sizes) {
        const Range range = Range::Narrow(origin, extent);
        const auto is_inside = [&](int64_t coordinate) {
          return static_cast<uint32_t>(coordinate) <
                 static_cast<uint32_t>(range.extent);
        };
        for (const int64_t v : {-kSpan, int64_t{-7}, int64_t{-1}, int64_t{0},
                                int64_t{7}, kSpan}) {
          EXPECT_EQ(is_inside(range.origin + v),
                    origin + v >= 0 && origin + v < extent)
              << origin << " + " << v << " in " << extent;
          EXPECT_FALSE(is_inside(kNowhere + range.origin + v));
          EXPECT_FALSE(is_inside(int64_t{2} * kNowhere));
        }
      }
    }
  }
}

}  // namespace
}  // namespace kiln::gpu
