// Rearranges words among a few vectors, in registers.

#ifndef KILN_KERNELS_CPU_VECTOR_SHUFFLE_H_
#define KILN_KERNELS_CPU_VECTOR_SHUFFLE_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/vector/elements.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

using WordTag = hn::ScalableTag<uint32_t>;
using WordVector = hn::Vec<WordTag>;
inline constexpr int64_t kWordLanes = HWY_LANES(uint32_t);

template <size_t kCount>
using WordVectors = std::array<WordVector, kCount>;

// Transposes a square. It first transposes each 2 x 2 block of words, then each
// 2 x 2 arrangement of those blocks, and so on.
template <size_t kCount>
HWY_INLINE void TransposeSquare(WordVectors<kCount>& v) {
  static_assert(kCount == kWordLanes);
  const hn::DFromV<typename WordVectors<kCount>::value_type> tag;
  const hn::Repartition<uint64_t, WordTag> pairs;
  // The first two rounds are done together, since x86 interleaves the halves of
  // four words faster than their even and odd ones.
  HWY_UNROLL(4)
  for (size_t i = 0; i < kCount; i += 4) {
    const auto low01 =
        hn::BitCast(pairs, hn::InterleaveLower(tag, v[i], v[i + 1]));
    const auto low23 =
        hn::BitCast(pairs, hn::InterleaveLower(tag, v[i + 2], v[i + 3]));
    const auto up01 =
        hn::BitCast(pairs, hn::InterleaveUpper(tag, v[i], v[i + 1]));
    const auto up23 =
        hn::BitCast(pairs, hn::InterleaveUpper(tag, v[i + 2], v[i + 3]));
    v[i] = hn::BitCast(tag, hn::InterleaveLower(pairs, low01, low23));
    v[i + 1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, low01, low23));
    v[i + 2] = hn::BitCast(tag, hn::InterleaveLower(pairs, up01, up23));
    v[i + 3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, up01, up23));
  }
  if constexpr (kCount == 16) {
    HWY_UNROLL(16)
    for (size_t i = 0; i < kCount; ++i) {
      if ((i & 4) != 0) continue;
      const auto even = hn::InterleaveEvenBlocks(tag, v[i], v[i + 4]);
      v[i + 4] = hn::InterleaveOddBlocks(tag, v[i], v[i + 4]);
      v[i] = even;
    }
  }
  if constexpr (kCount >= 8) {
    HWY_UNROLL(8)
    for (size_t i = 0; i < kCount / 2; ++i) {
      const auto lower = hn::ConcatLowerLower(tag, v[i + kCount / 2], v[i]);
      v[i + kCount / 2] = hn::ConcatUpperUpper(tag, v[i + kCount / 2], v[i]);
      v[i] = lower;
    }
  }
}

// Counts the words through all the vectors, and gives word n the one that
// `kSource(n)` names. Each result takes a lookup in every vector.
template <auto kSource, size_t kCount>
HWY_INLINE WordVectors<kCount> Permuted(const WordVectors<kCount>& v) {
  static constexpr auto kSources = [] {
    std::array<uint32_t, kCount * kWordLanes> sources;
    for (uint32_t n = 0; n < sources.size(); ++n) sources[n] = kSource(n);
    return sources;
  }();
  const WordTag tag;
  WordVectors<kCount> result;
  HWY_UNROLL(8)
  for (size_t i = 0; i < kCount; ++i) {
    const WordVector sources = hn::LoadU(tag, &kSources[i * kWordLanes]);
    const auto lanes =
        hn::IndicesFromVec(tag, hn::And(sources, hn::Set(tag, kWordLanes - 1)));
    result[i] = hn::TableLookupLanes(v[0], lanes);
    HWY_UNROLL(8)
    for (uint32_t j = 1; j < kCount; ++j) {
      result[i] = hn::IfThenElse(hn::Lt(sources, hn::Set(tag, j * kWordLanes)),
                                 result[i], hn::TableLookupLanes(v[j], lanes));
    }
  }
  return result;
}

// With two vectors of four lanes, (a b c d) (e f g h) -> (a e b f) (c g d h).
template <size_t kCount>
HWY_INLINE WordVectors<kCount> Interleaved(WordVectors<kCount> v) {
  if constexpr (std::has_single_bit(kCount)) {
    HWY_UNROLL(3)
    for (size_t done = 1; done < kCount; done *= 2) {
      const WordVectors<kCount> old = v;
      HWY_UNROLL(4)
      for (size_t i = 0; i < kCount / 2; ++i) {
        v[2 * i] =
            hn::InterleaveWholeLower(WordTag(), old[i], old[i + kCount / 2]);
        v[2 * i + 1] =
            hn::InterleaveWholeUpper(WordTag(), old[i], old[i + kCount / 2]);
      }
    }
    return v;
  } else {
    return Permuted<[](uint32_t n) -> uint32_t {
      return n % kCount * kWordLanes + n / kCount;
    }>(v);
  }
}

// The reverse.
template <size_t kCount>
HWY_INLINE WordVectors<kCount> Deinterleaved(WordVectors<kCount> v) {
  if constexpr (std::has_single_bit(kCount)) {
    HWY_UNROLL(3)
    for (size_t done = 1; done < kCount; done *= 2) {
      const WordVectors<kCount> old = v;
      HWY_UNROLL(4)
      for (size_t i = 0; i < kCount / 2; ++i) {
        v[i] = hn::ConcatEven(WordTag(), old[2 * i + 1], old[2 * i]);
        v[i + kCount / 2] =
            hn::ConcatOdd(WordTag(), old[2 * i + 1], old[2 * i]);
      }
    }
    return v;
  } else {
    return Permuted<[](uint32_t n) -> uint32_t {
      return n % kWordLanes * kCount + n / kWordLanes;
    }>(v);
  }
}

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_SHUFFLE_H_
