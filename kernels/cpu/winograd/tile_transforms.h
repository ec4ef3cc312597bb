// Winograd's 2-D transforms of one tile or piece, made of the 1-D ones in
// vector/transform.h.
//
// A transform turns one grid of values into another: first each row of the grid
// along W, and then each column along H. With F(4, 3) on both axes:
//
//   Inputs    6 x 6 inputs  ->  6 x 6  ->  6 x 6 points
//   Taps      3 x 3 taps    ->  3 x 6  ->  6 x 6 points
//   Outputs   6 x 6 points  ->  6 x 4  ->  4 x 4 outputs
//
// A value is many neighbouring words, one for each channel or column, so the
// lanes never mix. Values are reached through a table of pointers, so they may
// lie anywhere: in a tensor, in panels, or in an array of zeros.

#ifndef KILN_KERNELS_CPU_WINOGRAD_TILE_TRANSFORMS_H_
#define KILN_KERNELS_CPU_WINOGRAD_TILE_TRANSFORMS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/winograd/form.h"

namespace kiln::cpu {

// A grid of values, with W fastest. Value i starts at pointers[i] + offset.
template <typename WordType>
struct Grid {
  WordType* const* pointers;
  int64_t offset = 0;
};

using GridPointers = std::array<Word*, kMaxPoints>;

// Pointers to `count` values, the first at `first` and each next `stride` words
// on. The rest are null.
GridPointers EvenlySpaced(Word* first, int64_t stride, int64_t count);

class TileTransforms {
 public:
  // The words of each value that go through both passes together, within L1.
  static constexpr int64_t kPassWords = 64;
  using Halfway = std::array<Word, kMaxPoints * kPassWords>;

  // `halfway` is memory for the grid between the two passes.
  TileTransforms(const KernelSet& kernels, const WinogradForm& form,
                 Halfway& halfway);

  // Each value has `words`.
  void Inputs(Grid<const Word> from, Grid<Word> to, int64_t words) const {
    Apply(inputs_, from, to, words);
  }
  void Taps(Grid<const Word> from, Grid<Word> to, int64_t words) const {
    Apply(taps_, from, to, words);
  }
  void Outputs(Grid<const Word> from, Grid<Word> to, int64_t words) const {
    Apply(outputs_, from, to, words);
  }

 private:
  // A 1-D transform, and how many values go in and come out.
  struct Pass {
    void (*function)(const TransformArgs&);
    int64_t from;
    int64_t to;
  };
  struct Passes {
    Pass h;
    Pass w;
  };

  void Apply(const Passes& passes, Grid<const Word> from, Grid<Word> to,
             int64_t words) const {
    const auto& [h, w] = passes;
    // An axis of one point would only copy, so the other does all the work.
    if (h.from == 1 || w.from == 1) {
      (h.from == 1 ? w : h)
          .function({.from = GridRows(from, 0),
                     .to = GridRows(to, 0),
                     .count = 1,
                     .words = words});
      return;
    }
    for (int64_t done = 0; done < words; done += kPassWords) {
      const int64_t part = std::min(kPassWords, words - done);
      w.function({.from = GridRows(from, w.from),
                  .to = GridRows<Word>({halfway_.data()}, w.to),
                  .count = h.from,
                  .words = part});
      h.function({.from = GridColumns<const Word>({halfway_.data()}, w.to),
                  .to = GridColumns(to, w.to),
                  .count = w.to,
                  .words = part});
      from.offset += kPassWords;
      to.offset += kPassWords;
    }
  }

  // One 1-D transform for each row, or each column, of a grid of this width.
  template <typename WordType>
  static TransformValues<WordType> GridRows(Grid<WordType> grid,
                                            int64_t width) {
    return {.pointers = grid.pointers,
            .transform_step = width,
            .value_step = 1,
            .offset = grid.offset};
  }
  template <typename WordType>
  static TransformValues<WordType> GridColumns(Grid<WordType> grid,
                                               int64_t width) {
    return {.pointers = grid.pointers,
            .transform_step = 1,
            .value_step = width,
            .offset = grid.offset};
  }

  const GridPointers halfway_;
  Passes inputs_;
  Passes taps_;
  Passes outputs_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_TILE_TRANSFORMS_H_
