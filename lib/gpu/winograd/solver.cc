// Fused Winograd on AMD GPUs: F(2,3) and F(3,2) with fp32 transforms, and
// F(2,3) with 16-bit transforms for the matrix units.
//
// They take the implicit GEMM's jobs and segments, so no size is a limit.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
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
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/winograd/tiling.h"
#include "tables/table.h"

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

IgemmMapping MappingOf(const Shape& shape) {
  return IgemmMapper(shape).MapForWinograd();
}

constexpr Limit kLimits[] = {
    kFloatingPoint,
    {"n_groups", "MIOpen's range",
     [](const Request&, const Config& config) {
       return Reading{config[0], 1, kMaxWorkgroups};
     }},
    {"segments", "the kernel counts a sum's 2 GiB windows in 31 bits",
     [](const Request& request, const Config&) {
       return Reading{MappingOf(request.shape).segments, 1, kMaxSegments};
     }},
    // These two are only for rounded transforms.
    {"type_bytes", "transforms are rounded to a 16-bit type",
     [](const Request& request, const Config&) {
       return Reading{SizeOf(request.shape.type), 2, 2};
     }},
    {"odd_channels", "a word holds two channels of one piece of the filter",
     [](const Request& request, const Config&) {
       const int64_t all =
           Lowering(request.shape, false).LargestSubProblem().k[kKAxis];
       return Reading{(all | MappingOf(request.shape).k.box.back()) % 2, 0, 0};
     }},
};

// A lane's instructions.
constexpr int64_t kPerStep = 45;
constexpr int64_t kPerLoad = 2;
constexpr int64_t kPerFragmentChunk = 2;
constexpr int64_t kToLocate = 500;
constexpr int64_t kToStoreTile = 250;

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
  return {.multiply = gpu::kPoints * side * side * kernel.StepChannels(family) /
                      MultiplyAdds(family, kernel.multiplied()),
          .vector = (threads * (kPerStep + kPerLoad * loads + transform +
                                kToLocate / channel_loop) +
                     kPerFragmentChunk * fragment_bytes / gpu::kChunkBytes) /
                    kVectorLanes,
          .lds = (kernel.LdsBytes(family) + fragment_bytes) / kLdsBytesPerClock,
          .cache = threads * loads / kGatheredElements,
          // It takes all of the LDS.
          .is_alone = family == Family::kCdna2 || family == Family::kCdna3};
}

// One group's share of a box of a Correlation.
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
    const int64_t channels = c.k[kKAxis];
    items = DivideRoundingUp(tiles, kernel.Side(family)) *
            DivideRoundingUp(c.columns, kernel.Side(family));
    steps = DivideRoundingUp(pieces, step);
    // A step in which the channels wrap is a channel loop of its own.
    channel_loop =
        std::max<int64_t>(channels / step / (channels % step == 0 ? 1 : 2), 1);
  }

  int64_t items = 0;
  int64_t steps = 0;  // Of an item.
  int64_t channel_loop = 0;
};

// The smallest n_groups with which the busiest of `places` has least to do.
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

class GpuWinograd final : public GpuSolver {
 public:
  constexpr GpuWinograd(std::string_view name, int id, int outputs,
                        Winograd accuracy,
                        std::span<const std::string_view> aliases)
      : GpuSolver({.name = name,
                   .id = id,
                   .backend = Backend::kGpu,
                   .algorithm = Algorithm::kWinograd,
                   .winograd = accuracy,
                   .fields = kFields,
                   .limits = std::span(kLimits).first(
                       accuracy == Winograd::kRoundedTransforms ? 5 : 3),
                   .aliases = aliases}),
        outputs_(outputs) {}

  void ForEachConfig(
      const Request& request,
      absl::FunctionRef<void(const Config&)> visit) const override {
    const Family family = Access::GpuOf(request.target).family;
    const gpu::WinogradShape kernel = ShapeFor(request.shape);
    // The larger item takes a pair of CUs.
    const int64_t places = DivideRoundingUp(request.target.compute_units(),
                                            kernel.Side(family) / 32);
    // One sample says nothing of how many items a batch will have.
    const int64_t items = request.batch_invariant
                              ? places
                              : ItemsOfLaunch(family, kernel, request.shape);
    visit({FewestRounds(items, request.shape.groups, places)});
  }

  void ForEachExtraConfig(
      const Request& request,
      absl::FunctionRef<void(const Config&)> visit) const override {
    const int32_t most =
        std::min(request.target.compute_units(), kMaxWorkgroups);
    for (int32_t n_groups = 1; n_groups <= most; ++n_groups) visit({n_groups});
  }

  std::optional<Config> Import(const Request& /*request*/,
                               const tables::Table& /*table*/,
                               const tables::Record& record) const override {
    const int32_t n_groups = outputs_ == 2 ? record.winograd_f2x3_groups
                                           : record.winograd_f3x2_groups;
    if (n_groups == 0 || IsRounded()) return std::nullopt;
    return Config{n_groups};
  }

