// How Winograd gathers the rows of one axis of a Correlation into tiles, and
// its taps into pieces.
//
// A tile's next row and a piece's next tap must move A alike. Rows d / g apart
// and taps r / g apart do, where r and d are the two steps and g is their
// greatest common divisor. So a stride of 2 cuts a filter by parity, and a
// dilation of 2 does that to the outputs.

#ifndef KILN_KERNELS_STRIDED_RANGES_H_
#define KILN_KERNELS_STRIDED_RANGES_H_

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace kiln::kernels {

// Cuts [0, size) into combs of up to `length` teeth, `spacing` apart. With a
// spacing of 2 and a length of 3 they are {0, 2, 4}, {1, 3, 5}, {6, 8, 10} and
// so on.
struct StridedRanges {
  // `step` is this index's, and `other_step` that of the index that it meets.
  // Their signs do not matter.
  static constexpr StridedRanges Of(int64_t size, int64_t step,
                                    int64_t other_size, int64_t other_step,
                                    int64_t length) {
    if (size <= 1 || other_size <= 1) return {size, 1, length};
    // Any larger spacing also leaves one tooth to a comb.
    return {
        size,
        std::min(std::max(other_step, -other_step) / std::gcd(step, other_step),
                 size),
        length};
  }

  constexpr int64_t count() const {
    if (size / length < spacing) return std::min(size, spacing);
    return size / (spacing * length) * spacing +
           std::min(size % (spacing * length), spacing);
  }

  constexpr int64_t First(int64_t number) const {
    if (spacing == 1) return number * length;
    return number / spacing * spacing * length + number % spacing;
  }

  constexpr int64_t ValidCount(int64_t first) const {
    const int64_t left = size - first;
    return std::min(spacing == 1 ? left : (left - 1) / spacing + 1, length);
  }

  // Past the last tooth of all combs up to this one, or somewhat more.
  constexpr int64_t End(int64_t number) const {
    const int64_t first = First(number);
    return ValidCount(first) < length ? size
                                      : first + (length - 1) * spacing + 1;
  }

  int64_t size;
  int64_t spacing;
  int64_t length;
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_STRIDED_RANGES_H_
