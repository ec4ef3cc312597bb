#include "lib/gpu/winograd/launches.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/arguments.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/winograd/tiling.h"

namespace kiln::internal {

absl::Status ForEachWinogradLaunch(const Request& request,
                                   const gpu::Kernel& kernel, int32_t n_groups,
                                   int32_t slices, const Arguments& arguments,
                                   LaunchVisitor visit) {
  const gpu::Family family = Access::GpuOf(request.target).family;
  const IgemmMapping mapping = IgemmMapper(request).MapForWinograd();
  gpu::WinogradArguments batch = {n_groups,           0,  slices,
                                  arguments.epilogue, {}, {}};
  int32_t groups = 0;
  const auto launch = [&] {
    absl::Status status =
        visit({&kernel,
               {static_cast<uint32_t>(n_groups),
                static_cast<uint32_t>(std::exchange(groups, 0)),
                static_cast<uint32_t>(slices)},
               &batch});
    const int32_t jobs = std::exchange(batch.job_count, 0);
    if (!status.ok() || slices == 1) return status;
    return VisitReduction(kernel.type(),
                          {.slices = slices,
                           .tile_rows = gpu::kSliceSide,
                           .tile_columns = gpu::kSliceSide,
                           .as_bf16 = 0,
                           .epilogue = arguments.epilogue,
                           .folded = {},
                           .jobs = batch.jobs},
                          jobs, visit);
  };
  const auto add = [&](gpu::Job job, const JobBoxes&) {
    const int32_t i = batch.job_count++;
    if (slices > 1) {
      job.partial_sums =
          AlignedWorkspace(arguments) + i * SliceBytes(mapping, slices);
      job.c.rows_fastest = 0;
    }
    batch.jobs[i] = job;
    batch.tilings[i] = TileJob(family, kernel.winograd, slices, job);
    groups = std::max(groups, batch.tilings[i].groups);
    return batch.job_count == gpu::kMaxJobs ? launch() : absl::OkStatus();
  };
  absl::Status status = ForEachJob(request.shape, mapping, 1, arguments, add);
  return status.ok() && batch.job_count > 0 ? launch() : status;
}

}  // namespace kiln::internal
