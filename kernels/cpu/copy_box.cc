#include "kernels/cpu/copy_box.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

void CopyBox(const KernelSet& kernels, DataType type, const std::byte* from,
             const CopyLoops& given, Word* to) {
  // Drop the loops of one pass, and join those that continue each other. What
  // is left is at the end of `loops`, from `slowest` on.
  CopyLoops loops;
  size_t slowest = loops.size();
  for (size_t rank = given.size(); rank-- > 0;) {
    const CopyLoop& loop = given[rank];
    if (loop.count == 1) continue;
    if (slowest < loops.size() &&
        loop.from_stride == loops[slowest].count * loops[slowest].from_stride &&
        loop.to_stride == loops[slowest].count * loops[slowest].to_stride) {
      loops[slowest].count *= loop.count;
    } else {
      loops[--slowest] = loop;
    }
  }

  // The mover takes the last three loops, and these are left to this function.
  auto& [first, second, third, outer, middle, inner] = loops;
  // Make `inner` the loop that follows the tensor's memory. If another then is
  // contiguous in the words, the mover transposes the two in registers.
  if (inner.from_stride != 1) {
    for (size_t rank = slowest; rank + 2 < loops.size(); ++rank) {
      if (loops[rank].from_stride == 1) std::swap(loops[rank], middle);
    }
  }
  if (middle.count > 1 && middle.from_stride < inner.from_stride) {
    std::swap(middle, inner);
  }

  const Movers& movers = kernels.movers_for(type);
  const int64_t element_size = SizeOf(type);
  for (int64_t i = 0; i < first.count; ++i) {
    for (int64_t j = 0; j < second.count; ++j) {
      for (int64_t k = 0; k < third.count; ++k) {
        const int64_t source = i * first.from_stride + j * second.from_stride +
                               k * third.from_stride;
        const int64_t target =
            i * first.to_stride + j * second.to_stride + k * third.to_stride;
        movers.copy(from + source * element_size, {outer, middle, inner},
                    to + target);
      }
    }
  }
}

}  // namespace kiln::cpu
