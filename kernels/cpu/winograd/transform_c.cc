// Transforms a block's sums into outputs, and stores them in C.
//
// A tile's outputs are not stored by themselves. Neighbouring tiles are first
// gathered into a box of C, with the columns fastest. A channels-first C can
// then be written in whole vectors.
//
// Example: three tiles of 2 x 2, side by side, where C ends in the middle of
// the third. Their outputs go to these lines of the box:
//
//   0 1 | 2 3 | 4 x
//   5 6 | 7 8 | 9 x       x is discarded

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/tile_transforms.h"
#include "kernels/cpu/winograd/transforms.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {
namespace {

// How many tiles are gathered at once. With a dilation the outputs of a tile
// are apart, and those of several tiles are no box.
PerAxis TilesAtOnce(const WinogradForm& form, PerAxis tiles) {
  // The outputs of one tile. An axis shorter than a tile counts only its own.
  int64_t lines = 1;
  for (const size_t axis : kTiledAxes) {
    const kernels::StridedRanges& ranges = form.on(axis).tiles;
    if (ranges.spacing > 1) tiles[axis] = 1;
    lines *= std::min(ranges.length, ranges.size);
  }
  return FitSizes(tiles, TransformScratch::kOutputLines / lines);
}

// The outputs of some tiles.
class GatheredTiles {
 public:
  // The sums of the first tile are on line `first_line`, and `tile_pitches`
  // lead from there to the others.
  GatheredTiles(const TransformContext& context, const Box& tiles,
                int64_t first_line, const PerAxis& tile_pitches)
      : context_(context),
        tiles_(tiles.size),
        first_line_(first_line),
        tile_pitches_(tile_pitches),
        outputs_(tiles.size),
        c_strides_(context.correlation.c_strides) {
    PerAxis first = tiles.begin;
    for (const size_t axis : kTiledAxes) {
      const kernels::StridedRanges& ranges = context.form.on(axis).tiles;
      first[axis] = ranges.First(tiles.begin[axis]);
      outputs_[axis] = (tiles.size[axis] - 1) * ranges.length +
                       ranges.ValidCount(ranges.First(tiles.end(axis) - 1));
    }
    first_element_ = Dot(first, c_strides_);
    for (const size_t axis : kTiledAxes) {
      if (outputs_[axis] > 1) {
        c_strides_[axis] *= context.form.on(axis).tiles.spacing;
      }
    }
    line_pitches_ = Pitches(outputs_, MemoryOrder(c_strides_));
  }

  // Transforms and stores one panel, whose sums start at `points`.
  void Write(Grid<const Word> points, int64_t width, int64_t columns,
             const Output& output) const {
    const int64_t pitch = RoundUp(columns, context_.kernels.lanes);
    for (int64_t n = 0; n < tiles_[kRowAxis]; ++n) {
      for (int64_t d = 0; d < tiles_[kDAxis]; ++d) {
        for (int64_t h = 0; h < tiles_[kHAxis]; ++h) {
          for (int64_t w = 0; w < tiles_[kWAxis]; ++w) {
            const PerAxis tile = {n, 0, d, h, w};
            const int64_t line = first_line_ + Dot(tile, tile_pitches_);
            context_.tile.Outputs(
                {points.pointers, points.offset + line * width},
                {Targets(tile, pitch).data()}, columns);
          }
        }
      }
    }
    OutputBox box;
    box.c = first_element_;
    box.Add({columns, context_.correlation.c_column_stride, 1}, 1);
    for (size_t i = 0; i < kAxes; ++i) {
      box.Add({outputs_[i], c_strides_[i], line_pitches_[i] * pitch});
    }
    Word* const words = context_.scratch.outputs.data();
    WriteOutput(context_.kernels, std::span(words, Volume(outputs_) * pitch),
                {&box, 1}, output, words + Volume(outputs_) * pitch);
  }

 private:
  // Where each output of a tile goes, with lines of `pitch` words.
  GridPointers Targets(PerAxis tile, int64_t pitch) const {
    const int64_t height = context_.form.h.tiles.length;
    const int64_t width = context_.form.w.tiles.length;
    tile[kHAxis] *= height;
    tile[kWAxis] *= width;
    Word* const first =
        &context_.scratch.outputs[Dot(tile, line_pitches_) * pitch];
    GridPointers targets;
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t j = 0; j < width; ++j) {
        const bool is_in_c = tile[kHAxis] + i < outputs_[kHAxis] &&
                             tile[kWAxis] + j < outputs_[kWAxis];
        targets[i * width + j] = is_in_c ? first + (i * line_pitches_[kHAxis] +
                                                    j * line_pitches_[kWAxis]) *
                                                       pitch
                                         : context_.scratch.discarded.data();
      }
    }
    return targets;
  }

  const TransformContext& context_;
  const PerAxis tiles_;
  const int64_t first_line_;
  const PerAxis& tile_pitches_;
  PerAxis outputs_;
  PerAxis c_strides_;  // From one of these outputs to the next.
  PerAxis line_pitches_;
  int64_t first_element_;
};

}  // namespace

void TransformC(const TransformContext& context, const PointPanels& sums,
                const Box& rows, int64_t columns, const Output& output) {
  const GridPointers points =
      EvenlySpaced(sums.first.words, sums.point_stride, context.form.points());
  const PerAxis tile_pitches = Pitches(rows.size, kAxisOrder);
  const int64_t width = sums.first.width;
  const Tiling parts(rows, TilesAtOnce(context.form, rows.size));
  for (int64_t i = 0; i < parts.count(); ++i) {
    const Box tiles = parts[i];
    const GatheredTiles gathered(
        context, tiles, Dot(Minus(tiles.begin, rows.begin), tile_pitches),
        tile_pitches);
    for (int64_t column = 0; column < columns; column += width) {
      gathered.Write({points.data(), column / width * sums.first.stride}, width,
                     std::min(width, columns - column),
                     output.Advanced(
                         column * context.correlation.c_column_stride, column));
    }
  }
}

}  // namespace kiln::cpu
