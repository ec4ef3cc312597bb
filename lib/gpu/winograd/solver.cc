// Fused Winograd on AMD GPUs: F(2,3) and F(3,2) with fp32 transforms, and
// F(2,3) with 16-bit transforms for the matrix units.
//
// They take the implicit GEMM's jobs and segments, so no size is a limit.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"
#include "kernels/strided_ranges.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/winograd/tiling.h"
#include "tables/record.h"

namespace kiln::internal {
namespace {

using gpu::Family;
using gpu::Kernel;
using gpu::Transforms;
using kernels::Correlation;
using kernels::DivideRoundingUp;
using kernels::StridedRanges;

// Workgroups for each of the convolution's groups, as in MIOpen.
constexpr std::string_view kFields[] = {"n_groups"};
constexpr int32_t kMaxWorkgroups = 512;

constexpr Limit kGroupsLimit = {"n_groups", "MIOpen's range"};
constexpr Limit kEvenChannels = {
    "even_channels",
    "it needs an even count of channels, since a word holds two channels of "
    "one piece of the filter"};
constexpr const Limit* kFp32Limits[] = {&kCompiledType, &kGroupsLimit,
                                        &kSegmentsLimit};
constexpr const Limit* kRoundedLimits[] = {&kCompiledType, &kGroupsLimit,
                                           &kSegmentsLimit, &kEvenChannels};

// A lane's instructions.
constexpr int64_t kPerStep = 45;
constexpr int64_t kPerLoad = 2;
constexpr int64_t kToLocate = 500;
constexpr int64_t kToStoreTile = 250;

// A lane's registers: its accumulators, and the rest.
int64_t Registers(Family family, const gpu::WinogradShape& kernel) {
  const int side = kernel.Side(family);
  return gpu::kPoints * side * side / kernel.Threads(family) + 100;
}

StepWork StepOf(Family family, const gpu::WinogradShape& kernel,
                int64_t channel_loop) {
  const int64_t side = kernel.Side(family);
  const int64_t threads = kernel.Threads(family);
  const int64_t values = gpu::kPoints + int64_t{kernel.taps()} * kernel.taps();
  const int64_t additions = 32 + (kernel.taps() == 3 ? 21 : 12);
  const bool is_apart = kernel.transforms == Transforms::kRounded;
  int64_t transform = additions + (is_apart ? 2 * values : 0);
  if (kernel.is_rounded() && kernel.type == DataType::kBf16) {
    transform += additions + 2 * values + 6 * int64_t{gpu::kPoints};
  } else if (!kernel.is_rounded() && kernel.type != DataType::kFp32) {
    transform += values;
  }
  const int64_t loads = values * (is_apart ? 2 : 1);
  const int64_t fragment_bytes =
      FragmentCopies(family, kernel.multiplied()) * kernel.LdsBytes(family);
  return {.multiply = MultiplyClocks(
              family, kernel.multiplied(),
              gpu::kPoints * side * side * kernel.StepChannels(family),
              kPairedElsewhere),
          .vector = (threads * (kPerStep + kPerLoad * loads + transform +
                                kToLocate / channel_loop) +
                     PerFragmentChunk(family, kernel.multiplied()) *
                         fragment_bytes / gpu::kChunkBytes) /
                    kVectorLanes,
          .lds = (kernel.LdsBytes(family) + fragment_bytes) / kLdsBytesPerClock,
          .cache = threads * loads / kGatheredElements,
          // It takes all of the LDS.
          .is_alone = family == Family::kCdna2 || family == Family::kCdna3};
}

// The work items of one group's Correlation, and their steps.
struct Work {
  Work(Family family, const gpu::WinogradShape& kernel, const Correlation& c) {
    int64_t tiles = c.rows[kRowAxis] * c.rows[kFirstSpatialAxis];
    int64_t pieces = c.k[kKAxis] * c.k[kFirstSpatialAxis];
    for (size_t i = kFirstSpatialAxis + 1; i < kernels::kAxes; ++i) {
      tiles *= StridedRanges::Of(c.rows[i], c.row_step[i], c.k[i], c.k_step[i],
                                 kernel.outputs)
                   .count();
      pieces *= StridedRanges::Of(c.k[i], c.k_step[i], c.rows[i], c.row_step[i],
                                  kernel.taps())
                    .count();
    }
    const int64_t step = kernel.StepChannels(family);
    items = DivideRoundingUp(tiles, kernel.Side(family)) *
            DivideRoundingUp(c.columns, kernel.Side(family));
    steps = DivideRoundingUp(pieces, step);
    channel_loop = ChannelLoopSteps(c.k[kKAxis], step);
  }

