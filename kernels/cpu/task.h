// One thread's share of a Correlation, as every blocked kernel takes it.

#ifndef KILN_KERNELS_CPU_TASK_H_
#define KILN_KERNELS_CPU_TASK_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

inline constexpr int64_t kMaxBlockRows = 384;
inline constexpr int64_t kMaxBlockK = kMaxScatterLines;
inline constexpr int64_t kMaxTaskColumns = kMaxOutputColumns;

// The micro-kernel, and upper bounds on the size of a block. FitSizes gives a
// block's shape.
struct Blocking {
  OperandFormat format;
  Tile tile;
  int64_t rows;
  int64_t k;
  bool across_rows = false;  // The implicit GEMM has rows in its lanes.
};

// What the lanes of a vector hold.
enum class InLanes : uint8_t { kColumns, kRows, kGroups };

constexpr InLanes InLanesOf(const Correlation& correlation,
                            const Blocking& blocking) {
  if (blocking.across_rows) return InLanes::kRows;
  return correlation.columns_are_groups() ? InLanes::kGroups
                                          : InLanes::kColumns;
}

struct Operands {
  DataType input;  // Of A and B.
  const std::byte* a;
  const std::byte* b;
  Output output;
  // If not null, each block of B is here as the multiply reads it, and `b` is
  // not used. Only the calls that prepare it write there.
  Word* prepared = nullptr;
};

// The blocks of K from `begin` up to `end`.
struct BlockRange {
  int64_t count() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

// A box of C, and which of `slices` consecutive parts of the sum to put there.
// Its first column is a multiple of the tile's.
struct Task {
  // Its share of K's blocks. Three slices take 3, 2 and 2 of 7 blocks. A slice
  // is empty if there are too few.
  BlockRange SliceOf(int64_t blocks) const {
    const auto begin = [&](int64_t i) {
      return blocks / slices * i + std::min(i, blocks % slices);
    };
    return {begin(slice), begin(slice + 1)};
  }

  Box rows;
  int64_t first_column;
  int64_t columns;
  int64_t slice;
  int64_t slices;
};

// A pitch of an even number of cache lines would use only some of a cache's
// sets, so this adds one to it.
constexpr int64_t PadToOddCacheLines(int64_t words) {
  return words % (2 * kCacheLineWords) == 0 ? words + kCacheLineWords : words;
}

inline Panels MakePanels(Word* words, int64_t lines, int64_t width) {
  return {words, width, PadToOddCacheLines(lines * width)};
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_TASK_H_
