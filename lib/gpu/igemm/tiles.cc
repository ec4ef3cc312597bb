#include "lib/gpu/igemm/tiles.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"
#include "lib/gpu/igemm/mapping.h"

namespace kiln::internal {
namespace {

using gpu::Kernel;
using gpu::Load;

constexpr bool HasSides(Tile tile, int rows, int columns) {
  return tile[0].shape.rows == rows && tile[0].shape.columns == columns;
}

struct Tiles {
  constexpr void Add(const Kernel& kernel) {
    if (count > 0 &&
        HasSides(all[count - 1], kernel.shape.rows, kernel.shape.columns)) {
      all[count - 1] = Tile(all[count - 1].data(), &kernel + 1);
    } else {
      all.at(count++) = Tile(&kernel, 1);
    }
  }

  std::array<Tile, 16> all = {};
  size_t count = 0;
};

constexpr std::array kTiles = [] {
  std::array<Tiles, kTypeCount> tiles;
  for (const Kernel& kernel : gpu::kKernels) {
    if (kernel.kind == Kernel::Kind::kIgemm) {
      tiles[IndexOf(kernel.type())].Add(kernel);
    }
  }
  return tiles;
}();

}  // namespace

std::span<const Tile> TilesOf(DataType type) {
  const Tiles& tiles = kTiles[IndexOf(type)];
  return {tiles.all.data(), tiles.count};
}

Tile FindTile(DataType type, int rows, int columns) {
  for (const Tile tile : TilesOf(type)) {
    if (HasSides(tile, rows, columns)) return tile;
  }
  return {};
}

const Kernel* InstanceOf(Tile tile, const IgemmMapper& mapper, bool wide_a,
                         bool wide_b) {
  for (const Kernel& kernel : tile) {
    if ((wide_a || kernel.shape.a_load == Load::kGather) &&
        (wide_b || kernel.shape.b_load == Load::kGather) &&
        mapper.Allows(kernel.shape)) {
      return &kernel;
    }
  }
  return nullptr;
}

Tile NearestTile(DataType type, const IgemmMapper& mapper, int rows,
                 int columns) {
  const auto factor = [](int64_t a, int64_t b) {
    return 1024 * std::max(a, b) / std::min(a, b);
  };
  Tile nearest;
  int64_t least = 0;
  for (const Tile tile : TilesOf(type)) {
    const int64_t distance = factor(tile[0].shape.rows, rows) *
                             factor(tile[0].shape.columns, columns);
    if ((nearest.empty() || distance < least) &&
        InstanceOf(tile, mapper, true, true) != nullptr) {
      least = distance;
      nearest = tile;
    }
  }
  return nearest;
}

}  // namespace kiln::internal