  int64_t items = 0;
  int64_t steps = 0;  // Of an item.
  int64_t channel_loop = 0;
};

// A lower bound on the cost: as if strides and dilations wasted nothing, and
// the channel loop never ended.
int64_t LeastCost(const Request& request, const gpu::WinogradShape& kernel) {
  const CostModel model(request);
  const Family family = model.family();
  const Correlation& c = request.largest;
  int64_t tiles = c.rows[kRowAxis] * c.rows[kFirstSpatialAxis];
  int64_t pieces = c.k[kKAxis] * c.k[kFirstSpatialAxis];
  for (size_t i = kFirstSpatialAxis + 1; i < kernels::kAxes; ++i) {
    tiles *= DivideRoundingUp(c.rows[i], kernel.outputs);
    pieces *= DivideRoundingUp(c.k[i], kernel.taps());
  }
  const int64_t side = kernel.Side(family);
  const Wide steps =
      Wide{request.shape.groups} * DivideRoundingUp(c.columns, side) *
      request.phases * DivideRoundingUp(tiles, side) *
      (DivideRoundingUp(pieces, kernel.StepChannels(family)) + 1);
  return model.LeastTotal(steps * StepOf(family, kernel, kToLocate + 1)
                                      .Clocks(family, kernel.multiplied()));
}

// The smallest n_groups with which the busiest of `places` has least to do. For
// 100 items on 40 CUs, some workgroup must take 3, and 34 workgroups are then
// enough. Each of the convolution's groups has its own n_groups workgroups.
int32_t FewestRounds(int64_t items, int64_t groups, int64_t places) {
  const int64_t most = std::min({items, places, int64_t{kMaxWorkgroups}});
  int64_t best = 1;
  Wide fewest = 0;
  // Each candidate is the smallest with its count of items.
  for (int64_t n = most; n >= 1; --n) {
    const int64_t each = DivideRoundingUp(items, n);
    n = DivideRoundingUp(items, each);
    const Wide rounds = Wide{each} * ((Wide{n} * groups - 1) / places + 1);
    if (fewest == 0 || rounds <= fewest) {
      best = n;
      fewest = rounds;
    }
    if (groups == 1) break;
  }
  return static_cast<int32_t>(best);
}

class WinogradAnalysis final : public Analysis {
 public:
  WinogradAnalysis(const Request& request, const Kernel& kernel)
      : request_(request),
        model_(request),
        kernel_(kernel),
        form_(kernel.winograd),
        work_(model_.family(), form_, request.largest),
        items_(work_.items * std::min<int64_t>(request.phases, gpu::kMaxJobs)) {
  }

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (verdict.Within(kGroupsLimit, config[0], 1, kMaxWorkgroups) &&
        CheckSegments(verdict)) {
      verdict.cost = Cost(config[0]);
    }
    return verdict;
  }

  void Search(Candidates& candidates) const override {
    // The larger item takes a pair of CUs.
    const int64_t places = DivideRoundingUp(request_.target.compute_units(),
                                            form_.Side(model_.family()) / 32);
    // One sample says nothing of how many items a batch will have.
    const int64_t items = request_.batch_invariant ? places : items_;
    const Config config = {FewestRounds(items, request_.shape.groups, places)};
    candidates.Add(config, Judge(config));
  }

  void ForEachExtraConfig(ConfigVisitor visit) const override {
    const int32_t most =
        std::min(request_.target.compute_units(), kMaxWorkgroups);
    for (int32_t n_groups = 1; n_groups <= most; ++n_groups) visit({n_groups});
  }

