#include "kernels/cpu/ops/stencil.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/ops/operand.h"
#include "kernels/cpu/scratch.h"
#include "kernels/ops/reach.h"
#include "kernels/ops/tile.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {
namespace {

using internal::Stencil;
using kernels::Reach;
using kernels::StencilAxis;

constexpr size_t kLanes = Stencil::kLaneDimension;
// The most places in a box of the source, and in one of the outputs. A larger
// window is cut into pieces of at most this many.
constexpr int64_t kMaxPlaces = 2048;
constexpr int64_t kMaxTileLength = 256;  // Along one axis.
// What a box should have at most, to stay in L2.
constexpr int64_t kBoxWords = 64 << 10;

bool IsInPlace(const Operand& operand, DataType type) {
  return SuitsDirectType(operand, type) && operand.strides[kLanes] == 1;
}

const StencilKernels& KernelsOf(const KernelSet& kernels,
                                const Stencil& stencil) {
  return kernels.ops().stencils[static_cast<size_t>(stencil.formula)];
}

DataType DirectTypeOf(const KernelSet& kernels, const Stencil& stencil) {
  const DataType type = stencil.source.type;
  const bool takes_both =
      KernelsOf(kernels, stencil)[internal::IndexOf(type)] != nullptr &&
      IsInPlace(stencil.source, type) && IsInPlace(stencil.output, type);
  return takes_both ? type : DataType::kFp32;
}

PerAxis OutputLengths(const Stencil& stencil) {
  const auto outputs = [&](size_t axis) {
    return StencilAxis(stencil.windows, axis).outputs();
  };
  return {stencil.outer, outputs(0), outputs(1), outputs(2), stencil.lanes};
}

PerAxis TileOf(const Stencil& stencil) {
  // A transposed copy is best with few lanes, each of which is a long range.
  const bool has_neighbours = stencil.source.strides[kLanes] == 1;
  const int64_t lanes =
      std::min<int64_t>(stencil.lanes, has_neighbours ? 256 : 64);
  const int64_t places = std::min(kMaxPlaces, kBoxWords / lanes);
  const kernels::TileSizes tile =
      kernels::FitTile(stencil.windows, /*w_weight=*/16,
                       [&](const kernels::TileSizes& outputs,
                           const kernels::TileSizes& sources) {
                         return std::ranges::max(outputs) <= kMaxTileLength &&
                                std::max(kernels::Places(outputs),
                                         kernels::Places(sources)) <= places;
                       });
  return {1, tile[0], tile[1], tile[2], lanes};
}

}  // namespace

// One tile.
class StencilLoops::Task {
 public:
  Task(const StencilLoops& loops, const Box& tile, Scratch& scratch)
      : kernels_(loops.kernels_),
        stencil_(loops.stencil_),
        type_(DirectTypeOf(kernels_, stencil_)),
        tile_(tile),
        arena_(scratch) {}

  void Run() {
    Box sources = tile_;
    for (size_t axis = 0; axis < 3; ++axis) {
      const Reach reach =
          StencilAxis(stencil_.windows, axis).Of(ReachOf(tile_, axis));
      sources.begin[1 + axis] = reach.begin;
      sources.size[1 + axis] = reach.count();
    }
    // A tile may lie wholly in the padding of one axis, and then has no taps.
    if (Volume(sources.size) == 0) std::fill_n(&sources.size[1], 3, 0);
    const bool reads_indexes = stencil_.windows.is_backward != 0;
    const bool writes_indexes = stencil_.indexes.exists() && !reads_indexes;
    const int64_t lanes = tile_.size[kLanes];
    block_.lanes = lanes;
    block_.carried = arena_.Take(kTableWords);
    block_.lines = reinterpret_cast<StencilBlock::Line*>(
        arena_.Take(kMaxPlaces * sizeof(StencilBlock::Line) / sizeof(Word)));
    block_.output = PlaceOf(stencil_.output, tile_);
    if (writes_indexes) block_.indexes = PlaceOf(stencil_.indexes, tile_);

    const Tiling pieces(sources, FitSizes(sources.size, kMaxPlaces * lanes));
    const int64_t count = Volume(sources.size) > 0 ? pieces.count() : 1;
    for (int64_t i = 0; i < count; ++i) {
      const Box piece = count == 1 ? sources : pieces[i];
      const Arena before = arena_;
      block_.source = Load(stencil_.source, piece);
      if (reads_indexes) block_.indexes = Load(stencil_.indexes, piece);
      for (size_t axis = 0; axis < 3; ++axis) ListTaps(axis, piece);
      block_.is_first_piece = i == 0;
      block_.is_last_piece = i + 1 == count;
      KernelsOf(kernels_, stencil_)[internal::IndexOf(type_)](
          stencil_.constants, block_);
      arena_ = before;
    }

    Store(block_.output, stencil_.output);
    if (writes_indexes) Store(block_.indexes, stencil_.indexes);
  }

