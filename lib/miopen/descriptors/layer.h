// From MIOpen's descriptors to Kiln's Problem.

#ifndef KILN_LIB_MIOPEN_DESCRIPTORS_LAYER_H_
#define KILN_LIB_MIOPEN_DESCRIPTORS_LAYER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"
#include "lib/miopen/descriptors/descriptors.h"

namespace kiln::c_api {

// One direction of a convolution, as the caller described it.
struct Layer {
  // Gives an error if the descriptors do not fit each other.
  absl::StatusOr<Convolution> ToConvolution() const;
  absl::StatusOr<Problem> ToProblem() const;

  int64_t direction = 0;  // A Direction.
  Geometry geometry;
  miopenTensorDescriptor x;
  miopenTensorDescriptor w;
  miopenTensorDescriptor y;
};

// It is packed, channels first.
absl::StatusOr<miopenTensorDescriptor> ForwardOutput(
    const Geometry& geometry, const miopenTensorDescriptor& x,
    const miopenTensorDescriptor& w);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_DESCRIPTORS_LAYER_H_
