// Writes out DirectBlocks as the kernel reads them.

#ifndef KILN_LIB_GPU_DIRECT_LAUNCHES_H_
#define KILN_LIB_GPU_DIRECT_LAUNCHES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "lib/core/arguments.h"
#include "lib/gpu/direct/blocks.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::internal {

// Stops at the first error. Requires blocks that pass the solver's limits.
absl::Status ForEachDirectLaunch(const DirectBlocks& blocks, int32_t slices,
                                 const Arguments& arguments,
                                 LaunchVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_DIRECT_LAUNCHES_H_
