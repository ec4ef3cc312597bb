#include "kernels/cpu/winograd/transforms.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/run_reader.h"
#include "kernels/strided_ranges.h"

namespace kiln::cpu {
namespace {

using kernels::StridedRanges;

constexpr size_t kHeight = kFirstTiledAxis;
constexpr size_t kWidth = kFirstTiledAxis + 1;
constexpr int64_t kRunWords = TransformScratch::kRunWords;

// Offsets along one side of a patch or a piece.
struct Side {
  std::span<const int64_t> all() const {
    return std::span(offsets).first(count);
  }

  std::array<int64_t, kMaxAxisPoints> offsets;
  int64_t count;
};

int64_t EndOf(const Box& box, size_t axis) {
  return box.begin[axis] + box.size[axis];
}

int64_t Coordinate(const Correlation& c, size_t axis, int64_t row,
                   int64_t tap) {
  return c.origin[axis] + row * c.row_step[axis] + tap * c.k_step[axis];
}

}  // namespace

// The patches of one block, in one plane and for some channels.
class WinogradTransforms::AWalk {
 public:
  AWalk(const WinogradTransforms& owner, DataType type, const Box& rows,
        const Box& k, const PointMatrices& to)
      : owner_(owner),
        c_(owner.correlation_),
        rows_(rows),
        k_(k),
        to_(to),
        table_(TableOf(to.first, to.point_stride)),
        reader_(owner.kernels_, type, c_.a_strides,
                c_.a_strides[owner.form_.channel_axis], owner.scratch_.staged) {
    const Box bounds =
        PatchBounds(c_, owner.form_.RowsOf(rows), owner.form_.TapsOf(c_, k));
    for (const size_t axis : {kHeight, kWidth}) {
      box_.begin[axis] = bounds.begin[axis];
      box_.size[axis] = bounds.size[axis];
      patches_ *= rows.size[axis] * k.size[axis];
    }
  }

  // How many channels to take at once.
  int64_t Chunk(int64_t channels) const {
    constexpr int64_t kStagedWords = int64_t{24} * 1024;
    if (reader_.ReadsInPlace(channels)) return RunReader::kMaxColumns;
    const int64_t places =
        std::max<int64_t>(box_.size[kHeight] * box_.size[kWidth], 1);
    return std::clamp(kStagedWords / places / kChannelGranule * kChannelGranule,
                      kChannelGranule, RunReader::kMaxColumns);
  }

  // `a` is the first channel of the sample, and `shift` the first patch's
  // place.
  void Plane(const std::byte* a, int64_t z, int64_t channels, int64_t shift) {
    const bool is_inside = z >= 0 && z < c_.extent[2];
    box_.begin[2] = z;
    box_.size[2] = is_inside ? 1 : 0;
    reader_.Open(a, box_, channels, patches_ * owner_.form_.points());
    std::array<const Word*, kMaxPoints> runs;
    ForEachSide(kHeight, shift, [&](Side slow, int64_t line) {
      if (!is_inside) slow.offsets.fill(RunReader::kOutside);
      ForEachSide(kWidth, line, [&](const Side& fast, int64_t place) {
        reader_.Point(slow.all(), fast.all(), runs.data());
        owner_.Apply(owner_.inputs_, runs.data(), 0, table_.data(), place,
                     channels);
      });
    });
  }

 private:
  // What no row and tap of a pair would read is left out too, so that a NaN
  // spreads no further than a tile.
  template <typename Visitor>
  void ForEachSide(size_t axis, int64_t shift, Visitor visit) const {
    const TiledAxis& tiled = owner_.form_.axes[axis - kHeight];
    for (int64_t i = 0; i < rows_.size[axis]; ++i) {
      const int64_t row = tiled.tiles.First(rows_.begin[axis] + i);
      const int64_t row_count = tiled.tiles.ValidCount(row);
      for (int64_t j = 0; j < k_.size[axis]; ++j) {
        const int64_t tap = tiled.pieces.First(k_.begin[axis] + j);
        const int64_t read = row_count + tiled.pieces.ValidCount(tap) - 1;
        int64_t step = 0;
        if (read > 1) {
          step = row_count > 1
                     ? tiled.tiles.spacing * c_.row_step[axis]
                     : tiled.pieces.spacing * std::abs(c_.k_step[axis]);
        }
        const int64_t first =
            Coordinate(c_, axis, row, AscendingTap(c_, axis, tap));
        Side side = {{}, tiled.points()};
        for (int64_t kk = 0; kk < side.count; ++kk) {
          const int64_t at = kk < read ? first + kk * step : -1;
          side.offsets[kk] = at >= 0 && at < c_.extent[axis]
                                 ? reader_.Offset(axis, at)
                                 : RunReader::kOutside;
        }
        visit(side,
              shift + i * to_.row_strides[axis] + j * to_.k_strides[axis]);
      }
    }
  }

