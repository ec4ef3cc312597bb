#ifndef KILN_LIB_OPS_GPU_POINTWISE_H_
#define KILN_LIB_OPS_GPU_POINTWISE_H_

#include "absl/status/status.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/ops/pointwise.h"

namespace kiln::internal {

// As GpuSolver::ForEachLaunch.
absl::Status ForEachLaunch(const Pointwise& pass, LaunchVisitor visit);
absl::Status ForEachLaunch(const ChannelSum& pass, LaunchVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_GPU_POINTWISE_H_
