// From a complete sum to an element of the output.

#ifndef KILN_KERNELS_GPU_FINISH_H_
#define KILN_KERNELS_GPU_FINISH_H_

#include <bit>
#include <cstdint>
#include <initializer_list>

#include "kernels/gpu/device.h"
#include "kernels/gpu/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm_arguments.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

template <Element kElement>
using OutputBits = Bits<OutputSizeOf(kElement)>;

// To nearest, ties to even.
template <Element kElement>
KILN_DEVICE OutputBits<kElement> Round(Sum<kElement> sum) {
  const auto bits = std::bit_cast<uint32_t>(sum);
  if constexpr (kElement == Element::kFp16) {
    return ToFp16(sum);
  } else if constexpr (kElement == Element::kBf16) {
    // The carry could turn a NaN into an infinity or a zero.
    const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return static_cast<uint16_t>(
        (__builtin_isnan(sum) ? 0x7fc00000 : rounded) >> 16);
  } else {
    return bits;
  }
}

template <Element kElement>
KILN_DEVICE float Widen(OutputBits<kElement> bits) {
  if constexpr (kElement == Element::kFp16) return FromFp16(bits);
  return std::bit_cast<float>(uint32_t{bits} << (32 - 8 * sizeof(bits)));
}

KILN_DEVICE float Exp(float x) { return Exp2(x * 1.44269504F); }

// Near 0 the difference would cancel, and the series is good to 2^-24.
KILN_DEVICE float ExpMinusOne(float x) {
  float series = 1.0F / 720;
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F}) {
    series = __builtin_fmaf(series, x, term);
  }
  return __builtin_fabsf(x) < 0.25F ? series * x : Exp(x) - 1;
}

// ln(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)).
KILN_DEVICE float LogOfOnePlus(float x) {
  const float z = x * Reciprocal(2 + x);
  float series = 2.0F / 13;
  for (const float term :
       {2.0F / 11, 2.0F / 9, 2.0F / 7, 0.4F, 2.0F / 3, 2.0F}) {
    series = __builtin_fmaf(series, z * z, term);
  }
  return series * z;
}

// Each comparison is the way round that lets a NaN through.
KILN_DEVICE float Activate(const Epilogue& epilogue, float x) {
  const float a = epilogue.a;
  const float b = epilogue.b;
  const float positive = x < 0 ? 0 : x;
  switch (epilogue.activation) {
    case Activation::kIdentity:
      break;
    case Activation::kLogistic:
      return Reciprocal(1 + Exp(-x));
    case Activation::kTanh: {
      const float e = ExpMinusOne(-2 * __builtin_fabsf(a * x));
      return b * __builtin_copysignf(e * Reciprocal(2 + e), a * x);
    }
    case Activation::kRelu:
      return positive;
    case Activation::kSoftRelu:
      return positive + LogOfOnePlus(Exp(-__builtin_fabsf(x)));
    case Activation::kAbs:
      return __builtin_fabsf(x);
    case Activation::kPower: {
      const float base = __builtin_fmaf(b, x, a);
      return base <= 0 ? 0 : Exp2(epilogue.g * Log2(base));
    }
    case Activation::kClippedRelu:
      return positive > a ? a : positive;
    case Activation::kLeakyRelu:
      return x < 0 ? a * x : x;
    case Activation::kElu:
      return x < 0 ? a * ExpMinusOne(x) : x;
    case Activation::kClamp:
      return x < a ? a : x > b ? b : x;
  }
  return x;
}

// Applies an Epilogue to the sums of one group of a job.
template <Family kFamily, Element kElement>
class Finisher {
 public:
  KILN_DEVICE Finisher(const Epilogue& epilogue, const Job& job, int32_t group)
      : epilogue_(epilogue),
        columns_(epilogue.bias == 0 ? 0 : job.columns.size),
        bias_(epilogue.bias +
                  (job.c.first_column + group * job.c.group_columns) * kSize,
              columns_ * kSize) {}

  KILN_DEVICE bool IsNeeded() const {
    return kElement != Element::kInt8 && !epilogue_.IsIdentity();
  }

  KILN_DEVICE Sum<kElement> Apply(Sum<kElement> sum, int32_t column) const {
    if constexpr (kElement == Element::kInt8) {
      return sum;
    } else {
      const float bias =
          Widen<kElement>(bias_.template Load<OutputBits<kElement>>(
              column < columns_ ? column * kSize : kMasked));
      return Activate(epilogue_, __builtin_fmaf(epilogue_.scale, sum, bias));
    }
  }

 private:
  static constexpr int kSize = OutputSizeOf(kElement);

  const Epilogue& epilogue_;
  const int32_t columns_;  // That have a bias.
  const Buffer<kFamily> bias_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_FINISH_H_
