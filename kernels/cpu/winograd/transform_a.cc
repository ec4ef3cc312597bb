// Transforms a block of A.
//
// Each pair of a tile and a piece reads an input tile: as many evenly spaced
// inputs on each axis as that axis has points. Its transform gives one value to
// each point's matrix, in the tile's row and at the piece's k.
//
// Example: on one axis, take F(4, 3), a 5-tap filter and no padding, and the
// tile of outputs {4, 5, 6, 7}.
//
//   stride  piece    input tile
//   1       {0,1,2}  4  5  6  7  8  9
//   1       {3,4}    7  8  9 10 11  zero
//   2       {0,2,4}  8 10 12 14 16 18
//   2       {1,3}    9 11 13 15 17  zero
//
// The short pieces lack a third tap, which alone would read the last input.
// That input is replaced by zero, and so is one that only a missing output
// would read. In exact arithmetic it would cancel out, but a NaN there would
// spoil the whole tile.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/channel_reader.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/tile_transforms.h"
#include "kernels/cpu/winograd/transforms.h"

namespace kiln::cpu {
namespace {

int64_t Coordinate(const Correlation& c, size_t axis, int64_t row,
                   int64_t tap) {
  return c.origin[axis] + row * c.row_step[axis] + tap * c.k_step[axis];
}

// The channels are fastest, since the transform writes vectors of them. Next
// come D, H and W of the index that has the channels, and then the other index.
PointMatrices LayOutMatrices(const TransformContext& context, const Box& rows,
                             const Box& k, Word* to) {
  const WinogradForm& form = context.form;
  PointMatrices matrices = {to, 0, {}, {}};
  const bool k_is_inner = form.sums_channels();
  const PerAxis& inner_sizes = k_is_inner ? k.size : rows.size;
  const PerAxis& outer_sizes = k_is_inner ? rows.size : k.size;
  PerAxis& inner = k_is_inner ? matrices.k_strides : matrices.row_strides;
  PerAxis& outer = k_is_inner ? matrices.row_strides : matrices.k_strides;

  inner[form.channel_axis] = 1;
  int64_t words = PadToOddCacheLines(
      RoundUp(inner_sizes[form.channel_axis], context.kernels.lanes));
  for (const size_t axis : {kWAxis, kHAxis, kDAxis}) {
    inner[axis] = words;
    words *= inner_sizes[axis];
  }
  for (size_t axis = kAxes; axis-- > 0;) {
    outer[axis] = words;
    words *= outer_sizes[axis];
  }
  matrices.point_stride = PadToOddCacheLines(RoundUp(words, kCacheLineWords));
  return matrices;
}

// Transforms the input tiles of one block, for one sample and some channels at
// a time.
class InputTiles {
 public:
  InputTiles(const TransformContext& context, DataType type, const Box& rows,
             const Box& k, const PointMatrices& to)
      : context_(context),
        c_(context.correlation),
        rows_(rows),
        k_(k),
        to_(to),
        points_(EvenlySpaced(to.first, to.point_stride, context.form.points())),
        reader_(context.kernels, type, c_.a_strides,
                c_.a_strides[context.form.channel_axis],
                context.scratch.staged) {
    const Box bounds =
        BoundsInA(c_, context.form.RowsOf(rows), context.form.TapsOf(c_, k));
    for (const size_t axis : kTiledAxes) {
      plane_.begin[axis] = bounds.begin[axis];
      plane_.size[axis] = bounds.size[axis];
      tiles_per_plane_ *= rows.size[axis] * k.size[axis];
    }
  }

  // How many channels to take at once, so that a copied plane stays in cache.
  int64_t ChannelsAtOnce(int64_t channels) const {
    constexpr int64_t kStagedWords = int64_t{24} * 1024;
    if (reader_.ReadsInPlace(channels)) return ChannelReader::kMaxChannels;
    const int64_t places =
        std::max<int64_t>(plane_.size[kHAxis] * plane_.size[kWAxis], 1);
    return std::clamp(kStagedWords / places / kChannelGranule * kChannelGranule,
                      kChannelGranule, ChannelReader::kMaxChannels);
  }

  // `a` is at the first of these channels in one sample, and `offset` is where
  // their results start in each point's matrix. D is summed directly, so each
  // pair of a row and a tap on it has a plane of its own.
  void Transform(const std::byte* a, int64_t channels, int64_t offset) {
    for (int64_t row = 0; row < rows_.size[kDAxis]; ++row) {
      for (int64_t tap = 0; tap < k_.size[kDAxis]; ++tap) {
        const int64_t d = Coordinate(c_, kDAxis, rows_.begin[kDAxis] + row,
                                     k_.begin[kDAxis] + tap);
        TransformPlane(a, d, channels,
                       offset + row * to_.row_strides[kDAxis] +
                           tap * to_.k_strides[kDAxis]);
      }
    }
  }

