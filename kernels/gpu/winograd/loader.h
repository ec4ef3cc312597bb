// Brings patches of A, or pieces of B, from memory to LDS as their transforms.
//
// A thread loads one patch or one piece in each step, an element at a time. It
// finds their offsets once for each channel loop, with kMasked for the padding
// and for what does not exist. From step to step only the descriptor advances,
// so the lanes do no address arithmetic in the main loop.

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

// A tile or a piece, which is a StridedRange along H by another along W.
// `first` has the dims of its first row or tap, and `counts` says how many of
// its rows or taps exist along each of the two.
struct StridedSquare {
  static KILN_DEVICE StridedSquare Tile(const Job& job, const Tiling& tiling,
                                        int length, int32_t number) {
    StridedSquare tile = {tiling.tiles[number], {}};
    KILN_UNROLL for (int axis = 0; axis < 2; ++axis) {
      tile.Expand(axis, kFirstTiledRowDim + axis, tiling.axes[axis].row_spacing,
                  length, job.rows.sizes);
    }
    return tile;
  }

  static KILN_DEVICE StridedSquare Piece(const Segment& segment,
                                         const Tiling& tiling, int length,
                                         int32_t number) {
    StridedSquare piece = {tiling.pieces[number], {}};
    KILN_UNROLL for (int axis = 0; axis < 2; ++axis) {
      piece.Expand(axis, kFirstTiledKDim + axis, tiling.axes[axis].tap_spacing,
                   length, segment.sizes);
    }
    // The last segment may be smaller than the numbering.
    KILN_UNROLL for (int i = 0; i < kDims; ++i) {
      piece.first.exists &= piece.first.dims[i] < segment.sizes[i];
    }
    return piece;
  }

  // Turns first.dims[dim] from a StridedRange's number into its first index.
  KILN_DEVICE void Expand(int axis, int dim, const Divisor& spacing, int length,
                          const DimValues& sizes) {
    const StridedRange range(spacing, length, sizes[dim], first.dims[dim]);
    first.dims[dim] = range.first;
    counts[axis] = range.valid_count;
  }

  Place first;
  std::array<int, 2> counts;
};

// The offsets of a square of elements, from `first` on. Element (i, j) is
// masked unless the square exists, and is_there(0, i) and is_there(1, j).
template <size_t kSide, typename IsThere>
KILN_DEVICE Square<uint32_t, kSide> OffsetsOf(
    bool exists, uint32_t first, const std::array<uint32_t, 2>& steps,
    IsThere is_there) {
  // Tested apart and with no short cuts, or each element would get a branch.
  std::array<std::array<bool, kSide>, 2> there;
  KILN_UNROLL for (int i = 0; i < int{kSide}; ++i) {
    there[0][i] = is_there(0, i);
    there[0][i] &= exists;
    there[1][i] = is_there(1, i);
  }
  Square<uint32_t, kSide> offsets;
  KILN_UNROLL for (int i = 0; i < int{kSide}; ++i) {
    KILN_UNROLL for (int j = 0; j < int{kSide}; ++j) {
      const bool is_wanted = there[0][i] && there[1][j];
      offsets[i][j] = is_wanted ? first + i * steps[0] + j * steps[1] : kMasked;
    }
  }
  return offsets;
}

template <Family kFamily, WinogradShape kShape, bool kIsA>
class WinogradLoader {
  static constexpr size_t kSide = kIsA ? kPatchSide : kShape.taps();
  // Two channels that are not neighbours in memory take a load each.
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
    // The thread takes one word of K of one line, which is a tile for A and a
    // filter for B. 4 or 8 neighbouring lanes go along K before the next line
    // begins: the fewer if it is the lines that are close in memory. Fewer
    // still would meet the same banks of LDS.
    constexpr unsigned kLines = kShape.Side(kFamily);
    const unsigned thread = OpaqueVgpr(Thread());
    const unsigned k_bits = InputOf(job).gathers_across != 0 ? 2 : 3;
    const unsigned line = (thread >> k_bits) % kLines;
    const unsigned word =
        (thread & ((1 << k_bits) - 1)) + (thread / kLines >> k_bits << k_bits);
    address_ = kShape.Address(kFamily, line, word);

    const StridedSquare piece = StridedSquare::Piece(
        segment, tiling, kShape.taps(), first + word * kShape.word_channels());
    if constexpr (kIsA) {
      LocatePatch(
          job, tiling, segment, piece,
          StridedSquare::Tile(job, tiling, kShape.outputs, corner.row + line));
    } else {
      LocatePiece(job, tiling, piece, corner.column + line);
    }
  }

  // Starts the loads for a step of the channel loop, and does not wait for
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

  // Waits for the loads, transforms them, and writes the 16 points to LDS.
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
        values, [](const auto& v) { return ToPoints(v); });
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

  // Along an axis, row r of the tile and tap t of the piece read element r + t
  // of the patch. If only 1 row and 2 taps exist, they read elements 0 and 1.
  // The other two are masked, like the padding, although A may have them. That
  // keeps the patch inside the job's window, and keeps a NaN there out of this
  // tile.
  KILN_DEVICE void LocatePatch(const Job& job, const Tiling& tiling,
                               const Segment& segment,
                               const StridedSquare& piece,
                               const StridedSquare& tile) {
    std::array<uint32_t, 3> coordinates;
    std::array<uint32_t, 3> extents;
    KILN_UNROLL for (int axis = 0; axis < 3; ++axis) {
      const Range range = job.borders[axis].In(segment, segment.dims[axis]);
      const auto dim = [](const StridedSquare& square, int i) {
        return static_cast<uint32_t>(square.first.dims[i]);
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
          const bool is_inside =
              coordinates[1 + axis] + i * tiling.axes[axis].coordinate_step <
              extents[1 + axis];
          return is_inside && i + 1 < tile.counts[axis] + piece.counts[axis];
        });
  }

  KILN_DEVICE void LocatePiece(const Job& job, const Tiling& tiling,
                               const StridedSquare& piece, int32_t column) {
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
