// The direct sum on AMD GPUs, for depthwise and few-channel groups.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/direct/blocks.h"
#include "lib/gpu/direct/cost.h"
#include "lib/gpu/direct/launches.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::kDirectThreads;
using kernels::Correlation;
using kernels::DivideRoundingUp;

// All but the split are a BlockBudget.
enum Field : uint8_t { kPacks, kSamples, kChannels, kPixels, kTaps, kSplit };

constexpr std::string_view kFields[] = {"block_packs",    "block_samples",
                                        "block_channels", "block_pixels",
                                        "block_taps",     "split"};
constexpr std::string_view kAliases[] = {"ConvDirectNaiveConv*",
                                         "ConvDepthwise*"};

// LDS holds no more chunks than this.
constexpr int32_t kMaxBudget = gpu::kDirectLdsBytes / gpu::kChunkBytes;
// One buffer descriptor covers all slices of a tile, of up to 32 KiB each.
constexpr int32_t kMaxSplit = 4096;

BlockBudget BudgetOf(const Config& config) {
  return {config[kPacks], config[kSamples], config[kChannels], config[kPixels],
          config[kTaps]};
}

DirectBlocks BlocksOf(const Request& request, const Config& config) {
  return {request.shape, request.largest, BudgetOf(config)};
}

// The largest length, padding or reach that goes into a coordinate. A block may
// overhang by as much again, and a coordinate adds up four such terms, so
// kMaxAxis keeps the sum within 31 bits.
int64_t LongestAxis(const Shape& shape) {
  int64_t longest = std::max(
      shape.groups * std::max(shape.in_channels, shape.out_channels),
      shape.direction == Direction::kBackwardWeights ? shape.batch : 1);
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    longest = std::max({longest, shape.input[i], std::abs(shape.pad[i]),
                        (shape.output[i] - 1) * shape.stride[i] + 1,
                        (shape.filter[i] - 1) * shape.dilation[i] + 1});
  }
  return longest;
}
constexpr int64_t kMaxAxis = int64_t{1} << 28;

constexpr Limit kAxisLimit = {"longest_axis",
                              "the kernel's coordinates have 32 bits"};
constexpr Limit kBlockLimit = {
    "block", "each of the block's fields counts chunks of LDS"};
constexpr Limit kBatchInvariantSamples = {
    "batch_invariant_samples",
    "a batch-invariant plan takes one sample to a block, so that the block "
    "fits whatever the batch"};
constexpr Limit kSplitLimit = {
    "split", "it is for backward weights, and slices share one descriptor"};
constexpr Limit kLdsLimit = {"lds_bytes",
                             "the blocks of both inputs are in LDS together"};
constexpr Limit kThreadsLimit = {
    "threads", "each thread sums up to four chunks of outputs"};
constexpr Limit kSpanLimit = {"block_span",
                              "a block must fit one buffer descriptor"};
constexpr Limit kWorkgroupsLimit = {
    "workgroups", "those for one block of samples must fit one grid"};
constexpr Limit kRoundsLimit = {"rounds",
                                "the kernel counts a sum's blocks in 31 bits"};
constexpr const Limit* kLimits[] = {
    &kAxisLimit,  &kBlockLimit,      &kBatchInvariantSamples,
    &kSplitLimit, &kLdsLimit,        &kThreadsLimit,
    &kSpanLimit,  &kWorkgroupsLimit, &kRoundsLimit};

// The limits that keep the arithmetic of DirectBlocks from overflowing.
bool CheckFields(const Request& request, const Config& config,
                 Verdict& verdict) {
  const auto [least, most] =
      std::minmax_element(config.begin(), config.begin() + kSplit);
  const bool can_split = request.shape.direction == Direction::kBackwardWeights;
  return verdict.Within(kBlockLimit, *least < 1 ? *least : *most, 1,
                        kMaxBudget) &&
         verdict.Holds(kBatchInvariantSamples,
                       config[kSamples] == 1 || !request.batch_invariant) &&
         verdict.Within(kSplitLimit, config[kSplit], 1,
                        can_split ? kMaxSplit : 1);
}

