// The launches of a stencil. kernels/gpu/ops/stencil.h has the terms.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/ops/reach.h"
#include "kernels/ops/tile.h"
#include "kiln/internal/traversal.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"
#include "lib/ops/gpu_boxes.h"
#include "lib/ops/on_gpu.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingUp;
using kernels::Places;
using kernels::TileSizes;

constexpr size_t kLanes = Stencil::kLaneDimension;
// Of a tile. More would only make a workgroup longer.
constexpr int64_t kMaxOutputQuads = int64_t{16} * gpu::kOpThreads;
// A tile with fewer outputs than this gives its threads too little to do.
constexpr int64_t kEnoughOutputs = int64_t{16} * gpu::kOpThreads;
// A tile's lanes are one quad, or if they are neighbours in memory, up to this.
constexpr int64_t kQuadLanes = 4;
constexpr int64_t kNeighbouringLanes = 16;

PerDim<int64_t> BoxOf(const TileSizes& sizes, int64_t lanes) {
  return {sizes[0], sizes[1], sizes[2], lanes};
}

// In elements. It is wide, since a box that is only being tried may be too.
Wide SpanOf(const Operand& operand, const PerDim<int64_t>& box) {
  Wide span = 1;
  for (size_t i = 0; i < gpu::kDims; ++i) {
    span += Wide{box[i] - 1} * operand.strides[1 + i];
  }
  return span;
}

bool HasLanesFastest(const Operand& operand) {
  return operand.strides[kLanes] <
         std::max({operand.strides[1], operand.strides[2], operand.strides[3]});
}

class StencilLauncher {
 public:
  explicit StencilLauncher(const Stencil& stencil)
      : stencil_(stencil),
        indexes_are_read_(stencil.windows.is_backward != 0),
        capacity_(gpu::kStencilLdsBytes / gpu::kChunkBytes /
                  (indexes_are_read_ && stencil.indexes.exists() ? 2 : 1)) {
    for (size_t i = 0; i < 3; ++i) {
      const kernels::StencilAxis axis(stencil.windows, i);
      all_outputs_[i] = axis.outputs();
      all_sources_[i] = axis.sources();
    }
    ChooseTile();
  }

  absl::Status Run(LaunchVisitor visit) const {
    // A launch takes as much as it can of the lanes, and then of the outer
    // dimension.
    const int64_t tiles =
        Product(CountBoxes(BoxOf(all_outputs_, 1), BoxOf(tile_, 1)));
    if (tiles > kMaxBoxes) {
      return absl::UnimplementedError(
          "one channel of one sample has too many windows for a GPU");
    }
    const int64_t lanes = std::min(stencil_.lanes, kMaxBoxes / tiles * lanes_);
    const int64_t outer = kMaxBoxes / tiles / DivideRoundingUp(lanes, lanes_);
    for (int64_t i = 0; i < stencil_.outer; i += outer) {
      for (int64_t lane = 0; lane < stencil_.lanes; lane += lanes) {
        const gpu::StencilArguments arguments =
            ArgumentsFor(i, std::min(outer, stencil_.outer - i), lane,
                         std::min(lanes, stencil_.lanes - lane));
        absl::Status status =
            visit({&gpu::FindKernel(gpu::kAnyType, gpu::Kernel::Kind::kStencil),
                   {static_cast<uint32_t>(arguments.tiles.count), 1, 1},
                   &arguments});
        if (!status.ok()) return status;
      }
    }
    return absl::OkStatus();
  }

 private:
  bool Fits(const TileSizes& outputs, const TileSizes& sources,
            int64_t lanes) const {
    const auto fits_buffer = [&](const Operand& operand, const TileSizes& box) {
      return SpanOf(operand, BoxOf(box, lanes)) * BytesOf(operand) <=
             kMaxSpanBytes;
    };
    const int64_t quads = DivideRoundingUp(lanes, 4);
    return Places(outputs) <= kMaxOutputQuads / quads &&
           Places(sources) <= capacity_ / quads &&
           fits_buffer(stencil_.source, sources) &&
           fits_buffer(stencil_.output, outputs) &&
           fits_buffer(stencil_.indexes, indexes_are_read_ ? sources : outputs);
  }

  // Whether the tiles read so much twice that they add a seventh to the bytes.
  bool HasLargeHalo() const {
    double read = 1;
    for (size_t i = 0; i < 3; ++i) {
      read *= static_cast<double>(DivideRoundingUp(all_outputs_[i], tile_[i]) *
                                  piece_[i]);
    }
    const auto sources = static_cast<double>(Places(all_sources_));
    return 7 * (read - sources) >
           sources + static_cast<double>(Places(all_outputs_));
  }

