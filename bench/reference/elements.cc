#include "bench/reference/elements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "kernels/check.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::reference {
namespace {

using internal::InfoOf;
using internal::IsFloat;
using internal::SizeOf;

// fp32 and int32 are the language's own float and int32_t. Every other type is
// read through a list of all its values, so it must be narrow.
constexpr bool IsListed(DataType type) { return SizeOf(type) <= 2; }

static_assert(std::ranges::all_of(internal::kTypes, [](const auto& info) {
  return IsListed(info.type) || info.type == DataType::kFp32 ||
         info.type == DataType::kInt32;
}));

int TopBit(DataType type) { return 1 << (8 * SizeOf(type) - 1); }

// All ones in the exponent, and zeros elsewhere: 0x7c00 for fp16.
int InfinityBits(DataType type) {
  return TopBit(type) - (1 << (FormatOf(type).precision - 1));
}

// Without their sign, a float's bits count up through its values. The first two
// binades (the subnormals and the smallest normal numbers) share one spacing,
// and each later one doubles it. For example, fp16's 0x3c00 is 15 * 1024. That
// is 14 doublings of the spacing 2^-24, and 1024 steps of the result: 1.0.
float DecodeFloat(DataType type, int bits) {
  const FloatFormat format = FormatOf(type);
  const int hidden_bit = 1 << (format.precision - 1);
  const int count = bits % TopBit(type);
  if (count > InfinityBits(type)) {
    return std::numeric_limits<float>::quiet_NaN();
  }
  const int doublings = std::max(count / hidden_bit - 1, 0);
  const float magnitude =
      count == InfinityBits(type)
          ? std::numeric_limits<float>::infinity()
          : std::ldexp(
                static_cast<float>(count - doublings * hidden_bit),
                format.min_exponent + doublings - (format.precision - 1));
  return bits == count ? magnitude : -magnitude;
}

float DecodeInteger(DataType type, int bits) {
  const bool is_negative = InfoOf(type).is_signed && bits >= TopBit(type);
  return static_cast<float>(is_negative ? bits - 2 * TopBit(type) : bits);
}

// The inverse of DecodeFloat, with rounding.
int EncodeFloat(DataType type, double value) {
  if (std::isnan(value)) return 2 * TopBit(type) - 1;
  const FloatFormat format = FormatOf(type);
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(std::ilogb(magnitude), format.min_exponent);
  const auto significand = static_cast<int>(
      std::nearbyint(std::ldexp(magnitude, format.precision - 1 - exponent)));
  // A significand that rounds up to the next binade carries into the exponent.
  const int bits =
      ((exponent - format.min_exponent) << (format.precision - 1)) +
      significand;
  return (std::signbit(value) ? TopBit(type) : 0) |
         std::min(bits, InfinityBits(type));
}

std::vector<float> ListValues(DataType type) {
  std::vector<float> values(size_t{2} * TopBit(type));
  for (int bits = 0; bits < 2 * TopBit(type); ++bits) {
    values[bits] =
        IsFloat(type) ? DecodeFloat(type, bits) : DecodeInteger(type, bits);
  }
  return values;
}

}  // namespace

FloatFormat FormatOf(DataType type) {
  KILN_DCHECK(IsFloat(type));
  const int exponent_bits = InfoOf(type).exponent_bits;
  return {.precision = 8 * SizeOf(type) - exponent_bits,
          .min_exponent = 2 - (1 << (exponent_bits - 1))};
}

std::span<const float> ValuesOf(DataType type) {
  KILN_DCHECK(IsListed(type));
  static const auto kLists = [] {
    std::array<std::vector<float>, internal::kTypeCount> lists;
    for (const internal::TypeInfo& info : internal::kTypes) {
      if (!IsListed(info.type)) continue;
      lists[internal::IndexOf(info.type)] = ListValues(info.type);
    }
    return lists;
  }();
  return kLists[internal::IndexOf(type)];
}

double ReadElement(DataType type, const void* data, int64_t index) {
  if (type == DataType::kFp32) return static_cast<const float*>(data)[index];
  if (type == DataType::kInt32) return static_cast<const int32_t*>(data)[index];
  return ValuesOf(
      type)[SizeOf(type) == 1 ? static_cast<const uint8_t*>(data)[index]
                              : static_cast<const uint16_t*>(data)[index]];
}

void WriteElement(DataType type, double value, void* data, int64_t index) {
  if (type == DataType::kFp32) {
    static_cast<float*>(data)[index] = static_cast<float>(value);
    return;
  }
  // The host is little-endian, so the element is the first bytes of this.
  const int64_t bits =
      IsFloat(type) ? EncodeFloat(type, value) : std::lrint(value);
  std::memcpy(static_cast<std::byte*>(data) + index * SizeOf(type), &bits,
              SizeOf(type));
}

}  // namespace kiln::reference
