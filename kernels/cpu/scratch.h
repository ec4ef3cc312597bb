#ifndef KILN_KERNELS_CPU_SCRATCH_H_
#define KILN_KERNELS_CPU_SCRATCH_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// One thread's working memory. Its size does not depend on the problem, and it
// carries nothing from one run to the next.
struct Scratch {
  static constexpr int64_t kWords = int64_t{13} << 18;

  // For a task's buffers. It starts at a huge page, for a caller that can get
  // those.
  alignas(2 << 20) std::array<Word, kWords> words;
  // The tables of a Product.
  std::array<Row, std::max(kMaxBlockRows, kMaxBlockColumns)> rows;
  std::array<Step, kMaxSteps> steps;
  PrefetchList prefetch;
};

// Hands out the words of a scratch from its start, so that a small task touches
// few pages.
class Arena {
 public:
  explicit Arena(Scratch& scratch) : scratch_(&scratch) {}

  // Each buffer starts at a cache line.
  Word* Take(int64_t words) {
    Word* const first = scratch_->words.data() + used_;
    used_ += RoundUp(words, kCacheLineWords);
    KILN_DCHECK(used_ <= Scratch::kWords);
    return first;
  }

 private:
  Scratch* scratch_;
  int64_t used_ = 0;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_SCRATCH_H_
