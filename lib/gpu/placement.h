// Describes boxes of a tensor in the kernels' terms: a 64-bit origin, and
// 32-bit steps from it. Start with Place, and call AddIndex for each of the
// tensor's two indexes. Each call moves the origin to the corner of its box,
// and widens the reach, from which the kernel makes its window.
//
// Strides are in elements, and `size` is the bytes of an element.

#ifndef KILN_LIB_GPU_PLACEMENT_H_
#define KILN_LIB_GPU_PLACEMENT_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kiln/internal/shape.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// The most bytes between the first and the last element that a window reaches.
// That leaves room below gpu::kMasked for a margin of two chunks at each end.
inline constexpr int64_t kMaxSpanBytes =
    int64_t{gpu::kMasked} - int64_t{8} * gpu::kChunkBytes;

// The part of an index that one job, or its first segment, covers.
struct Box {
  PerDim<int64_t> begin = {};
  PerDim<int64_t> size = {1, 1, 1, 1};
};

// Boxes of `box` are numbered through `counts`. One may lie outside `whole`,
// and then has a size below 1.
Box NthBox(int64_t number, const PerDim<int64_t>& counts,
           const PerDim<int64_t>& box, const PerDim<int64_t>& whole);

// A tensor's elements from the first to the last, gaps included.
int64_t Span(const kernels::PerAxis& lengths, const kernels::PerAxis& strides);

// The same for the tensors of Arguments.
struct TensorSpans {
  int64_t a;
  int64_t b;
  int64_t c;
};
TensorSpans SpansOf(const Shape& shape);

PerDim<Wide> Widen(const PerDim<int64_t>& values);
PerDim<Wide> InBytes(PerDim<Wide> strides, int size);

// The step of a dim that does not move may be anything, and is left out.
gpu::DimValues StepsWithin(const Box& box, const PerDim<Wide>& steps);

// The one element at `offset`, in a tensor that spans `elements`.
gpu::Placement Place(const void* data, int64_t elements, int size,
                     int64_t offset, int64_t group_stride);

// Extends a placement by one index, and returns that index's steps.
gpu::DimValues AddIndex(const Box& box, const PerDim<Wide>& strides, int size,
                        gpu::Placement& placement);

// There are none if `whole` is empty.
gpu::Segments CutIntoSegments(const PerDim<int64_t>& whole, const Box& first);
gpu::SegmentSteps SegmentStepsOf(const Box& first, const PerDim<Wide>& strides,
                                 int size);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_PLACEMENT_H_
