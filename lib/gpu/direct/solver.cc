// The direct sum on AMD GPUs, for depthwise and few-channel groups.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/direct/blocks.h"
#include "lib/gpu/direct/launches.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {
namespace {

using gpu::kChannel;
using gpu::kDirectThreads;
using gpu::kGroup;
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

template <typename Reader>
auto WithBlocks(const Shape& shape, const Config& config, Reader read) {
  const Correlation largest = Lowering(shape, false).LargestSubProblem();
  return read(DirectBlocks(shape, largest, BudgetOf(config)));
}

template <typename Reader>
Reading ReadBlocks(const Request& request, const Config& config, int64_t max,
                   Reader read) {
  const Wide value = WithBlocks(request.shape, config, read);
  return {static_cast<int64_t>(
              std::min<Wide>(value, std::numeric_limits<int64_t>::max())),
          1, max};
}

// The largest of all that a coordinate is made from. A block may overhang by as
// much again, and a coordinate adds up four such terms.
int64_t LongestAxis(const Shape& shape) {
  int64_t longest = std::max(
      shape.groups * std::max(shape.in_channels, shape.out_channels),
      shape.direction == Direction::kBackwardWeights ? shape.batch : 1);
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    longest = std::max({longest, shape.input[i], shape.pad[i],
                        (shape.output[i] - 1) * shape.stride[i] + 1,
                        (shape.filter[i] - 1) * shape.dilation[i] + 1});
  }
  return longest;
}
constexpr int64_t kMaxAxis = int64_t{1} << 28;

constexpr Limit kLimits[] = {
    kFloatingPoint,
    {"longest_axis", "the kernel's coordinates have 32 bits",
     [](const Request& request, const Config&) {
       return Reading{LongestAxis(request.shape), 1, kMaxAxis};
     }},
    {"block", "each of the block's fields counts chunks of LDS",
     [](const Request&, const Config& config) {
       const auto [least, most] =
           std::minmax_element(config.begin(), config.begin() + kSplit);
       return Reading{*least < 1 ? *least : *most, 1, kMaxBudget};
     }},
    {"batch_invariant_samples", "a block must fit whatever the batch",
     [](const Request& request, const Config& config) {
       return Reading{request.batch_invariant ? config[kSamples] : 1, 1, 1};
     }},
    {"split", "it is for backward weights, and slices share one descriptor",
     [](const Request& request, const Config& config) {
       return Reading{config[kSplit], 1,
                      request.shape.direction == Direction::kBackwardWeights
                          ? kMaxSplit
                          : 1};
     }},
    {"lds_bytes", "the blocks of both inputs are in LDS together",
     [](const Request& request, const Config& config) {
       return ReadBlocks(request, config, gpu::kDirectLdsBytes,
                         [](const DirectBlocks& b) { return b.LdsBytes(); });
     }},
    {"threads", "each thread sums up to four chunks of outputs",
     [](const Request& request, const Config& config) {
       return ReadBlocks(
           request, config, kDirectThreads,
           [](const DirectBlocks& b) { return b.k_group_size(); });
     }},
    {"block_span", "a block must fit one buffer descriptor",
     [](const Request& request, const Config& config) {
       return ReadBlocks(request, config, kMaxSpanBytes,
                         [](const DirectBlocks& b) { return b.SpanBytes(); });
     }},
    {"workgroups", "those for one block of samples must fit one grid",
     [](const Request& request, const Config& config) {
       return ReadBlocks(request, config, kMaxDirectTiles,
                         [](const DirectBlocks& b) { return b.OuterTiles(); });
     }},
    {"rounds", "the kernel counts a sum's blocks in 31 bits",
     [](const Request& request, const Config& config) {
       return ReadBlocks(request, config, int64_t{1} << 30,
                         [](const DirectBlocks& b) { return b.Rounds(); });
     }},
};

// A lane's instructions.
constexpr int64_t kPerRound = 400;
constexpr int64_t kToCopyChunk = 70;
constexpr int64_t kPerK = 10;
constexpr int64_t kToStoreChunk = 120;
constexpr int64_t kRegisters = 104;