 private:
  void TransformPlane(const std::byte* a, int64_t d, int64_t channels,
                      int64_t offset) {
    const bool is_inside = d >= 0 && d < c_.extent[kDAxis];
    plane_.begin[kDAxis] = d;
    plane_.size[kDAxis] = is_inside ? 1 : 0;
    reader_.Open(a, plane_, channels,
                 tiles_per_plane_ * context_.form.points());
    ForEachTileAndPiece<kHAxis>([&](AxisOffsets h, int64_t h_offset) {
      if (!is_inside) {
        h.offsets.fill(ChannelReader::kOutside);
        h.is_inside = false;
      }
      ForEachTileAndPiece<kWAxis>([&](const AxisOffsets& w, int64_t w_offset) {
        context_.tile.Inputs(reader_.Locate(h, w),
                             {points_.data(), offset + h_offset + w_offset},
                             channels);
      });
    });
  }

  // Calls `visit` with where the pair's inputs are on this axis, and how far on
  // its results go in the matrices.
  template <size_t kAxis, typename Visitor>
  void ForEachTileAndPiece(Visitor visit) const {
    const TiledAxis& tiled = context_.form.on(kAxis);
    for (int64_t tile = 0; tile < rows_.size[kAxis]; ++tile) {
      const int64_t row = tiled.tiles.First(rows_.begin[kAxis] + tile);
      const int64_t row_count = tiled.tiles.ValidCount(row);
      for (int64_t piece = 0; piece < k_.size[kAxis]; ++piece) {
        const int64_t tap = tiled.pieces.First(k_.begin[kAxis] + piece);
        visit(InputsOf<kAxis>(row, row_count, tap),
              tile * to_.row_strides[kAxis] + piece * to_.k_strides[kAxis]);
      }
    }
  }

  // For the tile of `row_count` rows from `row` on, and the piece from `tap`
  // on.
  template <size_t kAxis>
  AxisOffsets InputsOf(int64_t row, int64_t row_count, int64_t tap) const {
    const TiledAxis& tiled = context_.form.on(kAxis);
    const int64_t needed = row_count + tiled.pieces.ValidCount(tap) - 1;
    // The next row and the next tap move A alike, but the spacing of an index
    // means something only if it has a next.
    int64_t step = 0;
    if (row_count > 1) {
      step = tiled.tiles.spacing * c_.row_step[kAxis];
    } else if (needed > 1) {
      step = tiled.pieces.spacing * std::abs(c_.k_step[kAxis]);
    }
    const int64_t first =
        Coordinate(c_, kAxis, row, AscendingTap(c_, kAxis, tap));
    AxisOffsets inputs = {{}, tiled.points()};
    for (int64_t i = 0; i < inputs.count; ++i) {
      const int64_t at = i < needed ? first + i * step : -1;
      inputs.offsets[i] = at >= 0 && at < c_.extent[kAxis]
                              ? reader_.Offset(kAxis, at)
                              : ChannelReader::kOutside;
      inputs.is_inside &= inputs.offsets[i] != ChannelReader::kOutside;
    }
    return inputs;
  }

  const TransformContext& context_;
  const Correlation& c_;
  const Box& rows_;
  const Box& k_;
  const PointMatrices& to_;
  const GridPointers points_;
  ChannelReader reader_;
  // What the block reads of one plane of A, in A's own coordinates.
  Box plane_ = {.size = {1, 1, 1, 1, 1}};
  int64_t tiles_per_plane_ = 1;
};

}  // namespace

PointMatrices TransformA(const TransformContext& context, Elements a,
                         const Box& rows, const Box& k, Word* to) {
  const PointMatrices matrices = LayOutMatrices(context, rows, k, to);
  // One of the row and k has the channels, and the other has the samples.
  const bool k_has_channels = context.form.sums_channels();
  const size_t channel_axis = context.form.channel_axis;
  const size_t sample_axis = k_has_channels ? kRowAxis : kKAxis;
  const Box& channels = k_has_channels ? k : rows;
  const Box& samples = k_has_channels ? rows : k;
  const int64_t sample_words =
      (k_has_channels ? matrices.row_strides : matrices.k_strides)[sample_axis];
  const PerAxis& strides = context.correlation.a_strides;

  InputTiles tiles(context, a.type, rows, k, matrices);
  const int64_t count = channels.size[channel_axis];
  const int64_t at_once = tiles.ChannelsAtOnce(count);
  for (int64_t sample = 0; sample < samples.size[sample_axis]; ++sample) {
    for (int64_t channel = 0; channel < count; channel += at_once) {
      const int64_t element =
          (samples.begin[sample_axis] + sample) * strides[sample_axis] +
          (channels.begin[channel_axis] + channel) * strides[channel_axis];
      tiles.Transform(a.first + element * SizeOf(a.type),
                      std::min(at_once, count - channel),
                      sample * sample_words + channel);
    }
  }
  return matrices;
}

}  // namespace kiln::cpu
