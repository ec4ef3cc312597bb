// The implicit GEMM on AMD GPUs, which serves every valid problem.
//
// The kernel's 32-bit offsets and HIP's grid are no limits to it: the mapping
// cuts a problem until it fits them.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/cost.h"
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "tables/record.h"

namespace kiln::internal {
namespace {

using gpu::Kernel;
using gpu::Load;

enum Field : uint8_t {
  kTileRows,
  kTileColumns,
  kSplit,  // Slices of K, which go through the workspace if more than 1.
  // 1 loads A, or B, in chunks if the layout and the tile's instances allow it.
  // That rounds each contiguous range up to whole chunks, so 0 is sometimes
  // faster.
  kWideA,
  kWideB,
};

constexpr std::string_view kFields[] = {"tile_rows", "tile_columns", "split",
                                        "wide_a", "wide_b"};

constexpr std::string_view kAliases[] = {"ConvHipImplicitGemm*",
                                         "ConvAsmImplicitGemm*",
                                         "ConvMlirIgemm*", "ConvCkIgemm*"};

// One buffer descriptor covers all slices of a tile, of up to 128 KiB each.
constexpr int32_t kMaxSplit = 4096;

constexpr Limit kWideALimit = {"wide_a", "it is 0 or 1"};
constexpr Limit kWideBLimit = {"wide_b", "it is 0 or 1"};
constexpr Limit kCompiledTile = {
    "compiled_tiles", "tile_rows x tile_columns is not a tile of the type"};
constexpr Limit kSplitLimit = {
    "split", "a tile's slices must fit one buffer descriptor"};
constexpr Limit kBatchInvariantSplit = {
    "batch_invariant_split",
    "a batch-invariant plan cannot be split, since the workspace would grow "
    "with the batch"};
constexpr const Limit* kLimits[] = {&kWideALimit,          &kWideBLimit,
                                    &kCompiledTile,        &kSplitLimit,
                                    &kBatchInvariantSplit, &kSegmentsLimit};

// The instances of one tile, in the list's order. The last has two gathers.
using Tile = std::span<const Kernel>;

// The tiles of one type, in the list's order.
class Tiles {
 public:
  constexpr Tiles() = default;
  constexpr explicit Tiles(DataType type) {
    size_t first = 0;
    for (size_t i = 0; i < gpu::kKernelCount; ++i) {
      const Kernel& kernel = gpu::kKernels[i];
      if (kernel.kind != Kernel::Kind::kIgemm || kernel.shape.type != type) {
        first = i + 1;
      } else if (kernel.shape.a_load == Load::kGather &&
                 kernel.shape.b_load == Load::kGather) {
        tiles_.at(count_++) = Tile(&gpu::kKernels[first], &kernel + 1);
        first = i + 1;
      }
    }
  }

  const Tile* begin() const { return tiles_.data(); }
  const Tile* end() const { return begin() + count_; }

 private:
  std::array<Tile, 16> tiles_ = {};
  size_t count_ = 0;
};

const Tiles& TilesOf(DataType type) {
  static constexpr std::array kTiles = [] {
    std::array<Tiles, kTypeCount> tiles;
    for (const TypeInfo& info : kTypes) {
      tiles[IndexOf(info.type)] = Tiles(info.type);
    }
    return tiles;
  }();
  return kTiles[IndexOf(type)];
}

// Empty if the type has no such tile.
Tile FindTile(DataType type, const Config& config) {
  for (const Tile tile : TilesOf(type)) {
    if (tile[0].shape.rows == config[kTileRows] &&
        tile[0].shape.columns == config[kTileColumns]) {
      return tile;
    }
  }
  return {};
}

// The tile's first instance whose loads are both asked for and possible.
const Kernel& InstanceOf(Tile tile, const IgemmMapper& mapper, bool wide_a,
                         bool wide_b) {
  return *std::ranges::find_if(tile, [&](const Kernel& kernel) {
    return (wide_a || kernel.shape.a_load == Load::kGather) &&
           (wide_b || kernel.shape.b_load == Load::kGather) &&
           mapper.Allows(kernel.shape);
  });
}

// The compiled tile whose sides differ from the entry's by the least product of
// factors; of equals, the first listed.
Tile NearestTile(DataType type, const tables::GemmEntry& entry) {
  const auto factor = [](int64_t a, int64_t b) {
    return 1024 * std::max(a, b) / std::min(a, b);
  };
  Tile nearest;
  int64_t least = 0;
  for (const Tile tile : TilesOf(type)) {
    const int64_t distance = factor(tile[0].shape.rows, entry.rows) *
                             factor(tile[0].shape.columns, entry.columns);
    if (nearest.empty() || distance < least) {
      least = distance;
      nearest = tile;
    }
  }
  return nearest;
}

// One instance, mapped onto the problem.
struct Mapped {
  Mapped(const IgemmMapper& mapper, const CostModel& model,
         MeanPhase mean_phase, const Kernel& instance)
      : kernel(instance),
        mapping(mapper.Map(instance.shape)),
        cost(model, instance, mapping, mean_phase) {}
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;

