#include "lib/gpu/igemm/launches.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {
namespace {

uint32_t MostTiles(const gpu::IgemmArguments& arguments, uint32_t jobs) {
  int32_t most = 0;
  for (uint32_t i = 0; i < jobs; ++i) {
    most = std::max(most, arguments.jobs[i].tiles);
  }
  return most;
}

}  // namespace

absl::Status VisitReduction(DataType type, const gpu::IgemmArguments& arguments,
                            uint32_t jobs, LaunchVisitor visit) {
  const uint32_t y =
      arguments.tile_rows * arguments.tile_columns / gpu::kReduceWords;
  return visit({&gpu::FindKernel(type, gpu::Kernel::Kind::kReduce),
                {MostTiles(arguments, jobs), y, jobs},
                &arguments});
}

IgemmLauncher::IgemmLauncher(const Request& request, const gpu::Kernel& kernel,
                             const IgemmMapping& mapping, int32_t slices,
                             const Arguments& given, uint64_t workspace,
                             LaunchVisitor visit)
    : kernel_(kernel),
      workspace_(workspace),
      slice_bytes_(SliceBytes(mapping, slices)),
      most_jobs_(mapping.JobsInLaunch()),
      visit_(visit),
      arguments_{.slices = slices,
                 .tile_rows = kernel.shape.rows,
                 .tile_columns = kernel.shape.columns,
                 .as_bf16 = request.fp16_as_bf16 ? 1 : 0,
                 .epilogue = given.epilogue,
                 .folded = {},
                 .jobs = {},
                 .zero_point = ZeroPointOf(request.shape),
                 .rescaling = given.rescaling} {}

absl::Status IgemmLauncher::Add(const gpu::Job& job) {
  arguments_.jobs[jobs_] = job;
  arguments_.jobs[jobs_].partial_sums = workspace_ + jobs_ * slice_bytes_;
  return ++jobs_ == most_jobs_ ? Flush() : absl::OkStatus();
}

absl::Status IgemmLauncher::Flush() {
  if (jobs_ == 0) return absl::OkStatus();
  const auto slices = static_cast<uint32_t>(arguments_.slices);
  const uint32_t jobs = std::exchange(jobs_, 0);
  absl::Status status = visit_(
      {&kernel_, {MostTiles(arguments_, jobs), slices, jobs}, &arguments_});
  if (!status.ok() || slices == 1) return status;
  return VisitReduction(kernel_.type(), arguments_, jobs, visit_);
}

}  // namespace kiln::internal
