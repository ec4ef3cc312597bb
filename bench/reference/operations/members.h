// Which elements of a tensor meet in one result: the members of a set, or of a
// window.

#ifndef KILN_BENCH_REFERENCE_OPERATIONS_MEMBERS_H_
#define KILN_BENCH_REFERENCE_OPERATIONS_MEMBERS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kiln/convolution.h"
#include "kiln/operation.h"

namespace kiln::reference {

// Elements of a tensor, by their places in its Values.
using Members = std::span<const int64_t>;

int64_t CountOf(const Dims& lengths);

// The strides of Values, but 0 where the length is 1.
Dims PitchesOf(const Dims& lengths);

// Visits the sets in order. Each runs along the dimensions in which `sets` has
// a length of 1. So with lengths of 2 x 3, `sets` of 1 x 3 gives {0, 3}, {1, 4}
// and {2, 5}.
void ForEachSet(const Dims& lengths, const Dims& sets,
                absl::FunctionRef<void(size_t, Members)> visit);

// The part of a window that is inside x.
struct Window {
  std::vector<int64_t> members;
  std::vector<int64_t> positions;  // What a max pooling's index is, for each.
  double divisor;                  // Of an average.
};

// Visits the window of each element of y. The pooling's lists have a value for
// every dimension.
void ForEachWindow(const Pooling& pooling, const Dims& x, const Dims& y,
                   absl::FunctionRef<void(int64_t, const Window&)> visit);

// The same pooling, with values for the batch and the channels too.
Pooling OnEveryDimension(const Pooling& pooling, size_t rank);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERATIONS_MEMBERS_H_
