// The micro-kernels of one instruction set, as a table of functions, and their
// arguments.
//
// Only the code behind these pointers uses the instruction set. The loops that
// call them are compiled once, for the baseline processor.

#ifndef KILN_KERNELS_CPU_KERNEL_SET_H_
#define KILN_KERNELS_CPU_KERNEL_SET_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/epilogue.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {

using internal::IsFloat;
using internal::SizeOf;
using internal::SumType;

// Storage for an operand, in some OperandFormat, or for a sum. Only the
// micro-kernels look inside.
struct Word {
  alignas(4) std::array<std::byte, 4> bytes;
};

inline constexpr int64_t kCacheLineBytes = 64;
inline constexpr int64_t kCacheLineWords = kCacheLineBytes / sizeof(Word);

// One loop of a copy between a tensor and words.
struct CopyLoop {
  int64_t count = 1;
  int64_t tensor_stride = 0;  // In elements.
  int64_t word_stride = 0;
};

// Which elements of a tensor make up a word. Slot i of the word for element e
// takes element e + i * stride if i < count, and otherwise 0.
struct Slots {
  int32_t count = 1;
  int64_t stride = 0;
  uint32_t flip = 0;  // These bits of the whole word are then inverted.
  // If a slot is wider than its element, this is taken from the element.
  int32_t zero_point = 0;
};

// What one call of a mover copies. It is fastest if `inner` is contiguous in
// the tensor, and either `inner` or `middle` is contiguous in the words.
struct Copy {
  CopyLoop outer;
  CopyLoop middle;
  CopyLoop inner;
  Slots slots;
};

// The addresses that micro-kernels prefetch as they go, from `next` to `end`.
//
// The multiply prefetches one address in each step, from `next` on, without a
// test. Take only sets how fast that window moves, so an address may be
// prefetched more than once. And `end` must be followed by as many more
// addresses as a Product has steps. They name a cache line that is in the cache
// anyway.
struct PrefetchQueue {
  static constexpr int kPaceBits = 20;

  // Asks for the cache line in L2.
  [[gnu::always_inline]] static void Prefetch(uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never read.
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }

  // Removes the addresses that are due during this many multiply-adds of
  // vectors, but at most `most`.
  std::span<const uintptr_t> Take(int64_t products, int64_t most) {
    const int64_t count =
        std::min({(products * pace >> kPaceBits) + 1, most, end - next});
    return {std::exchange(next, next + count), static_cast<size_t>(count)};
  }

  const uintptr_t* next;
  const uintptr_t* end;
  int64_t pace = 0;  // Addresses for each 2^kPaceBits multiply-adds.
};

// Where one term of a sum is, in words.
struct Step {
  int64_t a;
  int64_t b;
};

inline constexpr int64_t kMaxSteps = 768;

// Where one row of a Product is.
struct Row {
  int64_t a;
  int64_t sums;
};

// A distance in each of a Product's three arrays.
struct Offsets {
  int64_t a = 0;
  int64_t b = 0;
  int64_t sums = 0;
};

// A loop over parts of a Product that have the same rows and steps.
struct Repeat {
  int64_t count = 1;
  Offsets strides = {};
};

// How a micro-kernel takes a row of `a`, for each of its vectors of `b`.
enum class Form : uint8_t {
  kBroadcast,  // One word, in every lane of them all.
  kShared,     // One vector, for them all.
  kDepthwise,  // A vector for each, side by side as b's are.
};
inline constexpr size_t kFormCount = 3;

// The arguments of a micro-kernel of R rows and V vectors. For each of the
// first `tiles` * R rows, and each vector j < V, it computes
//
//   sums[row.sums + j * sum_pitch] (+)=
//       sum over steps of a[row.a + step.a] * b[step.b + j * b_pitch]
//
// and it repeats that for each of `panels`.
//
// The two tables let `a` be any sliding window on a tensor. That costs two
// scalar loads in each step, and saves writing A out tap by tap.
//
// Each sum starts from zero and takes the steps in order, whatever the tile or
// the vector width. Loads are whole vectors.
struct Product {
  const Word* a;
  const Word* b;
  Word* sums;
  const Row* rows;
  std::span<const Step> steps;
  PrefetchQueue* prefetch;
  bool accumulates = false;  // Whether it is +=.
  bool writes_c = false;     // If so, every NaN is made the same.
  // For a format with a flip, the word of `a` that stands for zeros.
  uint32_t zero = 0;

  int64_t tiles = 0;
  Repeat panels = {};
  // Only Form::kShared reads these. For the others, both are one vector.
  int64_t b_pitch = 0;
  int64_t sum_pitch = 0;
  // The lanes of `sums` that are read and written: in the last vector, or for
  // Form::kShared in each.
  int64_t valid_lanes = 0;
  // For a format with a flip, V vectors for each panel, which are subtracted
  // from every row. They hold the sum of zero * b over the steps.
  Word* excess = nullptr;
};

