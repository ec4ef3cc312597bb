#ifndef KILN_KERNELS_GPU_EPILOGUE_H_
#define KILN_KERNELS_GPU_EPILOGUE_H_

#include <cstdint>

namespace kiln::gpu {

// With MIOpen's numbers, and its parameters a, b and g.
// NOLINTNEXTLINE(performance-enum-size): the device reads arguments by the
// word.
enum class Activation : int32_t {
  kIdentity,
  kLogistic,
  kTanh,  // b tanh(a x)
  kRelu,
  kSoftRelu,  // ln(1 + e^x)
  kAbs,
  kPower,        // (a + b x)^g, or 0 unless the base is positive.
  kClippedRelu,  // x, limited to [0, a].
  kLeakyRelu,    // a x below 0.
  kElu,          // a (e^x - 1) below 0.
  kClamp,        // x, limited to [a, b].
};

// What happens to a floating-point sum before it is rounded:
// activation(scale * sum + bias).
struct Epilogue {
  constexpr bool IsIdentity() const {
    return scale == 1 && bias == 0 && activation == Activation::kIdentity;
  }

  // The address of one element for each column of each group, or 0.
  uint64_t bias = 0;
  float scale = 1;
  Activation activation = Activation::kIdentity;
  float a = 0;
  float b = 0;
  float g = 0;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_EPILOGUE_H_
