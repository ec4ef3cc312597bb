// Transforms a block of B.
//
// A piece is a grid of r x r taps, with zeros for those that it lacks. Its
// transform gives one line to each point's panels. The lines follow each other
// in the order of the axes, so a 5x5 filter in four pieces has the lines
// (channel 0, pieces 0 to 3), (channel 1, pieces 0 to 3) and so on.
//
// "Channel" here means a value on the K axis, and "filter" means B. In backward
// weights those are a sample and dy.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/winograd/channel_reader.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/tile_transforms.h"
#include "kernels/cpu/winograd/transforms.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {
namespace {

// Transforms the pieces of one block, a panel at a time.
class FilterPieces {
 public:
  FilterPieces(const TransformContext& context, DataType type, const Box& k,
               const PointPanels& to)
      : context_(context),
        c_(context.correlation),
        k_(k),
        taps_(context.form.TapsOf(c_, k)),
        width_(to.first.width),
        points_(EvenlySpaced(to.first.words, to.point_stride,
                             context.form.points())),
        reader_(context.kernels, type, c_.b_strides, c_.b_column_stride,
                context.scratch.staged),
        channels_at_once_(ChannelsAtOnce()) {}

  // `b` is at the first of the panel's `columns`, and `offset` is where the
  // panel starts in each point's matrix.
  void TransformPanel(const std::byte* b, int64_t columns, int64_t offset) {
    const int64_t plane_pieces = k_.size[kHAxis] * k_.size[kWAxis];
    const int64_t taps_per_channel =
        k_.size[kDAxis] * plane_pieces * context_.form.taps_per_piece();
    Box part = taps_;
    for (int64_t first = k_.begin[kKAxis]; first < k_.end(kKAxis);
         first += channels_at_once_) {
      part.begin[kKAxis] = first;
      part.size[kKAxis] = std::min(channels_at_once_, k_.end(kKAxis) - first);
      reader_.Open(b, part, columns, part.size[kKAxis] * taps_per_channel);
      for (int64_t channel = first; channel < part.end(kKAxis); ++channel) {
        for (int64_t d = part.begin[kDAxis]; d < part.end(kDAxis); ++d) {
          TransformPlane(
              reader_.Offset(kKAxis, channel) + reader_.Offset(kDAxis, d),
              columns, offset);
          offset += plane_pieces * width_;
        }
      }
    }
  }

 private:
  // What is copied at once stays in L1. Channels that are neighbours in B are
  // taken in granules, so that they can be transposed.
  int64_t ChannelsAtOnce() const {
    constexpr int64_t kStagedWords = int64_t{5} * 1024;
    const int64_t fitting =
        kStagedWords / width_ / kernels::SpatialVolume(taps_.size);
    return RoundUp(std::max<int64_t>(fitting, 1),
                   c_.b_strides[kKAxis] == 1 ? kChannelGranule : 1);
  }

  // The pieces of one channel and one tap on D, which are at `plane` for the
  // reader.
  void TransformPlane(int64_t plane, int64_t columns, int64_t offset) {
    for (int64_t i = k_.begin[kHAxis]; i < k_.end(kHAxis); ++i) {
      const AxisOffsets h = TapsOf<kHAxis>(i, plane);
      for (int64_t j = k_.begin[kWAxis]; j < k_.end(kWAxis); ++j) {
        context_.tile.Taps(reader_.Locate(h, TapsOf<kWAxis>(j, 0)),
                           {points_.data(), offset}, columns);
        offset += width_;
      }
    }
  }

  // Where a piece's taps are on one axis, with `base` added to each.
  template <size_t kAxis>
  AxisOffsets TapsOf(int64_t piece, int64_t base) const {
    const kernels::StridedRanges& pieces = context_.form.on(kAxis).pieces;
    const int64_t first = pieces.First(piece);
    const int64_t valid = pieces.ValidCount(first);
    AxisOffsets taps = {{}, pieces.length, valid == pieces.length};
    for (int64_t i = 0; i < taps.count; ++i) {
      taps.offsets[i] =
          i < valid
              ? base + reader_.Offset(
                           kAxis,
                           AscendingTap(c_, kAxis, first + i * pieces.spacing))
              : ChannelReader::kOutside;
    }
    return taps;
  }

  const TransformContext& context_;
  const Correlation& c_;
  const Box& k_;
  const Box taps_;  // The same block, counting taps instead of pieces.
  const int64_t width_;
  const GridPointers points_;
  ChannelReader reader_;
  const int64_t channels_at_once_;
};

}  // namespace

void TransformB(const TransformContext& context, Elements b, const Box& k,
                int64_t columns, const PointPanels& to) {
  FilterPieces pieces(context, b.type, k, to);
  const int64_t width = to.first.width;
  const int64_t stride = context.correlation.b_column_stride;
  for (int64_t column = 0; column < columns; column += width) {
    pieces.TransformPanel(b.first + column * stride * SizeOf(b.type),
                          std::min(width, columns - column),
                          column / width * to.first.stride);
  }
}

}  // namespace kiln::cpu
