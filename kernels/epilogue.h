// What happens to a floating-point sum before it is rounded:
//
//   activation(scale * sum + residual_scale * residual + bias)
//
// or to an integer sum, if the output has another type:
//
//   activation(scale * channel_scale * (sum + bias))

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
  kSilu,
  kGelu,
  kGeluTanh,
  kHardSwish,
  kHardSigmoid,
};
inline constexpr int kActivationCount =
    static_cast<int>(Activation::kHardSigmoid) + 1;

// What a backward pass reads. As in MIOpen, some activations go by their output
// alone, so that their forward pass can overwrite x.
constexpr bool SlopeReadsX(Activation activation) {
  return activation != Activation::kIdentity &&
         activation != Activation::kLogistic && activation != Activation::kTanh;
}
constexpr bool SlopeReadsY(Activation activation) {
  return activation == Activation::kLogistic ||
         activation == Activation::kTanh || activation == Activation::kElu;
}

// What integer sums need besides an Epilogue. rescale.h applies it.
struct Rescaling {
  constexpr bool exists() const { return output_bytes != 0; }
  constexpr bool quantizes() const { return output_bytes == 1; }

  const float* channel_scales = nullptr;  // Null, or laid out as the bias is.
  int32_t output_type = 0;                // A DataType.
  int32_t output_bytes = 0;
  // An 8-bit output is real * output_scale, limited to [least, most] and
  // rounded, plus the zero point.
  float output_scale = 1;
  float least = 0;
  float most = 0;
  int32_t zero_point = 0;
};

struct Epilogue {
  constexpr bool IsIdentity() const {
    return scale == 1 && residual == nullptr && bias == nullptr &&
           activation == Activation::kIdentity;
  }

  // Null, or laid out as the output is. It may be the output.
  const void* residual = nullptr;
  // Null, or an element for each column of each group. It has the output's
  // type, or if the sums are rescaled, theirs.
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
