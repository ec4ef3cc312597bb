// Where a GPU's matrix instructions do not compute as IEEE fp32 would, and how
// a check must allow for that. docs/accuracy.md has the derivations.

#ifndef KILN_BENCH_REFERENCE_MATRIX_ARITHMETIC_H_
#define KILN_BENCH_REFERENCE_MATRIX_ARITHMETIC_H_

#include <cstdint>
#include <span>

#include "kiln/data_type.h"
#include "kiln/plan.h"

namespace kiln::reference {

enum class MatrixArithmetic : uint8_t {
  kIeee,
  // These two change the inputs, and the reference then does the same.
  kFlushesFp16,       // gfx90a takes a subnormal input as zero,
  kRoundsFp16ToBf16,  // unless the plan has Policy::fp16_as_bf16.
  // These two truncate as they add, so that a long sum drifts.
  kRdna3Wmma,  // It is not exact even on small integers.
  kRdna4Wmma,
};

MatrixArithmetic MatrixArithmeticOf(const Plan& plan);

// The value with which an input takes part in a product.
double AsMultiplied(MatrixArithmetic arithmetic, double input);

// ValuesOf(type), each AsMultiplied.
std::span<const float> MultipliedValuesOf(MatrixArithmetic arithmetic,
                                          DataType type);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_MATRIX_ARITHMETIC_H_
