#include "bench/reference/pattern.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "bench/reference/elements.h"
#include "kiln/convolution.h"

namespace kiln::reference {

Pattern::Pattern(DataType type, uint64_t seed, int significant_bits,
                 bool small_integers)
    : type_(type), seed_(seed), bits_(kColours), values_(kColours) {
  for (int64_t i = 0; i < kColours; ++i) {
    // Each value comes with its negative, so that the mean is 0.
    const double unit = std::ldexp(
        static_cast<double>(Scramble(seed + i / 2) >> (64 - significant_bits)),
        -significant_bits);
    const double size = small_integers ? std::round(3 * unit) : unit;
    const double value = type == DataType::kInt8
                             ? static_cast<double>(i % 256 - 128)
                             : (i % 2 == 0 ? size : -size);
    WriteElement(type, value, &bits_[i], 0);
    values_[i] = ReadElement(type, &bits_[i], 0);
  }
}

template <typename Bits>
void Pattern::CopyAs(int64_t offset, int64_t count, void* to) const {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof(Bits),
                &bits_[Colour(offset + i)], sizeof(Bits));
  }
}

void Pattern::Copy(int64_t offset, int64_t count, void* to) const {
  if (type_ == DataType::kFp32) return CopyAs<uint32_t>(offset, count, to);
  if (type_ == DataType::kInt8) return CopyAs<uint8_t>(offset, count, to);
  CopyAs<uint16_t>(offset, count, to);
}

}  // namespace kiln::reference
