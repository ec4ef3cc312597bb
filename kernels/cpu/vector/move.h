// Moves data between tensors and words. See Movers for the contracts.
//
// A ragged end is covered by a last vector that overlaps the one before, or by
// a partial one if there is none before. So no access reaches past the elements
// named.

#ifndef KILN_KERNELS_CPU_VECTOR_MOVE_H_
#define KILN_KERNELS_CPU_VECTOR_MOVE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/shuffle.h"
#include "kernels/cpu/vector/sides.h"
#include "kiln/data_type.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// Without masks, a partial load or store is too much code to repeat.
inline constexpr int kUnrollPartial = HWY_MEM_OPS_MIGHT_FAULT ? 1 : 16;

// From and To are the sides of sides.h. One of them is Words.
template <typename From, typename To>
class Mover {
 public:
  static void Move(From from, To to, const Copy& copy) {
    const Loop outer = LoopOf(copy.outer);
    const Loop middle = LoopOf(copy.middle);
    const Loop inner = LoopOf(copy.inner);
    if (inner.from == From::kUnit && inner.to == 1) {
      return Lines(from, to, outer, middle, inner.count);
    }
    if constexpr (kLoads) {
      if (inner.from == 0 && inner.to == 1) {
        return Fill(from, to, outer, middle, inner.count);
      }
    }
    // A transpose reads vectors along one loop, and writes them along another.
    const Loop reading = kLoads ? inner : middle;
    const Loop writing = kLoads ? middle : inner;
    if (reading.from != From::kUnit || writing.to != 1) {
      return OneByOne(from, to, outer, middle, inner);
    }
    if (Weave<2>(from, to, outer, reading, writing) ||
        Weave<3>(from, to, outer, reading, writing) ||
        Weave<4>(from, to, outer, reading, writing) ||
        Weave<8>(from, to, outer, reading, writing)) {
      return;
    }
    const int64_t height = std::min(writing.count, kLanes);
    const int64_t width = std::min(reading.count, kLanes);
    if (height * width == kLanes * kLanes) {
      Squares(from, to, outer, reading, writing, Whole(), Whole());
    } else if (height * width >= 3 * kLanes) {
      Squares(from, to, outer, reading, writing, height, width);
    } else if (inner.count >= middle.count) {
      OneByOne(from, to, outer, middle, inner);
    } else {
      OneByOne(from, to, outer, inner, middle);
    }
  }

 private:
  static constexpr bool kLoads = std::is_same_v<To, Words>;
  static constexpr int64_t kLanes = kWordLanes;
  static constexpr WordTag kTag = {};

  // A CopyLoop, with its strides on each side.
  struct Loop {
    int64_t count;
    int64_t from;
    int64_t to;
  };

  static Loop LoopOf(const CopyLoop& loop) {
    return kLoads ? Loop{loop.count, loop.tensor_stride, loop.word_stride}
                  : Loop{loop.count, loop.word_stride, loop.tensor_stride};
  }

  // Where the vector that would start at `next` starts, among `count` lanes.
  // For 11 lanes and vectors of 4, those are 0, 4 and 7.
  static HWY_INLINE int64_t Start(int64_t next, int64_t count) {
    return std::min(next, std::max<int64_t>(count - kLanes, 0));
  }

