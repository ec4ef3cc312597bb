// Moves output-type elements between memory and sums, a chunk at a time.

#ifndef KILN_KERNELS_GPU_CHUNKS_H_
#define KILN_KERNELS_GPU_CHUNKS_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// The sum of two offsets, or kMasked if either is. A plain sum of two masked
// offsets would wrap around to 0.
KILN_DEVICE uint32_t AddOffsets(uint32_t first, uint32_t second) {
  return ((first | second) & kMasked) != 0 ? kMasked : first + second;
}

// Call this after the loads of `elements`, and before they are packed into
// words. Otherwise the compiler saves registers by waiting after every few.
template <typename T, size_t kCount>
KILN_DEVICE void KeepInFlight(std::array<T, kCount>& elements) {
  SchedulingFence();
  KILN_UNROLL for (T& element : elements) {
    element = static_cast<T>(OpaqueVgpr(element));
  }
}

// A load or a store of as many output elements as fill a chunk. Element i is at
// base + offsets[i], and either of those may be kMasked. If the elements are
// neighbours in memory this takes one access, and otherwise one for each.
//
// For fp32, the offsets {0, 4, 8, 12} make one access of 16 bytes. At a ragged
// end they are {0, 4, 8, kMasked}, which makes four of 4 bytes, one masked.
template <Family kFamily, DataType kType>
class ChunkAccess {
 public:
  static constexpr int kSize = OutputSizeOf(kType);
  static constexpr int kCount = kChunkBytes / kSize;
  using Values = std::array<Sum<kType>, kCount>;

  KILN_DEVICE ChunkAccess(uint32_t base,
                          const std::array<uint32_t, kCount>& offsets)
      : base_(base), offsets_(offsets) {
    KILN_UNROLL for (int i = 1; i < kCount; ++i) {
      is_chunk_ &= offsets[i] == offsets[0] + i * kSize;
    }
  }

  // Elements that are `step` bytes apart. All but the first `count` are masked.
  static KILN_DEVICE ChunkAccess Strided(uint32_t base, uint32_t step,
                                         int32_t count) {
    std::array<uint32_t, kCount> offsets;
    KILN_UNROLL for (int i = 0; i < kCount; ++i) {
      offsets[i] = i < count ? i * step : kMasked;
    }
    return {base, offsets};
  }

  KILN_DEVICE std::array<uint32_t, kCount> offsets() const {
    std::array<uint32_t, kCount> all;
    KILN_UNROLL for (int i = 0; i < kCount; ++i) all[i] = Offset(i);
    return all;
  }

  KILN_DEVICE Values Load(const Buffer<kFamily>& buffer) const {
    Packed bits;
    if (is_chunk_) {
      bits = std::bit_cast<Packed>(buffer.template Load<Chunk>(Offset(0)));
    } else {
      KILN_UNROLL for (int i = 0; i < kCount; ++i) {
        bits[i] = buffer.template Load<OutputBits<kType>>(Offset(i));
      }
    }
    Values values;
    KILN_UNROLL for (int i = 0; i < kCount; ++i) {
      values[i] = OutputElement<kType>::Widen(bits[i]);
    }
    return values;
  }

  KILN_DEVICE void Store(const Buffer<kFamily>& buffer,
                         const Values& values) const {
    Packed bits;
    KILN_UNROLL for (int i = 0; i < kCount; ++i) {
      bits[i] = OutputElement<kType>::Round(values[i]);
    }
    if (is_chunk_) return buffer.Store(Offset(0), std::bit_cast<Chunk>(bits));
    KILN_UNROLL for (int i = 0; i < kCount; ++i) {
      buffer.Store(Offset(i), bits[i]);
    }
  }

 private:
  using Packed = std::array<OutputBits<kType>, kCount>;

  KILN_DEVICE uint32_t Offset(int i) const {
    return AddOffsets(base_, offsets_[i]);
  }

  uint32_t base_;
  std::array<uint32_t, kCount> offsets_;
  bool is_chunk_ = true;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_CHUNKS_H_
