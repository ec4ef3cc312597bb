// How the CPU cuts a sweep into groups and blocks. sweep.h has the terms.
//
// For the batch normalisation of 8 x 64 x 56 x 56:
//
//                    the lanes run   a group has   a block has
//   channels first   along           5 sets        1,568 pixels: half an image
//   channels last    across          64 sets       128 pixels
//
// The blocks and the lanes fix the bits; the groups do not. They depend on the
// number of sets along the fastest axis, but along no other. So a sample's
// softmax does not depend on its batch, if that is slowest in memory.

#ifndef KILN_KERNELS_CPU_OPS_SWEEP_CUT_H_
#define KILN_KERNELS_CPU_OPS_SWEEP_CUT_H_

#include <cstddef>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {

// Of one operand. The sheets of all of them should stay in L2 together.
inline constexpr int64_t kMaxSheetWords = 16384;
// A group of up to this size is still in L2 when it is read again.
inline constexpr int64_t kMaxGroupWords = 1 << 17;

struct SweepCut {
  explicit SweepCut(const internal::Sweep& sweep);

  bool is_along;
  bool is_in_halves;  // See kernels/ops/softmax_halves.h.
  // Along a set, the lanes take a block's axes from this one on.
  size_t first_lane_axis = kAxes - 1;
  PerAxis group;
  PerAxis block;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OPS_SWEEP_CUT_H_
