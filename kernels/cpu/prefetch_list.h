// The cache lines that the next blocks will copy or store.
//
// Copies wait for memory, and the multiply for nothing. So the multiply
// prefetches these cache lines as it goes, and the copies then find them in L2.

#ifndef KILN_KERNELS_CPU_PREFETCH_LIST_H_
#define KILN_KERNELS_CPU_PREFETCH_LIST_H_

#include <array>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

class PrefetchList {
 public:
  // Forgets the addresses that were not prefetched. Call it before all else.
  void Clear() { listed_ = 0; }

  // Adds an address in each cache line of a box of a tensor, repeated for each
  // of `columns`, as far as there is room.
  void Add(DataType type, const void* tensor, const Box& box,
           const PerAxis& strides, int64_t columns = 1,
           int64_t column_stride = 0);

  // Spreads the addresses over a block of `products` multiply-adds and `k`
  // values of k. The result lasts until the next call of any kind.
  PrefetchQueue* Queue(int64_t k, int64_t products);

 private:
  static constexpr int64_t kCapacity = int64_t{8} * 1024;

  int64_t listed_;
  PrefetchQueue queue_;
  std::array<uintptr_t, kCapacity + kMaxScatterLines> addresses_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_PREFETCH_LIST_H_