  void ForEachImport(const tables::Record& record,
                     ConfigVisitor visit) const override {
    const int32_t n_groups = form_.outputs == 2 ? record.winograd_f2x3_groups
                                                : record.winograd_f3x2_groups;
    if (n_groups != 0 && !form_.is_rounded()) visit({n_groups});
  }

 private:
  bool CheckSegments(Verdict& verdict) const {
    const kernels::PerAxis& k = request_.largest.k;
    // A segment has at least one K, so a short sum passes without being mapped.
    if (!form_.is_rounded() && kernels::Volume(k) <= kMaxSegments) return true;
    const IgemmMapping mapping = IgemmMapper(request_).MapForWinograd();
    const bool are_channels_even =
        k[kKAxis] % 2 == 0 && mapping.k.box.back() % 2 == 0;
    return verdict.Within(kSegmentsLimit, mapping.segments, 1, kMaxSegments) &&
           verdict.Holds(kEvenChannels,
                         !form_.is_rounded() || are_channels_even);
  }

  int64_t Cost(int32_t n_groups) const {
    const Family family = model_.family();
    const int64_t each = DivideRoundingUp(items_, n_groups);
    const int64_t area = int64_t{form_.Side(family)} * form_.Side(family);
    const Wide launch = model_.Launch(
        {.residency = Residency::Of(model_.architecture(), kernel_,
                                    Registers(family, form_)),
         .workgroups =
             Wide{std::min<int64_t>(n_groups, items_)} * request_.shape.groups,
         // Nothing hides the first loads of an item.
         .steps = Wide{each} * (work_.steps + 1),
         .step_clocks = StepOf(family, form_, work_.channel_loop)
                            .Clocks(family, form_.multiplied()),
         .other_clocks = Wide{each} * (area * kToStoreTile / kVectorLanes)});
    // From CDNA 3 on, even MIOpen's assembly reaches only 0.8 of the direct
    // sum's peak in 16 bits. A narrow win there is more likely the model's
    // error.
    const bool is_doubtful =
        request_.shape.type != DataType::kFp32 &&
        (family == Family::kCdna3 || family == Family::kCdna4);
    return model_.Total(launch * (is_doubtful ? 2 : 1) *
                        DivideRoundingUp(request_.phases, gpu::kMaxJobs));
  }

  const Request& request_;
  const CostModel model_;
  const Kernel& kernel_;
  const gpu::WinogradShape& form_;
  const Work work_;
  const int64_t items_;  // Of one group, in one launch.
};

class GpuWinograd final : public GpuSolver {
 public:
  constexpr GpuWinograd(std::string_view name, int id, int outputs,
                        Winograd accuracy, std::span<const Limit* const> limits,
                        std::span<const std::string_view> aliases)
      : GpuSolver({.name = name,
                   .id = id,
                   .backend = Backend::kGpu,
                   .algorithm = Algorithm::kWinograd,
                   .winograd = accuracy,
                   .fields = kFields,
                   .limits = limits,
                   .aliases = aliases}),
        outputs_(outputs) {}

  Verdict Screen(const Request& request) const override {
    Verdict verdict;
    const Kernel* kernel = FindKernel(request);
    if (verdict.Holds(kCompiledType, kernel != nullptr)) {
      verdict.cost = LeastCost(request, kernel->winograd);
    }
    return verdict;
  }

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(WinogradAnalysis(request, KernelFor(request)));
  }

  // In terms of the plain sum that whole items, tiles and pieces would equal.
  double RoundUpShare(const Request& request,
                      const Config& /*config*/) const override {
    const Family family = Access::GpuOf(request.target).family;
    const gpu::WinogradShape kernel = KernelFor(request).winograd;
    const double side = kernel.Side(family) * kernel.outputs * kernel.taps();
    return Lowering(request.shape, false)
        .RoundUpShare([&](const Correlation& c) {
          const Work work(family, kernel, c);
          return side * side * kernel.StepChannels(family) *
                 static_cast<double>(work.items) *
                 static_cast<double>(work.steps);
        });
  }

