// What the host tells the kernels other than convolutions. Each launch, or each
// segment of a sum, covers a box that fits one buffer descriptor. Holes round
// its last dim up to whole chunks.

#ifndef KILN_KERNELS_GPU_OPS_ARGUMENTS_H_
#define KILN_KERNELS_GPU_OPS_ARGUMENTS_H_

#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

inline constexpr int kPointwiseThreads = 256;

struct StridedTensor {
  Placement placement;
  DimValues steps;
};

// out = alpha * epilogue(a, with b as its residual) + beta * out. Each thread
// takes one chunk.
struct PointwiseArguments {
  Numbering index;
  StridedTensor a;
  StridedTensor b;  // Unused unless the epilogue has a residual.
  StridedTensor out;
  kernels::Epilogue epilogue;
  float alpha;
  float beta;  // 0 leaves `out` unread.
};

// out[channel] = alpha * (the channel's sum) + beta * out[channel]. Each
// workgroup takes one channel, which both placements call a group.
struct ChannelSumArguments {
  Segments segments;
  Numbering index;  // Of one segment.
  int32_t count;    // Of that index.
  StridedTensor in;
  SegmentSteps segment_steps;
  Placement out;
  float alpha;
  float beta;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_ARGUMENTS_H_
