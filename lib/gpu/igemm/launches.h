// Gathers the implicit GEMM's jobs into launches.

#ifndef KILN_LIB_GPU_IGEMM_LAUNCHES_H_
#define KILN_LIB_GPU_IGEMM_LAUNCHES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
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

// The workspace of a run. Its launches follow each other on the stream, so they
// share it.
inline int64_t SplitWorkspace(const IgemmMapping& mapping, int32_t slices) {
  if (slices == 1) return 0;
  return mapping.JobsInLaunch() * SliceBytes(mapping, slices) +
         kWorkspaceAlignment - 1;
}

// Visits the launch that adds up the slices of the first `jobs` jobs.
absl::Status VisitReduction(DataType type, const gpu::IgemmArguments& arguments,
                            uint32_t jobs, LaunchVisitor visit);

// A launch takes up to gpu::kMaxJobs jobs. If the sum is split, a second launch
// follows each, to add the slices. It refers to the kernel and the visitor.
class IgemmLauncher {
 public:
  // The slices go to the address `workspace`.
  IgemmLauncher(const Request& request, const gpu::Kernel& kernel,
                const IgemmMapping& mapping, int32_t slices,
                const Arguments& given, uint64_t workspace,
                LaunchVisitor visit);

  void set_folded_columns(const gpu::FoldedColumns& folded) {
    arguments_.folded = folded;
  }

  // The job waits until its launch is full, or until Flush.
  absl::Status Add(const gpu::Job& job);
  absl::Status Flush();

 private:
  const gpu::Kernel& kernel_;
  const uint64_t workspace_;
  const int64_t slice_bytes_;
  const int64_t most_jobs_;
  const LaunchVisitor visit_;
  gpu::IgemmArguments arguments_;
  uint32_t jobs_ = 0;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_LAUNCHES_H_
