// Problems with an empty tensor.
//
// Solvers never see a size of 0. A problem with an empty input has sums of no
// terms, and they already meet those: in strided backward data, a phase that no
// tap reaches reads neither input, and stores zeros through the epilogue. So
// such a problem, whatever its direction, gets a backward-data shape in which
// no phase has a tap.
//
// For example, take an output of 2 x 8 x 5 x 5. It becomes dx, whose D has the
// length 1. With one tap, a stride of 2 and a padding of 1 on that axis, dy's
// two places reach dx at -1 and 1, and both miss 0.

#ifndef KILN_LIB_CORE_EMPTY_TENSORS_H_
#define KILN_LIB_CORE_EMPTY_TENSORS_H_

#include <cstdint>

#include "kiln/internal/shape.h"
#include "kiln/problem.h"

namespace kiln::internal {

// Whether the problem's Shape is a stand-in, which says nothing of its inputs.
bool HasEmptyTensor(const Problem& problem);

// Whether the output is empty, so that a run must not reach the solver.
bool WritesNothing(const Problem& problem);

// A shape that writes an empty sum to each element of a tensor with these
// dimensions. It has the types of `like`. Requires lengths of at least 1.
Shape ShapeOfEmptySums(const Shape& like, int64_t first, int64_t second,
                       const Spatial& spatial, const Strides& strides);

// Whether the shape is of that kind, so that its inputs may not exist.
bool HasEmptySums(const Shape& shape);

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_EMPTY_TENSORS_H_