// Whole waves of them.
int64_t BusyLanes(gpu::Family family, const DirectBlocks& blocks) {
  return kernels::RoundUp(blocks.k_groups * blocks.k_group_size(),
                          gpu::WaveSize(family));
}

// Of the cache, for a block. Each run of neighbours takes whole sectors.
int64_t CacheClocks(const DirectBlocks& blocks, const PerCoordinate& sizes,
                    const PerCoordinate& strides) {
  constexpr int64_t kSectorBytes = 64;
  const int64_t size = gpu::kChunkBytes / blocks.chunk;
  const int64_t elements = Chunks(sizes) * blocks.chunk;
  const int64_t contiguous =
      HasChannelsFastest(strides)
          ? sizes[kChannel] * sizes[kGroup] * gpu::kChunkBytes
          : sizes[3] * size;
  const int64_t bytes =
      elements * size / contiguous * (contiguous + kSectorBytes / 2);
  return std::max(bytes / kCacheBytesPerClock,
                  strides[kGroup] == 1 ? 0 : elements / kGatheredElements);
}

// A round of every phase.
StepWork RoundOf(gpu::Family family, const DirectBlocks& blocks) {
  const Shape& shape = blocks.shape;
  const int64_t phases = std::min<int64_t>(PhaseCount(shape), gpu::kMaxPhases);
  const std::array<PerCoordinate, 3> strides = StridesOf(shape, blocks.largest);
  const int64_t copied = Chunks(blocks.a) + phases * Chunks(blocks.b);
  const int64_t turns = phases * BusyLanes(family, blocks) *
                        DivideRoundingUp(Places(blocks.b), blocks.k_groups);
  const int64_t reads = turns * (blocks.thread_rows + 1);
  // Only fp16 is widened by the multiply itself.
  const int64_t per_read = 2 + (shape.type == DataType::kBf16 ? 8 : 0);
  return {.multiply = turns * blocks.thread_rows * blocks.chunk / kVectorLanes,
          .vector = (phases * kDirectThreads * kPerRound +
                     copied * kToCopyChunk + turns * kPerK + reads * per_read) /
                    kVectorLanes,
          .lds = (copied + reads) * gpu::kChunkBytes / kLdsBytesPerClock,
          .cache = CacheClocks(blocks, blocks.a, strides[0]) +
                   phases * CacheClocks(blocks, blocks.b, strides[1])};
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

// The largest block with this many packs that fits, or failing that the least.
Config LargestBlock(const Request& request, const Correlation& largest,
                    int32_t packs) {
  const Shape& shape = request.shape;
  const bool sums_samples = shape.direction == Direction::kBackwardWeights;
  const auto spatial = [](const kernels::PerAxis& d) {
    return d[2] * d[3] * d[4];
  };
  const int64_t pixels = spatial(sums_samples ? largest.k : largest.rows);
  const int64_t taps = spatial(sums_samples ? largest.rows : largest.k);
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
    if (Fits(DirectBlocks(shape, largest, BudgetOf(config)))) break;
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
                  Config config, absl::FunctionRef<void(const Config&)> visit) {
  visit(config);
  if (request.shape.direction != Direction::kBackwardWeights) return;
  for (const int64_t each : {2, 8}) {
    const Wide split =
        std::min<Wide>({Wide{each} * request.target.compute_units() /
                            (blocks.OuterTiles() * blocks.Outers()),
                        blocks.Rounds(), kMaxSplit});
    if (split <= config[kSplit]) continue;
    config[kSplit] = static_cast<int32_t>(split);
    visit(config);
  }
}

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

  void ForEachConfig(
      const Request& request,
      absl::FunctionRef<void(const Config&)> visit) const override {
    const Shape& shape = request.shape;
    if (LongestAxis(shape) > kMaxAxis) return visit({1, 1, 1, 1, 1, 1});
    const Correlation largest = Lowering(shape, false).LargestSubProblem();
    const int64_t all =
        DivideRoundingUp(shape.groups, gpu::ChunkElements(shape.type));
    // More packs make longer runs in a channels-last tensor, and fewer pixels
    // make more workgroups. Both add halo.
    bool is_first = true;
    for (int32_t packs = 1; packs <= 16 && packs < 2 * all; packs *= 2) {
      for (Config config = LargestBlock(request, largest, packs);;) {
        const DirectBlocks blocks(shape, largest, BudgetOf(config));
        if (!std::exchange(is_first, false) &&
            !(Fits(blocks) && IsFrugal(blocks))) {
          break;
        }
        ForEachSplit(request, blocks, config, visit);
        if (blocks.OuterTiles() * blocks.Outers() >=
                2 * Wide{request.target.compute_units()} ||
            config[kPixels] < 64) {
          break;
        }
        config[config[kSamples] > 1 ? kSamples : kPixels] /= 2;
      }
    }
  }

  int64_t Workspace(const Request& request,
                    const Config& config) const override {
    if (config[kSplit] == 1) return 0;
    return WithBlocks(request.shape, config, [&](const DirectBlocks& blocks) {
      return static_cast<int64_t>(blocks.OuterTiles()) * blocks.LaunchOuters() *
                 config[kSplit] * blocks.SliceWords() * 4 +
             kWorkspaceAlignment - 1;
    });
  }

  int64_t Cost(const Request& request, const Config& config) const override {
    const Shape& shape = request.shape;
    const gpu::Family family = Access::GpuOf(request.target).family;
    const int64_t slices = config[kSplit];
    const int64_t phases =
        std::min<int64_t>(PhaseCount(shape), gpu::kMaxPhases);
    return WithBlocks(shape, config, [&](const DirectBlocks& blocks) {
      const Wide workgroups = blocks.OuterTiles() * blocks.Outers() * slices;
      const int64_t stores =
          BusyLanes(family, blocks) * blocks.thread_rows * kToStoreChunk /
              kVectorLanes +
          CacheClocks(blocks, blocks.c, StridesOf(shape, blocks.largest)[2]);
      Wide launch = LaunchNanoseconds(
          request.target,
          {.kernel = gpu::FindKernel(shape.type, gpu::Kernel::Kind::kDirect),
           .registers = kRegisters,
           .workgroups = workgroups,
           .steps = (blocks.Rounds() - 1) / slices + 1,
           .step_clocks =
               RoundOf(family, blocks).Clocks(family, DataType::kFp32),
           .other_clocks = Wide{phases} * stores});
      if (slices > 1) {
        launch += ReductionNanoseconds(
            request.target, workgroups * blocks.SliceWords(), slices);
      }
      return WithMemory(shape, request.target,
                        launch * DivideRoundingUp(PhaseCount(shape), phases));
    });
  }

  // Depths past the end are skipped, and so are whole idle waves.
  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const gpu::Family family = Access::GpuOf(request.target).family;
    return WithBlocks(request.shape, config, [&](const DirectBlocks& blocks) {
      const auto sums = static_cast<double>(
          blocks.OuterTiles() * blocks.Outers() * BusyLanes(family, blocks) *
          blocks.thread_rows * blocks.chunk);
      return Lowering(request.shape, false)
          .RoundUpShare([&](const Correlation& c) {
            return sums * static_cast<double>(kernels::Volume(c.k)) /
                   static_cast<double>(blocks.k_groups * request.shape.groups);
          });
    });
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    return WithBlocks(request.shape, config, [&](const DirectBlocks& blocks) {
      return Loop{RoundOf(Access::GpuOf(request.target).family, blocks)};
    });
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    return WithBlocks(request.shape, config, [&](const DirectBlocks& blocks) {
      return ForEachDirectLaunch(blocks, config[kSplit], arguments, visit);
    });
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* GpuDirectSolver() {
  static constexpr GpuDirect kSolver;
  return &kSolver;
}

}  // namespace kiln::internal
