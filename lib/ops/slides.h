// From windows that slide along a tensor's own dimensions to a traversal.

#ifndef KILN_LIB_OPS_SLIDES_H_
#define KILN_LIB_OPS_SLIDES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"

namespace kiln::internal {

// How the window moves along one of a tensor's dimensions, as in a WindowAxis.
struct Slide {
  // A dimension that positions count through is an axis in any case.
  bool Moves() const {
    return window > 1 || stride > 1 || pad > 0 || x_length != y_length ||
           has_positions;
  }
  int64_t End() const { return (y_length - 1) * stride + window - pad; }

  int64_t x_length = 1;
  int64_t y_length = 1;
  int64_t window = 1;
  int64_t stride = 1;
  int64_t pad = 0;
  int64_t pitch = 0;
  bool has_positions = false;
};
using Slides = std::array<Slide, kMaxRank>;

// Windows of one element, so that y has the lengths of x.
Slides StillWindows(const Dims& lengths);

// Numbers the elements of a window, or else those of x, through the dimensions
// from `first` on. It sets the pitches, and returns the count of positions.
int64_t NumberPositions(bool in_window, size_t first, Slides& slides);

// These two take a stencil whose operands have strides along the tensors' own
// dimensions.

// Sorts the dimensions into the outer one, the axes and the lanes. For a 2-D
// pooling of 8 x C x 112 x 112:
//
//                            outer   axes      lanes
//   C = 64, channels last    8       1, H, W   64 channels
//   C = 64, channels first   1       1, H, W   512, since N and C merge
//   C = 3, channels last     3       1, H, W   8 samples; 3 lanes are too few
absl::StatusOr<Operation> Arrange(Stencil stencil, const Slides& slides);

// A stencil gives each output of a forward pooling to one lane, which is slow
// if the windows are large, or if an image has only one. Provided that they are
// all inside x, each can be a set of a sweep instead.
//
// Take a window and a stride of 16, on a channels-first x of 8 x 64 x 32 x 32.
// There are 8 x 64 x 2 x 2 sets, and x's set strides are {65536, 1024, 512,
// 16}. Each set has 16 x 16 elements, with the strides {32, 1}.
std::optional<Sweep> AsSweep(const Stencil& stencil, const Slides& slides);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_SLIDES_H_
