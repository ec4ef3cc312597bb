#include "bench/reference/pattern.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "bench/reference/elements.h"
#include "kernels/check.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"

namespace kiln::reference {
namespace {

// One of 256 values that are spread evenly over the range of an integer type.
double SpreadInteger(DataType type, int64_t number) {
  const int64_t count = int64_t{1} << (8 * internal::SizeOf(type));
  const int64_t lowest = internal::InfoOf(type).is_signed ? -count / 2 : 0;
  const int64_t step = (count - 1) / 255;
  return static_cast<double>(lowest + number % 256 * step);
}

}  // namespace

Pattern::Pattern(DataType type, uint64_t seed, int significant_bits,
                 bool small_integers)
    : type_(type), seed_(seed), bits_(kColours), values_(kColours) {
  for (int64_t i = 0; i < kColours; ++i) {
    // Each value comes with its negative, so that the mean is 0.
    const double unit = std::ldexp(
        static_cast<double>(Scramble(seed + i / 2) >> (64 - significant_bits)),
        -significant_bits);
    const double size = small_integers ? std::round(3 * unit) : unit;
    const double value = internal::IsFloat(type) ? (i % 2 == 0 ? size : -size)
                                                 : SpreadInteger(type, i);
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
  const int bytes = internal::SizeOf(type_);
  if (bytes == 1) return CopyAs<uint8_t>(offset, count, to);
  if (bytes == 2) return CopyAs<uint16_t>(offset, count, to);
  KILN_DCHECK(bytes == 4);
  CopyAs<uint32_t>(offset, count, to);
}

}  // namespace kiln::reference