  const WinogradTransforms& owner_;
  const Correlation& c_;
  const Box& rows_;
  const Box& k_;
  const PointMatrices& to_;
  const Table table_;
  RunReader reader_;
  Box box_ = {.size = {1, 1, 1, 1, 1}};
  int64_t patches_ = 1;
};

// Tiles whose outputs are stored together, with those of each image row as
// neighbouring lines.
class WinogradTransforms::OutputGroup {
 public:
  OutputGroup(const WinogradTransforms& owner, const PointPanels& from,
              int64_t columns, const Output& output)
      : owner_(owner),
        from_(from),
        table_(TableOf(from.first.words, from.point_stride)),
        columns_(columns),
        output_(output) {}

  // The next `count` tiles, from tile `first` of a row of them. That row has
  // `height` rows, the first at `offset` in C.
  void Add(int64_t offset, int64_t height, int64_t first, int64_t count) {
    const PerAxis& strides = owner_.correlation_.c_strides;
    const StridedRanges& tiles = owner_.form_.axes[1].tiles;
    if (lines_ + height * count * tiles.length >
        TransformScratch::kOutputLines) {
      Flush();
    }
    int64_t width = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = tiles.First(first + i);
      const int64_t valid_count = tiles.ValidCount(row);
      tiles_[tile_count_++] = {lines_ + width, 0, height, valid_count};
      for (int64_t j = 0; j < valid_count; ++j) {
        offsets_[lines_ + width++] =
            offset + (row + j * tiles.spacing) * strides[kWidth];
      }
    }
    for (int64_t i = 1; i <= count; ++i) tiles_[tile_count_ - i].pitch = width;
    for (int64_t i = width; i < height * width; ++i) {
      offsets_[lines_ + i] =
          offsets_[lines_ + i - width] +
          owner_.form_.axes[0].tiles.spacing * strides[kHeight];
    }
    lines_ += height * width;
  }

  void Flush() {
    const int64_t width = from_.first.width;
    const int64_t stride = owner_.correlation_.c_column_stride;
    Word* const buffer = owner_.scratch_.outputs.data();
    for (int64_t column = 0; column < columns_; column += width) {
      const int64_t columns = std::min(width, columns_ - column);
      for (int64_t i = 0; i < tile_count_; ++i) {
        Transform(tiles_[i],
                  column / width * from_.first.stride + (done_ + i) * width,
                  columns);
      }
      for (int64_t line = 0; line < lines_; line += kMaxOutputLines) {
        WriteOutput(owner_.kernels_, {buffer + line * width, width, 0},
                    {&offsets_[line], std::min(kMaxOutputLines, lines_ - line),
                     columns, stride},
                    output_.AtColumn(column, stride), owner_.scratch_.output);
      }
    }
    done_ += tile_count_;
    tile_count_ = lines_ = 0;
  }

 private:
  struct Tile {
    int64_t first_line;
    int64_t pitch;
    int64_t height;
    int64_t width;
  };

  void Transform(const Tile& tile, int64_t shift, int64_t columns) const {
    const Kind& kind = owner_.outputs_;
    Table to;
    for (int64_t i = 0; i < kind.to[0]; ++i) {
      for (int64_t j = 0; j < kind.to[1]; ++j) {
        const int64_t line = i < tile.height && j < tile.width
                                 ? tile.first_line + i * tile.pitch + j
                                 : TransformScratch::kOutputLines;
        to[i * kind.to[1] + j] =
            &owner_.scratch_.outputs[line * from_.first.width];
      }
    }
    owner_.Apply(kind, table_.data(), shift, to.data(), 0, columns);
  }

