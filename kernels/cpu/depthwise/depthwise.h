// The direct sum, for a Correlation whose columns are groups: each lane then
// has an A of its own, and nothing is broadcast.
//
// Taps that fall in the padding are left out instead of multiplied as zeros, so
// a channels-last fp32 input is read in place, borders and all.
//
// Example: 56 outputs along W, with 3 taps and a padding of 1, take three calls
// of the micro-kernel. Output 0 has taps 1 and 2, outputs 1 to 54 have all
// three, and output 55 has taps 0 and 1.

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
  // How far each axis moves through the words of B's and the sums' panels.
  PerAxis b_strides;
  PerAxis sum_strides;
};

// Sums one block, in the order of the axes. The caller fills in the fields of
// `args` up to `prefetch`. `filter_rows` has room for each k of the block.
void SumDirectly(const TileKernels& kernels, const Correlation& correlation,
                 const DirectBlock& block, const DepthwiseArgs& args,
                 std::span<DepthwiseArgs::FilterRow> filter_rows);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_DEPTHWISE_DEPTHWISE_H_
