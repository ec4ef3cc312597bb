// The cache lines that the next blocks will copy or store.
//
// Copies wait for memory, and the multiply for nothing. So the multiply
// prefetches these cache lines as it goes, and the copies then find them in L2.

#ifndef KILN_KERNELS_CPU_PREFETCH_LIST_H_
#define KILN_KERNELS_CPU_PREFETCH_LIST_H_

#include <array>
#include <cstdint>

#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

class PrefetchList {
 public:
  // Listing has a cost. A smaller tensor is likely to be in a cache, where the
  // processor's own prefetching is enough.
  static bool PaysFor(int64_t elements, DataType type) {
    return elements > (int64_t{6} << 20) / SizeOf(type);
  }

  // Forgets the addresses that were not prefetched. Call it before all else.
  void Clear() { listed_ = 0; }

  // Adds an address in each cache line of a box, as far as there is room. The
  // loops' word strides play no part.
  void Add(Elements elements, const CopyLoops& box);

  // Spreads the addresses over a block of `products` multiply-adds of vectors,
  // whose sums have at most `steps`. The result lasts until the next call of
  // any kind.
  PrefetchQueue* Queue(int64_t steps, int64_t products);

 private:
  static constexpr int64_t kCapacity = int64_t{8} * 1024;

  int64_t listed_;
  PrefetchQueue queue_;
  std::array<uintptr_t, kCapacity + kMaxSteps> addresses_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_PREFETCH_LIST_H_
