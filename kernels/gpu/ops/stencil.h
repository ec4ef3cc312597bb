// A stencil (kiln/internal/traversal.h) on the GPU: one kernel for every
// formula and type.
//
// A workgroup makes one tile of the outputs. It copies the box of the source
// that the tile takes into LDS, so each element is read about once however many
// windows cover it. Whatever the layout, a chunk there holds one quad: a place
// in four neighbouring lanes. Each thread then makes a quad of outputs at a
// time.
//
// For a 3x3 pooling with a stride of 2, on 112 x 112 x 64 with channels last, a
// tile has up to 14 x 14 pixels of 8 channels. They take 29 x 29 x 2 chunks.
//
// If one window is too large for LDS, the tile is one place, and its box comes
// in *pieces*.

#ifndef KILN_KERNELS_GPU_OPS_STENCIL_H_
#define KILN_KERNELS_GPU_OPS_STENCIL_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/math.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/gpu/ops/blend.h"
#include "kernels/gpu/quad.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"
#include "kernels/ops/formula.h"
#include "kernels/ops/reach.h"
#include "kernels/ops/stencil_formulas.h"
#include "kiln/internal/traversal.h"

namespace kiln::gpu {

template <Family kFamily, DataType /*kAnyType*/>
class Stencil {
 public:
  using Arguments = StencilArguments;
  static constexpr int kThreads = kOpThreads;
  static constexpr int kLdsBytes = kStencilLdsBytes;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    const Stencil kernel(arguments);
    // With several pieces, a thread has at most one quad, and this is its
    // state.
    Carried carried = {};
    KILN_ROLLED for (int32_t i = 0; i < arguments.piece_count; ++i) {
      const Box piece = kernel.PieceOf(i);
      if (i > 0) Barrier();
      kernel.Copy(piece);
      Barrier();
      KILN_ROLLED for (int32_t n = Thread(); n < arguments.output_count;
                       n += kThreads) {
        kernel.Make(kernel.SpotOf(arguments.outputs, kernel.tile_, n), piece,
                    i == 0, i + 1 == arguments.piece_count, carried);
      }
    }
  }

 private:
  using V = QuadMath::Value;
  using Quad = QuadAccess<kFamily>;
  using Reach = kernels::Reach;
  using Box = std::array<Reach, 3>;
  using Carried = std::array<V, 2>;
  // LDS holds the source's quads, and then any indexes from here on.
  static constexpr int kIndexes = kLdsBytes / 2;

  // A quad of a box, counted from the box's corner.
  struct Spot {
    std::array<int32_t, 3> at;
    int32_t quad;
    int32_t lanes;  // That exist.
  };

