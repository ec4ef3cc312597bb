#include "kernels/cpu/multiply.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {
namespace {

Offsets Advanced(const Offsets& at, const Offsets& strides, int64_t count) {
  return {at.a + count * strides.a, at.b + count * strides.b,
          at.sums + count * strides.sums};
}

// Panels that take the same micro-kernels.
struct Panels {
  Offsets first;
  Repeat repeat;
  int64_t vectors;
  int64_t valid_lanes;
};

// Runs all the rows of a Product against panels.
class RowTiles {
 public:
  RowTiles(const Multipliers& multipliers, Form form, const Product& product,
           int64_t rows, int64_t tile_rows)
      : multipliers_(multipliers),
        kernels_(multipliers.kernels[static_cast<size_t>(form)]),
        whole_(product),
        call_(product),
        tiles_(DivideRoundingUp(rows, tile_rows)),
        short_rows_(rows / tiles_),
        tall_tiles_(rows % tiles_) {
    call_.excess = excess_.data();
  }

  Product& call() { return call_; }

  // Runs `whole` and then `ragged` for each index of the repeats. Either may
  // have no panels.
  void Run(Panels whole, Panels ragged, const Repeats& repeats) {
    // A single panel leaves the micro-kernel's own loop free for a repeat,
    // which saves calls. With several tiles of rows it would also change the
    // order, and reload B for each.
    size_t first_loop = 0;
    if (repeats.size() > 0 && tiles_ == 1 &&
        whole.repeat.count + ragged.repeat.count == 1) {
      (whole.repeat.count == 1 ? whole : ragged).repeat = repeats[first_loop++];
    }
    const auto loop = [&](const auto& self, size_t loops,
                          const Offsets& at) -> void {
      if (loops == first_loop) {
        Run(whole, at);
        return Run(ragged, at);
      }
      const Repeat& repeat = repeats[loops - 1];
      for (int64_t i = 0; i < repeat.count; ++i) {
        self(self, loops - 1, Advanced(at, repeat.strides, i));
      }
    };
    loop(loop, repeats.size(), {});
  }

 private:
  // The most panels whose excess is kept at once.
  static constexpr int64_t kExcessPanels = 8;

  void Run(const Panels& panels, const Offsets& at) {
    const auto sum_excess = multipliers_.sum_excess;
    const auto [count, strides] = panels.repeat;
    const int64_t at_once = sum_excess != nullptr ? kExcessPanels : count;
    call_.valid_lanes = panels.valid_lanes;
    for (int64_t panel = 0; panel < count; panel += at_once) {
      const Offsets first =
          Advanced(Advanced(at, panels.first, 1), strides, panel);
      call_.a = whole_.a + first.a;
      call_.b = whole_.b + first.b;
      call_.sums = whole_.sums + first.sums;
      call_.panels = {std::min(at_once, count - panel), strides};
      if (sum_excess != nullptr) sum_excess(call_, panels.vectors);
      call_.rows = whole_.rows;
      if (tall_tiles_ > 0) {
        call_.tiles = tall_tiles_;
        kernels_[short_rows_][panels.vectors - 1](call_);
        call_.rows += tall_tiles_ * (short_rows_ + 1);
      }
      call_.tiles = tiles_ - tall_tiles_;
      kernels_[short_rows_ - 1][panels.vectors - 1](call_);
    }
  }

  const Multipliers& multipliers_;
  const Multipliers::ByShape& kernels_;
  const Product& whole_;
  Product call_;
  const int64_t tiles_;
  const int64_t short_rows_;
  const int64_t tall_tiles_;  // These have one row more.
  alignas(64) std::array<Word, kExcessPanels * kMaxTileColumns> excess_;
};

}  // namespace

void Multiplier::InPanels(Form form, const Product& product, int64_t rows,
                          int64_t columns, const Offsets& panel_strides,
                          const Repeats& repeats) const {
  const Repeat whole = {columns / width(), panel_strides};
  const int64_t rest = columns % width();
  const int64_t last_vectors = DivideRoundingUp(rest, lanes_);
  RowTiles(multipliers_, form, product, rows, tile_rows_)
      .Run({{}, whole, tile_vectors_, lanes_},
           {Advanced({}, whole.strides, whole.count),
            {int64_t{rest > 0}},
            last_vectors,
            rest - (last_vectors - 1) * lanes_},
           repeats);
}

void Multiplier::Lanewise(const Product& product, int64_t rows, int64_t lanes,
                          const Repeat& columns, const Repeats& repeats) const {
  if (columns.count == 1) {
    return InPanels(Form::kDepthwise, product, rows, lanes,
                    {width(), width(), width()}, repeats);
  }
  RowTiles tiles(multipliers_, Form::kShared, product, rows, tile_rows_);
  tiles.call().b_pitch = columns.strides.b;
  tiles.call().sum_pitch = columns.strides.sums;
  // Here a panel is one vector of lanes.
  const Repeat whole = {lanes / lanes_, {lanes_, lanes_, lanes_}};
  const int64_t rest = lanes % lanes_;
  for (int64_t column = 0; column < columns.count; column += tile_vectors_) {
    const int64_t vectors = std::min(tile_vectors_, columns.count - column);
    const Offsets first = Advanced({}, columns.strides, column);
    tiles.Run({first, whole, vectors, lanes_},
              {Advanced(first, whole.strides, whole.count),
               {int64_t{rest > 0}},
               vectors,
               rest},
              repeats);
  }
}

}  // namespace kiln::cpu
