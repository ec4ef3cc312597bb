// The host's view of kernel_list.h.

#ifndef KILN_KERNELS_GPU_KERNELS_H_
#define KILN_KERNELS_GPU_KERNELS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "kernels/check.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernel_list.h"
#include "kernels/gpu/ops/arguments.h"
#include "kernels/gpu/repack/arguments.h"
#include "kernels/gpu/winograd/arguments.h"
#include "kernels/gpu/winograd/shape.h"
#include "kiln/internal/type_table.h"

namespace kiln::gpu {

// One kernel instance.
struct Kernel {
  // The order has no meaning.
  enum class Kind : uint8_t {
    kIgemm,
    kWinograd,
    kDirect,
    kReduce,
    kRepack,
    kSweep,
    kStencil,
  };

  constexpr DataType type() const { return shape.type; }

  // Whether it multiplies A by B, in a loop over K.
  constexpr bool HasMainLoop() const {
    switch (kind) {
      case Kind::kIgemm:
      case Kind::kWinograd:
      case Kind::kDirect:
        return true;
      case Kind::kReduce:
      case Kind::kRepack:
      case Kind::kSweep:
      case Kind::kStencil:
        break;
    }
    return false;
  }

  // Whether the plan of some convolution launches it.
  constexpr bool IsConvolution() const {
    return HasMainLoop() || kind == Kind::kReduce || kind == Kind::kRepack;
  }

  // What a launch must give it.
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
      case Kind::kRepack:
        return {kRepackThreads, 0, sizeof(RepackArguments)};
      case Kind::kSweep:
        return {kOpThreads, kSweepLdsBytes, sizeof(SweepArguments)};
      case Kind::kStencil:
        break;
    }
    return {kOpThreads, kStencilLdsBytes, sizeof(StencilArguments)};
  }

  char name[40];  // Of its symbol. Not a pointer, which would need relocating.
  Kind kind;
  IgemmShape shape;  // The other kinds have only the type.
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

// Where one type's kernels are in kKernels.
struct KernelRange {
  size_t first = 0;
  size_t count = 0;
};

inline constexpr auto kKernelRanges = [] {
  std::array<KernelRange, internal::kTypeCount> ranges = {};
  for (size_t i = 0; i < kKernelCount; ++i) {
    KernelRange& range = ranges[internal::IndexOf(kKernels[i].type())];
    if (range.count++ == 0) range.first = i;
  }
  return ranges;
}();

constexpr bool HasCodeObject(DataType type) {
  return internal::InfoOf(type).is_operand || type == kAnyType;
}

// In the order of the list.
constexpr std::span<const Kernel> KernelsOf(DataType type) {
  const KernelRange range = kKernelRanges[internal::IndexOf(type)];
  return {kKernels + range.first, range.count};
}

static_assert(
    std::ranges::all_of(internal::kTypes,
                        [](const internal::TypeInfo& info) {
                          const std::span<const Kernel> own =
                              KernelsOf(info.type);
                          return own.empty() != HasCodeObject(info.type) &&
                                 std::ranges::count(own, info.type,
                                                    &Kernel::type) ==
                                     std::ssize(own);
                        }),
    "kernel_list.h must list the kernels of each operand type, together");

constexpr bool HasKernel(DataType type, Kernel::Kind kind) {
  return std::ranges::count(KernelsOf(type), kind, &Kernel::kind) > 0;
}

static_assert(
    std::ranges::all_of(internal::kTypes,
                        [](const internal::TypeInfo& info) {
                          return !info.is_operand ||
                                 (HasKernel(info.type, Kernel::Kind::kDirect) &&
                                  HasKernel(info.type, Kernel::Kind::kReduce) &&
                                  HasKernel(info.type, Kernel::Kind::kRepack));
                        }),
    "each operand type needs the kernels direct, reduce and repack");

// The first of its kind, which the type must have.
inline const Kernel& FindKernel(DataType type, Kernel::Kind kind) {
  const std::span<const Kernel> own = KernelsOf(type);
  const auto found = std::ranges::find(own, kind, &Kernel::kind);
  KILN_DCHECK(found != own.end());
  return *found;
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_KERNELS_H_
