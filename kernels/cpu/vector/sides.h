// The two sides of a copy: a tensor, and words.
//
// A side reads or writes vectors of words, and converts as it does so:
//
//   Load(tag, at, count)
//   Store(tag, vector, at, count)
//
// `tag` is Highway's description of the vector, and `at` counts the side's own
// elements. `count` is Whole(), or else how many of the first lanes to touch.
// Neighbouring lanes are kUnit elements apart.

#ifndef KILN_KERNELS_CPU_VECTOR_SIDES_H_
#define KILN_KERNELS_CPU_VECTOR_SIDES_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/simd.h"
#include "kiln/data_type.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

struct Whole {
  Whole operator*(int /*factor*/) const { return {}; }
};

template <typename Tag, typename Count>
HWY_INLINE hn::Vec<Tag> LoadLanes(Tag tag, const hn::TFromD<Tag>* from,
                                  Count count) {
  if constexpr (std::is_same_v<Count, Whole>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::LoadN(tag, from, count);
  }
}

template <typename Tag, typename Count>
HWY_INLINE void StoreLanes(Tag tag, hn::Vec<Tag> vector, hn::TFromD<Tag>* to,
                           Count count) {
  if constexpr (std::is_same_v<Count, Whole>) {
    hn::StoreU(vector, tag, to);
  } else {
    hn::StoreN(vector, tag, to, count);
  }
}

class Words {
 public:
  static constexpr int64_t kUnit = 1;

  explicit Words(const Word* words)
      : words_(reinterpret_cast<uint32_t*>(const_cast<Word*>(words))) {}

  template <typename Tag, typename Count>
  HWY_INLINE hn::Vec<Tag> Load(Tag tag, int64_t at, Count count) const {
    return LoadLanes(tag, words_ + at, count);
  }

  template <typename Tag, typename Count>
  HWY_INLINE void Store(Tag tag, hn::Vec<Tag> vector, int64_t at,
                        Count count) const {
    StoreLanes(tag, vector, words_ + at, count);
  }

 private:
  uint32_t* words_;
};

// A tensor whose elements are widened to their sum type, and rounded from it.
template <DataType kType>
class Converted {
 public:
  static constexpr int64_t kUnit = 1;

  explicit Converted(const void* tensor, const Slots& /*slots*/ = {})
      : elements_(static_cast<T*>(const_cast<void*>(tensor))) {}

  template <typename Tag, typename Count>
  HWY_INLINE hn::Vec<Tag> Load(Tag tag, int64_t at, Count count) const {
    return hn::BitCast(
        tag, Element<kType>::Widen(
                 hn::Rebind<Sum, Tag>(),
                 LoadLanes(hn::Rebind<T, Tag>(), elements_ + at, count)));
  }

  template <typename Tag, typename Count>
  HWY_INLINE void Store(Tag /*tag*/, hn::Vec<Tag> vector, int64_t at,
                        Count count) const {
    const hn::Rebind<T, Tag> narrow;
    const auto sums =
        HighwaySimd::WithOneNan(hn::BitCast(hn::Rebind<Sum, Tag>(), vector));
    StoreLanes(narrow, Element<kType>::Narrow(narrow, sums), elements_ + at,
               count);
  }

 private:
  using T = StoredAs<kType>;
  using Sum = StoredAs<SumType(kType)>;

  T* elements_;
};

// An element as the integer that fills a slot. A slot that is wider than its
// element extends the sign, if it has one.
template <DataType kType>
using SlotSource =
    std::conditional_t<IsFloat(kType), hwy::MakeUnsigned<StoredAs<kType>>,
                       StoredAs<kType>>;

// A tensor that gives words of kSlots elements, from any Slots. It loads a
// vector for each slot, and shifts them together.
template <DataType kType, int kSlots>
class SlotBySlot {
 public:
  static constexpr int64_t kUnit = 1;

  SlotBySlot(const void* tensor, const Slots& slots)
      : elements_(static_cast<const T*>(tensor)), slots_(slots) {}

  template <typename Tag, typename Count>
  HWY_INLINE hn::Vec<Tag> Load(Tag tag, int64_t at, Count count) const {
    constexpr int kBits = 32 / kSlots;
    // Where the sign is not wanted, leaving it out saves a mask.
    constexpr bool kExtends = kBits > 8 * sizeof(T);
    using Narrow = std::conditional_t<kExtends, T, hwy::MakeUnsigned<T>>;
    auto words = hn::Set(tag, slots_.flip);
    HWY_UNROLL(4)
    for (int i = 0; i < kSlots; ++i) {
      if (i > 0 && i >= slots_.count) break;
      const auto narrow = LoadLanes(
          hn::Rebind<Narrow, Tag>(),
          reinterpret_cast<const Narrow*>(elements_) + at + i * slots_.stride,
          count);
      auto slot =
          hn::BitCast(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), narrow));
      if constexpr (kExtends) {
        slot = hn::And(hn::Sub(slot, hn::Set(tag, slots_.zero_point)),
                       hn::Set(tag, (1U << kBits) - 1));
      }
      words = hn::Xor(words, hn::ShiftLeftSame(slot, i * kBits));
    }
    return words;
  }

 private:
  using T = SlotSource<kType>;

  const T* elements_;
  Slots slots_;
};

// The same where the elements of a word are neighbours, and so are the words.
// One load then takes them all.
template <DataType kType, int kSlots>
class Neighbours {
 public:
  static constexpr int64_t kUnit = kSlots;

  Neighbours(const void* tensor, const Slots& slots)
      : elements_(static_cast<const T*>(tensor)), slots_(slots) {}

  template <typename Tag, typename Count>
  HWY_INLINE hn::Vec<Tag> Load(Tag tag, int64_t at, Count count) const {
    const hn::Repartition<hwy::SignedFromSize<4 / kSlots>, Tag> slots;
    const auto elements = LoadLanes(hn::Rebind<T, decltype(slots)>(),
                                    elements_ + at, count * kSlots);
    if constexpr (sizeof(T) * kSlots == sizeof(Word)) {
      return hn::Xor(hn::BitCast(tag, elements), hn::Set(tag, slots_.flip));
    } else {
      const auto zero = hn::Set(slots, static_cast<int16_t>(slots_.zero_point));
      return hn::Xor(
          hn::BitCast(tag, hn::Sub(hn::PromoteTo(slots, elements), zero)),
          hn::Set(tag, slots_.flip));
    }
  }

 private:
  using T = SlotSource<kType>;

  const T* elements_;
  Slots slots_;
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_SIDES_H_
