#ifndef KILN_BENCH_REFERENCE_PATTERN_H_
#define KILN_BENCH_REFERENCE_PATTERN_H_

#include <cstdint>
#include <vector>

#include "kiln/convolution.h"

namespace kiln::reference {

// SplitMix64's output function: a fast hash whose results look independent.
constexpr uint64_t Scramble(uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

// The contents of an input: a function of a seed and the place in memory. It
// draws from a palette, since rounding each of billions of elements is slow.
class Pattern {
 public:
  // Uniform in [-1, 1], or with `small_integers` in [-3, 3]. An integer type
  // always has its whole range.
  Pattern(DataType type, uint64_t seed, int significant_bits,
          bool small_integers);

  double ValueAt(int64_t offset) const { return values_[Colour(offset)]; }

  // Writes `count` elements, starting with the one at `offset`, to `to`.
  void Copy(int64_t offset, int64_t count, void* to) const;

 private:
  static constexpr int64_t kColours = 1024;

  uint64_t Colour(int64_t offset) const {
    return Scramble(seed_ - offset) % kColours;
  }

  template <typename Bits>
  void CopyAs(int64_t offset, int64_t count, void* to) const;

  DataType type_;
  uint64_t seed_;
  std::vector<uint32_t> bits_;
  std::vector<double> values_;
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_PATTERN_H_
