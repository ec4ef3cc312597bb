#include "bench/reference/matrix_arithmetic.h"

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/reference/elements.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kiln/data_type.h"
#include "kiln/internal/choice.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/dispatch/solver.h"

namespace kiln::reference {
namespace {

using enum MatrixArithmetic;

template <MatrixArithmetic kArithmetic>
std::span<const float> MultipliedFp16Values() {
  static const std::vector<float> kValues = [] {
    std::vector<float> values;
    for (const float value : ValuesOf(DataType::kFp16)) {
      values.push_back(static_cast<float>(AsMultiplied(kArithmetic, value)));
    }
    return values;
  }();
  return kValues;
}

}  // namespace

MatrixArithmetic MatrixArithmeticOf(const Plan& plan) {
  const DataType type = plan.problem().x().type();
  const internal::Choice& choice = internal::Access::ChoiceOf(plan);
  const auto& traits = choice.solver->traits();
  const bool is_gemm = traits.algorithm == internal::Algorithm::kImplicitGemm;
  const bool multiplies_16_bit_floats =
      (type == DataType::kFp16 || type == DataType::kBf16) &&
      (is_gemm || traits.winograd == Winograd::kRoundedTransforms);
  if (!plan.target().is_gpu() || !multiplies_16_bit_floats) return kIeee;

  const gpu::Family family = internal::Access::GpuOf(plan.target()).family;
  if (family == gpu::Family::kRdna3) return kRdna3Wmma;
  if (family == gpu::Family::kRdna4) return kRdna4Wmma;
  // Rounded Winograd flushes its transforms rather than its inputs, which loses
  // less than rounding them does.
  if (!is_gemm || !gpu::CanMultiplyAsBf16(family, type)) return kIeee;
  return choice.fp16_as_bf16 ? kRoundsFp16ToBf16 : kFlushesFp16;
}

double AsMultiplied(MatrixArithmetic arithmetic, double input) {
  if (arithmetic == kFlushesFp16) return std::abs(input) < 0x1p-14 ? 0 : input;
  if (arithmetic != kRoundsFp16ToBf16) return input;
  uint16_t rounded = 0;
  WriteElement(DataType::kBf16, input, &rounded, 0);
  return ReadElement(DataType::kBf16, &rounded, 0);
}

std::span<const float> MultipliedValuesOf(MatrixArithmetic arithmetic,
                                          DataType type) {
  if (arithmetic == kFlushesFp16) return MultipliedFp16Values<kFlushesFp16>();
  if (arithmetic == kRoundsFp16ToBf16) {
    return MultipliedFp16Values<kRoundsFp16ToBf16>();
  }
  return ValuesOf(type);
}

}  // namespace kiln::reference
