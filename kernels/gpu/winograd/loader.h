// Brings patches of A, or pieces of B, from memory to LDS as their transforms.
//
// A thread finds the offsets of its patch, masks included, once for a channel
// loop of steps in which only the channel moves. It is then the descriptor that
// advances, so the main loop has no address arithmetic in its lanes.

#ifndef KILN_KERNELS_GPU_WINOGRAD_LOADER_H_
#define KILN_KERNELS_GPU_WINOGRAD_LOADER_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"
#include "kernels/gpu/winograd/transforms.h"

namespace kiln::gpu {

// A tile or a piece: the dims of its first row or tap, and how many of those
// it has along the height and the width.
struct Bunch {
  static KILN_DEVICE Bunch Tile(const Job& job, const Tiling& tiling,
                                int length, int32_t number) {
    Bunch tile = {tiling.tiles[number], {}};
    KILN_UNROLL for (int axis = 0; axis < 2; ++axis) {
      tile.Spread(axis, kFirstTiledRowDim + axis, tiling.axes[axis].row_spacing,
                  length, job.rows.sizes);
    }
    return tile;
  }

  static KILN_DEVICE Bunch Piece(const Segment& segment, const Tiling& tiling,
                                 int length, int32_t number) {
    Bunch piece = {tiling.pieces[number], {}};
    KILN_UNROLL for (int axis = 0; axis < 2; ++axis) {
      piece.Spread(axis, kFirstTiledKDim + axis, tiling.axes[axis].tap_spacing,
                   length, segment.sizes);
    }
    // The last segment may be smaller than the numbering.
    KILN_UNROLL for (int i = 0; i < kDims; ++i) {
      piece.first.exists &= piece.first.dims[i] < segment.sizes[i];
    }
    return piece;
  }

  KILN_DEVICE void Spread(int axis, int dim, const Divisor& spacing, int length,
                          const DimValues& sizes) {
    const StridedRange range(spacing, length, sizes[dim], first.dims[dim]);
    first.dims[dim] = range.first;
    counts[axis] = range.valid_count;
  }

  Place first;
  std::array<int, 2> counts;
};

// The offsets of a square whose lines are each wholly there or wholly masked.
template <size_t kSide, typename IsThere>
KILN_DEVICE Square<uint32_t, kSide> OffsetsOf(
    bool exists, uint32_t first, const std::array<uint32_t, 2>& steps,
    IsThere is_there) {
  Square<uint32_t, kSide> offsets;
  KILN_UNROLL for (int i = 0; i < int{kSide}; ++i) {
    KILN_UNROLL for (int j = 0; j < int{kSide}; ++j) {
      const bool is_wanted = exists && is_there(0, i) && is_there(1, j);
      offsets[i][j] = is_wanted ? first + i * steps[0] + j * steps[1] : kMasked;
    }
  }
  return offsets;
}

template <Family kFamily, WinogradShape kShape, bool kIsA>
class WinogradLoader {
  static constexpr size_t kSide = kIsA ? kPatchSide : kShape.taps();
  static constexpr int kLoads =
      kShape.transforms == Transforms::kRounded ? 2 : 1;
  using Loaded = Bits<SizeOf(kShape.type) * kShape.word_channels() / kLoads>;

 public:
  using Staged = std::array<Square<Loaded, kSide>, kLoads>;

  // For the channel loop that starts at `first` in the tiling's pieces.
  KILN_DEVICE WinogradLoader(const Job& job, const Tiling& tiling,
                             const Corner& corner, const Segment& segment,
                             int32_t first)
      : window_(
            Window<kFamily>::Of(InputOf(job).placement, corner.group,
                                segment.Offset(InputOf(job).segment_steps))),
        channel_step_(InputOf(job).k.offset.back()) {
    // Neighbouring lanes read neighbouring memory, as far as the banks allow.
    constexpr unsigned kLines = kShape.Side(kFamily);
    const unsigned thread = Afresh(Thread());
    const unsigned deep = InputOf(job).gathers_across != 0 ? 2 : 3;
    const unsigned line = (thread >> deep) % kLines;
    const unsigned word =
        (thread & ((1 << deep) - 1)) + (thread / kLines >> deep << deep);
    address_ = kShape.Address(kFamily, line, word / 4) + word % 4 * 4;

    const Bunch piece = Bunch::Piece(segment, tiling, kShape.taps(),
                                     first + word * kShape.word_channels());
    if constexpr (kIsA) {
      LocatePatch(job, tiling, segment, piece,
                  Bunch::Tile(job, tiling, kShape.outputs, corner.row + line));
    } else {
      LocatePiece(job, tiling, piece, corner.column + line);
    }
  }