  // Takes the largest tile that fits with this many lanes.
  void TryLanes(int64_t lanes) {
    lanes_ = lanes;
    tile_ = kernels::FitTile(
        stencil_.windows, /*w_weight=*/HasLanesFastest(stencil_.source) ? 1 : 4,
        [&](const TileSizes& outputs, const TileSizes& sources) {
          return Fits(outputs, sources, lanes_);
        });
    sources_ = piece_ = kernels::SourcesOf(stencil_.windows, tile_);
  }

  bool NeedsFewerLanes() const {
    if (lanes_ > kQuadLanes) {
      return !Fits(tile_, piece_, lanes_) || HasLargeHalo();
    }
    // Less than a quad frees no LDS. It helps only if the lanes of one place
    // are too far apart for a buffer.
    return lanes_ > 1 && !Fits(tile_, {1, 1, 1}, lanes_);
  }

  // Neighbouring lanes make long reads, but leave less room against the halo.
  // Take a 3x3 pooling with a stride of 2, from 112 x 112 to 56 x 56. With 16
  // lanes the tile is 10 x 10, and the tiles read 126 x 126 places, which is
  // too many. With 8 it is 14 x 14, and they read 116 x 116.
  void ChooseTile() {
    TryLanes(std::min(stencil_.lanes, HasLanesFastest(stencil_.source)
                                          ? kNeighbouringLanes
                                          : kQuadLanes));
    while (NeedsFewerLanes()) TryLanes(DivideRoundingUp(lanes_, 2));
    // A tile that is a whole image may have room for more lanes.
    while (tile_ == all_outputs_ && lanes_ < stencil_.lanes &&
           Places(tile_) * lanes_ < kEnoughOutputs &&
           Fits(tile_, piece_, 2 * lanes_)) {
      lanes_ = std::min(2 * lanes_, stencil_.lanes);
    }
    // Pieces are cut along the slowest axes, which keeps the taps in order.
    for (int64_t& size : piece_) {
      while (size > 1 && !Fits(tile_, piece_, lanes_)) {
        size = DivideRoundingUp(size, 2);
      }
    }
  }

  gpu::Numbering Number(const Operand& operand, const TileSizes& sizes) const {
    const int64_t quads = DivideRoundingUp(lanes_, 4);
    const bool is_last = HasLanesFastest(operand);
    return IndexLayout{.order = {.spatial_first = is_last}}.Number(
        is_last ? BoxOf(sizes, quads)
                : PerDim<int64_t>{quads, sizes[0], sizes[1], sizes[2]});
  }

  gpu::StencilArguments ArgumentsFor(int64_t first_outer, int64_t outer,
                                     int64_t first_lane, int64_t lanes) const {
    const auto describe = [&](const Operand& operand, bool is_source) {
      const TileSizes& all = is_source ? all_sources_ : all_outputs_;
      const PerDimension& strides = operand.strides;
      gpu::StencilOperand described = {
          Describe(
              operand,
              Span({stencil_.outer, all[0], all[1], all[2], stencil_.lanes},
                   strides),
              first_outer * strides[0] + first_lane * strides[kLanes],
              static_cast<int64_t>(
                  SpanOf(operand, BoxOf(is_source ? piece_ : tile_, lanes_)))),
          {}};
      for (size_t i = 0; i < kMaxRank; ++i) {
        described.strides[i] = strides[i] * BytesOf(operand);
      }
      return described;
    };
    const int64_t quads = DivideRoundingUp(lanes_, 4);
    const PerDim<int64_t> pieces =
        CountBoxes(PerDim<int64_t>{1, sources_[0], sources_[1], sources_[2]},
                   {1, piece_[0], piece_[1], piece_[2]});
    return {.formula = stencil_.formula,
            .constants = stencil_.constants,
            .windows = stencil_.windows,
            .tiles = CutIntoBoxes({outer, all_outputs_[0], all_outputs_[1],
                                   all_outputs_[2], lanes},
                                  BoxOf(tile_, lanes_)),
            .outputs = Number(stencil_.output, tile_),
            .sources = Number(stencil_.source, piece_),
            .output_count = static_cast<int32_t>(Places(tile_) * quads),
            .source_count = static_cast<int32_t>(Places(piece_) * quads),
            .pieces = IndexLayout().Number(pieces),
            .piece_count = static_cast<int32_t>(Product(pieces)),
            .source = describe(stencil_.source, true),
            .output = describe(stencil_.output, false),
            .indexes = describe(stencil_.indexes, indexes_are_read_)};
  }

  const Stencil& stencil_;
  const bool indexes_are_read_;
  const int64_t capacity_;  // Of LDS, in quads of the source.
  TileSizes all_outputs_;
  TileSizes all_sources_;
  int64_t lanes_ = 1;  // Of a tile.
  TileSizes tile_;
  TileSizes sources_;  // The largest box that a tile takes.
  TileSizes piece_;
};

}  // namespace

absl::Status ForEachLaunch(const Stencil& stencil, LaunchVisitor visit) {
  return StencilLauncher(stencil).Run(visit);
}

}  // namespace kiln::internal
