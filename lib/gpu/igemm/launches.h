// Gathers the implicit GEMM's jobs into launches.

#ifndef KILN_LIB_GPU_IGEMM_LAUNCHES_H_
#define KILN_LIB_GPU_IGEMM_LAUNCHES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/gpu/kernels.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {

// The workspace for one job's slices: a 32-bit sum for each place of each tile.
inline int64_t SliceBytes(const IgemmMapping& mapping, int32_t slices) {
  return mapping.tiles * slices * mapping.kernel.rows * mapping.kernel.columns *
         4;
}

// A launch takes up to gpu::kMaxJobs jobs. If the sum is split, a second launch
// follows each, to add the slices. Stops at the first error.
absl::Status ForEachIgemmLaunch(const Request& request,
                                const gpu::Kernel& kernel,
                                const IgemmMapping& mapping, int32_t slices,
                                const Arguments& arguments,
                                LaunchVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_LAUNCHES_H_
