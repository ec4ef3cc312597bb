#include "bench/reference/elements.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "kiln/convolution.h"

namespace kiln::reference {
namespace {

constexpr int kSignBit = 0x8000;

int InfinityBits(FloatFormat format) {
  return kSignBit - (1 << (format.precision - 1));
}

std::vector<float> ListValues(FloatFormat format) {
  const int hidden_bit = 1 << (format.precision - 1);
  std::vector<float> values(1 << 16, std::numeric_limits<float>::quiet_NaN());
  for (int bits = 0; bits <= InfinityBits(format); ++bits) {
    const int binade = std::max(bits / hidden_bit - 1, 0);
    values[bits] =
        bits == InfinityBits(format)
            ? std::numeric_limits<float>::infinity()
            : std::ldexp(static_cast<float>(bits - binade * hidden_bit),
                         format.min_exponent + binade - (format.precision - 1));
    values[kSignBit | bits] = -values[bits];
  }
  return values;
}

uint16_t Encode(FloatFormat format, double value) {
  if (std::isnan(value)) return 0xffff;
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(std::ilogb(magnitude), format.min_exponent);
  const auto significand = static_cast<int>(
      std::nearbyint(std::ldexp(magnitude, format.precision - 1 - exponent)));
  // A significand that rounds up to the next binade carries into the exponent.
  const int bits =
      ((exponent - format.min_exponent) << (format.precision - 1)) +
      significand;
  return static_cast<uint16_t>((std::signbit(value) ? kSignBit : 0) |
                               std::min(bits, InfinityBits(format)));
}

}  // namespace

FloatFormat FormatOf(DataType type) {
  if (type == DataType::kFp16) return {11, -14};
  return {type == DataType::kBf16 ? 8 : 24, -126};
}

std::span<const float> ValuesOf(DataType type) {
  static const std::vector<float> kFp16 = ListValues(FormatOf(DataType::kFp16));
  static const std::vector<float> kBf16 = ListValues(FormatOf(DataType::kBf16));
  return type == DataType::kFp16 ? kFp16 : kBf16;
}

double ReadElement(DataType type, const void* data, int64_t index) {
  switch (type) {
    case DataType::kFp32:
      return static_cast<const float*>(data)[index];
    case DataType::kInt8:
      return static_cast<const int8_t*>(data)[index];
    case DataType::kInt32:
      return static_cast<const int32_t*>(data)[index];
    default:
      return ValuesOf(type)[static_cast<const uint16_t*>(data)[index]];
  }
}

void WriteElement(DataType type, double value, void* data, int64_t index) {
  switch (type) {
    case DataType::kFp32:
      static_cast<float*>(data)[index] = static_cast<float>(value);
      break;
    case DataType::kInt8:
      static_cast<int8_t*>(data)[index] =
          static_cast<int8_t>(std::lrint(value));
      break;
    case DataType::kInt32:
      static_cast<int32_t*>(data)[index] =
          static_cast<int32_t>(std::lrint(value));
      break;
    default:
      static_cast<uint16_t*>(data)[index] = Encode(FormatOf(type), value);
  }
}

}  // namespace kiln::reference
