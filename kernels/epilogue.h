// What happens to a floating-point sum before it is rounded:
//
//   activation(scale * sum + residual_scale * residual + bias)

#ifndef KILN_KERNELS_EPILOGUE_H_
#define KILN_KERNELS_EPILOGUE_H_

#include <cstdint>

namespace kiln::kernels {

// As kiln::Activation.
// NOLINTNEXTLINE(performance-enum-size): a GPU reads whole words.
enum class Activation : int32_t {
  kIdentity,
  kLogistic,
  kTanh,
  kRelu,
  kSoftRelu,
  kAbs,
  kPower,
  kClippedRelu,
  kLeakyRelu,
  kElu,
  kClamp,
};

struct Epilogue {
  constexpr bool IsIdentity() const {
    return scale == 1 && residual == nullptr && bias == nullptr &&
           activation == Activation::kIdentity;
  }

  // Null, or laid out as the output is. It may be the output.
  const void* residual = nullptr;
  // Null, or an element for each column of each group.
  const void* bias = nullptr;
  float scale = 1;
  float residual_scale = 0;
  Activation activation = Activation::kIdentity;
  // The activation's parameters, which MIOpen calls alpha, beta and gamma.
  float a = 0;
  float b = 0;
  float g = 0;
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_EPILOGUE_H_
