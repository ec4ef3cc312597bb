// A stencil's formula has a State, which is a record (formula.h), and these:
//
//   Start(position)            The State of no taps. It is given the first's
//                              position.
//   Take(k, tap)               The State of one.
//   Merge(a, b)                That of a's taps, and then b's.
//   Finish(k, state, count)    The output. `count` is what an average divides
//                              by.

#ifndef KILN_KERNELS_OPS_STENCIL_FORMULA_H_
#define KILN_KERNELS_OPS_STENCIL_FORMULA_H_

#include <cstdint>

namespace kiln::kernels {

// One element of the source, in each lane.
template <typename V>
struct Tap {
  V value;
  V index;  // Only if the formula reads indexes.
  // That of x's element in y's window, whichever of them is the source.
  int32_t position;
  float share;  // 1 / that window's count. Only if the formula reads shares.
};

struct StencilDefaults {
  static constexpr bool kReadsIndexes = false;
  static constexpr bool kReadsShares = false;
  // If so, the State has a `position`.
  static constexpr bool kWritesIndexes = false;
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_STENCIL_FORMULA_H_
