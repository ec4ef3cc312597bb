// The GPU's `Math` (kernels/lanes.h).

#ifndef KILN_KERNELS_GPU_MATH_H_
#define KILN_KERNELS_GPU_MATH_H_

#include <cstdint>

#include "kernels/gpu/device.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// For one value in each thread.
struct HardwareMath {
  using Value = float;
  using Integer = int32_t;

  static KILN_DEVICE float MultiplyAdd(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
  }
  static KILN_DEVICE float Reciprocal(float x) { return gpu::Reciprocal(x); }
  static KILN_DEVICE float Sqrt(float x) { return __builtin_sqrtf(x); }
  static KILN_DEVICE float ToFloat(int32_t x) { return static_cast<float>(x); }
  static KILN_DEVICE float Exp2(float x) { return gpu::Exp2(x); }
  static KILN_DEVICE float Log2(float x) { return gpu::Log2(x); }
};

// For four.
struct QuadMath {
  using Value = Vector<float, 4>;
  using Integer = Vector<int32_t, 4>;

  static KILN_DEVICE Value MultiplyAdd(Value a, Value b, Value c) {
    return __builtin_elementwise_fma(a, b, c);
  }
  static KILN_DEVICE Value Reciprocal(Value x) {
    return Each<HardwareMath::Reciprocal>(x);
  }
  static KILN_DEVICE Value Sqrt(Value x) { return Each<HardwareMath::Sqrt>(x); }
  static KILN_DEVICE Value Exp2(Value x) { return Each<HardwareMath::Exp2>(x); }
  static KILN_DEVICE Value Exp2OfNegative(Value x) { return Exp2(x); }
  static KILN_DEVICE Value Log2(Value x) { return Each<HardwareMath::Log2>(x); }

 private:
  template <float (*kFunction)(float)>
  static KILN_DEVICE Value Each(Value x) {
    return {kFunction(x[0]), kFunction(x[1]), kFunction(x[2]), kFunction(x[3])};
  }
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_MATH_H_
