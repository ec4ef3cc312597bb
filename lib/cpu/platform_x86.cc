// platform.h for x86-64.

#include <cpuid.h>
#include <emmintrin.h>
#include <xmmintrin.h>

#include <array>
#include <cstdint>

#include "kernels/cpu/instruction_sets.h"
#include "lib/cpu/platform.h"

namespace kiln::internal {
namespace {

enum Register : uint8_t { kEax, kEbx, kEcx, kEdx };
using Registers = std::array<unsigned, 4>;

// Bits of XCR0: the registers that the operating system saves for each thread.
constexpr unsigned kYmmState = 0x06;
constexpr unsigned kZmmState = kYmmState | 0xe0;

// Where cpuid reports a feature, and the registers that its instructions use.
struct FeatureBit {
  cpu::Features feature;
  unsigned leaf;
  unsigned subleaf;
  Register in;
  unsigned bit;
  unsigned state;
};

// Rows of the same leaf and subleaf are kept together, to ask for each once.
constexpr FeatureBit kFeatureBits[] = {
    {cpu::feature::kAvx, 1, 0, kEcx, bit_AVX, kYmmState},
    {cpu::feature::kFma, 1, 0, kEcx, bit_FMA, kYmmState},
    {cpu::feature::kF16c, 1, 0, kEcx, bit_F16C, kYmmState},
    {cpu::feature::kAvx2, 7, 0, kEbx, bit_AVX2, kYmmState},
    {cpu::feature::kBmi1, 7, 0, kEbx, bit_BMI, 0},
    {cpu::feature::kBmi2, 7, 0, kEbx, bit_BMI2, 0},
    {cpu::feature::kAvx512F, 7, 0, kEbx, bit_AVX512F, kZmmState},
    {cpu::feature::kAvx512Cd, 7, 0, kEbx, bit_AVX512CD, kZmmState},
    {cpu::feature::kAvx512Vl, 7, 0, kEbx, bit_AVX512VL, kZmmState},
    {cpu::feature::kAvx512Dq, 7, 0, kEbx, bit_AVX512DQ, kZmmState},
    {cpu::feature::kAvx512Bw, 7, 0, kEbx, bit_AVX512BW, kZmmState},
    {cpu::feature::kAvx512Vnni, 7, 0, kEcx, bit_AVX512VNNI, kZmmState},
    {cpu::feature::kAvx512Vbmi, 7, 0, kEcx, bit_AVX512VBMI, kZmmState},
    {cpu::feature::kAvx512Vbmi2, 7, 0, kEcx, bit_AVX512VBMI2, kZmmState},
    {cpu::feature::kAvx512Popcnt, 7, 0, kEcx, bit_AVX512VPOPCNTDQ, kZmmState},
    {cpu::feature::kAvx512Bitalg, 7, 0, kEcx, bit_AVX512BITALG, kZmmState},
    {cpu::feature::kGfni, 7, 0, kEcx, bit_GFNI, 0},
    {cpu::feature::kVaes, 7, 0, kEcx, bit_VAES, kYmmState},
    {cpu::feature::kVpclmul, 7, 0, kEcx, bit_VPCLMULQDQ, kYmmState},
    {cpu::feature::kAvxVnni, 7, 1, kEax, bit_AVXVNNI, kYmmState},
    {cpu::feature::kAvx512Bf16, 7, 1, kEax, bit_AVX512BF16, kZmmState},
};

// All zeros if the processor has no such leaf.
Registers Cpuid(unsigned leaf, unsigned subleaf) {
  Registers r = {};
  __get_cpuid_count(leaf, subleaf, &r[kEax], &r[kEbx], &r[kEcx], &r[kEdx]);
  return r;
}

unsigned ReadXcr0() {
  unsigned low = 0;
  unsigned high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

// The compiler's __builtin_cpu_supports would bring in a static initialiser.
cpu::Features DetectFeatures() {
  unsigned leaf = 1;
  unsigned subleaf = 0;
  Registers registers = Cpuid(leaf, subleaf);
  const unsigned state = (registers[kEcx] & bit_OSXSAVE) != 0 ? ReadXcr0() : 0;

  cpu::Features features = 0;
  for (const FeatureBit& row : kFeatureBits) {
    if (row.leaf != leaf || row.subleaf != subleaf) {
      leaf = row.leaf;
      subleaf = row.subleaf;
      registers = Cpuid(leaf, subleaf);
    }
    if ((registers[row.in] & row.bit) != 0 &&
        (state & row.state) == row.state) {
      features |= row.feature;
    }
  }
  if ((features & cpu::feature::kAvx512Bf16) != 0 &&
      Cpuid(0, 0)[kEbx] == signature_AMD_ebx) {
    features |= cpu::feature::kFastBf16;
  }
  return features;
}

void PauseWhileSpinning() { _mm_pause(); }

ScopedDefaultFloatMode::ScopedDefaultFloatMode() : saved_(_mm_getcsr()) {
  _mm_setcsr(_MM_MASK_MASK);
}

ScopedDefaultFloatMode::~ScopedDefaultFloatMode() {
  _mm_setcsr(static_cast<unsigned>(saved_));
}

}  // namespace kiln::internal