  static HWY_NOINLINE void Lines(From from, To to, Loop outer, Loop middle,
                                 int64_t count) {
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < middle.count; ++j) {
        const int64_t source = i * outer.from + j * middle.from;
        const int64_t target = i * outer.to + j * middle.to;
        if (count < kLanes) {
          to.Store(kTag, from.Load(kTag, source, count), target, count);
          continue;
        }
        const int64_t last = count - kLanes;
        HWY_UNROLL(1)
        for (int64_t n = 0; n < last; n += kLanes) {
          to.Store(kTag, from.Load(kTag, source + n * From::kUnit, Whole()),
                   target + n, Whole());
        }
        to.Store(kTag, from.Load(kTag, source + last * From::kUnit, Whole()),
                 target + last, Whole());
      }
    }
  }

  // Repeats one element along each line.
  static HWY_NOINLINE void Fill(From from, To to, Loop outer, Loop middle,
                                int64_t count) {
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < middle.count; ++j) {
        const WordVector vector = hn::Set(
            kTag,
            hn::GetLane(from.Load(hn::FixedTag<uint32_t, 1>(),
                                  i * outer.from + j * middle.from, Whole())));
        HWY_UNROLL(1)
        for (int64_t n = 0; n < count; n += kLanes) {
          to.Store(kTag, vector, i * outer.to + j * middle.to + n, count - n);
        }
      }
    }
  }

  static HWY_NOINLINE void OneByOne(From from, To to, Loop outer, Loop middle,
                                    Loop inner) {
    const hn::FixedTag<uint32_t, 1> one;
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < middle.count; ++j) {
        const int64_t source = i * outer.from + j * middle.from;
        const int64_t target = i * outer.to + j * middle.to;
        HWY_UNROLL(2)
        for (int64_t n = 0; n < inner.count; ++n) {
          to.Store(one, from.Load(one, source + n * inner.from, Whole()),
                   target + n * inner.to, Whole());
        }
      }
    }
  }

  // Transposes a matrix that is only kWays wide, if one side holds it without
  // gaps: RGB pixels, the phases of a stride, or the channels of a narrow
  // group. That takes far fewer shuffles than a square would.
  template <size_t kWays>
  static HWY_NOINLINE bool Weave(From from, To to, Loop outer, Loop reading,
                                 Loop writing) {
    if constexpr (kWays >= kLanes) {
      return false;
    } else {
      const bool separates = reading.count == kWays &&
                             writing.count >= kLanes &&
                             writing.from == kWays * From::kUnit;
      const bool merges = writing.count == kWays && reading.count >= kLanes &&
                          reading.to == kWays;
      if (!separates && !merges) return false;
      const Loop along = separates ? writing : reading;
      const int64_t load_pitch =
          separates ? kLanes * From::kUnit : writing.from;
      const int64_t store_pitch = separates ? reading.to : kLanes;
      for (int64_t i = 0; i < outer.count; ++i) {
        HWY_UNROLL(1)
        for (int64_t next = 0; next < along.count; next += kLanes) {
          const int64_t n = Start(next, along.count);
          WordVectors<kWays> v;
          HWY_UNROLL(8)
          for (size_t j = 0; j < kWays; ++j) {
            v[j] = from.Load(kTag,
                             i * outer.from + n * along.from + j * load_pitch,
                             Whole());
          }
          v = separates ? Deinterleaved(v) : Interleaved(v);
          HWY_UNROLL(8)
          for (size_t j = 0; j < kWays; ++j) {
            to.Store(kTag, v[j], i * outer.to + n * along.to + j * store_pitch,
                     Whole());
          }
        }
      }
      return true;
    }
  }

  // Transposes `height` vectors of `width` words at a time, and follows the
  // tensor's memory from one such square to the next.
  template <typename Count>
  static HWY_NOINLINE void Squares(From from, To to, Loop outer, Loop reading,
                                   Loop writing, Count height, Count width) {
    const Loop along = kLoads ? reading : writing;
    const Loop across = kLoads ? writing : reading;
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < across.count; j += kLanes) {
        HWY_UNROLL(1)
        for (int64_t k = 0; k < along.count; k += kLanes) {
          const int64_t m = Start(j, across.count);
          const int64_t n = Start(k, along.count);
          Square(from, i * outer.from + m * across.from + n * along.from,
                 writing.from, to, i * outer.to + m * across.to + n * along.to,
                 reading.to, height, width);
        }
      }
    }
  }

  static HWY_INLINE void Square(From from, int64_t source, int64_t load_pitch,
                                To to, int64_t target, int64_t store_pitch,
                                Whole /*height*/, Whole /*width*/) {
    WordVectors<kLanes> v;
    HWY_UNROLL(16)
    for (int i = 0; i < kLanes; ++i, source += load_pitch) {
      v[i] = from.Load(kTag, source, Whole());
      KeepRunning(source);
    }
    TransposeSquare(v);
    HWY_UNROLL(16)
    for (int i = 0; i < kLanes; ++i, target += store_pitch) {
      to.Store(kTag, v[i], target, Whole());
      KeepRunning(target);
    }
  }

  static HWY_INLINE void Square(From from, int64_t source, int64_t load_pitch,
                                To to, int64_t target, int64_t store_pitch,
                                int64_t height, int64_t width) {
    WordVectors<kLanes> v;
    // Lanes that are not stored may hold anything, but must hold something.
    HWY_UNROLL(16)
    for (WordVector& vector : v) vector = hn::Zero(kTag);
    HWY_UNROLL(kUnrollPartial)
    for (int i = 0; i < kLanes; ++i, source += load_pitch) {
      if (i == height) break;
      v[i] = from.Load(kTag, source, width);
      KeepRunning(source);
    }
    TransposeSquare(v);
    HWY_UNROLL(kUnrollPartial)
    for (int i = 0; i < kLanes; ++i, target += store_pitch) {
      if (i == width) break;
      to.Store(kTag, v[i], target, height);
      KeepRunning(target);
    }
  }

  // Emits nothing. Without it, clang computes all of a square's offsets ahead
  // of the loop, and spills them.
  static HWY_INLINE void KeepRunning(int64_t& offset) {
    asm("" : "+r"(offset));
  }
};

template <typename Tensor>
void LoadWords(const void* tensor, const Copy& copy, Word* words) {
  Mover<Tensor, Words>::Move(Tensor(tensor, copy.slots), Words(words), copy);
}

template <DataType kType>
void StoreWords(const Word* sums, const Copy& copy, void* tensor) {
  Mover<Words, Converted<kType>>::Move(Words(sums), Converted<kType>(tensor),
                                       copy);
}

template <typename T>
void AddWords(const Word* from, int64_t count, Word* to) {
  const hn::ScalableTag<T> tag;
  const auto* const source = reinterpret_cast<const T*>(from);
  auto* const target = reinterpret_cast<T*>(to);
  int64_t i = 0;
  for (; i + kWordLanes <= count; i += kWordLanes) {
    hn::StoreU(hn::Add(hn::LoadU(tag, target + i), hn::LoadU(tag, source + i)),
               tag, target + i);
  }
  hn::StoreN(hn::Add(hn::LoadN(tag, target + i, count - i),
                     hn::LoadN(tag, source + i, count - i)),
             tag, target + i, count - i);
}

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_MOVE_H_
