// The modelled time of the GPU's direct sum.

#ifndef KILN_LIB_GPU_DIRECT_COST_H_
#define KILN_LIB_GPU_DIRECT_COST_H_

#include <cstdint>

#include "kernels/gpu/family.h"
#include "kiln/data_type.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/direct/blocks.h"

namespace kiln::internal {

// Of a lane. They grow with the groups in a pack.
constexpr int64_t DirectRegisters(DataType type) {
  return 32 + int64_t{7} * gpu::ChunkElements(type);
}

// The lanes of a workgroup's waves that have any work.
int64_t BusyLanes(gpu::Family family, const DirectBlocks& blocks);

// Loading one block of K and summing it, for every phase.
StepWork DirectRound(gpu::Family family, const DirectBlocks& blocks);

// Requires blocks that pass the solver's limits.
int64_t DirectCost(const CostModel& model, const DirectBlocks& blocks,
                   int64_t slices);

// A lower bound on that, for any blocks and any split.
int64_t LeastDirectCost(const CostModel& model, const Request& request);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_DIRECT_COST_H_
