// Every kernel instance, listed once. The code objects, the solvers, the
// simulator, the tests and the benchmarks all expand this list.
//
// KILN_KERNELS_<type>(IGEMM, WINOGRAD, OTHER) calls
//   IGEMM(type, rows, columns, A's load, B's load)
//   WINOGRAD(type, outputs along a tile, taps along a piece, variant)
//   OTHER(type, name, class template)
//
// The words become the kernel's symbol, as in igemm_fp16_128x64_depth_outer.
// The loads `depth`, `outer` and `gather` are Load's kAlongK, kOuter and
// kGather. Dense layouts need these pairs of loads:
//
//                         forward        backward data   backward weights
//   channels last         depth, depth   depth, outer    outer, outer
//   channels first, 1x1   outer, depth   outer, outer    depth, depth
//     larger filter       outer, depth   outer, gather   depth, depth
//     strided             gather, depth  outer, gather   gather, depth
//
// For a given tile, the gpu_igemm solver takes the first pair of loads that the
// layout and the configuration allow. So the order matters, and each tile ends
// with two gathers, which suit any layout. The exceptions are the large tiles,
// of 256 rows (igemm/shape.h).
//
// A new type needs its KILN_KERNELS_<type>, a line in KILN_KERNELS and a
// KILN_TYPE_<type> here, an Element in elements.h, and its name in
// code_objects.bzl.

#ifndef KILN_KERNELS_GPU_KERNEL_LIST_H_
#define KILN_KERNELS_GPU_KERNEL_LIST_H_

#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/winograd/shape.h"

// clang-format off
#define KILN_WIDE_LOADS(IGEMM, ...) \
  IGEMM(__VA_ARGS__, depth, depth)  \
  IGEMM(__VA_ARGS__, depth, outer)  \
  IGEMM(__VA_ARGS__, outer, depth)  \
  IGEMM(__VA_ARGS__, outer, outer)

#define KILN_DENSE_LOADS(IGEMM, ...)  \
  KILN_WIDE_LOADS(IGEMM, __VA_ARGS__) \
  IGEMM(__VA_ARGS__, outer, gather)   \
  IGEMM(__VA_ARGS__, gather, depth)   \
  IGEMM(__VA_ARGS__, gather, gather)

#define KILN_ALL_LOADS(IGEMM, ...)    \
  KILN_WIDE_LOADS(IGEMM, __VA_ARGS__) \
  IGEMM(__VA_ARGS__, depth, gather)   \
  IGEMM(__VA_ARGS__, outer, gather)   \
  IGEMM(__VA_ARGS__, gather, depth)   \
  IGEMM(__VA_ARGS__, gather, outer)   \
  IGEMM(__VA_ARGS__, gather, gather)

#define KILN_FLOAT_OTHERS(WINOGRAD, OTHER, type) \
  WINOGRAD(type, 2, 3, plain) \
  WINOGRAD(type, 3, 2, plain) \
  WINOGRAD(type, 2, 3, large) \
  WINOGRAD(type, 3, 2, large) \
  OTHER(type, direct, Direct) \
  OTHER(type, reduce, Reduce) \
  OTHER(type, repack, Repack)

#define KILN_16_BIT_KERNELS(IGEMM, WINOGRAD, OTHER, type) \
  IGEMM(type, 256, 256, depth, depth)            \
  IGEMM(type, 256, 128, depth, depth)            \
  IGEMM(type, 256, 64, depth, depth)             \
  KILN_DENSE_LOADS(IGEMM, type, 128, 256)        \
  KILN_DENSE_LOADS(IGEMM, type, 128, 128)        \
  KILN_DENSE_LOADS(IGEMM, type, 128, 64)         \
  KILN_WIDE_LOADS(IGEMM, type, 64, 128)          \
  IGEMM(type, 64, 128, gather, gather)           \
  KILN_DENSE_LOADS(IGEMM, type, 128, 32)         \
  KILN_ALL_LOADS(IGEMM, type, 64, 64)            \
  IGEMM(type, 64, 16, depth, depth)              \
  IGEMM(type, 64, 16, outer, depth)              \
  IGEMM(type, 64, 16, outer, gather)             \
  IGEMM(type, 64, 16, gather, gather)            \
  KILN_DENSE_LOADS(IGEMM, type, 32, 32)          \
  IGEMM(type, 16, 16, gather, gather)            \
  WINOGRAD(type, 2, 3, rounded)                  \
  WINOGRAD(type, 2, 3, rounded_pairs)            \
  KILN_FLOAT_OTHERS(WINOGRAD, OTHER, type)

#define KILN_KERNELS_fp16(IGEMM, WINOGRAD, OTHER) KILN_16_BIT_KERNELS(IGEMM, WINOGRAD, OTHER, fp16)
#define KILN_KERNELS_bf16(IGEMM, WINOGRAD, OTHER) KILN_16_BIT_KERNELS(IGEMM, WINOGRAD, OTHER, bf16)

