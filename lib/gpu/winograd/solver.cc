// Fused Winograd on AMD GPUs: F(2,3) and F(3,2) with fp32 transforms, and
// F(2,3) with 16-bit transforms for the matrix units.
//
// They take the implicit GEMM's jobs and segments, so no size is a limit.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/shape.h"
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
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/winograd/cost.h"
#include "lib/gpu/winograd/launches.h"
#include "tables/record.h"

namespace kiln::internal {
namespace {

using gpu::Family;
using gpu::Kernel;
using gpu::Transforms;
using kernels::Correlation;
using kernels::DivideRoundingUp;

enum Field : uint8_t {
  kWorkgroups,  // For each of the convolution's groups, as in MIOpen.
  // Slices of K, which go through the workspace if more than 1. 0 means 1.
  kSplit,
  kLarge,  // 1 takes items of 64 by 64. The rounded variant has no choice.
};

constexpr std::string_view kFp32Fields[] = {"n_groups", "split", "large"};
constexpr std::string_view kRoundedFields[] = {"n_groups", "split"};
constexpr int32_t kMaxSplit = 4096;
constexpr int32_t kMaxWorkgroups = 512;

constexpr Limit kCompiledType = {"compiled_type",
                                 "it has no kernel for this type"};
constexpr Limit kGroupsLimit = {"n_groups", "MIOpen's range"};
constexpr Limit kLargeLimit = {"large", "it is 0 or 1"};
constexpr Limit kEvenChannels = {
    "even_channels",
    "it needs an even count of channels, since a word holds two channels of "
    "one piece of the filter"};
constexpr Limit kSplitLimit = {"split",
                               "a job's slices must fit one buffer descriptor"};
constexpr const Limit* kFp32Limits[] = {&kCompiledType, &kGroupsLimit,
                                        &kSplitLimit,   &kBatchInvariantSplit,
                                        &kLargeLimit,   &kSegmentsLimit};
constexpr const Limit* kRoundedLimits[] = {
    &kCompiledType,        &kGroupsLimit,   &kSplitLimit,
    &kBatchInvariantSplit, &kSegmentsLimit, &kEvenChannels};

int32_t SlicesOf(const Config& config) { return std::max(config[kSplit], 1); }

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

// A solver's instances for one request, by the field `large`. A variant with no
// large items has only the first.
using Instances = std::array<const Kernel*, 2>;

class WinogradAnalysis final : public Analysis {
 public:
  WinogradAnalysis(const Request& request, const Instances& instances)
      : request_(request), model_(request), instances_(instances) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (verdict.Within(kGroupsLimit, config[kWorkgroups], 1, kMaxWorkgroups) &&
        verdict.Within(kSplitLimit, config[kSplit], 0, kMaxSplit) &&
        (IsRounded() || verdict.Within(kLargeLimit, config[kLarge], 0, 1))) {
      const Kernel& kernel = *instances_[IsRounded() ? 0 : config[kLarge]];
      return Judge(WinogradCost(model_, request_, kernel), config);
    }
    return verdict;
  }

  void Search(Candidates& candidates) const override {
    for (int32_t large = 0; large < (IsRounded() ? 1 : 2); ++large) {
      const Kernel& kernel = *instances_[large];
      const WinogradCost cost(model_, request_, kernel);
      // Large items and splits are not spent on multiplying zeros.
      const bool is_wasteful = cost.IsMostlyRoundUp();
      if (large == 1 && is_wasteful) continue;
      // On RDNA an item of 64 by 64 takes a pair of CUs.
      const Family family = model_.family();
      const int64_t places = DivideRoundingUp(
          request_.target.compute_units(),
          gpu::IsCdna(family) ? 1 : kernel.winograd.Side(family) / 32);
      const auto add = [&](int64_t items, int32_t slices) {
        const Config config = {
            FewestRounds(items, request_.shape.groups * slices, places), slices,
            large};
        if (slices == 1 ||
            cost.With(config[kWorkgroups], slices) <= candidates.bound()) {
          candidates.Add(config, Judge(cost, config));
        }
      };
      // One sample says nothing of how many items a batch will have.
      add(request_.batch_invariant ? places : cost.items(), 1);
      if (request_.batch_invariant || is_wasteful) continue;
      // The most slices, of 4 steps or more, that take a few rounds of items.
      const Wide all_items = Wide{cost.items()} * request_.shape.groups;
      const int64_t most = std::min<int64_t>(cost.steps() / 4, kMaxSplit);
      int64_t last = 1;
      for (const int64_t rounds : {1, 2, 4}) {
        if (Wide{rounds} * places < 2 * all_items) continue;
        const int64_t slices =
            std::min(rounds * places / static_cast<int64_t>(all_items), most);
        if (slices <= last) continue;
        last = slices;
        add(cost.items(), static_cast<int32_t>(slices));
      }
    }
  }

  void ForEachExtraConfig(ConfigVisitor visit) const override {
    const int32_t most =
        std::min(request_.target.compute_units(), kMaxWorkgroups);
    for (int32_t large = 0; large < (IsRounded() ? 1 : 2); ++large) {
      for (int32_t n_groups = 1; n_groups <= most; ++n_groups) {
        visit({n_groups, 1, large});
      }
    }
  }

  // MIOpen's items are the small ones.
  void ForEachImport(const tables::Record& record,
                     ConfigVisitor visit) const override {
    const int32_t n_groups = instances_[0]->winograd.outputs == 2
                                 ? record.winograd_f2x3_groups
                                 : record.winograd_f3x2_groups;
    if (n_groups != 0 && !IsRounded()) visit({n_groups, 1});
  }

 private:
  bool IsRounded() const { return instances_[0]->winograd.is_rounded(); }

