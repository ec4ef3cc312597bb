// Covers a Product of any size with micro-kernels.
//
// Tiles shrink to what is left, so no extra row is multiplied, and less than
// one extra vector. Rows are shared out evenly, since a short tile has too few
// sums in flight: with tiles of up to 6 rows, 13 rows take 5, 4 and 4.

#ifndef KILN_KERNELS_CPU_MULTIPLY_H_
#define KILN_KERNELS_CPU_MULTIPLY_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"

namespace kiln::cpu {

// The loops around a Product, from the innermost out.
class Repeats {
 public:
  void Add(int64_t count, const Offsets& strides) {
    if (count == 1) return;
    KILN_DCHECK(size_ < repeats_.size());
    repeats_[size_++] = {count, strides};
  }

  size_t size() const { return size_; }
  const Repeat& operator[](size_t i) const { return repeats_[i]; }

 private:
  std::array<Repeat, kAxes> repeats_;
  size_t size_ = 0;
};

// In both functions, `product` has its fields up to `zero` filled in.
class Multiplier {
 public:
  Multiplier(const KernelSet& kernels, OperandFormat format, const Tile& tile)
      : multipliers_(kernels.multipliers(format)),
        lanes_(kernels.lanes),
        tile_rows_(tile.rows),
        tile_vectors_(tile.columns / kernels.lanes) {}

  int64_t lanes() const { return lanes_; }
  int64_t width() const { return tile_vectors_ * lanes_; }

  // Broadcasts the words of `rows` rows against `columns` lanes of `b`. Those
  // are in panels of the tile's width, which are `panel_strides` apart.
  void Broadcast(const Product& product, int64_t rows, int64_t columns,
                 const Offsets& panel_strides, const Repeats& repeats) const {
    InPanels(Form::kBroadcast, product, rows, columns, panel_strides, repeats);
  }

  // Multiplies lane by lane. There are `lanes` of them, side by side in all
  // three arrays. Each row meets each of `columns`, which do not move `a`.
  void Lanewise(const Product& product, int64_t rows, int64_t lanes,
                const Repeat& columns, const Repeats& repeats) const;

 private:
  void InPanels(Form form, const Product& product, int64_t rows,
                int64_t columns, const Offsets& panel_strides,
                const Repeats& repeats) const;

  const Multipliers& multipliers_;
  const int64_t lanes_;
  const int64_t tile_rows_;
  const int64_t tile_vectors_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_MULTIPLY_H_
