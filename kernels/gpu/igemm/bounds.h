// Decides where each load of the implicit GEMM goes, so that it reads nothing
// but elements of its own tensor and still gives zeros for the padding.
//
// 1. Positions
//
// A load is named by two numbers: its *outer index*, which is a row of A or a
// column of B, and its K index. Its byte offset is a term from the one plus a
// term from the other. So is its coordinate on each axis. A Position holds such
// terms, and adding two Positions gives the load's own.
//
// 2. Masking
//
// No lane branches around a load. A lane that should not read is given the
// offset kMasked, which is 2^31. Its buffer descriptor covers one Window, which
// is always smaller than that, so the hardware returns zeros and touches no
// memory. That is needed in two cases:
//
//   Padding  A coordinate is outside its *border*, [0, extent). Coordinates are
//            unsigned, so -1 is 4,294,967,295, and one `<` tests both ends.
//   Holes    The index stands for no element: it fills up a tile, a step or a
//            chunk. Its first coordinate is set to kNowhere, which fails the
//            same test whatever the other index adds.
//
// The window alone would not do. It lies inside the tensor, so it stops a stray
// access, but the element before one image row is the last of the row above.
//
// 3. Chunks that are partly inside
//
// A wide load takes 16 bytes along a *contiguous range*: elements that are
// neighbours both in memory and in one of the two indexes, such as a pixel's
// channels or one row of a channels-first image. A lane can only mask its whole
// load. So a chunk that sticks out of the range is moved back until it is all
// inside, and afterwards ShiftBytes moves the elements to where they were
// wanted and fills the rest with zeros. The host chooses wide loads only if the
// range is at least a chunk long, so there is always room.
//
// 4. An example
//
// x is one 10x10 channel of fp16, so it has 200 bytes, and a chunk is 8
// elements. The filter is 3x3 and the padding 1. A is loaded along its rows
// (Load::kOuter), and its contiguous range is W. The host rounds each 10 output
// pixels along W up to 16 rows of A, so one chunk serves pixels 0 to 7, and
// the next serves pixels 8 and 9 and six holes. For the pixel (h, w) and the
// tap (r, s):
//
//   H coordinate = h + r - 1             a border, of extent 10
//   wanted       = w + s - 1             in the range, whose end is 10
//   offset       = 20 (h + r) + 2 (w + s) - 22
//
// Here are four loads. The diagram shows the two that are moved, along one row
// of the image, whose elements are x0 to x9.
//
//   W           -1 |  0  1  2  3  4  5  6  7  8  9 | 10 11 12 13 14 15 16
//                  |                               |
//   (a) wanted   # |  #  #  #  #  #  #  #          |
//       loaded     |  #  #  #  #  #  #  #  #       |
//       result   0 | x0 x1 x2 x3 x4 x5 x6          |
//                  |                               |
//   (b) wanted     |                             # |  #  #  #  #  #  #  #
//       loaded     |        #  #  #  #  #  #  #  # |
//       result     |                            x9 |  0  0  0  0  0  0  0
//
// In this table "wanted" and "loaded" count elements along W, and the last
// three columns are in bytes.
//
//        h, w  r, s   H  wanted  loaded  shift  offset  load at
//   (a)  0, 0  1, 0   0    -1       0     -2      -2       0
//   (b)  9, 8  1, 2   9     9       2     14     198     184
//   (c)  0, 0  1, 1   0     0       0      0       0       0
//   (d)  0, 0  0, 1  -1     0       0      0     -20    kMasked
//
// Unmoved, (a) would start 2 bytes before the tensor, and (b) would end 14
// bytes after it. (c) needs no help, and (d) lies in the padding above the
// image. Offsets are unsigned too: (a)'s -2 is held as 2^32 - 2, and taking the
// shift from it wraps back to 0. An offset that is used is below 2^31, so
// arithmetic modulo 2^32 gives it exactly, however its terms have wrapped.
//
// A hole that shares a chunk with real rows may pick up a real element, as
// pixel 10 gets x9 under the tap s = 0. That only reaches the hole's own row of
// C, which is never stored. A hole in K would reach real sums, so it is always
// zero, in both inputs.
//
// tests/kernels/gpu/indexing_test.cc runs this example.

#ifndef KILN_KERNELS_GPU_IGEMM_BOUNDS_H_
#define KILN_KERNELS_GPU_IGEMM_BOUNDS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// The limits of one input's coordinates, in one segment.
template <DataType kType, InputShape kShape>
struct Bounds {
  // Word 0 is the offset in bytes. A coordinate follows for each border: three
  // for A, and none for B. The last word is the coordinate in the contiguous
  // range, which A does without unless its chunks are moved. So there is always
  // a word 1.
  static constexpr int kWords = kShape.table.words;
  static constexpr int kContiguous = 1 + kShape.borders;
  static constexpr bool kHasContiguous = kContiguous < kWords;
  using Position = std::array<uint32_t, kWords>;

