// Transforms a block's sums into outputs, and stores them in C.
//
// A tile's outputs are not stored by themselves. Several tiles are gathered in
// a buffer with a line for each output, so that neighbours along W are
// neighbouring lines. A channels-first C can then be written in whole vectors.
//
// Example: three tiles of 2 x 2, side by side, where C ends in the middle of
// the third. Their outputs go to these lines:
//
//   0 1 | 2 3 | 4 x
//   5 6 | 7 8 | 9 x       x is a spare line, which is never stored

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/tile_transforms.h"
#include "kernels/cpu/winograd/transforms.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {
namespace {

constexpr int64_t kLines = TransformScratch::kOutputLines;
constexpr int64_t kSpareLine = kLines;

// Takes the tiles of a block in the order of the sums' lines.
class OutputTiles {
 public:
  OutputTiles(const TransformContext& context, const PointPanels& sums,
              int64_t columns, const Output& output)
      : context_(context),
        form_(context.form),
        sums_(sums.first),
        points_(
            EvenlySpaced(sums.first.words, sums.point_stride, form_.points())),
        columns_(columns),
        output_(output) {}

  // Adds the tiles of `rows` in one plane, which starts at element `plane` of
  // C.
  void AddPlane(const Box& rows, int64_t plane) {
    const int64_t most = kLines / form_.outputs_per_tile();
    const int64_t h_stride = context_.correlation.c_strides[kHAxis];
    for (int64_t i = rows.begin[kHAxis]; i < rows.end(kHAxis); ++i) {
      const int64_t h = form_.h.tiles.First(i);
      for (int64_t j = rows.begin[kWAxis]; j < rows.end(kWAxis); j += most) {
        AddSideBySide(plane + h * h_stride, form_.h.tiles.ValidCount(h), j,
                      std::min(most, rows.end(kWAxis) - j));
      }
    }
  }

  // Transforms and stores the tiles that have been added, a panel at a time.
  void Flush() {
    const int64_t width = sums_.width;
    const int64_t stride = context_.correlation.c_column_stride;
    Word* const buffer = context_.scratch.outputs.data();
    for (int64_t column = 0; column < columns_; column += width) {
      const int64_t columns = std::min(width, columns_ - column);
      const int64_t panel = column / width * sums_.stride;
      for (int64_t i = 0; i < tile_count_; ++i) {
        Transform(tiles_[i], panel + (flushed_tiles_ + i) * width, columns);
      }
      for (int64_t line = 0; line < line_count_; line += kMaxOutputLines) {
        const Scatter scatter = {&c_offsets_[line],
                                 std::min(kMaxOutputLines, line_count_ - line),
                                 columns, stride};
        WriteOutput(context_.kernels, {buffer + line * width, width, 0},
                    scatter, output_.AtColumn(column, stride),
                    context_.scratch.output);
      }
    }
    flushed_tiles_ += tile_count_;
    tile_count_ = 0;
    line_count_ = 0;
  }

 private:
  // Output (i, j) of a tile goes to line first_line + i * pitch + j, if i is
  // below `height` and j below `width`.
  struct TileLines {
    int64_t first_line;
    int64_t pitch;
    int64_t height;
    int64_t width;
  };

  // Adds `count` tiles along W, from number `first` on. They have `height`
  // outputs along H, the first of them at element `top` of C where W is 0.
  void AddSideBySide(int64_t top, int64_t height, int64_t first,
                     int64_t count) {
    const PerAxis& strides = context_.correlation.c_strides;
    const kernels::StridedRanges& along_w = form_.w.tiles;
    if (line_count_ + height * count * along_w.length > kLines) Flush();

    // The top outputs of all the tiles come first.
    int64_t* const offsets = &c_offsets_[line_count_];
    TileLines* const tiles = &tiles_[tile_count_];
    int64_t pitch = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t w = along_w.First(first + i);
      const int64_t width = along_w.ValidCount(w);
      tiles[i] = {line_count_ + pitch, 0, height, width};
      for (int64_t j = 0; j < width; ++j) {
        offsets[pitch + j] = top + (w + j * along_w.spacing) * strides[kWAxis];
      }
      pitch += width;
    }
    for (int64_t i = 0; i < count; ++i) tiles[i].pitch = pitch;
    // Each other output is one step along H from the one `pitch` lines before.
    for (int64_t i = pitch; i < height * pitch; ++i) {
      offsets[i] = offsets[i - pitch] + form_.h.tiles.spacing * strides[kHAxis];
    }
    tile_count_ += count;
    line_count_ += height * pitch;
  }

  // `offset` is where the tile's sums are in each point's matrix.
  void Transform(const TileLines& tile, int64_t offset, int64_t columns) const {
    const int64_t height = form_.h.tiles.length;
    const int64_t width = form_.w.tiles.length;
    GridPointers outputs;
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t j = 0; j < width; ++j) {
        const int64_t line = i < tile.height && j < tile.width
                                 ? tile.first_line + i * tile.pitch + j
                                 : kSpareLine;
        outputs[i * width + j] = &context_.scratch.outputs[line * sums_.width];
      }
    }
    context_.tile.Outputs({points_.data(), offset}, {outputs.data()}, columns);
  }

  const TransformContext& context_;
  const WinogradForm& form_;
  const Panels& sums_;  // Of the first point.
  const GridPointers points_;
  const int64_t columns_;
  const Output& output_;
  std::array<TileLines, kLines> tiles_;
  std::array<int64_t, kLines> c_offsets_;  // Of each line.
  int64_t flushed_tiles_ = 0;
  int64_t tile_count_ = 0;
  int64_t line_count_ = 0;
};

}  // namespace

void TransformC(const TransformContext& context, const PointPanels& sums,
                const Box& rows, int64_t columns, const Output& output) {
  KILN_DCHECK(sums.first.width <= kMaxTileColumns);
  const PerAxis& strides = context.correlation.c_strides;
  OutputTiles tiles(context, sums, columns, output);
  for (int64_t n = rows.begin[kRowAxis]; n < rows.end(kRowAxis); ++n) {
    for (int64_t d = rows.begin[kDAxis]; d < rows.end(kDAxis); ++d) {
      tiles.AddPlane(rows, n * strides[kRowAxis] + d * strides[kDAxis]);
    }
  }
  tiles.Flush();
}

}  // namespace kiln::cpu
