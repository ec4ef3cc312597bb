// What the host tells the repacking kernel.
//
// It sees a box of an input as *lines*, each of which runs along K's own axis.
// For x in a forward pass, a line is one pixel's channels. For w it is the
// channels of one filter and one tap. In the copy each line is contiguous, and
// zeros fill it up to whole chunks.
//
// The grid's x counts through the lines, its y along them, and its z through
// the positions of a fold. Steps are in bytes, and coordinates in elements.

#ifndef KILN_KERNELS_GPU_REPACK_ARGUMENTS_H_
#define KILN_KERNELS_GPU_REPACK_ARGUMENTS_H_

#include <cstdint>

#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

inline constexpr int kRepackThreads = 256;

struct RepackArguments {
  // The addresses of the two boxes, and the bytes that each spans.
  uint64_t from;
  uint64_t to;
  uint32_t from_bytes;
  uint32_t to_bytes;

  // Numbered in the order of the input's memory.
  Numbering lines;
  DimValues to_steps;
  int32_t length;  // Of a line.
  int32_t from_k_step;
  // 2^k_bits neighbouring threads take neighbouring chunks of the same lines.
  int32_t k_bits;

  // Along each dim, a line comes from the coordinate
  //   origin + fold_steps * (the position's dim) + line_steps * (its own dim),
  // and is zero if that is outside `extents`. In a plain copy there is one
  // position, and the coordinate is just the line's dim. lib/gpu/repack/fold.h
  // has an example of the other case.
  Numbering positions;
  DimValues origin;
  DimValues fold_steps;
  DimValues line_steps;
  DimValues extents;
  DimValues from_steps;  // Of a coordinate.
  int32_t to_position_step;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_REPACK_ARGUMENTS_H_