  const WinogradTransforms& owner_;
  const PointPanels& from_;
  const Table table_;
  const int64_t columns_;
  const Output& output_;
  std::array<Tile, TransformScratch::kOutputLines> tiles_;
  std::array<int64_t, TransformScratch::kOutputLines> offsets_;
  int64_t done_ = 0;
  int64_t tile_count_ = 0;
  int64_t lines_ = 0;
};

WinogradTransforms::WinogradTransforms(const KernelSet& kernels,
                                       const Correlation& correlation,
                                       const WinogradForm& form,
                                       TransformScratch& scratch)
    : kernels_(kernels),
      correlation_(correlation),
      form_(form),
      scratch_(scratch),
      halfway_(TableOf(scratch.halfway.data(), kRunWords)) {
  for (size_t i = 0; i < form.axes.size(); ++i) {
    const TiledAxis& axis = form.axes[i];
    transforms_[i] =
        &*std::ranges::find_if(kernels.transforms, [&](const auto& t) {
          return t.point_count == axis.points() &&
                 t.tap_count == axis.pieces.length;
        });
    inputs_.from[i] = inputs_.to[i] = taps_.to[i] = outputs_.from[i] =
        axis.points();
    taps_.from[i] = axis.pieces.length;
    outputs_.to[i] = axis.tiles.length;
  }
}

WinogradTransforms::Table WinogradTransforms::TableOf(Word* first,
                                                      int64_t stride) {
  // Those of points that do not exist are never used, nor formed as pointers.
  Table table;
  for (int64_t i = 0; i < kMaxPoints; ++i) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    table[i] = reinterpret_cast<Word*>(reinterpret_cast<uintptr_t>(first) +
                                       i * stride * sizeof(Word));
  }
  return table;
}

void WinogradTransforms::Apply(const Kind& kind, const Word* const* from,
                               int64_t from_shift, Word* const* to,
                               int64_t to_shift, int64_t words) const {
  const auto down = transforms_[0]->*kind.function;
  const auto across = transforms_[1]->*kind.function;
  if (transforms_[0]->point_count == 1 || transforms_[1]->point_count == 1) {
    return (transforms_[0]->point_count == 1 ? across : down)(
        {from, 0, 1, from_shift, to, 0, 1, to_shift, 1, words});
  }
  const int64_t width = kind.to[1];
  for (int64_t first = 0; first < words; first += kRunWords) {
    const int64_t part = std::min(kRunWords, words - first);
    across({from, kind.from[1], 1, from_shift + first, halfway_.data(), width,
            1, 0, kind.from[0], part});
    down({halfway_.data(), 1, width, 0, to, 1, width, to_shift + first, width,
          part});
  }
}

PointMatrices WinogradTransforms::TransformA(DataType type, const std::byte* a,
                                             const Box& rows, const Box& k,
                                             Word* to) {
  const Correlation& c = correlation_;
  const size_t channel_axis = form_.channel_axis;
  const size_t sample_axis = 1 - channel_axis;
  const Box& channels = form_.sums_channels() ? k : rows;
  const Box& samples = form_.sums_channels() ? rows : k;
  const int64_t count = channels.size[channel_axis];

  // The channels are fastest, and then the rest of the index that has them.
  PointMatrices matrices = {to, 0, {}, {}};
  PerAxis& inner =
      form_.sums_channels() ? matrices.k_strides : matrices.row_strides;
  PerAxis& outer =
      form_.sums_channels() ? matrices.row_strides : matrices.k_strides;
  inner[channel_axis] = 1;
  int64_t words = OddLines(RoundUp(count, kernels_.lanes));
  for (size_t i = kAxes; i-- > 2; words *= channels.size[i]) inner[i] = words;
  for (size_t i = kAxes; i-- > 0; words *= samples.size[i]) outer[i] = words;
  matrices.point_stride = OddLines(RoundUp(words, 16));

  AWalk walk(*this, type, rows, k, matrices);
  const int64_t chunk = walk.Chunk(count);
  for (int64_t n = 0; n < samples.size[sample_axis]; ++n) {
    for (int64_t first = 0; first < count; first += chunk) {
      const std::byte* const start =
          a + SizeOf(type) *
                  ((samples.begin[sample_axis] + n) * c.a_strides[sample_axis] +
                   (channels.begin[channel_axis] + first) *
                       c.a_strides[channel_axis]);
      for (int64_t i = 0; i < rows.size[2]; ++i) {
        for (int64_t j = 0; j < k.size[2]; ++j) {
          walk.Plane(start, Coordinate(c, 2, rows.begin[2] + i, k.begin[2] + j),
                     std::min(chunk, count - first),
                     first + n * outer[sample_axis] +
                         i * matrices.row_strides[2] +
                         j * matrices.k_strides[2]);
        }
      }
    }
  }
  return matrices;
}

