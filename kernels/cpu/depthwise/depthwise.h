// The direct sum, for a Correlation whose columns are groups: each lane then
// has an A of its own, and nothing is broadcast.
//
// Taps that fall in the padding are left out instead of multiplied as zeros, so
// a channels-last fp32 input is read in place, borders and all.

#ifndef KILN_KERNELS_CPU_DEPTHWISE_DEPTHWISE_H_
#define KILN_KERNELS_CPU_DEPTHWISE_DEPTHWISE_H_

#include <cstdint>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/patch.h"

namespace kiln::cpu {

struct DirectBlock {
  Box rows;
  Box k;
  Patch a;
  // How far each digit moves through the words of B's and the sums' panels.
  PerAxis b_strides;
  PerAxis sum_strides;
};

// Sums one block, in the order of the axes. `slide` has the panels, the
// columns, `accumulate` and the lookahead. `runs` has room for the block's
// depth.
void SumDirectly(void (*kernel)(const Slide&), const Correlation& correlation,
                 const DirectBlock& block, Slide slide,
                 std::span<Slide::Run> runs);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_DEPTHWISE_DEPTHWISE_H_