bool CheckBlocks(const DirectBlocks& blocks, Verdict& verdict) {
  const auto at_most = [&](const Limit& limit, Wide value, int64_t max) {
    const Wide narrow =
        std::min<Wide>(value, std::numeric_limits<int64_t>::max());
    return verdict.Within(limit, static_cast<int64_t>(narrow), 1, max);
  };
  return at_most(kLdsLimit, blocks.LdsBytes(), gpu::kDirectLdsBytes) &&
         at_most(kThreadsLimit, blocks.k_group_size(), kDirectThreads) &&
         at_most(kSpanLimit, blocks.SpanBytes(), kMaxSpanBytes) &&
         at_most(kWorkgroupsLimit, blocks.TilesPerLeadingBlock(),
                 kMaxDirectTiles) &&
         at_most(kRoundsLimit, blocks.Rounds(), int64_t{1} << 30);
}

bool Fits(const DirectBlocks& blocks) {
  return blocks.LdsBytes() <= gpu::kDirectLdsBytes &&
         blocks.k_group_size() <= kDirectThreads;
}

// Whether the blocks ask memory for at most 1.4 times what they would if A had
// no halo and B, where it is the weights, came for nothing.
bool IsFrugal(const DirectBlocks& blocks) {
  const bool sums_samples =
      blocks.shape.direction == Direction::kBackwardWeights;
  const PerCoordinate& pixels = sums_samples ? blocks.b : blocks.c;
  const Correlation& c = blocks.largest;
  PerCoordinate asked = blocks.a;
  PerCoordinate own = blocks.a;
  for (size_t i = 1; i <= kSpatialAxes; ++i) {
    const int64_t step = (sums_samples ? c.k_step : c.row_step)[1 + i];
    asked[i] = std::min(asked[i], c.extent[1 + i]);
    own[i] = std::min(asked[i], pixels[i] * step);
  }
  const int64_t phases =
      std::min<int64_t>(PhaseCount(blocks.shape), gpu::kMaxPhases);
  const int64_t other = phases * Chunks(pixels);
  const int64_t weights = sums_samples ? 0 : phases * Chunks(blocks.b);
  return 5 * (Chunks(asked) + other + weights) <= 7 * (Chunks(own) + other);
}

// Shares `places` between pixels and samples.
void SetPlaces(const Request& request, int64_t pixels, int64_t places,
               Config& config) {
  config[kPixels] = static_cast<int32_t>(std::min(pixels, places));
  config[kSamples] = request.batch_invariant
                         ? 1
                         : static_cast<int32_t>(std::clamp<int64_t>(
                               places / pixels, 1, request.shape.batch));
}

// The largest block with this many packs that fits LDS and the threads, or
// failing that the least. It starts with as many places as the threads can sum,
// and shrinks them by an eighth at a time. Once they are no more than the taps,
// it halves the channels or the taps instead, and starts again.
Config LargestBlock(const Request& request, int32_t packs) {
  const Shape& shape = request.shape;
  const bool sums_samples = shape.direction == Direction::kBackwardWeights;
  const Correlation& largest = request.largest;
  const int64_t pixels =
      kernels::SpatialVolume(sums_samples ? largest.k : largest.rows);
  const int64_t taps =
      kernels::SpatialVolume(sums_samples ? largest.rows : largest.k);
  Config config = {packs,
                   1,
                   static_cast<int32_t>(std::min<int64_t>(
                       std::max(shape.in_channels, shape.out_channels), 8)),
                   1,
                   static_cast<int32_t>(std::min<int64_t>(taps, 128)),
                   1};
  int64_t places = 0;
  const auto start = [&] {
    places = std::max<int64_t>(
        int64_t{gpu::kMaxThreadRows} * kDirectThreads / packs /
            std::min<int64_t>(largest.columns, config[kChannels]),
        1);
  };
  for (start();;) {
    SetPlaces(request, pixels, places, config);
    if (Fits(BlocksOf(request, config))) break;
    // A block that is mostly halo is worse than more rounds.
    const bool is_least = config[kChannels] == 1 && config[kTaps] == 1;
    if (places > config[kTaps] || (is_least && places > 1)) {
      places = std::min(places, pixels * config[kSamples]) * 7 / 8;
      places = std::max<int64_t>(places, 1);
      if (pixels * config[kSamples] > 1) continue;
    }
    if (is_least) break;
    int32_t& field = config[config[kChannels] > 1 ? kChannels : kTaps];
    field = (field + 1) / 2;
    start();
  }
  return config;
}

