// The host's view of kernel_list.h.

#ifndef KILN_KERNELS_GPU_KERNELS_H_
#define KILN_KERNELS_GPU_KERNELS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernel_list.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"

namespace kiln::gpu {

struct Kernel {
  enum class Kind : uint8_t {
    kIgemm,
    kWinograd,
    kDirect,
    kReduce,
    kPointwise,
    kChannelSum,
  };

  constexpr DataType type() const { return shape.type; }
  constexpr bool IsConvolution() const { return kind <= Kind::kReduce; }

  struct Needs {
    int threads;
    int lds_bytes;
    size_t argument_bytes;
  };
  constexpr Needs NeedsOn(Family family) const {
    switch (kind) {
      case Kind::kIgemm:
        return {shape.Threads(family), shape.LdsBytes(family),
                sizeof(IgemmArguments)};
      case Kind::kWinograd:
        return {winograd.Threads(family), winograd.LdsBytes(family),
                sizeof(WinogradArguments)};
      case Kind::kDirect:
        return {kDirectThreads, kDirectLdsBytes, sizeof(DirectArguments)};
      case Kind::kReduce:
        return {kReduceThreads, 0, sizeof(IgemmArguments)};
      case Kind::kPointwise:
        return {kPointwiseThreads, 0, sizeof(PointwiseArguments)};
      case Kind::kChannelSum:
        break;
    }
    return {kPointwiseThreads, 4 * kPointwiseThreads,
            sizeof(ChannelSumArguments)};
  }

  char name[40];  // Of its symbol. Not a pointer, which would need relocating.
  Kind kind;
  IgemmShape shape;  // The other kinds have only the element.
  WinogradShape winograd = {};
};

#define KILN_IGEMM(...)                                            \
  {KILN_QUOTE(KILN_IGEMM_NAME(__VA_ARGS__)), Kernel::Kind::kIgemm, \
   KILN_IGEMM_SHAPE(__VA_ARGS__)},
#define KILN_WINOGRAD(type, ...)                                               \
  {KILN_QUOTE(KILN_WINOGRAD_NAME(type, __VA_ARGS__)), Kernel::Kind::kWinograd, \
   KILN_IGEMM_SHAPE(type, 0, 0, gather, gather),                               \
   KILN_WINOGRAD_SHAPE(type, __VA_ARGS__)},
#define KILN_OTHER(type, name, Class)                               \
  {KILN_QUOTE(KILN_OTHER_NAME(type, name)), Kernel::Kind::k##Class, \
   KILN_IGEMM_SHAPE(type, 0, 0, gather, gather)},
inline constexpr Kernel kKernels[] = {
    KILN_KERNELS(KILN_IGEMM, KILN_WINOGRAD, KILN_OTHER)};
#undef KILN_OTHER
#undef KILN_WINOGRAD
#undef KILN_IGEMM

inline constexpr size_t kKernelCount = std::size(kKernels);

// The list is in the order of DataType.
inline std::span<const Kernel> KernelsOf(DataType type) {
  return std::ranges::equal_range(kKernels, type, {}, &Kernel::type);
}
static_assert(std::ranges::is_sorted(kKernels, {}, &Kernel::type));

// The first of its kind, which the type must have.
inline const Kernel& FindKernel(DataType type, Kernel::Kind kind) {
  return *std::ranges::find(KernelsOf(type), kind, &Kernel::kind);
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_KERNELS_H_
