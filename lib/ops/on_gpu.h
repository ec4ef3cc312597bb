#ifndef KILN_LIB_OPS_ON_GPU_H_
#define KILN_LIB_OPS_ON_GPU_H_

#include "absl/status/status.h"
#include "kiln/buffers.h"
#include "kiln/internal/traversal.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::internal {

// As GpuSolver::ForEachLaunch. A workspace of any size will do, and has no
// effect on the bits.
absl::Status ForEachLaunch(const Sweep& sweep, const Workspace& workspace,
                           LaunchVisitor visit);
absl::Status ForEachLaunch(const Stencil& stencil, LaunchVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_ON_GPU_H_