  // Starts the loads for the channel loop's nth step, and does not wait for
  // them.
  KILN_DEVICE void Fetch(int32_t step, Staged& staged) const {
    KILN_UNROLL for (int load = 0; load < kLoads; ++load) {
      const Buffer<kFamily> buffer = window_.After(
          (step * kShape.StepChannels(kFamily) + load) * channel_step_);
      KILN_UNROLL for (size_t i = 0; i < kSide; ++i) {
        KILN_UNROLL for (size_t j = 0; j < kSide; ++j) {
          staged[load][i][j] = buffer.template Load<Loaded>(offsets_[i][j]);
        }
      }
    }
  }

  KILN_DEVICE void Stash(const Lds& lds, const Staged& staged) const {
    Square<Value, kSide> values;
    KILN_UNROLL for (size_t i = 0; i < kSide; ++i) {
      KILN_UNROLL for (size_t j = 0; j < kSide; ++j) {
        if constexpr (!kShape.is_rounded()) {
          values[i][j] = Element<kShape.type>::Widen(staged[0][i][j]);
        } else if constexpr (kLoads == 1) {
          values[i][j] = Value::Of(staged[0][i][j]);
        } else {
          values[i][j] =
              Value::Of(staged[0][i][j] | uint32_t{staged[1][i][j]} << 16);
        }
      }
    }
    const auto points = OnBothAxes<kPatchSide>(
        values, [](const auto& line) { return ToPoints(line); });
    KILN_UNROLL for (int i = 0; i < kPoints; ++i) {
      const Value& point = points[i / kPatchSide][i % kPatchSide];
      const int address =
          address_ + (kIsA ? i : kPoints + i) * kShape.PointBytes(kFamily);
      if constexpr (kShape.is_rounded()) {
        lds.Write(address, point.Word());
      } else {
        lds.Write(address, point);
      }
    }
  }

 private:
  using Value =
      std::conditional_t<kShape.is_rounded(), ChannelPair<kShape.type>, float>;

  static KILN_DEVICE const Input& InputOf(const Job& job) {
    return kIsA ? job.a : job.b;
  }

  // What no row and tap of this pair would read is masked too. So a NaN spreads
  // no further than a tile, and the patch stays within the job's window.
  KILN_DEVICE void LocatePatch(const Job& job, const Tiling& tiling,
                               const Segment& segment, const Bunch& piece,
                               const Bunch& tile) {
    std::array<uint32_t, 3> coordinates;
    std::array<uint32_t, 3> extents;
    KILN_UNROLL for (int axis = 0; axis < 3; ++axis) {
      const Range range = job.borders[axis].In(segment.dims[axis]);
      const auto dim = [](const Bunch& bunch, int i) {
        return static_cast<uint32_t>(bunch.first.dims[i]);
      };
      coordinates[axis] = range.origin +
                          dim(tile, 1 + axis) * job.a.outer.border[axis] +
                          dim(piece, axis) * job.a.k.border[axis];
      extents[axis] = range.extent;
    }
    offsets_ = OffsetsOf<kSide>(
        tile.first.exists && piece.first.exists && coordinates[0] < extents[0],
        window_.origin + Dot(tile.first.dims, job.a.outer.offset) +
            Dot(piece.first.dims, job.a.k.offset),
        {static_cast<uint32_t>(tiling.axes[0].offset_step),
         static_cast<uint32_t>(tiling.axes[1].offset_step)},
        [&](int axis, int i) {
          return i + 1 < tile.counts[axis] + piece.counts[axis] &&
                 coordinates[1 + axis] + i * tiling.axes[axis].coordinate_step <
                     extents[1 + axis];
        });
  }

  KILN_DEVICE void LocatePiece(const Job& job, const Tiling& tiling,
                               const Bunch& piece, int32_t column) {
    const auto step = [&](int axis) {
      return static_cast<uint32_t>(tiling.axes[axis].tap_spacing.value()) *
             job.b.k.offset[kFirstTiledKDim + axis];
    };
    const Place place = job.columns[column];
    offsets_ = OffsetsOf<kSide>(
        place.exists && piece.first.exists,
        window_.origin + Dot(place.dims, job.b.outer.offset) +
            Dot(piece.first.dims, job.b.k.offset),
        {step(0), step(1)},
        [&](int axis, int i) { return i < piece.counts[axis]; });
  }

  const Window<kFamily> window_;
  const uint32_t channel_step_;
  int address_ = 0;
  Square<uint32_t, kSide> offsets_ = {};
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_LOADER_H_
