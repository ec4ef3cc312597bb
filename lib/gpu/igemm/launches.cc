#include "lib/gpu/igemm/launches.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/shape.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {

absl::Status ForEachIgemmLaunch(const Request& request,
                                const gpu::Kernel& kernel,
                                const IgemmMapping& mapping, int32_t slices,
                                const Arguments& arguments,
                                LaunchVisitor visit) {
  const Shape& shape = request.shape;
  gpu::IgemmArguments batch = {slices,
                               kernel.shape.rows,
                               kernel.shape.columns,
                               request.fp16_as_bf16 ? 1 : 0,
                               arguments.epilogue,
                               {}};
  uint32_t jobs = 0;
  int32_t most_tiles = 0;
  const auto launch = [&] {
    const auto x = static_cast<uint32_t>(std::exchange(most_tiles, 0));
    const uint32_t z = std::exchange(jobs, 0);
    absl::Status status =
        visit({&kernel, {x, static_cast<uint32_t>(slices), z}, &batch});
    if (!status.ok() || slices == 1) return status;
    const uint32_t y = batch.tile_rows * batch.tile_columns / gpu::kReduceWords;
    return visit({&gpu::FindKernel(shape.type, gpu::Kernel::Kind::kReduce),
                  {x, y, z},
                  &batch});
  };
  absl::Status status =
      ForEachJob(shape, mapping, slices, arguments, [&](const gpu::Job& job) {
        batch.jobs[jobs] = job;
        batch.jobs[jobs].partial_sums =
            AlignedWorkspace(arguments) + jobs * SliceBytes(mapping, slices);
        most_tiles = std::max(most_tiles, job.tiles);
        return ++jobs == gpu::kMaxJobs ? launch() : absl::OkStatus();
      });
  return status.ok() && jobs > 0 ? launch() : status;
}

}  // namespace kiln::internal