  // Whether holes add more than an eighth to the rows or to K.
  bool HasManyHoles() const {
    const auto has_many = [](const IndexLayout& index) {
      return index.Count(index.box) > Product(index.box) * 9 / 8;
    };
    return has_many(mapping.rows) || has_many(mapping.k);
  }

  Verdict Judge(int32_t split) const {
    Verdict verdict;
    if (!verdict.Within(kSegmentsLimit, mapping.segments, 1, kMaxSegments)) {
      return verdict;
    }
    // Launches follow each other on the stream, so they share the workspace.
    if (split > 1) {
      verdict.workspace = std::min<int64_t>(mapping.jobs, gpu::kMaxJobs) *
                              SliceBytes(mapping, split) +
                          kWorkspaceAlignment - 1;
    }
    verdict.cost = cost.WithSlices(split);
    return verdict;
  }

  const Kernel& kernel;
  const IgemmMapping mapping;
  const IgemmCost cost;
};

class IgemmAnalysis final : public Analysis {
 public:
  explicit IgemmAnalysis(const Request& request)
      : request_(request),
        model_(request),
        mean_phase_(request),
        mapper_(request) {}

  // Requires a compiled tile.
  Mapped Map(const Config& config) const {
    const Tile tile = FindTile(request_.shape.type, config);
    KILN_DCHECK(!tile.empty());
    return {
        mapper_, model_, mean_phase_,
        InstanceOf(tile, mapper_, config[kWideA] == 1, config[kWideB] == 1)};
  }

  const CostModel& model() const { return model_; }

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    const int32_t split = config[kSplit];
    const bool passes =
        verdict.Within(kWideALimit, config[kWideA], 0, 1) &&
        verdict.Within(kWideBLimit, config[kWideB], 0, 1) &&
        verdict.Holds(kCompiledTile,
                      !FindTile(request_.shape.type, config).empty()) &&
        verdict.Within(kSplitLimit, split, 1, kMaxSplit) &&
        verdict.Holds(kBatchInvariantSplit,
                      split == 1 || !request_.batch_invariant);
    return passes ? Map(config).Judge(split) : verdict;
  }

  void Search(Candidates& candidates) const override {
    const IgemmBounds bounds(model_, request_);
    for (const Tile tile : TilesOf(request_.shape.type)) {
      if (bounds.WithEither(InstanceOf(tile, mapper_, true, true),
                            InstanceOf(tile, mapper_, false, true)) >
          candidates.bound()) {
        continue;
      }
      ForEachConfig(tile, [&](const Config& config, const Mapped& mapped) {
        candidates.Add(config, mapped.Judge(config[kSplit]));
      });
    }
  }

  void ForEachImport(const tables::Record& record,
                     ConfigVisitor visit) const override {
    for (const tables::GemmEntry& entry : record.gemm) {
      if (!entry.empty()) visit(Import(entry));
    }
  }

