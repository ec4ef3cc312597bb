// The vector code of one instruction set, as a table of functions.
//
// Everything that is not behind these pointers is baseline x86-64, so a table
// can be read, and planned with, on any machine.

#ifndef KILN_KERNELS_CPU_KERNEL_SET_H_
#define KILN_KERNELS_CPU_KERNEL_SET_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/epilogue.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {

using internal::IsFloat;
using internal::SizeOf;
using internal::SumType;

// Storage for one value of a sum type. Only the kernels look inside.
struct Word {
  alignas(4) std::array<std::byte, 4> bytes;
};

// A matrix of words in column panels: (line, column) lies at
//   words[column / width * stride + line * width + column % width].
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

// Addresses whose cache lines are to be fetched, from `next` to `end`. More
// follow, as many as the deepest block has steps, of a line that is in the
// cache anyway.
struct LineQueue {
  static constexpr int kPaceBits = 20;

  [[gnu::always_inline]] static void Fetch(uintptr_t line) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never read.
    __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
  }

  // The lines that are due during this many multiply-adds, but at most `most`.
  std::span<const uintptr_t> Take(int64_t products, int64_t most) {
    const int64_t count =
        std::min({(products * pace >> kPaceBits) + 1, most, end - next});
    return {std::exchange(next, next + count), static_cast<size_t>(count)};
  }

  const uintptr_t* next;
  const uintptr_t* end;
  int64_t pace = 0;  // Lines for each 2^kPaceBits multiply-adds.
};

// sums(i, j) = [sums(i, j) +] sum over k of a(i, k) * b(k, j), where a(i, k) is
// a[row_offsets[i] + k_offsets[k]].
//
// The sum over k starts from zero and takes k in order, whatever the tile or
// the vector width. Both panel widths are the tile's. Their columns are read
// and written up to the next whole vector.
//
// For int32 sums, a word of A or B holds two int16, and its product is the sum
// of their two.
struct Product {
  const Word* a;
  const int64_t* row_offsets;
  const int64_t* k_offsets;
  Panels b;
  Panels sums;
  int64_t rows;
  int64_t columns;
  int64_t k;
  bool accumulate;
  LineQueue* lookahead;  // Each step of each tile fetches a line of it.
  // If not null, the results go to c[c_offsets[i] + j] instead, as `store`
  // would put them.
  Word* c = nullptr;
  const int64_t* c_offsets = nullptr;
};

// The same where each column has an A of its own, for a line of rows:
//
//   sums(i, j) = [sums(i, j) +] sum over the runs, and over k < steps, of
//       a[a_first + a_offset + i * a_row_step + k * a_step + j] *
//       b(0, j)[b_first + b_offset + k * b_step]
//
// A line of `sums` is `sum_step` words after the last, and its NaNs are as
// `store` leaves them. So it may be C itself, and likewise `b` may be B.
struct Slide {
  struct Run {
    int64_t a_offset;
    int64_t b_offset;
  };

  Panels b;
  Panels sums;
  int64_t columns;
  bool accumulate;
  LineQueue* lookahead;
  const Word* a = nullptr;
  std::span<const Run> runs = {};
  int64_t rows = 0;
  int64_t steps = 0;
  int64_t a_first = 0;
  int64_t a_row_step = 0;
  int64_t a_step = 0;
  int64_t b_first = 0;
  int64_t b_step = 0;
  int64_t sum_step = 0;
};

// A register tile.
struct Tile {
  int32_t rows;
  int32_t columns;
  void (*multiply_fp32)(const Product&);
  void (*multiply_int32)(const Product&);
  // For panels of its width.
  void (*slide_fp32)(const Slide&);
  void (*slide_int32)(const Slide&);
};

// Moves between tensors of one element type and words. These touch exactly the
// tensor elements that their arguments name.
struct Movers {
  // Widens a three-dimensional box, outermost loop first.
  void (*copy)(const void* from, const std::array<CopyLoop, 3>& loops,
               Word* to);
  // Widens a matrix, and fills its last vector of columns up with zeros.
  void (*pack)(const void* from, const Scatter& scatter, const Panels& to);
  // Rounds a matrix to nearest, ties to even, and makes every NaN the same.
  // Null for int8.
  void (*store)(const Panels& from, const Scatter& scatter, void* to);
  // to[i] += from[i], in the sum type.
  void (*add)(const Word* from, int64_t count, Word* to);
};

// The operands of an Epilogue, widened. Columns count up to a whole vector.
struct Finishing {
  Panels sums;
  int64_t lines;
  int64_t columns;
  Panels residual = {};
  // A word for each column, or else a vector for each line.
  const Word* bias = nullptr;
  bool bias_is_by_line = false;
};

// Some lines of values, each value a run of words. Value i of a line is at
//   from[line * from_line + i * from_step] + from_shift,
// and likewise for `to`. Runs count up to a whole vector.
struct Lines {
  const Word* const* from;
  int64_t from_line;
  int64_t from_step;
  int64_t from_shift;
  Word* const* to;
  int64_t to_line;
  int64_t to_step;
  int64_t to_shift;
  int64_t count;
  int64_t words;
};

// Winograd's F(m, r) along one axis, in fp32, with m + r - 1 points. One point
// only copies.
struct Transforms {
  int32_t point_count;
  int32_t tap_count;
  void (*inputs)(const Lines&);   // From as many inputs as points.
  void (*taps)(const Lines&);     // From r taps.
  void (*outputs)(const Lines&);  // To m outputs.
};

struct KernelSet {
  const Movers& movers_for(DataType type) const {
    return movers[internal::IndexOf(type)];
  }

  int32_t lanes;  // Words in a vector.
  std::span<const Tile> tiles;
  // A Product with rows in the lanes. Each of its rows stands for a vector of
  // neighbours in A, and its sums are one transposed panel: a line for each
  // column. It ignores `c`.
  void (*multiply_rows_fp32)(const Product&);
  void (*multiply_rows_int32)(const Product&);
  std::array<Movers, internal::kTypeCount> movers;
  // Works in place, and ignores the epilogue's own pointers.
  void (*finish)(const kernels::Epilogue&, const Finishing&);
  // Puts the low half of each int32 of `high` in the high half of `low`'s. The
  // count is rounded up to a whole vector.
  void (*pair)(const Word* high, int64_t count, Word* low);
  std::array<Transforms, 7> transforms;
};

const KernelSet& PortableKernels();
const KernelSet& Avx2Kernels();
const KernelSet& Avx512Kernels();

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_KERNEL_SET_H_
