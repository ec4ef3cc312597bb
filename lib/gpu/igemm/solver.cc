// The implicit GEMM on AMD GPUs, which serves every valid problem.
//
// The kernel's 32-bit offsets and HIP's grid are no limits to it: the mapping
// cuts a problem until it fits them.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/cost.h"
#include "lib/gpu/igemm/jobs.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "tables/ck_instance.h"
#include "tables/table.h"

namespace kiln::internal {
namespace {

using gpu::Kernel;
using gpu::Load;

enum Field : uint8_t {
  kTileRows,
  kTileColumns,
  kSplit,  // Parts of each sum, which go through the workspace if more than 1.
  // 1 loads A, or B, in chunks if the layout and the tile's instances allow it.
  // That rounds each run up to whole chunks, so 0 is sometimes faster.
  kWideA,
  kWideB,
};

constexpr std::string_view kFields[] = {"tile_rows", "tile_columns", "split",
                                        "wide_a", "wide_b"};

constexpr std::string_view kAliases[] = {"ConvHipImplicitGemm*",
                                         "ConvAsmImplicitGemm*",
                                         "ConvMlirIgemm*",
                                         "ConvCkIgemm*",
                                         "137",
                                         "138",
                                         "140",
                                         "141",
                                         "155",
                                         "156"};

// One buffer descriptor covers all slices of a tile, of up to 128 KiB each.
constexpr int32_t kMaxSplit = 4096;

// Visits the instances for a type, in the list's order, until one gives true.
template <typename Visitor>
bool AnyInstance(const Shape& shape, Visitor visit) {
  for (const Kernel& kernel : gpu::KernelsOf(shape.type)) {
    if (kernel.kind == Kernel::Kind::kIgemm && visit(kernel)) return true;
  }
  return false;
}

// Each tile has one instance with two gathers.
void ForEachTile(const Shape& shape,
                 absl::FunctionRef<void(int32_t, int32_t)> visit) {
  AnyInstance(shape, [&](const Kernel& kernel) {
    if (kernel.shape.a_load == Load::kGather &&
        kernel.shape.b_load == Load::kGather) {
      visit(kernel.shape.rows, kernel.shape.columns);
    }
    return false;
  });
}

bool Permits(const Config& config, const Kernel& kernel) {
  return kernel.shape.rows == config[kTileRows] &&
         kernel.shape.columns == config[kTileColumns] &&
         (config[kWideA] == 1 || kernel.shape.a_load == Load::kGather) &&
         (config[kWideB] == 1 || kernel.shape.b_load == Load::kGather);
}

// Requires a compiled tile, whose two gathers map any problem.
IgemmMapping MappingOf(const IgemmMapper& mapper, const Shape& shape,
                       const Config& config) {
  IgemmMapping first;
  AnyInstance(shape, [&](const Kernel& kernel) {
    if (!Permits(config, kernel)) return false;
    const std::optional<IgemmMapping> mapping = mapper.Map(kernel);
    if (mapping.has_value()) first = *mapping;
    return mapping.has_value();
  });
  return first;
}

IgemmMapping MappingOf(const Shape& shape, const Config& config) {
  return MappingOf(IgemmMapper(shape), shape, config);
}

// Of the slices of one job.
int64_t SliceBytes(const IgemmMapping& mapping, int32_t split) {
  const gpu::IgemmShape& kernel = mapping.shape;
  return mapping.tiles * split * kernel.rows * kernel.columns * 4;
}

constexpr Limit kLimits[] = {
    {"wide_a", "it is 0 or 1",
     [](const Request&, const Config& config) {
       return Reading{config[kWideA], 0, 1};
     }},
    {"wide_b", "it is 0 or 1",
     [](const Request&, const Config& config) {
       return Reading{config[kWideB], 0, 1};
     }},
    {"compiled_tiles", "tile_rows x tile_columns must be a tile of the type",
     [](const Request& request, const Config& config) {
       const bool found = AnyInstance(request.shape, [&](const Kernel& kernel) {
         return Permits(config, kernel);
       });
       return Reading{found ? 1 : 0, 1, 1};
     }},
    {"split", "a tile's slices must fit one buffer descriptor",
     [](const Request&, const Config& config) {
       return Reading{config[kSplit], 1, kMaxSplit};
     }},
    {"batch_invariant_split", "a split's workspace would grow with the batch",
     [](const Request& request, const Config& config) {
       return Reading{request.batch_invariant ? config[kSplit] : 1, 1, 1};
     }},
    {"segments", "the kernel counts a sum's 2 GiB windows in 31 bits",
     [](const Request& request, const Config& config) {
       return Reading{MappingOf(request.shape, config).segments, 1,
                      kMaxSegments};
     }},
};

// Lists the splits and loads that are worth costing with one tile.
void ForEachConfigOfTile(const Request& request, const IgemmMapper& mapper,
                         int32_t rows, int32_t columns,
                         absl::FunctionRef<void(const Config&)> visit) {
  Config config = {rows, columns, 1, 1, 1};
  const IgemmMapping mapping = MappingOf(mapper, request.shape, config);
  const auto has_holes = [](const IndexLayout& index) {
    return index.Count(index.box) > Product(index.box) * 9 / 8;
  };
  const bool tries_gather = mapping.shape.a_load != Load::kGather &&
                            (has_holes(mapping.rows) || has_holes(mapping.k));
  const auto visit_loads = [&] {
    for (config[kWideA] = 1; config[kWideA] >= (tries_gather ? 0 : 1);
         --config[kWideA]) {
      visit(config);
    }
  };
  visit_loads();
  if (request.batch_invariant) return;
  // Enough slices for 1, 2 or 4 workgroups on each CU, of 4 steps or more.
  const int64_t tiles =
      mapping.tiles * std::min<int64_t>(mapping.jobs, gpu::kMaxJobs);
  for (const int64_t each : {1, 2, 4}) {
    const int64_t split =
        std::min({each * request.target.compute_units() / tiles,
                  mapping.steps / 4, int64_t{kMaxSplit}});
    if (split <= config[kSplit]) continue;
    config[kSplit] = static_cast<int32_t>(split);
    visit_loads();
  }
}

// The compiled tile whose sides differ from the instance's by the least product
// of factors; of equals, the first listed.
std::pair<int32_t, int32_t> NearestTile(const Shape& shape,
                                        const tables::CkInstance& instance) {
  // In backward weights, Composable Kernel's M is the filters.
  const bool is_swapped = shape.direction == Direction::kBackwardWeights;
  const auto factor = [](int64_t a, int64_t b) {
    return 1024 * std::max(a, b) / std::max<int64_t>(std::min(a, b), 1);
  };
  std::pair<int32_t, int32_t> nearest;
  Wide least = 0;
  ForEachTile(shape, [&](int32_t rows, int32_t columns) {
    const Wide distance =
        Wide{factor(rows, is_swapped ? instance.n : instance.m)} *
        factor(columns, is_swapped ? instance.m : instance.n);
    if (least == 0 || distance < least) {
      least = distance;
      nearest = {rows, columns};
    }
  });
  return nearest;
}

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

