#ifndef KILN_FUSION_H_
#define KILN_FUSION_H_

#include <cstdint>

namespace kiln {

// Up to kClamp these are MIOpen's, with its numbers, and the parameters a, b
// and g are its alpha, beta and gamma. Each gives NaN for NaN.
enum class Activation : uint8_t {
  kIdentity,
  kLogistic,     // 1 / (1 + e^-x)
  kTanh,         // b tanh(a x)
  kRelu,         // x, or 0 below 0
  kSoftRelu,     // ln(1 + e^x)
  kAbs,          // |x|
  kPower,        // (a + b x)^g, or 0 unless that base is positive
  kClippedRelu,  // x, limited to [0, a]
  kLeakyRelu,    // x, or a x below 0
  kElu,          // x, or a (e^x - 1) below 0
  kClamp,        // x, limited to [a, b]
  kSilu,         // x / (1 + e^-x)
  kGelu,         // x (1 + erf(x / sqrt(2))) / 2
  kGeluTanh,     // x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
  kHardSwish,    // x times kHardSigmoid
  kHardSigmoid,  // (x + 3) / 6, limited to [0, 1]
};

// What a kernel does to each sum, in fp32, before it rounds and stores it:
//
//   output = activation(scale * sum + residual_scale * residual + bias)
//
// An int8 layer has no residual, and takes a Fusion only if its Quantization
// gives y another type than int32. Then:
//
//   real   = activation(scale * channel_scale * (sum + bias))
//   output = real, or in 8 bits round(real * output_scale) + output_zero_point
//
// That rounding takes ties to even, and saturates.
//
// It is no part of a Plan: a plan runs with any Fusion that suits its types.
struct Fusion {
  float scale = 1;

  // Null, or a tensor with the output's type and layout. It may be the output
  // itself, but must not overlap it otherwise.
  const void* residual = nullptr;
  float residual_scale = 1;

  // Null, or one element for each channel of y, with no gaps. It has the
  // output's type, or in an int8 layer it is int32. Forward only.
  const void* bias = nullptr;

  Activation activation = Activation::kIdentity;
  float a = 0;  // alpha
  float b = 0;  // beta
  float g = 0;  // gamma

  // For int8 only. Null, which means 1, or one for each channel of y.
  const float* channel_scales = nullptr;
  // For an 8-bit output only.
  float output_scale = 1;
  int32_t output_zero_point = 0;
};

}  // namespace kiln

#endif  // KILN_FUSION_H_
