// From MIOpen's descriptors to Kiln's Problem.

#ifndef KILN_LIB_MIOPEN_DESCRIPTORS_LAYER_H_
#define KILN_LIB_MIOPEN_DESCRIPTORS_LAYER_H_

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"
#include "lib/miopen/descriptors/descriptors.h"

namespace kiln::c_api {

// One direction of a convolution, as the caller described it: a copy of the
// descriptors, which have not been checked against each other.
struct Layer {
  // Gives an error if the descriptors do not fit each other. y may have any
  // spatial sizes; they decide the padding at the far end of each axis.
  absl::StatusOr<Convolution> ToConvolution() const;
  absl::StatusOr<Problem> ToProblem() const;

  // All its words, which is how the planner recognises it.
  auto ToKey() const;

  int64_t direction = 0;  // A Direction.
  Geometry geometry;
  miopenTensorDescriptor x;
  miopenTensorDescriptor w;
  miopenTensorDescriptor y;
  // The attribute of that name: Policy::fp16_as_bf16, or -1 for its default.
  int64_t fp16_alt_impl = -1;
  Int8Options int8 = {};
};

inline auto Layer::ToKey() const {
  static_assert(std::has_unique_object_representations_v<Layer>);
  return std::bit_cast<std::array<uint64_t, sizeof(Layer) / sizeof(uint64_t)>>(
      *this);
}

// The y of a forward pass: packed, with channels first.
absl::StatusOr<miopenTensorDescriptor> ForwardOutput(
    const miopenConvolutionDescriptor& conv, const miopenTensorDescriptor& x,
    const miopenTensorDescriptor& w);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_DESCRIPTORS_LAYER_H_