  KILN_DEVICE explicit Stencil(const Arguments& arguments)
      : arguments_(arguments), number_(arguments.tiles[WorkgroupX()]) {
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      const int32_t first = number_.index[1 + i] * arguments.tiles.sizes[i];
      tile_[i] = {first, first + number_.sizes[i]};
    }
  }

  KILN_DEVICE kernels::StencilAxis Axis(int i) const {
    return {arguments_.windows, static_cast<size_t>(i)};
  }

  KILN_DEVICE Box PieceOf(int32_t number) const {
    const Numbering& sources = arguments_.sources;
    const DimValues dims = arguments_.pieces[number].dims;
    Box piece;
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      const Reach all = Axis(i).Of(tile_[i]);
      const int32_t size = sources.SpatialDim(sources.sizes, i);
      const int32_t first = all.begin + dims[1 + i] * size;
      piece[i] = Reach{first, first + size}.Within(all);
    }
    return piece;
  }

  KILN_DEVICE Spot SpotOf(const Numbering& numbering, const Box& box,
                          int32_t number) const {
    Place place = numbering[number];
    Spot spot = {.at = {}, .quad = numbering.OwnDim(place.dims), .lanes = 0};
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      spot.at[i] = numbering.SpatialDim(place.dims, i);
      place.exists &= spot.at[i] < box[i].count();
    }
    if (place.exists) spot.lanes = number_.sizes.back() - 4 * spot.quad;
    return spot;
  }

  KILN_DEVICE Buffer<kFamily> BufferOf(const StencilOperand& operand,
                                       const Box& box) const {
    const uint64_t first_lane = static_cast<uint64_t>(number_.index.back()) *
                                arguments_.tiles.sizes.back();
    uint64_t offset = number_.index[0] * operand.strides[0] +
                      first_lane * operand.strides.back();
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      offset += box[i].begin * operand.strides[1 + i];
    }
    return Window<kFamily>::Of(operand.placement, 0, offset).buffer();
  }

  static KILN_DEVICE Quad QuadAt(const StencilOperand& operand,
                                 const Spot& spot) {
    const auto step = static_cast<uint32_t>(operand.strides.back());
    uint32_t offset = 4 * spot.quad * step;
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      offset += spot.at[i] * static_cast<uint32_t>(operand.strides[1 + i]);
    }
    return Quad::Strided(operand.type, offset, step, spot.lanes);
  }

  // Chunk n of LDS gets what `sources` numbers n.
  KILN_DEVICE void Copy(const Box& piece) const {
    const bool has_indexes = arguments_.windows.is_backward != 0 &&
                             arguments_.indexes.kind != OpOperand::kAbsent;
    KILN_ROLLED for (int turn = 0; turn < (has_indexes ? 2 : 1); ++turn) {
      const StencilOperand& operand =
          turn == 0 ? arguments_.source : arguments_.indexes;
      const Buffer<kFamily> buffer = BufferOf(operand, piece);
      KILN_ROLLED for (int32_t first = Thread();
                       first < arguments_.source_count;
                       first += kQuadsInFlight * kThreads) {
        std::array<Spot, kQuadsInFlight> spots;
        std::array<Chunk, kQuadsInFlight> loaded;
        KILN_UNROLL for (int i = 0; i < kQuadsInFlight; ++i) {
          spots[i] = SpotOf(arguments_.sources, piece, first + i * kThreads);
          loaded[i] = QuadAt(operand, spots[i]).Fetch(buffer);
        }
        KILN_UNROLL for (int i = 0; i < kQuadsInFlight; ++i) {
          if (spots[i].lanes <= 0) continue;
          lds_.Write(turn * kIndexes + (first + i * kThreads) * kChunkBytes,
                     QuadAt(operand, spots[i]).Widen(loaded[i]));
        }
      }
    }
  }

  // Takes a quad of outputs through one piece, and after the last stores it.
  KILN_DEVICE void Make(const Spot& spot, const Box& piece, bool is_first,
                        bool is_last, Carried& carried) const {
    if (spot.lanes <= 0) return;
    std::array<int32_t, 3> output;
    Box taps;
    float count = 1;
    KILN_UNROLL for (int i = 0; i < 3; ++i) {
      output[i] = tile_[i].begin + spot.at[i];
      taps[i] = Axis(i).Of(output[i]).Within(piece[i]);
      if (arguments_.windows.is_backward == 0) {
        count *= Axis(i).Count(output[i]);
      }
    }
    V value = {};
    kernels::StencilFormulas<QuadMath>::Visit(
        arguments_.formula, [&]<typename F> {
          using Records = kernels::Records<V>;
          auto state = TakeTaps<F>(output, spot.quad, taps, piece);
          if (!is_first) {
            state = F::Merge(Records::From<typename F::State>(carried), state);
          }
          carried = Records::FieldsOf<2>(state);
          value = F::Finish(arguments_.constants, state, count);
        });
    if (!is_last) return;
    Store(arguments_.output, spot, value);
    if (arguments_.formula == internal::StencilFormula::kIndexedMax) {
      Store(arguments_.indexes, spot, carried[1]);
    }
  }

  template <typename F>
  KILN_DEVICE F::State TakeTaps(const std::array<int32_t, 3>& output,
                                int32_t quad, const Box& taps,
                                const Box& piece) const {
    const Numbering& sources = arguments_.sources;
    const DimValues pitches = {sources.pitches[0].value(),
                               sources.pitches[1].value(),
                               sources.pitches[2].value(), 1};
    // What one axis adds to a tap's chunk in LDS, and to its position.
    const auto chunk = [&](int i, int32_t source) {
      return (source - piece[i].begin) * sources.SpatialDim(pitches, i);
    };
    const auto position = [&](int32_t d, int32_t h, int32_t w) {
      return static_cast<int32_t>(Axis(0).Position(output[0], d) +
                                  Axis(1).Position(output[1], h) +
                                  Axis(2).Position(output[2], w));
    };
    auto state =
        F::Start(position(taps[0].begin, taps[1].begin, taps[2].begin));
    KILN_ROLLED for (int32_t d = taps[0].begin; d < taps[0].end; ++d) {
      KILN_ROLLED for (int32_t h = taps[1].begin; h < taps[1].end; ++h) {
        KILN_ROLLED for (int32_t w = taps[2].begin; w < taps[2].end; ++w) {
          const int address =
              kChunkBytes * (quad * sources.OwnDim(pitches) + chunk(0, d) +
                             chunk(1, h) + chunk(2, w));
          kernels::Tap<V> tap = {
              lds_.Read<V>(address), {}, position(d, h, w), 0};
          if constexpr (F::kReadsIndexes) {
            tap.index = lds_.Read<V>(kIndexes + address);
          }
          if constexpr (F::kReadsShares) {
            tap.share = Reciprocal(Axis(0).Count(d) * Axis(1).Count(h) *
                                   Axis(2).Count(w));
          }
          state = F::Merge(state, F::Take(arguments_.constants, tap));
        }
      }
    }
    return state;
  }

  KILN_DEVICE void Store(const StencilOperand& operand, const Spot& spot,
                         V values) const {
    StoreBlended(operand, QuadAt(operand, spot), BufferOf(operand, tile_),
                 values);
  }

  const Arguments& arguments_;
  const Lds lds_ = Lds::Declare<Stencil>();
  const Boxes::Box number_;  // Of the tile.
  Box tile_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_STENCIL_H_
