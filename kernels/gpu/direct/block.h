// Finds the elements of one block of a tensor in memory, for the direct kernel.
//
// A block may overhang its tensor: into the padding, or past the last sample,
// pixel, channel or group. Each coordinate is tested against its extent, and
// what is outside is masked, so it loads as zero and is not stored.

#ifndef KILN_KERNELS_GPU_DIRECT_BLOCK_H_
#define KILN_KERNELS_GPU_DIRECT_BLOCK_H_

#include <array>
#include <cstdint>

#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// The block of a View that starts at `corner`, which is negative in the
// padding.
template <Family kFamily, DataType kType>
class Block {
 public:
  using ChunkAccess = gpu::ChunkAccess<kFamily, kType>;

  KILN_DEVICE Block(const View& view, const Coordinates& corner)
      : view_(view), corner_(corner) {}

  // The block's window in the tensor at `address`. That is the view's own, or a
  // residual, which has the same layout.
  KILN_DEVICE Window<kFamily> WindowAt(uint64_t address) const {
    uint64_t offset = 0;
    KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
      offset += static_cast<uint64_t>(corner_[i]) * view_.strides[i];
    }
    Placement placement = view_.placement;
    placement.address = address;
    return Window<kFamily>::Of(placement, 0, offset);
  }

  // The pack at the coordinates `at` of the block, where `origin` is the
  // window's. It is one wide access if the groups are neighbours in memory and
  // all exist. If `exists` is false, all of it is masked.
  KILN_DEVICE ChunkAccess Pack(uint32_t origin, Coordinates at,
                               bool exists) const {
    at[kGroup] *= ChunkAccess::kCount;
    KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
      // A negative coordinate wraps, so this tests both ends.
      exists &= static_cast<uint32_t>(corner_[i] + at[i]) <
                static_cast<uint32_t>(view_.extents[i]);
      origin += at[i] * static_cast<uint32_t>(view_.strides[i]);
    }
    return ChunkAccess::Strided(
        exists ? origin : kMasked, static_cast<uint32_t>(view_.strides[kGroup]),
        view_.extents[kGroup] - corner_[kGroup] - at[kGroup]);
  }

  // Copies the block to LDS, where the order's chunk n goes n chunks after
  // `address`. The whole workgroup shares the work.
  KILN_DEVICE void CopyTo(const Lds& lds, int address,
                          const BlockOrder& order) const {
    // A thread starts this many loads before it waits for the first.
    constexpr int kInFlight = 3;
    const Window<kFamily> window = WindowAt(view_.placement.address);
    KILN_ROLLED for (int32_t first = Thread(); first < order.count;
                     first += kInFlight * kDirectThreads) {
      std::array<Chunk, kInFlight> chunks;
      KILN_UNROLL for (int i = 0; i < kInFlight; ++i) {
        const int32_t n = first + i * kDirectThreads;
        if (n >= order.count) break;
        chunks[i] =
            Pack(window.origin, order.At(n), true).LoadChunk(window.buffer());
      }
      KILN_UNROLL for (int i = 0; i < kInFlight; ++i) {
        const int32_t n = first + i * kDirectThreads;
        if (n < order.count) lds.Write(address + n * kChunkBytes, chunks[i]);
      }
    }
  }

 private:
  const View& view_;
  const Coordinates corner_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_DIRECT_BLOCK_H_
