#ifndef KILN_FUSION_H_
#define KILN_FUSION_H_

#include <cstdint>

namespace kiln {

// MIOpen's activations, with its numbers. Their parameters a, b and g are
// MIOpen's alpha, beta and gamma. Each gives NaN for NaN.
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
};

// What a kernel does to each sum, in fp32, before it rounds and stores it:
//
//   output = activation(scale * sum + residual_scale * residual + bias)
//
// It is no part of a Plan: any plan runs with any Fusion, unless it is int8.
struct Fusion {
  float scale = 1;

  // Null, or a tensor with the output's type and layout. It may be the output
  // itself, but must not overlap it otherwise.
  const void* residual = nullptr;
  float residual_scale = 1;

  // Null, or one element of the output's type for each channel of y, with no
  // gaps. Forward only.
  const void* bias = nullptr;

  Activation activation = Activation::kIdentity;
  float a = 0;  // alpha
  float b = 0;  // beta
  float g = 0;  // gamma
};

}  // namespace kiln

#endif  // KILN_FUSION_H_
