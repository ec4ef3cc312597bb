// The implicit GEMM on AMD GPUs, which serves every valid problem.
//
// The kernel's 32-bit offsets and HIP's grid are no limits to it: the mapping
// cuts a problem until it fits them.

#include "lib/dispatch/solver.h"

#include <string_view>

#include "absl/status/status.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kiln/internal/choice.h"
#include "kiln/plan.h"
#include "lib/core/arguments.h"
#include "lib/dispatch/limit.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/analysis.h"
#include "lib/gpu/igemm/cost.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {
namespace {

constexpr std::string_view kFields[] = {"tile_rows", "tile_columns", "split",
                                        "wide_a", "wide_b"};

constexpr std::string_view kAliases[] = {"ConvHipImplicitGemm*",
                                         "ConvAsmImplicitGemm*",
                                         "ConvMlirIgemm*", "ConvCkIgemm*"};

constexpr const Limit* kLimits[] = {
    &kWideALimit,      &kWideBLimit,          &kIgemmTileLimit, &kWholeChunks,
    &kIgemmSplitLimit, &kBatchInvariantSplit, &kSegmentsLimit};

class GpuIgemm final : public GpuSolver {
 public:
  constexpr GpuIgemm()
      : GpuSolver({.name = "gpu_igemm",
                   .id = 2001,
                   .backend = Backend::kGpu,
                   .algorithm = Algorithm::kImplicitGemm,
                   .winograd = Winograd::kNone,
                   .fields = kFields,
                   .limits = kLimits,
                   .aliases = kAliases}) {}

  Verdict Screen(const Request& request) const override {
    const CostModel model(request);
    return {.cost = IgemmBounds(model, request).WithAny()};
  }

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(IgemmAnalysis(request));
  }

  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    return IgemmAnalysis(request).RoundUpShare(config);
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    return IgemmAnalysis(request).MainLoop(config);
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    const IgemmAnalysis analysis(request);
    const MappedIgemm mapped = analysis.Map(config);
    IgemmLauncher launcher(request, mapped.kernel, mapped.mapping,
                           config[kSplit], arguments,
                           AlignedWorkspace(arguments), visit);
    absl::Status status =
        ForEachJob(request.shape, mapped.mapping, config[kSplit], arguments,
                   [&](const gpu::Job& job, const JobBoxes&) {
                     return launcher.Add(job);
                   });
    return status.ok() ? launcher.Flush() : status;
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* GpuIgemmSolver() {
  static constexpr GpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal
