// The compile-time shape of a Winograd instance.

#ifndef KILN_KERNELS_GPU_WINOGRAD_SHAPE_H_
#define KILN_KERNELS_GPU_WINOGRAD_SHAPE_H_

#include <cstdint>

#include "kernels/gpu/family.h"

namespace kiln::gpu {

// F(2,3) and F(3,2) both transform a patch of 4x4 inputs into 16 points.
inline constexpr int kPatchSide = 4;
inline constexpr int kPoints = kPatchSide * kPatchSide;

// What a word of a transform holds.
enum class Transforms : uint8_t {
  kFp32,
  kRounded,       // Two channels, in the input's 16-bit type.
  kRoundedPairs,  // The same, where both inputs have them side by side.
};

struct WinogradShape {
  constexpr int taps() const { return kPatchSide + 1 - outputs; }
  constexpr bool is_rounded() const { return transforms != Transforms::kFp32; }
  constexpr int word_channels() const { return is_rounded() ? 2 : 1; }
  // The type of the points, as they are multiplied.
  constexpr DataType multiplied() const {
    return is_rounded() ? type : DataType::kFp32;
  }

  // A work item has this many tiles and this many filters. With 64, each load,
  // transform and read of LDS serves twice the multiplies, but a small problem
  // has too few items. WMMA is so much faster than the transforms that it
  // always needs that reuse.
  constexpr int Side(Family family) const {
    return is_large || (is_rounded() && HasWmma(family)) ? 64 : 32;
  }
  // The words of K in a step. They are a chunk for each 16 lanes of a wave,
  // unless LDS has room for only half as many.
  constexpr bool HasHalfChunks(Family family) const {
    return is_large && IsCdna(family);
  }
  constexpr int StepWords(Family family) const {
    return WaveSize(family) / (HasHalfChunks(family) ? 8 : 4);
  }
  constexpr int StepChannels(Family family) const {
    return StepWords(family) * word_channels();
  }

  // In each step, a thread makes one word of each point of each input.
  constexpr int Threads(Family family) const {
    return Side(family) * StepWords(family);
  }
  constexpr int PointBytes(Family family) const { return 4 * Threads(family); }
  constexpr int LdsBytes(Family family) const {
    return 2 * kPoints * PointBytes(family);
  }

  // LDS holds A's 16 points and then B's. This is the address of a word of K
  // within one point, where a line is a tile or a filter. Odd chunks swap each
  // 4 lines with the next 4. So the loader's writes meet 32 different banks,
  // whether 32 lanes take 4 lines of 8 words or 8 lines of 4 words. Where 16
  // lanes read half a chunk each, the second 8 lines swap their halves.
  constexpr int Address(Family family, unsigned line, unsigned word) const {
    const unsigned chunk = word / 4;
    const unsigned swap = HasHalfChunks(family) ? line / 8 % 2 * 2 : 0;
    return static_cast<int>((chunk * Side(family) + (line ^ chunk % 2 * 4)) *
                                kChunkBytes +
                            (word % 4 ^ swap) * 4);
  }

  DataType type;
  int outputs;  // Along each side of a tile.
  Transforms transforms;
  bool is_large;  // Only with Transforms::kFp32.
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_SHAPE_H_
