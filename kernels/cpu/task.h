// One thread's share of a Correlation, as every blocked kernel takes it.

#ifndef KILN_KERNELS_CPU_TASK_H_
#define KILN_KERNELS_CPU_TASK_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

inline constexpr int64_t kMaxBlockRows = 384;
inline constexpr int64_t kMaxBlockColumns = 384;
inline constexpr int64_t kMaxBlockK = kMaxSteps;

// Like a row and a k, a column has five parts: a group, one of that group's
// columns, and on D, H and W a phase, if phases are folded (igemm/gemm.h).
inline constexpr size_t kGroupAxis = 0;
inline constexpr size_t kColumnAxis = 1;

// The micro-kernel, and upper bounds on the size of a block.
struct Blocking {
  Tile tile;
  int64_t rows;
  int64_t columns;
  int64_t k;
};

struct Operands {
  Elements a;
  Elements b;
  Output output;
  // If not null, each block of B is here as the multiply reads it, and `b` is
  // not used. Only the calls that prepare it write there.
  Word* prepared = nullptr;
};

// A box of C, and which of `slices` consecutive parts of the sum to put there.
// With columns in the lanes, its first column is a multiple of `tile.columns`.
// With joined pixels, it has all the groups.
struct Task {
  // Its share of K's blocks. Three slices take 3, 2 and 2 of 7 blocks. A slice
  // is empty if there are too few.
  Range SliceOf(int64_t blocks) const {
    const auto begin = [&](int64_t i) {
      return blocks / slices * i + std::min(i, blocks % slices);
    };
    return {begin(slice), begin(slice + 1)};
  }

  Box rows;
  Box columns;
  int64_t slice;
  int64_t slices;
};

// A pitch of an even number of cache lines would use only some of a cache's
// sets, so this adds one to it.
constexpr int64_t PadToOddCacheLines(int64_t words) {
  return words % (2 * kCacheLineWords) == 0 ? words + kCacheLineWords : words;
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_TASK_H_