#define KILN_KERNELS_fp32(IGEMM, WINOGRAD, OTHER) \
  IGEMM(fp32, 256, 128, depth, depth)     \
  IGEMM(fp32, 256, 64, depth, depth)      \
  KILN_DENSE_LOADS(IGEMM, fp32, 128, 128) \
  KILN_DENSE_LOADS(IGEMM, fp32, 128, 32)  \
  KILN_ALL_LOADS(IGEMM, fp32, 64, 64)     \
  IGEMM(fp32, 64, 16, depth, depth)       \
  IGEMM(fp32, 64, 16, outer, depth)       \
  IGEMM(fp32, 64, 16, outer, gather)      \
  IGEMM(fp32, 64, 16, gather, gather)     \
  KILN_DENSE_LOADS(IGEMM, fp32, 32, 32)   \
  IGEMM(fp32, 16, 16, gather, gather)     \
  KILN_FLOAT_OTHERS(WINOGRAD, OTHER, fp32)

#define KILN_KERNELS_int8(IGEMM, WINOGRAD, OTHER) \
  IGEMM(int8, 256, 128, depth, depth)    \
  IGEMM(int8, 128, 128, depth, depth)    \
  IGEMM(int8, 128, 128, outer, depth)    \
  IGEMM(int8, 128, 128, gather, gather)  \
  IGEMM(int8, 64, 64, depth, depth)      \
  IGEMM(int8, 64, 64, depth, outer)      \
  IGEMM(int8, 64, 64, outer, depth)      \
  IGEMM(int8, 64, 64, gather, depth)     \
  IGEMM(int8, 64, 64, gather, gather)    \
  IGEMM(int8, 64, 16, gather, gather)    \
  OTHER(int8, direct, Direct)            \
  OTHER(int8, reduce, Reduce)            \
  OTHER(int8, repack, Repack)

// These take their types at run time, and every build has them.
#define KILN_KERNELS_any(IGEMM, WINOGRAD, OTHER) \
  OTHER(any, sweep, Sweep)                \
  OTHER(any, stencil, Stencil)

#define KILN_KERNELS(IGEMM, WINOGRAD, OTHER) \
  KILN_KERNELS_fp32(IGEMM, WINOGRAD, OTHER) \
  KILN_KERNELS_fp16(IGEMM, WINOGRAD, OTHER) \
  KILN_KERNELS_bf16(IGEMM, WINOGRAD, OTHER) \
  KILN_KERNELS_int8(IGEMM, WINOGRAD, OTHER) \
  KILN_KERNELS_any(IGEMM, WINOGRAD, OTHER)

// For a type that is itself a macro.
#define KILN_KERNELS_OF(type, ...) KILN_KERNELS_OF_EXPANDED(type, __VA_ARGS__)
#define KILN_KERNELS_OF_EXPANDED(type, ...) KILN_KERNELS_##type(__VA_ARGS__)

// From the list's words to C++.
#define KILN_TYPE_fp32 ::kiln::DataType::kFp32
#define KILN_TYPE_fp16 ::kiln::DataType::kFp16
#define KILN_TYPE_bf16 ::kiln::DataType::kBf16
#define KILN_TYPE_int8 ::kiln::DataType::kInt8
#define KILN_TYPE_any ::kiln::gpu::kAnyType
#define KILN_LOAD_gather ::kiln::gpu::Load::kGather
#define KILN_LOAD_depth ::kiln::gpu::Load::kAlongK
#define KILN_LOAD_outer ::kiln::gpu::Load::kOuter
#define KILN_VARIANT_plain ::kiln::gpu::Transforms::kFp32, false
#define KILN_VARIANT_large ::kiln::gpu::Transforms::kFp32, true
#define KILN_VARIANT_rounded ::kiln::gpu::Transforms::kRounded, false
#define KILN_VARIANT_rounded_pairs ::kiln::gpu::Transforms::kRoundedPairs, false

#define KILN_IGEMM_SHAPE(type, rows, columns, a, b) \
  ::kiln::gpu::IgemmShape{KILN_TYPE_##type, rows, columns, KILN_LOAD_##a, KILN_LOAD_##b}
#define KILN_IGEMM_NAME(type, rows, columns, a, b) \
  igemm_##type##_##rows##x##columns##_##a##_##b
#define KILN_WINOGRAD_SHAPE(type, outputs, taps, variant) \
  ::kiln::gpu::WinogradShape{KILN_TYPE_##type, outputs, KILN_VARIANT_##variant}
#define KILN_WINOGRAD_NAME(type, outputs, taps, variant) \
  winograd_##type##_f##outputs##x##taps##_##variant
#define KILN_OTHER_NAME(type, name) name##_##type
#define KILN_QUOTE(name) KILN_QUOTE_EXPANDED(name)
#define KILN_QUOTE_EXPANDED(name) #name
// clang-format on

#endif  // KILN_KERNELS_GPU_KERNEL_LIST_H_