// The micro-kernels of one OperandFormat. Those of R rows and V vectors are at
// [R - 1][V - 1], and exist if they fit within one of the set's tiles.
struct Multipliers {
  using ByShape =
      std::array<std::array<void (*)(const Product&), kMaxTileVectors>,
                 kMaxTileRows>;

  // By Form. A dot-product format has only the first.
  std::array<ByShape, kFormCount> kernels;
  // Computes Product::excess for this many vectors.
  void (*sum_excess)(const Product&, int64_t vectors);
};

// Rows of integer sums, which an epilogue is to rescale.
struct RescaledRows {
  int64_t count;
  int64_t lanes;
  Word* sums;
  int64_t sum_stride;
  // Of the first sum, and what each row adds to it.
  int64_t channel;
  int64_t channel_stride;
  bool lanes_are_channels;  // Otherwise all of a row has one channel.
  // Where 8-bit outputs go. If it is null, the outputs replace the sums, as the
  // words that Movers::store takes.
  uint8_t* bytes;
  int64_t byte_stride;
};

// The kernels that only move or add words. The copies touch exactly the
// elements and the words that their arguments name.
struct Movers {
  using Load = void (*)(const void* tensor, const Copy&, Word* words);
  struct Loads {
    Load any;
    // Faster, for words whose slots are all filled by neighbouring elements.
    // "Contiguous in the tensor" then means a stride of one word's elements.
    Load neighbours;
  };

  // By OperandFormat and by DataType, where the type can take the format.
  std::array<std::array<Loads, internal::kTypeCount>, kOperandFormatCount> load;
  // By DataType. Makes a word of its sum type from each element.
  std::array<Load, internal::kTypeCount> widen;
  // By DataType. Rounds sums to nearest, ties to even, and makes every NaN the
  // same. Integers saturate.
  std::array<void (*)(const Word* sums, const Copy&, void* tensor),
             internal::kTypeCount>
      store;
  // By the DataType of the sums: to[i] += from[i].
  std::array<void (*)(const Word* from, int64_t count, Word* to),
             internal::kTypeCount>
      add;
  // Works on `sums` in place. The residual and the bias are each null, or have
  // a word for each sum; the epilogue's own pointers are ignored.
  void (*apply_epilogue)(const kernels::Epilogue&, const Word* residual,
                         const Word* bias, int64_t count, Word* sums);
  void (*rescale)(const kernels::Epilogue&, const kernels::Rescaling&,
                  const RescaledRows&);
};

// Where some 1-D Winograd transforms find their values, or put them. Value i of
// transform t starts at
//   pointers[t * transform_step + i * value_step] + offset.
template <typename WordType>
struct TransformValues {
  WordType* const* pointers;
  int64_t transform_step;
  int64_t value_step;
  int64_t offset;
};

// `count` 1-D transforms. A value is `words` neighbouring words, one for each
// channel, and is read and written up to a whole vector.
struct TransformArgs {
  TransformValues<const Word> from;
  TransformValues<Word> to;
  int64_t count;
  int64_t words;
};

// Winograd's F(m, r) along one axis, in fp32, with m + r - 1 points. With one
// point, each of them only copies.
struct AxisTransforms {
  int32_t point_count;
  int32_t tap_count;
  void (*inputs)(const TransformArgs&);   // From as many inputs as points.
  void (*taps)(const TransformArgs&);     // From r taps.
  void (*outputs)(const TransformArgs&);  // To m outputs.
};

using Transforms = std::array<AxisTransforms, 13>;

struct OpKernels;  // In op_kernels.h.

struct KernelSet {
  // Requires a format that the instruction set has.
  const Multipliers& multipliers(OperandFormat format) const {
    const Multipliers* const own = own_multipliers[IndexOf(format)];
    return own != nullptr ? *own : base->multipliers(format);
  }
  const Movers& movers() const {
    return own_movers != nullptr ? *own_movers : base->movers();
  }
  const Transforms& transforms() const {
    return own_transforms != nullptr ? *own_transforms : base->transforms();
  }
  const OpKernels& ops() const {
    return own_ops != nullptr ? *own_ops : base->ops();
  }

  const InstructionSet* instruction_set;
  int32_t lanes;          // The instruction set's.
  const KernelSet* base;  // It supplies whatever is null below.
  std::array<const Multipliers*, kOperandFormatCount> own_multipliers;
  const Movers* own_movers = nullptr;
  const Transforms* own_transforms = nullptr;
  const OpKernels* own_ops = nullptr;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_KERNEL_SET_H_
