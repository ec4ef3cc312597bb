// How Winograd gathers the rows of one axis of a Correlation into tiles, and
// its taps into pieces.
//
// Winograd's F(m, r) takes m + r - 1 evenly spaced inputs, of which output i
// and tap j use number i + j. So going to a tile's next row must move A's
// coordinate just as far as going to a piece's next tap. A row moves it by
// row_step and a tap by k_step. With g their greatest common divisor, rows that
// are k_step / g apart and taps that are row_step / g apart move it alike.
//
// Example, for F(2, 3) with 8 outputs and 5 taps:
//
//                row_step  k_step  tiles                    pieces
//   plain        1         1       {0,1} {2,3} {4,5} {6,7}  {0,1,2} {3,4}
//   stride 2     2         1       {0,1} {2,3} {4,5} {6,7}  {0,2,4} {1,3}
//   dilation 2   1         2       {0,2} {1,3} {4,6} {5,7}  {0,1,2} {3,4}

#ifndef KILN_KERNELS_STRIDED_RANGES_H_
#define KILN_KERNELS_STRIDED_RANGES_H_

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace kiln::kernels {

// Cuts [0, size) into ranges of up to `length` indexes, `spacing` apart. With a
// size of 9, a spacing of 2 and a length of 3, there are four: {0, 2, 4},
// {1, 3, 5}, {6, 8} and {7}.
struct StridedRanges {
  // `step` is this index's, and `other_step` that of the index that it meets.
  // Their signs do not matter.
  static constexpr StridedRanges Of(int64_t size, int64_t step,
                                    int64_t other_size, int64_t other_step,
                                    int64_t length) {
    if (size <= 1 || other_size <= 1) return {size, 1, length};
    // Any larger spacing also leaves one index in each range.
    return {
        size,
        std::min(std::max(other_step, -other_step) / std::gcd(step, other_step),
                 size),
        length};
  }

  // Each whole `spacing * length` indexes make `spacing` ranges. The first test
  // keeps that product from overflowing.
  constexpr int64_t count() const {
    if (size / length < spacing) return std::min(size, spacing);
    return size / (spacing * length) * spacing +
           std::min(size % (spacing * length), spacing);
  }

  // The first index of a range. In the example, First(2) is 6.
  constexpr int64_t First(int64_t number) const {
    if (spacing == 1) return number * length;
    return number / spacing * spacing * length + number % spacing;
  }

  // How many indexes the range that starts at `first` has. In the example,
  // ValidCount(6) is 2.
  constexpr int64_t ValidCount(int64_t first) const {
    const int64_t left = size - first;
    return std::min(spacing == 1 ? left : (left - 1) / spacing + 1, length);
  }

  // A bound above every index of the ranges up to and including this one. It
  // need not be the least such bound.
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
