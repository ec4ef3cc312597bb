// Finds the elements of one block of a tensor in memory, for the direct kernel.
//
// A block may overhang its tensor: into the padding, or past the last sample,
// pixel, channel or group. Each coordinate is tested against its extent, and
// what is outside is masked, so it loads as zero and is not stored.

#ifndef KILN_KERNELS_GPU_DIRECT_BLOCK_H_
#define KILN_KERNELS_GPU_DIRECT_BLOCK_H_

#include <array>
#include <bit>
#include <cstddef>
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
  static constexpr int kPackGroups = ChunkElements(kType);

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

  // Where a pack is in the window: its first element, the bytes to the next,
  // and how many of them exist.
  struct Pack {
    KILN_DEVICE uint32_t Offset(int i) const {
      return i < count ? first + i * step : kMasked;
    }

    uint32_t first;
    uint32_t step;
    int32_t count;
  };

  // The pack at the coordinates `at` of the block, where `origin` is the
  // window's. If `exists` is false, none of it does.
  KILN_DEVICE Pack PackAt(uint32_t origin, Coordinates at, bool exists) const {
    at[kGroup] *= kPackGroups;
    KILN_UNROLL for (int i = 0; i < kCoordinates; ++i) {
      // A negative coordinate wraps, so this tests both ends.
      exists &= static_cast<uint32_t>(corner_[i] + at[i]) <
                static_cast<uint32_t>(view_.extents[i]);
      origin += at[i] * static_cast<uint32_t>(view_.strides[i]);
    }
    return {origin, static_cast<uint32_t>(view_.strides[kGroup]),
            exists ? view_.extents[kGroup] - corner_[kGroup] - at[kGroup] : 0};
  }

  // Copies the block to LDS, where the order's chunk n goes n chunks after
  // `address`. The whole workgroup shares the work.
  KILN_DEVICE void CopyTo(const Lds& lds, int address, const BlockOrder& order,
                          const ZeroPoint& zero_point = {}) const {
    const Window<kFamily> window = WindowAt(view_.placement.address);
    KILN_ROLLED for (int32_t first = Thread(); first < order.count;
                     first += kPacksInFlight * kDirectThreads) {
      std::array<Pack, kPacksInFlight> packs = {};
      bool are_chunks = view_.strides[kGroup] == kSize;
      KILN_UNROLL for (int i = 0; i < kPacksInFlight; ++i) {
        const int32_t n = first + i * kDirectThreads;
        packs[i] = PackAt(window.origin, order.At(n), n < order.count);
        are_chunks &= packs[i].count == 0 || packs[i].count >= kPackGroups;
      }
      // One branch for all the loads, since the compiler waits where it ends.
      const Chunks chunks = are_chunks ? LoadChunks(window.buffer(), packs)
                                       : LoadElements(window.buffer(), packs);
      KILN_UNROLL for (int i = 0; i < kPacksInFlight; ++i) {
        const int32_t n = first + i * kDirectThreads;
        Chunk chunk = chunks[i];
        if constexpr (!IsFloat(kType)) {
          chunk ^= zero_point.flip ^ (packs[i].count > 0 ? 0 : zero_point.word);
        }
        if (n < order.count) lds.Write(address + n * kChunkBytes, chunk);
      }
    }
  }

 private:
  static constexpr int kSize = SizeOf(kType);
  using Chunks = std::array<Chunk, kPacksInFlight>;

  static KILN_DEVICE Chunks
  LoadChunks(const Buffer<kFamily>& buffer,
             const std::array<Pack, kPacksInFlight>& packs) {
    Chunks chunks;
    KILN_UNROLL for (int i = 0; i < kPacksInFlight; ++i) {
      chunks[i] = buffer.template Load<Chunk>(packs[i].Offset(0));
    }
    return chunks;
  }

  static KILN_DEVICE Chunks
  LoadElements(const Buffer<kFamily>& buffer,
               const std::array<Pack, kPacksInFlight>& packs) {
    std::array<Bits<kSize>, size_t{kPacksInFlight} * kPackGroups> elements;
    KILN_UNROLL for (int i = 0; i < kPacksInFlight; ++i) {
      KILN_UNROLL for (int j = 0; j < kPackGroups; ++j) {
        elements[i * kPackGroups + j] =
            buffer.template Load<Bits<kSize>>(packs[i].Offset(j));
      }
    }
    KeepInFlight(elements);
    return std::bit_cast<Chunks>(elements);
  }

  const View& view_;
  const Coordinates corner_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_DIRECT_BLOCK_H_
