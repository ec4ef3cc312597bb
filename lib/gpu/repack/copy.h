// A copy of a box of one input, in which K's own axis is contiguous.
//
// An input has the axes of a Correlation, where B's columns take the place of
// A's rows:
//
//                      A                         B
//   forward            sample, channel, pixel    filter, channel, tap
//   backward data      sample, filter, pixel     channel, filter, tap
//   backward weights   channel, sample, pixel    filter, sample, pixel
//
// In the copy the second of these counts fastest, and is rounded up to whole
// chunks. So forward's x becomes channels-last.

#ifndef KILN_LIB_GPU_REPACK_COPY_H_
#define KILN_LIB_GPU_REPACK_COPY_H_

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kiln/data_type.h"
#include "kiln/internal/shape.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/repack/fold.h"

namespace kiln::internal {

// A whole input, with all of its groups.
struct GemmOperand {
  static GemmOperand A(const Shape& shape);
  static GemmOperand B(const Shape& shape);

  // Whether a copy would give the GEMM wide loads along K that it lacks.
  bool GainsFromCopy() const;
  // Whether the kernel's 32-bit arithmetic can copy it.
  bool CanBeCopied() const;

  DataType type;
  kernels::PerAxis lengths;
  kernels::PerAxis strides;
};

// The layout of a copy that has room for a box of `sizes`.
struct CopyLayout {
  CopyLayout(DataType type, const kernels::PerAxis& sizes);

  // A box that no workspace could hold saturates `bytes`, and has no strides.
  kernels::PerAxis strides = {};
  int64_t bytes = 0;  // A multiple of kWorkspaceAlignment.
};

struct Copy {
  // The launches that make it. There are several if the box spans more of the
  // input than a window does.
  int64_t Launches() const;
  absl::Status ForEachLaunch(const void* data, uint64_t to,
                             LaunchVisitor visit) const;

  GemmOperand from;
  kernels::PerAxis begin;
  kernels::PerAxis sizes;
  CopyLayout layout;
  // If set, `from` is the weights of the fold's problem, and the box is all of
  // the folded ones.
  const Fold* fold = nullptr;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_REPACK_COPY_H_
