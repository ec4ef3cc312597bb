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

#include "kernels/check.h"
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

// A matrix of words, cut into panels of `width` columns. Its lines are the
// values of k if it is B, and the rows if it holds sums. (line, column) lies at
//   words[column / width * stride + line * width + column % width].
// With a width of 16, for example, (2, 19) is word 2 * 16 + 3 of the second
// panel.
struct Panels {
  Word* words;
  int64_t width;
  int64_t stride;
};

// A matrix inside a tensor: (line, column) lies at element
//   line_offsets[line] + column * column_stride.
struct Scatter {
  const int64_t* line_offsets;
  int64_t lines;
  int64_t columns;
  int64_t column_stride;
};

// The most lines that a Scatter may have.
inline constexpr int64_t kMaxScatterLines = 768;

// One loop of a copy, with strides in elements.
struct CopyLoop {
  int64_t count = 1;
  int64_t from_stride = 1;
  int64_t to_stride = 1;
};

// The addresses that micro-kernels prefetch as they go, from `next` to `end`.
//
// The multiply prefetches one address for each k, without a test. So `end` must
// be followed by as many more addresses as a block has values of k. They name a
// cache line that is in the cache anyway.
struct PrefetchQueue {
  static constexpr int kPaceBits = 20;

  // Asks for the cache line in L2.
  [[gnu::always_inline]] static void Prefetch(uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never read.
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }

  // Removes the addresses that are due during this many multiply-adds, but at
  // most `most`.
  std::span<const uintptr_t> Take(int64_t products, int64_t most) {
    const int64_t count =
        std::min({(products * pace >> kPaceBits) + 1, most, end - next});
    return {std::exchange(next, next + count), static_cast<size_t>(count)};
  }

  const uintptr_t* next;
  const uintptr_t* end;
  int64_t pace = 0;  // Addresses for each 2^kPaceBits multiply-adds.
};

// The arguments of a multiply:
//
//   sums(i, j) = [sums(i, j) +] sum over k of a(i, k) * b(k, j),
//   where a(i, k) is a[row_offsets[i] + k_offsets[k]].
//
// The sum over k starts from zero and takes k in order, whatever the tile or
// the vector width. Both panel widths are the tile's. Their columns are read
// and written up to the next whole vector.
struct Product {
  const Word* a;
  const int64_t* row_offsets;
  const int64_t* k_offsets;
  Panels b;
  Panels sums;
  int64_t rows;
  int64_t columns;
  int64_t k;
  bool accumulate;  // Whether the part in brackets applies.
  PrefetchQueue* prefetch;
  // If not null, the results go to c[c_offsets[i] + j] instead, as
  // Movers::store would put them.
  Word* c = nullptr;
  const int64_t* c_offsets = nullptr;
};

// The arguments of the direct sum, where each column has an A of its own. One
// call sums some rows that are neighbours along W:
//
//   sums(i, j) = [sums(i, j) +] sum over filter_rows, and over t < taps, of
//       a[a_first + a_offset + i * a_row_step + t * a_tap_step + j] *
//       b(0, j)[b_first + b_offset + t * b_tap_step]
//
// A 3x3 filter, away from the borders, has three filter rows of three taps.
//
// Each line of `sums` is `sum_step` words after the one before, and its NaNs
// are as Movers::store leaves them. So it may be C itself, and likewise `b` may
// be B.
struct DepthwiseArgs {
  // Where the taps along W start, for one value of k's other parts.
  struct FilterRow {
    int64_t a_offset;
    int64_t b_offset;
  };

  Panels b;
  Panels sums;
  int64_t columns;
  bool accumulate;
  PrefetchQueue* prefetch;
  const Word* a = nullptr;
  std::span<const FilterRow> filter_rows = {};
  int64_t rows = 0;
  int64_t taps = 0;
  int64_t a_first = 0;
  int64_t a_row_step = 0;
  int64_t a_tap_step = 0;
  int64_t b_first = 0;
  int64_t b_tap_step = 0;
  int64_t sum_step = 0;
};

// The micro-kernels of one tile, for panels of its width.
struct TileKernels {
  Tile tile;
  void (*multiply)(const Product&);
  void (*depthwise)(const DepthwiseArgs&);
};

// The micro-kernels of one OperandFormat.
struct FormatKernels {
  // Requires one of the instruction set's tiles.
  const TileKernels& for_tile(const Tile& tile) const {
    const auto found = std::ranges::find(tiles, tile, &TileKernels::tile);
    KILN_DCHECK(found != tiles.end());
    return *found;
  }

  std::span<const TileKernels> tiles;
  // A Product with rows in the lanes. Each of its rows stands for a vector of
  // neighbours in A, and its sums are one transposed panel: a line for each
  // column. It ignores `c`.
  void (*multiply_rows)(const Product&);
};

// Moves between tensors of one element type and words of its sum type. These
// touch exactly the tensor elements that their arguments name.
struct Movers {
  // Widens a three-dimensional box, outermost loop first.
  void (*copy)(const void* from, const std::array<CopyLoop, 3>& loops,
               Word* to);
  // Widens a matrix, and fills its last vector of columns up with zeros.
  void (*pack)(const void* from, const Scatter& scatter, const Panels& to);
  // Rounds a matrix to nearest, ties to even, and makes every NaN the same.
  // Null for a type that no convolution has as its output.
  void (*store)(const Panels& from, const Scatter& scatter, void* to);
  // to[i] += from[i], in the sum type.
  void (*add)(const Word* from, int64_t count, Word* to);
};

// The operands of an Epilogue, widened. Columns count up to a whole vector.
struct EpilogueArgs {
  Panels sums;
  int64_t lines;
  int64_t columns;
  Panels residual = {};
  // A word for each column, or else a vector for each line.
  const Word* bias = nullptr;
  bool bias_is_by_line = false;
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

struct KernelSet {
  const FormatKernels& kernels_for(OperandFormat format) const {
    return formats[IndexOf(format)];
  }
  const Movers& movers_for(DataType type) const {
    return movers[internal::IndexOf(type)];
  }

  const InstructionSet* instruction_set;
  int32_t lanes;  // The instruction set's.
  std::array<FormatKernels, kOperandFormatCount> formats;
  std::array<Movers, internal::kTypeCount> movers;
  // Works in place, and ignores the epilogue's own pointers.
  void (*apply_epilogue)(const kernels::Epilogue&, const EpilogueArgs&);
  // Makes int16 pairs: puts the low half of each int32 of `high` in the high
  // half of `low`'s. The count is rounded up to a whole vector.
  void (*pair)(const Word* high, int64_t count, Word* low);
  std::array<AxisTransforms, 7> transforms;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_KERNEL_SET_H_
