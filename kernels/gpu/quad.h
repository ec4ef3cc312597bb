// Moves four elements, a *quad*, whose type is known only at run time. The
// whole wave has the same type, so choosing by it costs only scalar branches.

#ifndef KILN_KERNELS_GPU_QUAD_H_
#define KILN_KERNELS_GPU_QUAD_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/math.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// As ChunkAccess, it takes one access if the elements are neighbours, and
// otherwise one for each. An integer travels as the bits of a float, and is
// loaded as unsigned.
template <Family kFamily>
class QuadAccess {
 public:
  using Values = QuadMath::Value;
  using Offsets = std::array<uint32_t, 4>;  // Any may be kMasked.

  KILN_DEVICE QuadAccess(const ElementType& type, const Offsets& offsets)
      : type_(type), offsets_(offsets) {
    KILN_UNROLL for (int i = 1; i < 4; ++i) {
      are_neighbours_ &= offsets[i] == offsets[0] + i * type.bytes;
    }
  }

  // Elements that are `step` bytes apart. All but the first `count` are masked.
  static KILN_DEVICE QuadAccess Strided(const ElementType& type, uint32_t first,
                                        uint32_t step, int32_t count) {
    Offsets offsets;
    KILN_UNROLL for (int i = 0; i < 4; ++i) {
      offsets[i] = i < count ? first + i * step : kMasked;
    }
    return {type, offsets};
  }

  // Starts the loads. Only Widen waits for them.
  KILN_DEVICE Chunk Fetch(const Buffer<kFamily>& buffer) const {
    if (type_.bytes == 4) return Fetch<uint32_t, Chunk>(buffer);
    if (type_.bytes == 2) return Fetch<uint16_t, Words<2>>(buffer);
    return Fetch<uint8_t, uint32_t>(buffer);
  }

  KILN_DEVICE Values Widen(Chunk words) const {
    if (are_neighbours_ && type_.bytes == 2) {
      words = words.xxyy >> Chunk{0, 16, 0, 16} & 0xffff;
    } else if (are_neighbours_ && type_.bytes == 1) {
      words = words.xxxx >> Chunk{0, 8, 16, 24} & 0xff;
    }
    if (Is(DataType::kFp16)) return Widen<DataType::kFp16>(words);
    if (Is(DataType::kBf16)) return Widen<DataType::kBf16>(words);
    return std::bit_cast<Values>(words);
  }

  KILN_DEVICE Values Load(const Buffer<kFamily>& buffer) const {
    return Widen(Fetch(buffer));
  }

  KILN_DEVICE void Store(const Buffer<kFamily>& buffer, Values values) const {
    auto words = std::bit_cast<Chunk>(values);
    if (Is(DataType::kFp16)) words = Round<DataType::kFp16>(values);
    if (Is(DataType::kBf16)) words = Round<DataType::kBf16>(values);
    if (type_.bytes == 4) return Store<uint32_t, Chunk>(buffer, words);
    if (type_.bytes == 2) return Store<uint16_t, Words<2>>(buffer, words);
    Store<uint8_t, uint32_t>(buffer, words);
  }

 private:
  KILN_DEVICE bool Is(DataType type) const {
    return type_.type == static_cast<int32_t>(type);
  }

  // `All` is as large as four of `One`.
  template <typename One, typename All>
  KILN_DEVICE Chunk Fetch(const Buffer<kFamily>& buffer) const {
    Chunk words = {};
    if (are_neighbours_) {
      const All all = buffer.template Load<All>(offsets_[0]);
      __builtin_memcpy(&words, &all, sizeof(all));
      return words;
    }
    KILN_UNROLL for (int i = 0; i < 4; ++i) {
      words[i] = buffer.template Load<One>(offsets_[i]);
    }
    return words;
  }

  template <typename One, typename All>
  KILN_DEVICE void Store(const Buffer<kFamily>& buffer, Chunk words) const {
    const auto narrow = __builtin_convertvector(words, Vector<One, 4>);
    if (are_neighbours_) {
      return buffer.Store(offsets_[0], std::bit_cast<All>(narrow));
    }
    KILN_UNROLL for (int i = 0; i < 4; ++i) {
      buffer.template Store<One>(offsets_[i], narrow[i]);
    }
  }

  template <DataType kType>
  static KILN_DEVICE Values Widen(Chunk words) {
    Values values;
    KILN_UNROLL for (int i = 0; i < 4; ++i) {
      values[i] = Element<kType>::Widen(static_cast<uint16_t>(words[i]));
    }
    return values;
  }

  template <DataType kType>
  static KILN_DEVICE Chunk Round(Values values) {
    Chunk words;
    KILN_UNROLL for (int i = 0; i < 4; ++i) {
      words[i] = Element<kType>::Round(values[i]);
    }
    return words;
  }

  ElementType type_;
  Offsets offsets_;
  bool are_neighbours_ = true;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_QUAD_H_
