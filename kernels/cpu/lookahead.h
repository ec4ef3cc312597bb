// The cache lines that the next blocks will copy or store.
//
// Copies wait for memory, and the multiply for nothing. So the multiply fetches
// these lines as it goes, and the copies then find them in L2.

#ifndef KILN_KERNELS_CPU_LOOKAHEAD_H_
#define KILN_KERNELS_CPU_LOOKAHEAD_H_

#include <array>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

class Lookahead {
 public:
  // Forgets the lines that were not fetched. Call it before all else.
  void Clear() { listed_ = 0; }

  // Adds a box of a tensor, by `columns`, as far as there is room.
  void Add(DataType type, const void* tensor, const Box& box,
           const PerAxis& strides, int64_t columns = 1,
           int64_t column_stride = 0);

  // For a block of this depth and this many multiply-adds, which they are
  // spread over. It lasts until the next call of any kind.
  LineQueue* Queue(int64_t k, int64_t products);

 private:
  static constexpr int64_t kCapacity = int64_t{8} * 1024;

  int64_t listed_;
  LineQueue queue_;
  std::array<uintptr_t, kCapacity + kMaxScatterLines> lines_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_LOOKAHEAD_H_
