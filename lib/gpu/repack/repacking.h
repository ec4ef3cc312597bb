// One way to repack a problem's inputs, and the problem that the implicit GEMM
// then sees.
//
// That problem is the caller's, with the copies' strides. An input that is too
// large for the workspace is copied a *slab* at a time, where a slab is what
// one job reads. The job is written as if the whole tensor had the slab's
// strides, and then its origin is moved back by the slab's corner.
//
// Take 128 channels of 1000 x 1000 pixels in fp16, which are 244 MiB, and a
// padded 3x3 filter. The outputs are cut into two jobs of 500 image rows, and a
// slab has 502, for the halo:
//
//   launch   does
//   1        copies w
//   2        copies rows 0 to 501 of x
//   3        computes rows 0 to 499 of y
//   4        copies rows 498 to 999 of x, over the first slab
//   5        computes rows 500 to 999 of y
//
// A is cut along the GEMM's rows, and B along its columns.
//
// If both inputs are copied, the zeros that fill up their lines become part of
// K. So 20 channels of fp16 become 24, and the large tiles can serve.

#ifndef KILN_LIB_GPU_REPACK_REPACKING_H_
#define KILN_LIB_GPU_REPACK_REPACKING_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kiln/internal/shape.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/repack/copy.h"
#include "lib/gpu/repack/fold.h"

namespace kiln::internal {

// Of the two slabs together. With the slices of a split sum, that fits the
// default workspace limit.
inline constexpr int64_t kMaxSlabBytes = int64_t{208} << 20;

class Repacking {
 public:
  // Each input that is copied must pass GemmOperand::CanBeCopied. A fold
  // implies a copy of B. The request and the fold must outlive this.
  Repacking(const Request& request, bool copies_a, bool copies_b,
            const Fold* fold);

  bool copies_a() const { return copies_a_; }
  bool copies_b() const { return copies_b_; }
  const Fold* fold() const { return fold_; }

  // The bytes of each slab, or 0 for an input that is not copied. They exceed
  // kMaxSlabBytes if no cut is small enough. Nothing below may then be used.
  int64_t a_bytes() const { return copies_a_ ? a_layout_.bytes : 0; }
  int64_t b_bytes() const { return copies_b_ ? b_layout_.bytes : 0; }

  // What the GEMM is asked. It refers to this.
  Request GemmRequest() const;
  const Slab& slab() const { return slab_; }

  // The copy that a job needs, given the first of its rows or columns and their
  // count. They ignore both if the input is copied whole.
  Copy ACopy(const kernels::PerAxis& first, const kernels::PerAxis& rows) const;
  Copy BCopy(int64_t first, int64_t columns) const;

  // The modelled time of all the copies of a run; and a lower bound on that.
  int64_t Cost(const CostModel& model, const IgemmMapping& mapping) const;
  int64_t LeastCost(const CostModel& model) const;

 private:
  kernels::PerAxis ASizes(const kernels::PerAxis& rows) const;
  void CutA(int64_t most_bytes);
  void CutB(int64_t most_bytes);

  const Request& request_;
  const bool copies_a_;
  const bool copies_b_;
  const Fold* const fold_;
  Shape shape_;
  const kernels::Correlation largest_;  // Of that, with the inputs' strides.
  const GemmOperand a_;
  const GemmOperand b_;
  Slab slab_;
  CopyLayout a_layout_;
  CopyLayout b_layout_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_REPACK_REPACKING_H_
