// The index arithmetic of the kernels, with the examples from their comments.

#include "kernels/gpu/indexing.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/bounds.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"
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

TEST(NumberingTest, LeavesHolesWhereAPitchIsRoundedUp) {
  const Numbering rows = {.pitches = {Divisor(160), Divisor(160), Divisor(16)},
                          .sizes = {2, 1, 10, 10},
                          .spatial_first = 0};
  EXPECT_EQ(rows[185].dims, (DimValues{1, 0, 1, 9}));
  EXPECT_TRUE(rows[185].exists);
  EXPECT_FALSE(rows[186].exists);
  EXPECT_FALSE(rows[191].exists);
  EXPECT_TRUE(rows[192].exists);
  EXPECT_FALSE(rows[320].exists);
}

TEST(WindowTest, IsClippedToItsTensor) {
  const auto window =
      Window<Family::kRdna3>::Of({.address = 1000,
                                  .bytes = 200,
                                  .origin = static_cast<uint64_t>(-22),
                                  .group_step = 0,
                                  .reach_begin = 0,
                                  .reach_end = 244},
                                 0);
  EXPECT_EQ(window.address, 1000);
  EXPECT_EQ(window.bytes, 200);
  EXPECT_EQ(window.origin, static_cast<uint32_t>(-22));
}

// The example of bounds.h: a 10x10 fp16 image, a 3x3 filter and a padding of 1.
class BoundsTest : public testing::Test {
 protected:
  using Elements = std::array<uint16_t, 8>;
  using OffsetAndShift = std::pair<uint32_t, int32_t>;

  // For the chunk of pixels from (h, w) on, and the tap (r, s).
  static OffsetAndShift Locate(int h, int w, int r, int s) {
    constexpr IgemmShape kShape = {DataType::kFp16, 64, 64, Load::kOuter,
                                   Load::kGather};
    using ABounds = Bounds<kShape.type, kShape.A(Family::kRdna3)>;
    const Numbering rows = {
        {Divisor(160), Divisor(160), Divisor(16)}, {1, 1, 10, 10}, 0};
    const Numbering k = {{Divisor(9), Divisor(9), Divisor(3)}, {1, 1, 3, 3}, 0};
    // Pixels and taps move alike. The contiguous range tests W for its border.
    const Steps steps = {.offset = {0, 0, 20, 2},
                         .contiguous = {0, 0, 0, 1},
                         .border = {0, 1, 0}};
    const ABounds bounds = {.contiguous_extent = 10,
                            .contiguous_length = 0,
                            .border_extents = {1, 10, 1}};
    const ABounds::Position origin = {0U - 22, 0, 0U - 1, 0, 0U - 1};

    const auto outer =
        ABounds::PositionOf(rows, 16 * h + w, steps, true, origin);
    auto sum = ABounds::PositionOf(k, 3 * r + s, steps, true, {});
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += outer[i];
    int32_t shift = 0;
    const uint32_t offset = bounds.Offset(true, outer, sum, shift);
    return {offset, shift};
  }

  // The image holds 1 to 100, and throws if a load leaves it.
  static Elements LoadAndShift(OffsetAndShift load) {
    std::array<uint16_t, 100> image;
    std::iota(image.begin(), image.end(), uint16_t{1});
    Elements loaded = {};
    for (size_t i = 0; load.first != kMasked && i < loaded.size(); ++i) {
      loaded[i] = image.at(load.first / 2 + i);
    }
    return std::bit_cast<Elements>(
        ShiftBytes(std::bit_cast<Chunk>(loaded), load.second));
  }
};

TEST_F(BoundsTest, MovesAChunkBackInsideItsRange) {
  EXPECT_EQ(Locate(0, 0, 1, 0), OffsetAndShift(0, -2));
  EXPECT_EQ(Locate(9, 8, 1, 2), OffsetAndShift(184, 14));
  EXPECT_EQ(Locate(0, 0, 1, 1), OffsetAndShift(0, 0));
}

TEST_F(BoundsTest, MasksThePaddingAndTheHoles) {
  EXPECT_EQ(Locate(0, 0, 0, 1).first, kMasked);
  EXPECT_EQ(Locate(9, 0, 2, 1).first, kMasked);
  // A hole in the rows, in K and in both, at coordinates that are inside.
  EXPECT_EQ(Locate(10, 0, 0, 1).first, kMasked);
  EXPECT_EQ(Locate(5, 0, 3, 1).first, kMasked);
  EXPECT_EQ(Locate(10, 0, 3, 1).first, kMasked);
}

TEST_F(BoundsTest, EveryChunkIsThePaddedImage) {
  for (int row = 0; row < 160; row += 8) {
    for (int tap = 0; tap < 9; ++tap) {
      const int h = row / 16;
      const int w = row % 16;
      Elements expected = {};
      for (int i = 0; i < 8; ++i) {
        const int y = h + tap / 3 - 1;
        const int x = w + i + tap % 3 - 1;
        if (y < 0 || y >= 10 || x < 0 || x >= 10) continue;
        expected[i] = static_cast<uint16_t>(10 * y + x + 1);
      }
      EXPECT_EQ(LoadAndShift(Locate(h, w, tap / 3, tap % 3)), expected)
          << "row " << row << ", tap " << tap;
    }
  }
}

}  // namespace
}  // namespace kiln::gpu