 private:
  // Whether the micro-kernel takes the operand where it lies.
  bool Takes(const Operand& operand) const {
    return IsInPlace(operand,
                     &operand == &stencil_.indexes ? DataType::kFp32 : type_);
  }

  static Reach ReachOf(const Box& box, size_t axis) {
    return {static_cast<int32_t>(box.begin[1 + axis]),
            static_cast<int32_t>(box.end(1 + axis))};
  }

  static CopyLoops LoopsOf(const Operand& operand, const Box& box) {
    CopyLoops loops;
    loops.Add(box.size, operand.strides, Pitches(box.size, kAxisOrder));
    return loops;
  }

  // Where the micro-kernel takes a box: in the tensor, or in a new buffer.
  StencilBlock::Place PlaceOf(const Operand& operand, const Box& box) {
    const bool is_in_place = Takes(operand);
    const PerAxis strides =
        is_in_place ? operand.strides : Pitches(box.size, kAxisOrder);
    return {is_in_place ? AddressOf(operand, Dot(box.begin, strides))
                        : arena_.Take(Volume(box.size)),
            {strides[1], strides[2], strides[3]}};
  }

  StencilBlock::Place Load(const Operand& operand, const Box& box) {
    if (!operand.exists() || Volume(box.size) == 0) return {block_.carried, {}};
    const StencilBlock::Place place = PlaceOf(operand, box);
    if (!Takes(operand)) {
      LoadOperand(kernels_, operand, Dot(box.begin, operand.strides),
                  LoopsOf(operand, box), static_cast<Word*>(place.first));
    }
    return place;
  }

  void Store(const StencilBlock::Place& place, const Operand& operand) {
    if (Takes(operand)) return;
    StoreOperand(kernels_,
                 std::span(static_cast<Word*>(place.first), Volume(tile_.size)),
                 operand, Dot(tile_.begin, operand.strides),
                 LoopsOf(operand, tile_), arena_.Take(0));
  }

  void ListTaps(size_t number, const Box& piece) {
    const StencilAxis axis(stencil_.windows, number);
    const Reach outputs = ReachOf(tile_, number);
    const Reach sources = ReachOf(piece, number);
    const bool is_backward = stencil_.windows.is_backward != 0;
    for (int32_t output = outputs.begin; output < outputs.end; ++output) {
      const Reach taps = axis.Of(output).Within(sources);
      taps_[number][output - outputs.begin] = {
          taps.begin - sources.begin, taps.count(),
          axis.Position(output, taps.begin),
          is_backward ? 1 : axis.Count(output)};
    }
    auto* const shares = reinterpret_cast<float*>(arena_.Take(sources.count()));
    for (int32_t i = 0; is_backward && i < sources.count(); ++i) {
      shares[i] = 1 / axis.Count(sources.begin + i);
    }
    block_.axes[number] = {std::span(taps_[number]).first(outputs.count()),
                           axis.PositionStep(), shares};
  }

  const KernelSet& kernels_;
  const Stencil& stencil_;
  const DataType type_;  // The micro-kernel's.
  const Box tile_;
  Arena arena_;
  StencilBlock block_ = {};
  std::array<std::array<StencilBlock::Taps, kMaxTileLength>, 3> taps_;
};

StencilLoops::StencilLoops(const KernelSet& kernels, const Stencil& stencil)
    : kernels_(kernels),
      stencil_(stencil),
      tiles_({.size = OutputLengths(stencil)}, TileOf(stencil)) {}

void StencilLoops::Run(int64_t tile, Scratch& scratch) const {
  Task(*this, tiles_[tile], scratch).Run();
}

}  // namespace kiln::cpu
