// All that the vector code knows about a family of processors, beyond what
// Highway hides. A port adds a branch here.

#ifndef KILN_KERNELS_CPU_VECTOR_PLATFORM_H_
#define KILN_KERNELS_CPU_VECTOR_PLATFORM_H_

#include "hwy/highway.h"

#if HWY_ARCH_X86
// The inline assembly constraint for a vector register that is read and
// written.
#define KILN_VECTOR_CONSTRAINT "+v"
// Whether Highway converts fp16 with the processor's instructions. On x86 it
// does from AVX2 on, and a newer target has a lower number.
#define KILN_HAS_FP16_CONVERSION (HWY_TARGET <= HWY_AVX2)
// Adds to each int32 of `sum` the four products of a's unsigned bytes and b's
// signed ones. Highway has this only for a target that Cascade Lake cannot run,
// and not at all for AVX-VNNI, which needs the other encoding.
#if HWY_TARGET <= HWY_AVX3
#define KILN_DOT_PRODUCT_INT8(sum, a, b) \
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define KILN_DOT_PRODUCT_INT8(sum, a, b) \
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#endif
#else
#error "The vector code has not been ported to this processor."
#endif

#endif  // KILN_KERNELS_CPU_VECTOR_PLATFORM_H_
