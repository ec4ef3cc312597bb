#include "lib/gpu/igemm/analysis.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/choice.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/cost.h"
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/igemm/tiles.h"
#include "lib/gpu/index_layout.h"
#include "tables/record.h"

namespace kiln::internal {
namespace {

using gpu::Kernel;

// One buffer descriptor covers all slices of a tile, of up to 256 KiB each.
constexpr int32_t kMaxSplit = 4096;

// Whether holes add more than an eighth to the rows or to K.
bool HasManyHoles(const IgemmMapping& mapping) {
  const auto has_many = [](const IndexLayout& index) {
    return index.Count(index.box) > Product(index.box) * 9 / 8;
  };
  return has_many(mapping.rows) || has_many(mapping.k);
}

}  // namespace

Verdict MappedIgemm::Judge(int32_t split) const {
  Verdict verdict;
  if (!verdict.Within(kSegmentsLimit, mapping.segments, 1, kMaxSegments)) {
    return verdict;
  }
  verdict.workspace = SplitWorkspace(mapping, split);
  verdict.cost = cost.WithSlices(split);
  return verdict;
}

IgemmAnalysis::IgemmAnalysis(const Request& request, const Slab& slab)
    : request_(request),
      model_(request),
      mean_phase_(request),
      mapper_(request, slab) {}

const Kernel* IgemmAnalysis::InstanceFor(const Config& config) const {
  return InstanceOf(
      FindTile(request_.shape.type, config[kTileRows], config[kTileColumns]),
      mapper_, config[kWideA] == 1, config[kWideB] == 1);
}

MappedIgemm IgemmAnalysis::Map(const Config& config) const {
  const Kernel* const kernel = InstanceFor(config);
  KILN_DCHECK(kernel != nullptr);
  return {mapper_, model_, mean_phase_, *kernel};
}

Verdict IgemmAnalysis::Judge(const Config& config) const {
  Verdict verdict;
  const int32_t split = config[kSplit];
  const Tile tile =
      FindTile(request_.shape.type, config[kTileRows], config[kTileColumns]);
  const bool passes =
      verdict.Within(kWideALimit, config[kWideA], 0, 1) &&
      verdict.Within(kWideBLimit, config[kWideB], 0, 1) &&
      verdict.Holds(kIgemmTileLimit, !tile.empty()) &&
      verdict.Holds(kWholeChunks, InstanceFor(config) != nullptr) &&
      verdict.Within(kIgemmSplitLimit, split, 1, kMaxSplit) &&
      verdict.Holds(kBatchInvariantSplit,
                    split == 1 || !request_.batch_invariant);
  return passes ? Map(config).Judge(split) : verdict;
}

void IgemmAnalysis::Search(Candidates& candidates) const {
  ForEachCandidate(candidates, 0,
                   [&](const Config& config, const MappedIgemm& mapped) {
                     candidates.Add(config, mapped.Judge(config[kSplit]));
                   });
}

void IgemmAnalysis::ForEachCandidate(const Candidates& candidates,
                                     int64_t other_cost,
                                     MappedVisitor visit) const {
  const IgemmBounds bounds(model_, request_);
  for (const Tile tile : TilesOf(request_.shape.type)) {
    const Kernel* const wide = InstanceOf(tile, mapper_, true, true);
    if (wide == nullptr) continue;
    const Kernel* const gathered = InstanceOf(tile, mapper_, false, true);
    const int64_t least =
        bounds.WithEither(*wide, gathered == nullptr ? *wide : *gathered);
    if (least + other_cost <= candidates.bound()) ForEachConfig(tile, visit);
  }
}

// Visits the splits and loads that are worth costing with one tile, which must
// be able to serve the layout.
void IgemmAnalysis::ForEachConfig(Tile tile, MappedVisitor visit) const {
  const MappedIgemm wide(mapper_, model_, mean_phase_,
                         *InstanceOf(tile, mapper_, true, true));
  // A gather has no holes, which may make up for its slower loads.
  std::optional<MappedIgemm> gathered;
  if (wide.kernel.shape.a_load != gpu::Load::kGather &&
      HasManyHoles(wide.mapping)) {
    if (const Kernel* kernel = InstanceOf(tile, mapper_, false, true)) {
      gathered.emplace(mapper_, model_, mean_phase_, *kernel);
    }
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
  for (const int64_t each : {1, 2, 3, 4}) {
    const int32_t split = SplitToFill(wide.mapping, each);
    if (split == last) continue;
    last = split;
    visit_loads(split);
  }
}

// The most slices, of 4 steps or more, that put at most `each` workgroups on
// each CU, or 1 if there is no room for two.
int32_t IgemmAnalysis::SplitToFill(const IgemmMapping& mapping,
                                   int64_t each) const {
  const int64_t tiles = mapping.tiles * mapping.JobsInLaunch();
  const int64_t places = each * request_.target.compute_units();
  const int64_t most = std::min<int64_t>(mapping.steps / 4, kMaxSplit);
  if (most < 2 || places < 2 * tiles) return 1;
  return static_cast<int32_t>(std::min(places / tiles, most));
}

void IgemmAnalysis::ForEachImport(const tables::Record& record,
                                  ConfigVisitor visit) const {
  for (const tables::GemmEntry& entry : record.gemm) {
    if (!entry.empty()) visit(Import(entry));
  }
}

// The entry gives the tile and the split, and the model the rest.
Config IgemmAnalysis::Import(const tables::GemmEntry& entry) const {
  Config best = {};
  int64_t least = std::numeric_limits<int64_t>::max();
  const auto consider = [&](Config config, const MappedIgemm& mapped) {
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
  ForEachConfig(
      NearestTile(request_.shape.type, mapper_, entry.rows, entry.columns),
      consider);
  return best;
}

double IgemmAnalysis::RoundUpShare(const Config& config) const {
  const IgemmMapping mapping = Map(config).mapping;
  const auto padded = [](const IndexLayout& index,
                         const kernels::PerAxis& sizes, int64_t tile) {
    return static_cast<double>(
        kernels::RoundUp(index.Count(index.order.Pick(sizes)), tile));
  };
  return Lowering(request_.shape, false)
      .RoundUpShare([&](const kernels::Correlation& c) {
        return padded(mapping.rows, c.rows, config[kTileRows]) *
               padded(mapping.k, c.k, mapping.step) *
               static_cast<double>(
                   kernels::RoundUp(c.columns, config[kTileColumns]));
      });
}

GpuSolver::Loop IgemmAnalysis::MainLoop(const Config& config) const {
  const MappedIgemm mapped = Map(config);
  const IgemmMapping& mapping = mapped.mapping;
  return {IgemmStep(model_, mapped.kernel, mapping),
          IgemmRegisters(model_.family(), mapped.kernel.shape),
          mapping.channel_loop, mapping.shifts_a, mapping.shifts_b};
}

}  // namespace kiln::internal