  int64_t Workspace(const Request& /*request*/,
                    const Config& /*config*/) const override {
    return 0;
  }

  int64_t Cost(const Request& request, const Config& config) const override {
    const Shape& shape = request.shape;
    const Family family = Access::GpuOf(request.target).family;
    const Kernel& kernel = KernelFor(shape);
    const gpu::WinogradShape& form = kernel.winograd;
    const Work work(family, form, Lowering(shape, false).LargestSubProblem());
    const int64_t items = ItemsOfLaunch(family, form, shape);
    const int64_t each = DivideRoundingUp(items, config[0]);
    const int64_t area = int64_t{form.Side(family)} * form.Side(family);
    const Wide launch = LaunchNanoseconds(
        request.target,
        {.kernel = kernel,
         .registers = gpu::kPoints * area / form.Threads(family) + 100,
         .workgroups = Wide{std::min<int64_t>(config[0], items)} * shape.groups,
         // Nothing hides the first loads of an item.
         .steps = Wide{each} * (work.steps + 1),
         .step_clocks = StepOf(family, form, work.channel_loop)
                            .Clocks(family, form.multiplied()),
         .other_clocks = Wide{each} * (area * kToStoreTile / kVectorLanes)});
    // From CDNA 3 on, even MIOpen's assembly reaches only 0.8 of the direct
    // sum's peak in 16 bits. A narrow win there is more likely the model's
    // error.
    const bool is_doubtful =
        shape.type != DataType::kFp32 &&
        (family == Family::kCdna3 || family == Family::kCdna4);
    return WithMemory(shape, request.target,
                      launch * (is_doubtful ? 2 : 1) *
                          DivideRoundingUp(PhaseCount(shape), gpu::kMaxJobs));
  }

  // In terms of the direct sum that whole items, tiles and pieces would equal.
  double RoundUpShare(const Request& request,
                      const Config& /*config*/) const override {
    const Family family = Access::GpuOf(request.target).family;
    const gpu::WinogradShape kernel = ShapeFor(request.shape);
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
    const gpu::WinogradShape kernel = ShapeFor(request.shape);
    const int64_t channel_loop =
        Work(family, kernel, Lowering(request.shape, false).LargestSubProblem())
            .channel_loop;
    return {.step = StepOf(family, kernel, channel_loop),
            .channel_loop = channel_loop};
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    const Kernel& kernel = KernelFor(request.shape);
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
        request.shape, MappingOf(request.shape), 1, arguments,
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

  gpu::WinogradShape ShapeFor(const Shape& shape) const {
    gpu::WinogradShape kernel = {shape.type, outputs_, Transforms::kFp32};
    if (IsRounded()) {
      const Correlation c = Lowering(shape, false).LargestSubProblem();
      kernel.transforms = c.a_strides[kKAxis] == 1 && c.b_strides[kKAxis] == 1
                              ? Transforms::kRoundedPairs
                              : Transforms::kRounded;
    }
    return kernel;
  }

  // Requires a problem that passes the limits.
  const Kernel& KernelFor(const Shape& shape) const {
    const gpu::WinogradShape wanted = ShapeFor(shape);
    return *std::ranges::find_if(
        gpu::KernelsOf(wanted.type), [&](const Kernel& kernel) {
          return kernel.winograd.outputs == wanted.outputs &&
                 kernel.winograd.transforms == wanted.transforms;
        });
  }

  static int64_t ItemsOfLaunch(Family family, const gpu::WinogradShape& kernel,
                               const Shape& shape) {
    return Work(family, kernel, Lowering(shape, false).LargestSubProblem())
               .items *
           std::min<int64_t>(PhaseCount(shape), gpu::kMaxJobs);
  }

  int outputs_;
};

constexpr std::string_view kF2x3Aliases[] = {"ConvBinWinogradRxSf2x3*", "53",
                                             "84"};
constexpr std::string_view kF3x2Aliases[] = {"ConvBinWinogradRxSf3x2", "37"};
constexpr std::string_view kRoundedAliases[] = {"ConvWinoRageRxS*",
                                                "ConvWinoFuryRxS*"};

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): solver_list.cc declares them.
const Solver* GpuWinogradF2x3Solver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_f2x3", 2002, 2,
                                       Winograd::kFp32Transforms, kF2x3Aliases);
  return &kSolver;
}

const Solver* GpuWinogradF3x2Solver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_f3x2", 2003, 3,
                                       Winograd::kFp32Transforms, kF3x2Aliases);
  return &kSolver;
}

const Solver* GpuWinogradRoundedSolver() {
  static constexpr GpuWinograd kSolver("gpu_winograd_rounded", 2004, 2,
                                       Winograd::kRoundedTransforms,
                                       kRoundedAliases);
  return &kSolver;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace kiln::internal
