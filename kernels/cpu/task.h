// One thread's share of a Correlation, as every blocked kernel takes it.

#ifndef KILN_KERNELS_CPU_TASK_H_
#define KILN_KERNELS_CPU_TASK_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

inline constexpr int64_t kMaxBlockRows = 384;
inline constexpr int64_t kMaxBlockK = kMaxScatterLines;
// A multiple of every tile's columns.
inline constexpr int64_t kMaxTaskColumns = kMaxOutputColumns;

// Upper bounds on the size of a block; FitSizes gives its shape.
struct Blocking {
  const Tile* tile;
  int64_t rows;
  int64_t k;
  bool across_rows = false;  // The implicit GEMM has rows in its lanes.
};

struct Operands {
  DataType input;  // Of A and B.
  const std::byte* a;
  const std::byte* b;
  Output output;
  // If not null, each block of B's depth is here as the multiply reads it. Only
  // the calls that prepare it write there.
  Word* prepared = nullptr;
};

// A box of C, and which of `slices` consecutive parts of the sum to put there.
// Its first column is a multiple of the tile's.
struct Task {
  // The first of its blocks of depth, and the end.
  std::pair<int64_t, int64_t> SliceOf(int64_t blocks) const {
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
// sets.
constexpr int64_t OddLines(int64_t words) {
  return words % 32 == 0 ? words + 16 : words;
}

inline Panels MakePanels(Word* words, int64_t lines, int64_t width) {
  return {words, width, OddLines(lines * width)};
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_TASK_H_
