// Moves neighbouring outputs from the GEMM's rows into its columns.
//
// A tile has at least 16 columns, so with 3 channels to compute it would waste
// most of its multiplies. *Folding* makes one row of several neighbouring
// outputs. Their *positions* in the fold, times the channels, are the columns.
// The row reads every input that any of them needs, and the weights are
// repacked with zeros where a position does not use one.
//
// In strided backward data the phases become positions. Take three taps, a
// stride of 2 and no padding, as in lib/core/lowering.h:
//
//                 dy[i - 1]   dy[i]
//   dx[2i]        w[2]        w[0]      position 0
//   dx[2i + 1]    0           w[1]      position 1
//
// That is a forward pass over dy, with two taps, a padding of 1 and twice the
// columns. Its tap t at position j is w[2 + j - 2t], if there is such a weight.
// Forward passes fold likewise, with a stride that grows with the fold.
//
// Zero times a NaN is a NaN, so a NaN or an infinity in the input reaches every
// output of the rows that read it. That is what Winograd's tiles do too.

#ifndef KILN_LIB_GPU_REPACK_FOLD_H_
#define KILN_LIB_GPU_REPACK_FOLD_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/gpu/igemm/arguments.h"
#include "kiln/internal/shape.h"
#include "lib/gpu/igemm/jobs.h"

namespace kiln::internal {

class Fold {
 public:
  // `rows` of the plain GEMM become one along each axis, with all their phases.
  // Requires one group, no dilation, and forward or backward data.
  Fold(const Shape& shape, const Spatial& rows);

  // The outputs in a fold along each axis, and in all.
  const Spatial& sizes() const { return sizes_; }
  int64_t positions() const { return sizes_[0] * sizes_[1] * sizes_[2]; }

  // The forward pass that computes the same. Its w has no strides, since that
  // exists only once it is repacked.
  const Shape& shape() const { return folded_; }

  // On an axis, tap t at position j has the weight at origin + position_step j
  // + tap_step t.
  struct Taps {
    int64_t origin;
    int64_t position_step;
    int64_t tap_step;
  };
  Taps TapsOn(size_t axis) const { return taps_[axis]; }

  // The columns follow the output's order in memory. So either a position's
  // channels are neighbours, or a channel's positions.
  bool channels_fastest() const { return channels_fastest_; }

  // The share of shape()'s multiplies that the problem itself has.
  double UsefulShare() const;

  // What the output stage needs to find a column in the output.
  gpu::FoldedColumns Columns() const;
  // Makes a job of shape() write to the real output.
  void Unfold(const JobBoxes& boxes, gpu::Job& job) const;

 private:
  const Shape& shape_;
  const Spatial& outputs_;  // The lengths of the tensor that is written.
  const Strides& strides_;  // And its strides.
  Spatial sizes_ = {};
  std::array<Taps, kSpatialAxes> taps_ = {};
  bool channels_fastest_ = false;
  Shape folded_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_REPACK_FOLD_H_
