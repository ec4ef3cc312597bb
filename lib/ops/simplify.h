// Brings a traversal into the form that the back ends expect, with as few
// dimensions as it can have, so that their inner loops are long.

#ifndef KILN_LIB_OPS_SIMPLIFY_H_
#define KILN_LIB_OPS_SIMPLIFY_H_

#include <span>

#include "kiln/internal/traversal.h"

namespace kiln::internal {

// Orders the dimensions as the first tensor's memory does, the fastest last,
// and merges those that are contiguous in every tensor. The places that are
// left over come first, with length 1 and strides of 0.
//
// For example, take lengths {2, 8, 3, 5, 1} and channels last, so that the
// strides are {120, 1, 40, 8, 0}. Alone, this tensor merges into the lengths
// {1, 1, 1, 1, 240}. Beside a bias, whose strides are {0, 1, 0, 0, 0}, the
// channels must stay apart, and the lengths become {1, 1, 1, 30, 8}.
void MergeDimensions(PerDimension& lengths,
                     std::span<PerDimension* const> strides);

// Merges the dimensions of the sets, and those of their elements. It also sets
// `sets_are_fastest` and the constants' count.
Sweep Simplified(Sweep sweep);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_SIMPLIFY_H_
