// What MIOpen's descriptors hold. Those that a Layer copies are all 64-bit
// integers, so that they can be hashed, compared and saved as words.

#ifndef KILN_LIB_MIOPEN_DESCRIPTORS_DESCRIPTORS_H_
#define KILN_LIB_MIOPEN_DESCRIPTORS_DESCRIPTORS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/operation.h"
#include "miopen/miopen.h"

namespace kiln::c_api {

using PerDimension = std::array<int64_t, 5>;

// The part of a convolution descriptor that affects the result.
struct Geometry {
  int64_t transposed = 0;
  int64_t groups = 1;
  int64_t axes = 2;  // Each list uses its first `axes` values.
  std::array<int64_t, 3> pad = {};
  std::array<int64_t, 3> stride = {1, 1, 1};
  std::array<int64_t, 3> dilation = {1, 1, 1};
  std::array<int64_t, 3> output_pad = {};
};

// What kilnSetConvolutionQuantization gives.
struct Int8Options {
  friend bool operator==(const Int8Options&, const Int8Options&) = default;

  int64_t x_is_unsigned = 0;
  int64_t x_zero_point = 0;
  int64_t y_is_unsigned = 0;
};

}  // namespace kiln::c_api

// NOLINTBEGIN(readability-identifier-naming): the tags are MIOpen's.

struct miopenTensorDescriptor {
  // Whether the types, lengths and strides agree. The stride of a dimension of
  // length 1 does not count.
  bool IsLike(const miopenTensorDescriptor& other) const;

  // Whether the elements fill their span, with no gap and no overlap.
  bool IsPacked() const;

  int64_t ElementCount() const;

  // Such as "2x3x4".
  std::string LengthsText() const;

  // Fails if the descriptor is not set, or Kiln lacks its type. `name` is for
  // the error.
  absl::StatusOr<kiln::DataType> KilnType(std::string_view name) const;

  int64_t type = miopenFloat;
  int64_t rank = 0;  // Until it is set.
  // Past the rank, lengths are 1 and strides are 0.
  kiln::c_api::PerDimension lengths = {1, 1, 1, 1, 1};
  kiln::c_api::PerDimension strides = {};
};

struct miopenConvolutionDescriptor {
  int fp16_alt_impl() const {
    return attributes[MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL];
  }

  kiln::c_api::Geometry geometry;
  kiln::c_api::Int8Options int8 = {};
  // Only for working out the size of y, from which a Layer infers it again.
  std::optional<std::array<int64_t, 3>> pad_end = {};
  // By miopenConvolutionAttrib_t. The others and the find mode are only kept,
  // for the getters.
  std::array<int, 4> attributes = {-1, 0, miopenF8RoundingModeStochastic,
                                   miopenMathDefault};
  miopenConvolutionFindMode_t find_mode = miopenConvolutionFindModeDefault;
};

struct miopenActivationDescriptor {
  // A Fusion with only this activation.
  kiln::Fusion ToFusion() const {
    // MIOpen's clamp applies its lower limit last, so that one wins.
    const bool is_crossed = mode == miopenActivationCLAMP && a > b;
    return {.activation = static_cast<kiln::Activation>(mode),
            .a = static_cast<float>(a),
            .b = static_cast<float>(is_crossed ? a : b),
            .g = static_cast<float>(g)};
  }

  kiln::ActivationFunction ToFunction() const {
    const kiln::Fusion fusion = ToFusion();
    return {fusion.activation, fusion.a, fusion.b, fusion.g};
  }

  // Or a kilnActivation_t.
  miopenActivationMode_t mode = miopenActivationPASTHRU;
  double a = 0;
  double b = 0;
  double g = 0;
};

// NOLINTEND(readability-identifier-naming)

namespace kiln::c_api {

// Whether the lengths of `bias` are 1xCx1x1, Cx1x1x1 or just C, where y has C
// channels. The trailing ones may be of any number.
bool IsPerChannel(const miopenTensorDescriptor& bias,
                  const miopenTensorDescriptor& y);

// Whether `bias` repeats along some dimensions to make y's lengths.
bool Broadcasts(const miopenTensorDescriptor& bias,
                const miopenTensorDescriptor& y);

// Checks that `bias` is an element of y's type for each channel of y, with no
// gaps.
absl::Status CheckBias(const miopenTensorDescriptor& bias,
                       const miopenTensorDescriptor& y);

// Gives an error, and writes nothing, if a value does not fit.
absl::Status CopyAsInts(const PerDimension& values, int64_t count, int* to);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_DESCRIPTORS_DESCRIPTORS_H_