void WinogradTransforms::TransformB(DataType type, const std::byte* b,
                                    const Box& k, int64_t columns,
                                    const PointPanels& to) {
  const Correlation& c = correlation_;
  const int64_t width = to.first.width;
  const Table table = TableOf(to.first.words, to.point_stride);
  RunReader reader(kernels_, type, c.b_strides, c.b_column_stride,
                   scratch_.staged);
  Box box = form_.TapsOf(c, k);
  const auto side_of = [&](size_t axis, int64_t piece, int64_t offset) {
    const StridedRanges& pieces = form_.axes[axis - kHeight].pieces;
    const int64_t first = pieces.First(k.begin[axis] + piece);
    const int64_t valid_count = pieces.ValidCount(first);
    Side side = {{}, pieces.length};
    for (int64_t kk = 0; kk < side.count; ++kk) {
      side.offsets[kk] =
          kk < valid_count
              ? offset + reader.Offset(
                             axis,
                             AscendingTap(c, axis, first + kk * pieces.spacing))
              : RunReader::kOutside;
    }
    return side;
  };

  // What is copied at once stays in L1.
  constexpr int64_t kStagedWords = int64_t{5} * 1024;
  const int64_t pieces = k.size[kHeight] * k.size[kWidth];
  const int64_t places = box.size[2] * box.size[kHeight] * box.size[kWidth];
  const int64_t least = c.b_strides[1] == 1 ? kChannelGranule : 1;
  const int64_t chunk =
      RoundUp(std::max<int64_t>(kStagedWords / width / places, 1), least);
  std::array<const Word*, kMaxPoints> runs;
  for (int64_t column = 0; column < columns; column += width) {
    const int64_t count = std::min(width, columns - column);
    int64_t shift = column / width * to.first.stride;
    for (int64_t first = 0; first < k.size[1]; first += chunk) {
      box.begin[1] = k.begin[1] + first;
      box.size[1] = std::min(chunk, k.size[1] - first);
      reader.Open(
          b + column * c.b_column_stride * SizeOf(type), box, count,
          box.size[1] * box.size[2] * pieces * taps_.from[0] * taps_.from[1]);
      for (int64_t n = box.begin[1]; n < EndOf(box, 1); ++n) {
        for (int64_t z = box.begin[2]; z < EndOf(box, 2); ++z) {
          for (int64_t i = 0; i < k.size[kHeight]; ++i) {
            const Side slow =
                side_of(kHeight, i, reader.Offset(1, n) + reader.Offset(2, z));
            for (int64_t j = 0; j < k.size[kWidth]; ++j, shift += width) {
              reader.Point(slow.all(), side_of(kWidth, j, 0).all(),
                           runs.data());
              Apply(taps_, runs.data(), 0, table.data(), shift, count);
            }
          }
        }
      }
    }
  }
}

void WinogradTransforms::TransformC(const PointPanels& from, const Box& rows,
                                    int64_t columns, const Output& output) {
  const PerAxis& strides = correlation_.c_strides;
  const StridedRanges& tiles = form_.axes[0].tiles;
  const int64_t most =
      TransformScratch::kOutputLines / (outputs_.to[0] * outputs_.to[1]);
  OutputGroup group(*this, from, columns, output);
  for (int64_t n = rows.begin[0]; n < EndOf(rows, 0); ++n) {
    for (int64_t z = rows.begin[2]; z < EndOf(rows, 2); ++z) {
      for (int64_t i = rows.begin[kHeight]; i < EndOf(rows, kHeight); ++i) {
        const int64_t row = tiles.First(i);
        for (int64_t j = rows.begin[kWidth]; j < EndOf(rows, kWidth);
             j += most) {
          group.Add(n * strides[0] + z * strides[2] + row * strides[kHeight],
                    tiles.ValidCount(row), j,
                    std::min(most, EndOf(rows, kWidth) - j));
        }
      }
    }
  }
  group.Flush();
}

}  // namespace kiln::cpu
