// How a sweep is shared among a GPU's threads. This fixes the bits, so it
// follows from the sweep alone. kernels/gpu/ops/sweep.h has the terms.

#ifndef KILN_LIB_OPS_GPU_TEAMS_H_
#define KILN_LIB_OPS_GPU_TEAMS_H_

#include <cstdint>

#include "kernels/gpu/ops/arguments.h"
#include "kiln/internal/traversal.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

struct Division {
  explicit Division(Sweep sweep);

  int64_t teams() const { return gpu::kOpThreads / team_size; }
  // Of the workspace, for one box of sets. A team has a state for each slice,
  // and one for their total.
  int64_t box_bytes() const {
    return (slices + 1) * teams() * gpu::kSweepStateBytes;
  }

  int64_t team_size;
  IndexLayout sets;      // Its box is a workgroup's.
  IndexLayout elements;  // Its box is a segment.
  int64_t segments;
  int64_t slice_segments;
  int64_t slices;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_GPU_TEAMS_H_