// Unsplit, and with enough slices for 2 or 8 workgroups on each CU.
void ForEachSplit(const Request& request, const DirectBlocks& blocks,
                  Config config, ConfigVisitor visit) {
  visit(config);
  if (request.shape.direction != Direction::kBackwardWeights) return;
  for (const int64_t each : {2, 8}) {
    const Wide split = std::min<Wide>(
        {Wide{each} * request.target.compute_units() /
             (blocks.TilesPerLeadingBlock() * blocks.LeadingBlocks()),
         blocks.Rounds(), kMaxSplit});
    if (split <= config[kSplit]) continue;
    config[kSplit] = static_cast<int32_t>(split);
    visit(config);
  }
}

class DirectAnalysis final : public Analysis {
 public:
  explicit DirectAnalysis(const Request& request)
      : request_(request), model_(request) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (!CheckFields(request_, config, verdict)) return verdict;
    return Judge(BlocksOf(request_, config), config[kSplit]);
  }

  // More packs make longer contiguous ranges in a channels-last tensor, and
  // fewer pixels make more workgroups. Both add halo.
  void Search(Candidates& candidates) const override {
    const Shape& shape = request_.shape;
    const int64_t all_packs =
        DivideRoundingUp(shape.groups, gpu::ChunkElements(shape.type));
    bool is_first = true;
    for (int32_t packs = 1; packs <= 16 && packs < 2 * all_packs; packs *= 2) {
      for (Config config = LargestBlock(request_, packs);;) {
        const DirectBlocks blocks = BlocksOf(request_, config);
        // The first is offered whatever it is like, so that there is one.
        if (!std::exchange(is_first, false) &&
            !(Fits(blocks) && IsFrugal(blocks))) {
          break;
        }
        ForEachSplit(request_, blocks, config, [&](const Config& split) {
          Verdict verdict;
          candidates.Add(split, CheckFields(request_, split, verdict)
                                    ? Judge(blocks, split[kSplit])
                                    : verdict);
        });
        const bool fills_gpu =
            blocks.TilesPerLeadingBlock() * blocks.LeadingBlocks() >=
            2 * Wide{request_.target.compute_units()};
        if (fills_gpu || config[kPixels] < 64) break;
        config[config[kSamples] > 1 ? kSamples : kPixels] /= 2;
      }
    }
  }

 private:
  Verdict Judge(const DirectBlocks& blocks, int32_t split) const {
    Verdict verdict;
    if (!CheckBlocks(blocks, verdict)) return verdict;
    if (split > 1) {
      verdict.workspace = static_cast<int64_t>(blocks.TilesPerLeadingBlock()) *
                              blocks.LeadingBlocksPerLaunch() * split *
                              blocks.SliceWords() * 4 +
                          kWorkspaceAlignment - 1;
    }
    verdict.cost = DirectCost(model_, blocks, split);
    return verdict;
  }

  const Request& request_;
  const CostModel model_;
};

class GpuDirect final : public GpuSolver {
 public:
  constexpr GpuDirect()
      : GpuSolver({.name = "gpu_direct",
                   .id = 2005,
                   .backend = Backend::kGpu,
                   .algorithm = Algorithm::kDirect,
                   .winograd = Winograd::kNone,
                   .fields = kFields,
                   .limits = kLimits,
                   .aliases = kAliases}) {}

  Verdict Screen(const Request& request) const override {
    Verdict verdict;
    if (verdict.Within(kAxisLimit, LongestAxis(request.shape), 1, kMaxAxis)) {
      verdict.cost = LeastDirectCost(CostModel(request), request);
    }
    return verdict;
  }

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(DirectAnalysis(request));
  }

  // Any K past the end is skipped, and so are whole idle waves.
  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const gpu::Family family = Access::GpuOf(request.target).family;
    const DirectBlocks blocks = BlocksOf(request, config);
    const auto sums = static_cast<double>(
        blocks.TilesPerLeadingBlock() * blocks.LeadingBlocks() *
        BusyLanes(family, blocks) * blocks.thread_rows * blocks.chunk);
    return Lowering(request.shape, false)
        .RoundUpShare([&](const Correlation& c) {
          return sums * static_cast<double>(kernels::Volume(c.k)) /
                 static_cast<double>(blocks.k_groups * request.shape.groups);
        });
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    const DirectBlocks blocks = BlocksOf(request, config);
    return Loop{DirectRound(Access::GpuOf(request.target).family, blocks),
                DirectRegisters(request.shape.type)};
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    const DirectBlocks blocks = BlocksOf(request, config);
    return ForEachDirectLaunch(blocks, config[kSplit], arguments, visit);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* GpuDirectSolver() {
  static constexpr GpuDirect kSolver;
  return &kSolver;
}

}  // namespace kiln::internal
