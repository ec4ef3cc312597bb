// How much arithmetic a convolution is, for rates.

#ifndef KILN_BENCH_PROBLEMS_FLOP_COUNT_H_
#define KILN_BENCH_PROBLEMS_FLOP_COUNT_H_

#include "kiln/convolution.h"
#include "kiln/problem.h"

namespace kiln::bench {

// The operations that a benchmark's rates count: two for each multiply-add.
//
// Each weight is used once for each pixel of y, or in a transposed layer for
// each pixel of x. MIOpenDriver always counts y's (see reference::FlopCount),
// which for a transposed 2-D layer of stride 2 is about four times too many.
double UsefulFlops(const Convolution& convolution, const Problem& problem);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_FLOP_COUNT_H_
