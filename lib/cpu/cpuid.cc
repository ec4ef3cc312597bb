#include "lib/cpu/cpuid.h"

#include <cpuid.h>

#include "kiln/target.h"

namespace kiln::internal {
namespace {

bool HasAll(unsigned bits, unsigned wanted) {
  return (bits & wanted) == wanted;
}

// The compiler's __builtin_cpu_supports would bring in a static initialiser.
// The features are those that Highway compiles each target with.
InstructionSet Detect() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 ||
      !HasAll(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
      __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) {
    return InstructionSet::kPortable;
  }
  unsigned saved_state = 0;
  asm volatile("xgetbv" : "=a"(saved_state), "=d"(edx) : "c"(0));
  constexpr unsigned kXmmAndYmm = 0x06;
  constexpr unsigned kMasksAndZmm = 0xe0;
  if (!HasAll(saved_state, kXmmAndYmm) ||
      !HasAll(ebx, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return InstructionSet::kPortable;
  }
  const bool has_avx512 =
      HasAll(saved_state, kMasksAndZmm) &&
      HasAll(ebx, bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ |
                      bit_AVX512BW);
  return has_avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
}

}  // namespace

InstructionSet WidestInstructionSet() {
  // Asked once: in a virtual machine, cpuid traps and takes microseconds.
  static const InstructionSet kWidest = Detect();
  return kWidest;
}

}  // namespace kiln::internal