  void ForEachConfig(
      const Request& request,
      absl::FunctionRef<void(const Config&)> visit) const override {
    const IgemmMapper mapper(request.shape);
    ForEachTile(request.shape, [&](int32_t rows, int32_t columns) {
      ForEachConfigOfTile(request, mapper, rows, columns, visit);
    });
  }

  // The record gives the tile and the split, and the model the rest.
  std::optional<Config> Import(const Request& request,
                               const tables::Table& table,
                               const tables::Record& record) const override {
    const tables::CkInstance& instance = table.ck_instance(record);
    if (instance.family == tables::CkFamily::kNone) return std::nullopt;
    const auto [rows, columns] = NearestTile(request.shape, instance);
    std::optional<Config> best;
    int64_t least = 0;
    ForEachConfigOfTile(
        request, IgemmMapper(request.shape), rows, columns, [&](Config config) {
          if (record.ck_split >= 0) {
            config[kSplit] = std::clamp(record.ck_split, 1, kMaxSplit);
          }
          const int64_t cost = Cost(request, config);
          if (!best.has_value() || cost < least) {
            best = config;
            least = cost;
          }
        });
    return best;
  }

  // Launches follow each other on the stream, so they share it.
  int64_t Workspace(const Request& request,
                    const Config& config) const override {
    if (config[kSplit] == 1) return 0;
    const IgemmMapping mapping = MappingOf(request.shape, config);
    return std::min<int64_t>(mapping.jobs, gpu::kMaxJobs) *
               SliceBytes(mapping, config[kSplit]) +
           kWorkspaceAlignment - 1;
  }

  int64_t Cost(const Request& request, const Config& config) const override {
    return IgemmNanoseconds(request.shape, request.target,
                            MappingOf(request.shape, config), config[kSplit]);
  }

  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const IgemmMapping mapping = MappingOf(request.shape, config);
    const auto padded = [](const IndexLayout& index,
                           const kernels::PerAxis& sizes, int64_t tile) {
      return static_cast<double>(
          kernels::RoundUp(index.Count(index.order.Pick(sizes)), tile));
    };
    return Lowering(request.shape, false)
        .RoundUpShare([&](const kernels::Correlation& c) {
          return padded(mapping.rows, c.rows, config[kTileRows]) *
                 padded(mapping.k, c.k, gpu::StepElements(mapping.shape.type)) *
                 static_cast<double>(
                     kernels::RoundUp(c.columns, config[kTileColumns]));
        });
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    const IgemmMapping mapping = MappingOf(request.shape, config);
    return {IgemmStep(Access::GpuOf(request.target).family, mapping),
            mapping.ChannelLoopSteps(), mapping.Shifts(mapping.a_contiguous),
            mapping.Shifts(mapping.b_contiguous)};
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    const Shape& shape = request.shape;
    const IgemmMapping mapping = MappingOf(shape, config);
    const int32_t split = config[kSplit];
    const uint64_t workspace = AlignedWorkspace(arguments);
    gpu::IgemmArguments batch = {
        split, config[kTileRows], config[kTileColumns], arguments.epilogue, {}};
    uint32_t jobs = 0;
    int32_t tiles = 0;
    const auto launch = [&] {
      const auto x = static_cast<uint32_t>(std::exchange(tiles, 0));
      const uint32_t z = std::exchange(jobs, 0);
      absl::Status status =
          visit({mapping.kernel, {x, static_cast<uint32_t>(split), z}, &batch});
      if (!status.ok() || split == 1) return status;
      const uint32_t y =
          batch.tile_rows * batch.tile_columns / gpu::kReduceWords;
      return visit(
          {&gpu::FindKernel(mapping.kernel->type(), Kernel::Kind::kReduce),
           {x, y, z},
           &batch});
    };
    absl::Status status =
        ForEachJob(shape, mapping, split, arguments, [&](const gpu::Job& job) {
          batch.jobs[jobs] = job;
          batch.jobs[jobs].partial_sums =
              workspace + jobs * SliceBytes(mapping, split);
          tiles = std::max(tiles, job.tiles);
          return ++jobs == gpu::kMaxJobs ? launch() : absl::OkStatus();
        });
    return status.ok() && jobs > 0 ? launch() : status;
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* GpuIgemmSolver() {
  static constexpr GpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal
