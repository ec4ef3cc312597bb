// The host's view of kernel_list.h.

#ifndef KILN_KERNELS_GPU_KERNELS_H_
#define KILN_KERNELS_GPU_KERNELS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm_arguments.h"
#include "kernels/gpu/igemm_shape.h"
#include "kernels/gpu/kernel_list.h"

namespace kiln::gpu {

struct Kernel {
  enum class Kind : uint8_t { kIgemm, kReduce };

  constexpr Element element() const { return shape.element; }
  constexpr int Threads(Family family) const {
    return kind == Kind::kIgemm ? shape.Threads(family) : kReduceThreads;
  }
  constexpr int LdsBytes(Family family) const {
    return kind == Kind::kIgemm ? shape.LdsBytes(family) : 0;
  }

  char name[40];  // Of its symbol. Not a pointer, which would need relocating.
  Kind kind;
  IgemmShape shape;  // A reduction has only the element.
  size_t argument_bytes = sizeof(IgemmArguments);
};

#define KILN_IGEMM(...)                                            \
  {KILN_QUOTE(KILN_IGEMM_NAME(__VA_ARGS__)), Kernel::Kind::kIgemm, \
   KILN_IGEMM_SHAPE(__VA_ARGS__)},
#define KILN_REDUCE(type)                                     \
  {KILN_QUOTE(KILN_REDUCE_NAME(type)), Kernel::Kind::kReduce, \
   KILN_IGEMM_SHAPE(type, 0, 0, gather, gather)},
inline constexpr Kernel kKernels[] = {KILN_KERNELS(KILN_IGEMM, KILN_REDUCE)};
#undef KILN_REDUCE
#undef KILN_IGEMM

inline constexpr size_t kKernelCount = std::size(kKernels);

// The list is in the order of Element.
inline std::span<const Kernel> KernelsOf(Element element) {
  return std::ranges::equal_range(kKernels, element, {}, &Kernel::element);
}
static_assert(std::ranges::is_sorted(kKernels, {}, &Kernel::element));

inline const Kernel& ReductionOf(Element element) {
  return *std::ranges::find(KernelsOf(element), Kernel::Kind::kReduce,
                            &Kernel::kind);
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_KERNELS_H_