  // Returns `position` plus the terms of place `number` of `index`, which is
  // the rows, the columns or K. The result is marked as a hole if there is no
  // such place, or if the caller does not want it.
  template <typename Index>
  static KILN_DEVICE Position PositionOf(const Index& index, int32_t number,
                                         const Steps& steps, bool is_wanted,
                                         Position position) {
    const Place place = index[number];
    position[0] += Dot(place.dims, steps.offset);
    if constexpr (kShape.borders > 0) {
      KILN_UNROLL for (int axis = 0; axis < kShape.borders; ++axis) {
        position[1 + axis] +=
            static_cast<uint32_t>(index.SpatialDim(place.dims, axis)) *
            steps.border[axis];
      }
    }
    if constexpr (kHasContiguous) {
      position[kContiguous] += Dot(place.dims, steps.contiguous);
    }
    position[1] = place.exists && is_wanted ? position[1] : kNowhere;
    return position;
  }

  // Returns the offset in the window to load from, or kMasked. `outer` is the
  // Position of the outer index, and `sum` is that plus the K index's. A caller
  // that knows of a hole passes false for `is_inside`.
  //
  // Sets `shift` to the bytes from where a chunk is loaded to where it was
  // wanted, for ShiftBytes. For a masked load it may be anything.
  KILN_DEVICE uint32_t Offset(bool is_inside, const Position& outer,
                              const Position& sum, int32_t& shift) const {
    // This masks the padding on both sides, and A's holes.
    KILN_UNROLL for (int axis = 0; axis < kShape.borders; ++axis) {
      is_inside &= sum[1 + axis] < border_extents[axis];
    }
    shift = 0;
    if constexpr (kShape.MovesChunks()) {
      constexpr int kSize = SizeOf(kType);
      constexpr int kLength = ChunkElements(kType);
      int32_t end = contiguous_extent;
      if constexpr (kShape.load == Load::kAlongK) {
        // K may end before the tensor does, and its holes must be zeros. See
        // Input::contiguous_length.
        end = std::min(
            end, static_cast<int32_t>(outer[kContiguous] + contiguous_length));
      }
      // The chunk [wanted, wanted + kLength) overlaps the range [0, end) if
      // -kLength < wanted < end. Adding kLength - 1 moves the lowest such value
      // to 0, and anything lower stays wrapped, so one unsigned comparison does
      // for both. In the example, -7 to 9 become 0 to 16, which are below 17,
      // and -8 becomes 2^32 - 1. B's holes fail here, as kNowhere is too large.
      const uint32_t wanted = sum[kContiguous];
      is_inside &=
          wanted + (kLength - 1) < static_cast<uint32_t>(end) + (kLength - 1);
      // A whole chunk starts in [0, last]; take the start nearest to `wanted`.
      // A hole's `end` may be anything, so the subtraction must not be signed.
      const int32_t last =
          static_cast<int32_t>(static_cast<uint32_t>(end) - kLength);
      const int32_t loaded =
          std::max(std::min(static_cast<int32_t>(wanted), last), 0);
      shift = static_cast<int32_t>((wanted - loaded) * kSize);
    } else if constexpr (kHasContiguous) {
      // Here B has this coordinate only to mark its holes.
      is_inside &= sum[kContiguous] < kNowhere;
    }
    return is_inside ? sum[0] - shift : kMasked;
  }

  // In elements, from the Input and the job's Borders.
  int32_t contiguous_extent;
  int32_t contiguous_length;
  std::array<uint32_t, 3> border_extents = {};
};

// Undoes the move of a chunk: byte i of the result is byte i + `bytes` of
// `chunk`, or 0 if there is none. `bytes` must be in (-16, 16), unless the load
// was masked and so gave only zeros.
//
// The result is 16 bytes of the 48 in {zeros, chunk, zeros}, from `start` on.
// Registers cannot be indexed, so the words move down by 4, 2 and 1 places, as
// the bits of `start` say, and AlignBytes does the last 0 to 3 bytes. A shift
// of 14 gives start = 30 = 16 + 8 + 4 + 2: three moves, and then 2 bytes.
KILN_DEVICE Chunk ShiftBytes(Chunk chunk, int32_t bytes) {
  KILN_DCHECK((bytes > -kChunkBytes && bytes < kChunkBytes) ||
              (chunk[0] | chunk[1] | chunk[2] | chunk[3]) == 0);
  const uint32_t start = bytes + kChunkBytes;
  uint32_t words[] = {0,        0,        0, 0, chunk[0], chunk[1],
                      chunk[2], chunk[3], 0, 0, 0,        0};
  KILN_UNROLL for (int by = 4; by >= 1; by /= 2) {
    const bool moves = (start & 4 * by) != 0;
    KILN_UNROLL for (int i = 0; i < 4 + by; ++i) {
      const uint32_t near = words[i];
      const uint32_t far = words[i + by];
      words[i] = moves ? far : near;
    }
  }
  KILN_UNROLL for (int i = 0; i < 4; ++i) {
    chunk[i] = AlignBytes(words[i + 1], words[i], start);
  }
  return chunk;
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_BOUNDS_H_