  Loop MainLoop(const Request& request,
                const Config& /*config*/) const override {
    const Family family = Access::GpuOf(request.target).family;
    const gpu::WinogradShape kernel = KernelFor(request).winograd;
    const int64_t channel_loop =
        Work(family, kernel, request.largest).channel_loop;
    return {.step = StepOf(family, kernel, channel_loop),
            .registers = Registers(family, kernel),
            .channel_loop = channel_loop};
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    const Kernel& kernel = KernelFor(request);
    const int side = kernel.winograd.Side(Access::GpuOf(request.target).family);
    gpu::WinogradArguments batch = {config[0], 0, arguments.epilogue, {}, {}};
    int32_t groups = 0;
    const auto launch = [&] {
      absl::Status status =
          visit({&kernel,
                 {static_cast<uint32_t>(config[0]),
                  static_cast<uint32_t>(std::exchange(groups, 0)), 1},
                 &batch});
      batch.job_count = 0;
      return status;
    };
    absl::Status status = ForEachJob(
        request.shape, IgemmMapper(request).MapForWinograd(), 1, arguments,
        [&](const gpu::Job& job) {
          batch.jobs[batch.job_count] = job;
          batch.tilings[batch.job_count] = TileJob(kernel.winograd, side, job);
          groups = std::max(groups, batch.tilings[batch.job_count].groups);
          return ++batch.job_count == gpu::kMaxJobs ? launch()
                                                    : absl::OkStatus();
        });
    return status.ok() && batch.job_count > 0 ? launch() : status;
  }

 private:
  bool IsRounded() const {
    return traits().winograd == Winograd::kRoundedTransforms;
  }

  // Null if the type has no such kernel.
  const Kernel* FindKernel(const Request& request) const {
    const Correlation& c = request.largest;
    // Two channels that are neighbours in both inputs are loaded as one word.
    const bool has_pairs = c.a_strides[kKAxis] == 1 && c.b_strides[kKAxis] == 1;
    const Transforms transforms = !IsRounded() ? Transforms::kFp32
                                  : has_pairs  ? Transforms::kRoundedPairs
                                               : Transforms::kRounded;
    // They are near the end of the list.
    const std::span<const Kernel> kernels = gpu::KernelsOf(request.shape.type);
    const auto found = std::find_if(
        kernels.rbegin(), kernels.rend(), [&](const Kernel& kernel) {
          return kernel.kind == Kernel::Kind::kWinograd &&
                 kernel.winograd.outputs == outputs_ &&
                 kernel.winograd.transforms == transforms;
        });
    return found == kernels.rend() ? nullptr : &*found;
  }

  // Requires a request that passes Screen.
  const Kernel& KernelFor(const Request& request) const {
    const Kernel* kernel = FindKernel(request);
    KILN_DCHECK(kernel != nullptr);
    return *kernel;
  }

  int outputs_;
};

constexpr std::string_view kF2x3Aliases[] = {"ConvBinWinogradRxSf2x3*"};
constexpr std::string_view kF3x2Aliases[] = {"ConvBinWinogradRxSf3x2"};
constexpr std::string_view kRoundedAliases[] = {"ConvWinoRageRxS*",
                                                "ConvWinoFuryRxS*"};

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): solver_list.cc declares them.
const Solver* GpuWinogradF2x3Solver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_f2x3", 2002, 2,
                                       Winograd::kFp32Transforms, kFp32Limits,
                                       kF2x3Aliases);
  return &kSolver;
}

const Solver* GpuWinogradF3x2Solver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_f3x2", 2003, 3,
                                       Winograd::kFp32Transforms, kFp32Limits,
                                       kF3x2Aliases);
  return &kSolver;
}

const Solver* GpuWinogradRoundedSolver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_rounded", 2004, 2,
                                       Winograd::kRoundedTransforms,
                                       kRoundedLimits, kRoundedAliases);
  return &kSolver;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace kiln::internal