  // Checks the limits that need the mapping, and costs the configuration.
  Verdict Judge(const WinogradCost& cost, const Config& config) const {
    Verdict verdict;
    const int32_t slices = SlicesOf(config);
    if (!verdict.Holds(kBatchInvariantSplit,
                       slices == 1 || !request_.batch_invariant)) {
      return verdict;
    }
    const kernels::PerAxis& k = request_.largest.k;
    // A segment has at least one K, so a short sum passes without being mapped.
    if (IsRounded() || slices > 1 || kernels::Volume(k) > kMaxSegments) {
      const IgemmMapping mapping = IgemmMapper(request_).MapForWinograd();
      const bool are_channels_even =
          k[kKAxis] % 2 == 0 && mapping.k.box.back() % 2 == 0;
      const int64_t most_slices = (gpu::kMasked - 1) / SliceBytes(mapping, 1);
      if (!verdict.Within(kSegmentsLimit, mapping.segments, 1, kMaxSegments) ||
          !verdict.Holds(kEvenChannels, !IsRounded() || are_channels_even) ||
          !verdict.Within(kSplitLimit, slices, 1,
                          std::max<int64_t>(most_slices, 1))) {
        return verdict;
      }
      verdict.workspace = SplitWorkspace(mapping, slices);
    }
    verdict.cost = cost.With(config[kWorkgroups], slices);
    return verdict;
  }

  const Request& request_;
  const CostModel model_;
  const Instances instances_;
};

class GpuWinograd final : public GpuSolver {
 public:
  constexpr GpuWinograd(std::string_view name, int id, int outputs,
                        Winograd accuracy, FieldNames fields,
                        std::span<const Limit* const> limits,
                        std::span<const std::string_view> aliases)
      : GpuSolver({.name = name,
                   .id = id,
                   .backend = Backend::kGpu,
                   .algorithm = Algorithm::kWinograd,
                   .winograd = accuracy,
                   .fields = fields,
                   .limits = limits,
                   .aliases = aliases,
                   .first_added_field = kSplit}),
        outputs_(outputs) {}

  Verdict Screen(const Request& request) const override {
    Verdict verdict;
    const auto [small, large] = FindInstances(request);
    if (!verdict.Holds(kCompiledType, small != nullptr)) return verdict;
    const CostModel model(request);
    verdict.cost = LeastWinogradCost(model, request, *small);
    if (large != nullptr) {
      verdict.cost =
          std::min(verdict.cost, LeastWinogradCost(model, request, *large));
    }
    return verdict;
  }

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(WinogradAnalysis(request, FindInstances(request)));
  }

  // In terms of the plain sum that whole items, tiles and pieces would equal.
  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const Family family = Access::GpuOf(request.target).family;
    const gpu::WinogradShape kernel = KernelFor(request, config).winograd;
    const double side = kernel.Side(family) * kernel.outputs * kernel.taps();
    return Lowering(request.shape, false)
        .RoundUpShare([&](const Correlation& c) {
          const WinogradWork work(family, kernel, c);
          return side * side * kernel.StepChannels(family) *
                 static_cast<double>(work.items) *
                 static_cast<double>(work.steps);
        });
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    const Family family = Access::GpuOf(request.target).family;
    const Kernel& kernel = KernelFor(request, config);
    const int64_t channel_loop =
        WinogradWork(family, kernel.winograd, request.largest).channel_loop;
    return {.step = WinogradStep(family, kernel, channel_loop),
            .registers = WinogradRegisters(family, kernel.winograd),
            .channel_loop = channel_loop};
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    return ForEachWinogradLaunch(request, KernelFor(request, config),
                                 config[kWorkgroups], SlicesOf(config),
                                 arguments, visit);
  }

 private:
  bool IsRounded() const {
    return traits().winograd == Winograd::kRoundedTransforms;
  }

  // Both are null if the type has no such kernel.
  Instances FindInstances(const Request& request) const {
    const Correlation& c = request.largest;
    // Two channels that are neighbours in both inputs are loaded as one word.
    const bool has_pairs = c.a_strides[kKAxis] == 1 && c.b_strides[kKAxis] == 1;
    const Transforms transforms = !IsRounded() ? Transforms::kFp32
                                  : has_pairs  ? Transforms::kRoundedPairs
                                               : Transforms::kRounded;
    Instances instances = {};
    // They follow the many instances of the implicit GEMM.
    const std::span<const Kernel> kernels = gpu::KernelsOf(request.shape.type);
    for (auto kernel = kernels.rbegin(); kernel->kind != Kernel::Kind::kIgemm;
         ++kernel) {
      const gpu::WinogradShape& shape = kernel->winograd;
      if (kernel->kind == Kernel::Kind::kWinograd &&
          shape.outputs == outputs_ && shape.transforms == transforms) {
        instances[shape.is_large ? 1 : 0] = &*kernel;
      }
    }
    return instances;
  }

  // Requires a configuration that passes the limits.
  const Kernel& KernelFor(const Request& request, const Config& config) const {
    const Kernel* kernel =
        FindInstances(request)[IsRounded() ? 0 : config[kLarge]];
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
                                       Winograd::kFp32Transforms, kFp32Fields,
                                       kFp32Limits, kF2x3Aliases);
  return &kSolver;
}

const Solver* GpuWinogradF3x2Solver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_f3x2", 2003, 3,
                                       Winograd::kFp32Transforms, kFp32Fields,
                                       kFp32Limits, kF3x2Aliases);
  return &kSolver;
}

const Solver* GpuWinogradRoundedSolver() {
  static constexpr GpuWinograd kSolver(
      "gpu_winograd_rounded", 2004, 2, Winograd::kRoundedTransforms,
      kRoundedFields, kRoundedLimits, kRoundedAliases);
  return &kSolver;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace kiln::internal
