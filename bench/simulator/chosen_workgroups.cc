#include "bench/simulator/chosen_workgroups.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "bench/simulator/simulator.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/arguments.h"

namespace kiln::simulator {
namespace {

using gpu::Coordinates;
using gpu::kChannel;
using gpu::kGroup;

// The coordinates of the element at `byte`, if the view has it.
std::optional<Coordinates> Locate(const gpu::View& view, int64_t byte) {
  Coordinates order;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::greater(),
                    [&](int i) { return view.strides[i]; });
  Coordinates found = {};
  int64_t left = byte - static_cast<int64_t>(view.placement.origin);
  for (const int i : order) {
    const auto step = static_cast<int64_t>(view.strides[i]);
    if (step == 0 || left < 0) break;
    found[i] = static_cast<int32_t>(
        std::min<int64_t>(left / step, view.extents[i] - 1));
    left -= found[i] * step;
  }
  return left == 0 ? std::optional(found) : std::nullopt;
}

std::vector<Coordinates> Locate(const gpu::View& view,
                                const std::set<int64_t>& bytes) {
  std::vector<Coordinates> all;
  for (const int64_t byte : bytes) {
    if (const auto at = Locate(view, byte)) all.push_back(*at);
  }
  return all;
}

gpu::View OutputOf(const gpu::Job& job) {
  gpu::View view = {job.c.placement, {}, {}};
  std::ranges::copy(job.c.row_steps, view.strides.begin());
  std::ranges::copy(job.rows.sizes, view.extents.begin());
  view.strides[kChannel] = job.c.column_step;
  view.extents[kChannel] = job.columns.size;
  view.strides[kGroup] = job.c.placement.group_step;
  view.extents[kGroup] = job.tiles / job.group_tiles.value();
  return view;
}

int32_t NumberOf(const gpu::Numbering& numbering, const Coordinates& at) {
  int32_t number = at[gpu::kDims - 1];
  for (int i = 0; i + 1 < gpu::kDims; ++i) {
    number += at[i] * numbering.pitches[i].value();
  }
  return number;
}

// Adds the first and the last of `count`, and those that `is_wanted`.
void AddWithSlices(const PendingLaunch& launch, int32_t count, uint32_t z,
                   bool is_any_wanted,
                   const std::function<bool(int32_t)>& is_wanted,
                   std::set<Grid>& chosen) {
  std::set<int32_t> xs = {0, count - 1,
                          static_cast<int32_t>(launch.grid[0] - 1)};
  for (int32_t x = 0; is_any_wanted && x < count; ++x) {
    if (is_wanted(x)) xs.insert(x);
  }
  for (const int32_t x : xs) {
    for (uint32_t y = 0; y < launch.grid[1]; ++y) {
      chosen.insert({static_cast<uint32_t>(x), y, z});
    }
  }
}

// The group, first row and first column of each tile that writes one of
// `bytes`.
std::set<Coordinates> TilesThatWrite(const gpu::Job& job,
                                     const gpu::FoldedColumns& folded, int rows,
                                     int columns,
                                     const std::set<int64_t>& bytes) {
  std::set<Coordinates> tiles;
  const auto add = [&](const gpu::View& view, int32_t first_column) {
    for (const Coordinates& at : Locate(view, bytes)) {
      tiles.insert({at[kGroup], NumberOf(job.rows, at) / rows * rows,
                    (first_column + at[kChannel]) / columns * columns});
    }
  };
  if (!folded.exist()) add(OutputOf(job), 0);
  // Folded columns have no one step, so each is a view of its own.
  for (int32_t i = 0; folded.exist() && i < job.columns.size; ++i) {
    gpu::View view = OutputOf(job);
    view.placement.origin += gpu::Dot(folded.numbering[i].dims, folded.steps);
    view.strides[kChannel] = 0;
    add(view, i);
  }
  return tiles;
}

void ChooseTiles(const PendingLaunch& launch, const std::set<int64_t>& bytes,
                 std::set<Grid>& chosen) {
  const auto& arguments = *static_cast<gpu::IgemmArguments*>(launch.arguments);
  const int rows = arguments.tile_rows;
  const int columns = arguments.tile_columns;
  for (uint32_t z = 0; z < launch.grid[2]; ++z) {
    const gpu::Job& job = arguments.jobs[z];
    const std::set<Coordinates> wanted =
        TilesThatWrite(job, arguments.folded, rows, columns, bytes);
    AddWithSlices(
        launch, job.tiles, z, !wanted.empty(),
        [&](int32_t x) {
          const gpu::Corner corner =
              job.CornerOf(launch.family, x, rows, columns);
          return wanted.contains({corner.group, corner.row, corner.column});
        },
        chosen);
  }
}

void ChooseBlocks(const PendingLaunch& launch, const std::set<int64_t>& bytes,
                  std::set<Grid>& chosen) {
  const auto& arguments = *static_cast<gpu::DirectArguments*>(launch.arguments);
  std::set<Coordinates> wanted;
  for (int i = 0; i < arguments.phase_count; ++i) {
    for (Coordinates at : Locate(arguments.phases[i].c, bytes)) {
      std::ranges::transform(at, arguments.tile_sizes, at.begin(),
                             std::divides());
      wanted.insert(at);
    }
  }
  const int32_t count = arguments.tiles.count;
  AddWithSlices(
      launch, count, 0, !wanted.empty(),
      [&](int32_t x) {
        return wanted.contains(
            arguments.tiles.At(gpu::InDieOrder(launch.family, x, count)));
      },
      chosen);
}

// The outputs whose items must run. If the sum is split, those are the rows of
// every tile that the reduction after it will choose.
std::vector<Coordinates> OutputsToCompute(gpu::Family family,
                                          const gpu::Job& job, int32_t slices,
                                          const std::set<int64_t>& bytes) {
  if (slices == 1) return Locate(OutputOf(job), bytes);
  constexpr int kSide = gpu::kSliceSide;
  std::set<Coordinates> tiles = TilesThatWrite(job, {}, kSide, kSide, bytes);
  for (const int32_t x : {0, job.tiles - 1}) {
    const gpu::Corner corner = job.CornerOf(family, x, kSide, kSide);
    tiles.insert({corner.group, corner.row, corner.column});
  }
  std::vector<Coordinates> outputs;
  for (const Coordinates& tile : tiles) {
    for (int32_t row = 0; row < kSide; ++row) {
      const auto [at, exists] = job.rows[tile[1] + row];
      if (exists) {
        outputs.push_back({at[0], at[1], at[2], at[3], tile[2], tile[0]});
      }
    }
  }
  return outputs;
}

void ChooseItems(const PendingLaunch& launch, const gpu::WinogradShape& shape,
                 const std::set<int64_t>& bytes, std::set<Grid>& chosen) {
  auto& arguments = *static_cast<gpu::WinogradArguments*>(launch.arguments);
  const int side = shape.Side(launch.family);
  arguments.n_groups = 0;
  for (int i = 0; i < arguments.job_count; ++i) {
    const gpu::Tiling& tiling = arguments.tilings[i];
    // The kernel does not count the items of a job that lacks the group.
    const auto choose = [&](int32_t item, int32_t group) {
      for (int j = 0; j < i; ++j) {
        if (group < arguments.tilings[j].groups) {
          item += arguments.tilings[j].items;
        }
      }
      for (uint32_t slice = 0; slice < launch.grid[2]; ++slice) {
        chosen.insert(
            {static_cast<uint32_t>(item), static_cast<uint32_t>(group), slice});
      }
    };
    choose(0, 0);
    choose(tiling.items - 1, tiling.groups - 1);
    for (Coordinates at : OutputsToCompute(launch.family, arguments.jobs[i],
                                           arguments.slices, bytes)) {
      for (int axis = 0; axis < 2; ++axis) {
        const int32_t spacing = tiling.axes[axis].row_spacing.value();
        int32_t& dim = at[gpu::kFirstTiledRowDim + axis];
        dim = dim / (spacing * shape.outputs) * spacing + dim % spacing;
      }
      choose(NumberOf(tiling.tiles, at) / side * tiling.column_items.value() +
                 at[kChannel] / side,
             at[kGroup]);
    }
    arguments.n_groups += tiling.items;
  }
}

}  // namespace

std::vector<Grid> ChooseWorkgroups(const PendingLaunch& launch,
                                   const std::set<int64_t>& bytes) {
  const gpu::Kernel& kernel =
      *std::ranges::find(gpu::kKernels, launch.kernel, &gpu::Kernel::name);
  std::set<Grid> chosen;
  if (kernel.kind == gpu::Kernel::Kind::kWinograd) {
    ChooseItems(launch, kernel.winograd, bytes, chosen);
  } else if (kernel.kind == gpu::Kernel::Kind::kDirect) {
    ChooseBlocks(launch, bytes, chosen);
  } else {
    ChooseTiles(launch, bytes, chosen);
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace kiln::simulator