 private:
  // The entry gives the tile and the split, and the model the rest.
  Config Import(const tables::GemmEntry& entry) const {
    Config best = {};
    int64_t least = std::numeric_limits<int64_t>::max();
    const auto consider = [&](Config config, const Mapped& mapped) {
      if (entry.slices > 0) {
        config[kSplit] = std::min<int32_t>(entry.slices, kMaxSplit);
      } else if (entry.workgroups_per_cu > 0) {
        config[kSplit] = SplitToFill(mapped.mapping, entry.workgroups_per_cu);
      }
      const int64_t cost = mapped.cost.WithSlices(config[kSplit]);
      if (cost < least) {
        best = config;
        least = cost;
      }
    };
    ForEachConfig(NearestTile(request_.shape.type, entry), consider);
    return best;
  }

  // The most slices, of 4 steps or more, that put at most `each` workgroups on
  // each CU, or 1 if there is no room for two.
  int32_t SplitToFill(const IgemmMapping& mapping, int64_t each) const {
    const int64_t tiles =
        mapping.tiles * std::min<int64_t>(mapping.jobs, gpu::kMaxJobs);
    const int64_t places = each * request_.target.compute_units();
    const int64_t most = std::min<int64_t>(mapping.steps / 4, kMaxSplit);
    if (most < 2 || places < 2 * tiles) return 1;
    return static_cast<int32_t>(std::min(places / tiles, most));
  }

  // Calls `visit(config, mapped)` for the splits and loads that are worth
  // costing with one tile.
  template <typename Visitor>
  void ForEachConfig(Tile tile, Visitor visit) const {
    const Mapped wide(mapper_, model_, mean_phase_,
                      InstanceOf(tile, mapper_, true, true));
    // A gather has no holes, which may make up for its slower loads.
    std::optional<Mapped> gathered;
    if (wide.kernel.shape.a_load != Load::kGather && wide.HasManyHoles()) {
      gathered.emplace(mapper_, model_, mean_phase_,
                       InstanceOf(tile, mapper_, false, true));
    }
    const auto visit_loads = [&](int32_t split) {
      Config config = {tile[0].shape.rows, tile[0].shape.columns, split, 1, 1};
      visit(config, wide);
      if (!gathered.has_value()) return;
      config[kWideA] = 0;
      visit(config, *gathered);
    };
    visit_loads(1);
    if (request_.batch_invariant) return;

    int32_t last = 1;
    for (const int64_t each : {1, 2, 4}) {
      const int32_t split = SplitToFill(wide.mapping, each);
      if (split == last) continue;
      last = split;
      visit_loads(split);
    }
  }

  const Request& request_;
  const CostModel model_;
  const MeanPhase mean_phase_;
  const IgemmMapper mapper_;
};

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
    const IgemmMapping mapping = IgemmAnalysis(request).Map(config).mapping;
    const auto padded = [](const IndexLayout& index,
                           const kernels::PerAxis& sizes, int64_t tile) {
      return static_cast<double>(
          kernels::RoundUp(index.Count(index.order.Pick(sizes)), tile));
    };
    return Lowering(request.shape, false)
        .RoundUpShare([&](const kernels::Correlation& c) {
          return padded(mapping.rows, c.rows, config[kTileRows]) *
                 padded(mapping.k, c.k,
                        gpu::StepElements(mapping.kernel.type)) *
                 static_cast<double>(
                     kernels::RoundUp(c.columns, config[kTileColumns]));
        });
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    const IgemmAnalysis analysis(request);
    const Mapped mapped = analysis.Map(config);
    const IgemmMapping& mapping = mapped.mapping;
    return {IgemmStep(analysis.model(), mapped.kernel, mapping),
            IgemmRegisters(analysis.model().family(), mapped.kernel.shape),
            mapping.channel_loop, mapping.shifts_a, mapping.shifts_b};
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    const IgemmAnalysis analysis(request);
    const Mapped mapped = analysis.Map(config);
    return ForEachIgemmLaunch(request, mapped.kernel, mapped.mapping,
                              config[kSplit], arguments, visit);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* GpuIgemmSolver() {
  static constexpr GpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal
