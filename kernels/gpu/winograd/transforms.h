// The transforms of F(2,3) and F(3,2), on the points 0, 1, -1 and infinity.
//
// The two share the input's transform. The factors of 1/2 that usually stand in
// the filter's are in the output's instead, so the main loop's transforms only
// add and subtract. For example, F(2,3) along one axis:
//
//   inputs    1, 2, 3, 4    ToPoints      -2,  5,  1, -2
//   taps      5, 6, 7       ToPoints       5, 18,  6,  7
//                           products     -10, 90,  6, -14
//   outputs   38, 56        FromPoints
//
// and indeed 1*5 + 2*6 + 3*7 = 38 and 2*5 + 3*6 + 4*7 = 56.

#ifndef KILN_KERNELS_GPU_WINOGRAD_TRANSFORMS_H_
#define KILN_KERNELS_GPU_WINOGRAD_TRANSFORMS_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"

namespace kiln::gpu {

// Two channels in one word, with the arithmetic that the rounded variant's
// transforms do on them. Only the types that have that variant specialize it.
template <DataType kType>
struct ChannelPair;

template <>
struct ChannelPair<DataType::kFp16> {
  static KILN_DEVICE ChannelPair Of(uint32_t word) { return {word}; }
  KILN_DEVICE uint32_t Word() const { return bits; }

  friend KILN_DEVICE ChannelPair operator+(ChannelPair a, ChannelPair b) {
    return {AddFp16Pairs(a.bits, b.bits)};
  }
  friend KILN_DEVICE ChannelPair operator-(ChannelPair a, ChannelPair b) {
    return {SubtractFp16Pairs(a.bits, b.bits)};
  }

  uint32_t bits;
};

// No target adds bf16, so these are widened, and rounded once.
template <>
struct ChannelPair<DataType::kBf16> {
  static KILN_DEVICE ChannelPair Of(uint32_t word) {
    return {std::bit_cast<float>(word << 16),
            std::bit_cast<float>(word & 0xffff0000)};
  }
  // To nearest, ties away from zero. A NaN that came from a bf16, or from an
  // addition, has no low bits to carry.
  KILN_DEVICE uint32_t Word() const {
    return (std::bit_cast<uint32_t>(low) + 0x8000) >> 16 |
           ((std::bit_cast<uint32_t>(high) + 0x8000) & 0xffff0000);
  }

  friend KILN_DEVICE ChannelPair operator+(ChannelPair a, ChannelPair b) {
    return {a.low + b.low, a.high + b.high};
  }
  friend KILN_DEVICE ChannelPair operator-(ChannelPair a, ChannelPair b) {
    return {a.low - b.low, a.high - b.high};
  }

  float low;
  float high;
};

template <typename T, size_t kSide>
using Square = std::array<std::array<T, kSide>, kSide>;

// Along one axis, from a patch's 4 inputs or a piece's 3 or 2 taps.
template <typename T, size_t kCount>
KILN_DEVICE std::array<T, 4> ToPoints(const std::array<T, kCount>& v) {
  if constexpr (kCount == 4) {
    return {v[0] - v[2], v[1] + v[2], v[2] - v[1], v[1] - v[3]};
  } else if constexpr (kCount == 3) {
    const T ends = v[0] + v[2];
    return {v[0], ends + v[1], ends - v[1], v[2]};
  } else {
    return {v[0], v[0] + v[1], v[0] - v[1], v[1]};
  }
}

// Along one axis, to a tile's 2 or 3 outputs.
template <size_t kCount>
KILN_DEVICE std::array<float, kCount> FromPoints(
    const std::array<float, 4>& p) {
  const float even = p[1] + p[2];
  const float odd = p[1] - p[2];
  const float first = __builtin_fmaf(0.5F, even, p[0]);
  if constexpr (kCount == 2) {
    return {first, __builtin_fmaf(0.5F, odd, -p[3])};
  } else {
    return {first, 0.5F * odd, __builtin_fmaf(0.5F, even, -p[3])};
  }
}

// Applies one of the above along both axes. The result is transposed, so the
// output's transform undoes what the inputs' did.
template <size_t kTo, typename T, size_t kFrom, typename Transform>
KILN_DEVICE Square<T, kTo> OnBothAxes(const Square<T, kFrom>& from,
                                      Transform transform) {
  std::array<std::array<T, kFrom>, kTo> halfway;
  KILN_UNROLL for (size_t i = 0; i < kFrom; ++i) {
    const std::array<T, kTo> transformed = transform(from[i]);
    KILN_UNROLL for (size_t j = 0; j < kTo; ++j) halfway[j][i] = transformed[j];
  }
  Square<T, kTo> to;
  KILN_UNROLL for (size_t j = 0; j < kTo; ++j) to[j] = transform(halfway[j]);
  return to;
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_TRANSFORMS_H_
