// Gathers Winograd's jobs into launches.

#ifndef KILN_LIB_GPU_WINOGRAD_LAUNCHES_H_
#define KILN_LIB_GPU_WINOGRAD_LAUNCHES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/gpu/kernels.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::internal {

// A launch takes up to gpu::kMaxJobs jobs. If the sum is split, the implicit
// GEMM's reduction follows each. Stops at the first error.
absl::Status ForEachWinogradLaunch(const Request& request,
                                   const gpu::Kernel& kernel, int32_t n_groups,
                                   int32_t slices, const Arguments& arguments,
                                   LaunchVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_WINOGRAD_LAUNCHES_H_
