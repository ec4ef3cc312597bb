// The sizes of the blocks in which the direct kernel works. Its coordinates are
// in kernels/gpu/direct/arguments.h.
//
// A configuration gives a budget, and this finds equal blocks within it. Take
// a depthwise 3x3 layer with 32 fp16 channels and a 28x28 output, and a budget
// of 2 packs and 200 pixels. A pack is 8 groups. C's block is then 14x14 pixels
// of 2 packs, B's is 3x3 taps, and A's is 16x16 pixels with its halo. Each
// sample has 2 * 2 * 2 such blocks of C, and each block is one workgroup's.

#ifndef KILN_LIB_GPU_DIRECT_BLOCKS_H_
#define KILN_LIB_GPU_DIRECT_BLOCKS_H_

#include <array>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/direct/arguments.h"
#include "kiln/internal/shape.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// A value for each of the kernel's coordinates.
using PerCoordinate = std::array<int64_t, gpu::kCoordinates>;

// A grid's threads must stay below 2^32.
inline constexpr int64_t kMaxDirectTiles =
    (int64_t{1} << 32) / gpu::kDirectThreads - 1;

// The most that a block may have of each. Pixels are the outputs of y, or in
// backward data those of one phase of x.
struct BlockBudget {
  int64_t packs;
  int64_t samples;
  int64_t channels;  // Of one group: of the input, and as many of the output.
  int64_t pixels;
  int64_t taps;
};

// Requires lengths and steps of at most 2^30, and budgets of at most 2^12.
struct DirectBlocks {
  // `sub` is the problem's largest, and must outlive this.
  DirectBlocks(const Shape& problem, const kernels::Correlation& sub,
               const BlockBudget& budget);

  int64_t k_group_size() const {
    return row_threads * c[gpu::kChannel] * packs;
  }
  Wide LdsBytes() const;
  // Between the ends of the block that reaches furthest.
  Wide SpanBytes() const;

  // The blocks of C that share one block of its leading coordinate.
  Wide TilesPerLeadingBlock() const;
  // The blocks along that coordinate.
  int64_t LeadingBlocks() const;
  // The blocks of K. A workgroup takes one in each round.
  Wide Rounds() const;

  // How many of the LeadingBlocks fit one grid.
  int64_t LeadingBlocksPerLaunch() const;
  // The workspace for one slice of one block of C.
  int64_t SliceWords() const;

  const Shape& shape;
  const kernels::Correlation& largest;
  int64_t chunk;  // The groups in a pack.
  int64_t packs;
  // The blocks' sizes, whose last coordinate counts packs.
  PerCoordinate a = {};
  PerCoordinate b = {};
  PerCoordinate c = {};
  // Each of `row_threads` threads sums `thread_rows` of the rows of a block.
  int64_t thread_rows = 1;
  int64_t row_threads = 1;
  int64_t k_groups = 1;
};

// The product of the first four sizes, and of all six.
int64_t Places(const PerCoordinate& sizes);
int64_t Chunks(const PerCoordinate& sizes);

// Whether neighbouring channels are closer in memory than neighbouring places.
bool HasChannelsFastest(const PerCoordinate& strides);

// In elements, for A, B and C.
std::array<PerCoordinate, 3> StridesOf(const Shape& shape,
                                       const kernels::Correlation& c);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_DIRECT_BLOCKS_H_
