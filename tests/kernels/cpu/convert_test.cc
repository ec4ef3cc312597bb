// The 16-bit conversions of the packing and the output stage, on every value.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <numeric>
#include <tuple>
#include <vector>

#include "bench/reference/elements.h"
#include "gtest/gtest.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "tests/support/machines.h"

namespace kiln::cpu {
namespace {

bool IsSame(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : a == b && std::signbit(a) == std::signbit(b);
}

// A length of 1 element, of 4 or of 16 takes the scalar, partial or whole path.
using Case = std::tuple<test::Machine, DataType, int64_t>;

Copy LinesOf(int64_t length, int64_t elements) {
  const CopyLoop inner = length == 1 ? CopyLoop() : CopyLoop{length, 1, 1};
  return {{}, {elements / length, length, length}, inner, {}};
}

class ConvertTest : public testing::TestWithParam<Case> {};
INSTANTIATE_TEST_SUITE_P(, ConvertTest,
                         testing::Combine(testing::ValuesIn(test::Machines()),
                                          testing::Values(DataType::kFp16,
                                                          DataType::kBf16),
                                          testing::Values(1, 4, 16)));

TEST_P(ConvertTest, WideningIsExact) {
  const auto& [machine, type, length] = GetParam();
  std::vector<uint16_t> narrow(1 << 16);
  std::iota(narrow.begin(), narrow.end(), 0);
  std::vector<float> wide(narrow.size());
  machine.kernels->movers()
      .load[IndexOf(OperandFormat::kFp32)][internal::IndexOf(type)]
      .any(narrow.data(), LinesOf(length, std::ssize(narrow)),
           reinterpret_cast<Word*>(wide.data()));
  for (const uint16_t bits : narrow) {
    ASSERT_PRED2(IsSame, wide[bits], reference::ValuesOf(type)[bits]) << bits;
  }
}

TEST_P(ConvertTest, NarrowingRoundsToNearestEven) {
  const auto& [machine, type, length] = GetParam();
  const reference::FloatFormat format = reference::FormatOf(type);
  // Each value, the tie above it, and the floats on both sides of that tie.
  std::vector<float> wide;
  for (const float value : reference::ValuesOf(type)) {
    const int exponent = std::isnormal(value)
                             ? std::max(std::ilogb(value), format.min_exponent)
                             : format.min_exponent;
    const float tie =
        value +
        std::copysign(std::ldexp(1.0F, exponent - format.precision), value);
    wide.insert(wide.end(), {value, tie, std::nextafter(tie, 0.0F),
                             std::nextafter(tie, 2 * tie)});
  }
  wide[0] = std::numeric_limits<float>::max();
  wide[4] = std::numeric_limits<float>::denorm_min();
  wide[8] = std::bit_cast<float>(
      0x7fffffff);  // A NaN that rounding up would carry out of.

  std::vector<uint16_t> narrow(wide.size());
  machine.kernels->movers().store[internal::IndexOf(type)](
      reinterpret_cast<Word*>(wide.data()), LinesOf(length, std::ssize(wide)),
      narrow.data());
  for (int64_t i = 0; i < std::ssize(wide); ++i) {
    uint16_t expected = 0;
    reference::WriteElement(type, wide[i], &expected, 0);
    ASSERT_PRED2(IsSame, reference::ReadElement(type, narrow.data(), i),
                 reference::ReadElement(type, &expected, 0))
        << wide[i];
  }
}

}  // namespace
}  // namespace kiln::cpu
