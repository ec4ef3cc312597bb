// What the host tells the direct kernel. kernel.h has the idea and an example.
//
// The kernel sees each tensor through six *coordinates*: a leading one, D, H,
// W, a channel within its group, and the group. They count these things:
//
//                          leading   D, H, W         channel
//   forward      A = x     sample    input pixel     input channel
//                B = w     input ch. tap             filter
//                C = y     sample    output pixel    filter
//
//   backward     A = dy    sample    output pixel    filter
//   data         B = w     filter    tap             input channel
//                C = dx    sample    input pixel     input channel
//
//   backward     A = x     sample    input pixel     input channel
//   weights      B = dy    sample    output pixel    filter
//                C = dw    input ch. tap             filter
//
// In every direction, B's first four coordinates are the dims of K, and C's
// first four are the dims of the row. Those four together are called a *place*.
// The channel of B and of C is the column.
//
// A *pack* is as many groups as fill a chunk, and a *block* is a box of these
// coordinates. The grid's x is the block of C, which is the workgroup's tile,
// and its y is the slice of a split sum.

#ifndef KILN_KERNELS_GPU_DIRECT_ARGUMENTS_H_
#define KILN_KERNELS_GPU_DIRECT_ARGUMENTS_H_

#include <array>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

inline constexpr int kDirectThreads = 256;
inline constexpr int kDirectLdsBytes = 32 << 10;
// The most rows that one thread sums. They share their reads of B.
inline constexpr int kMaxThreadRows = 4;
// A thread starts the loads of this many packs before it waits for the first.
inline constexpr int kPacksInFlight = 3;
// Enough for a 3-D stride of 2.
inline constexpr int kMaxPhases = 8;

// The coordinates that follow the four of a place.
inline constexpr int kChannel = kDims;
inline constexpr int kGroup = kDims + 1;
inline constexpr int kCoordinates = kDims + 2;
using Coordinates = std::array<int32_t, kCoordinates>;

// Numbers the chunks of a block in the order of its tensor's memory, so that
// neighbouring threads touch neighbouring bytes. The last coordinate counts
// packs, not groups.
//
// Take 3 places, 1 channel and 2 packs. As (place, pack), the numbers 0 to 5
// are
//
//   channels last    (0,0) (0,1) (1,0) (1,1) (2,0) (2,1)    `fast` is 2
//   channels first   (0,0) (1,0) (2,0) (0,1) (1,1) (2,1)    `fast` is 3
struct BlockOrder {
  // The coordinates of chunk `number`, moved on by `later` places. If that is
  // past the block's last place, the leading coordinate is past its size.
  constexpr Coordinates At(int32_t number, int32_t later = 0) const {
    const int32_t slow = fast.Divide(number);
    int32_t channel = channels_fastest != 0 ? number : slow;
    const int32_t pack = pack_channels.Divide(channel);
    const DimValues at =
        places[(channels_fastest != 0 ? slow : number) + later].dims;
    return {at[0], at[1], at[2], at[3], channel, pack};
  }

  int32_t count;
  int32_t channels_fastest;
  // The count of whichever is faster: the channels of all packs, or the places.
  Divisor fast;
  Divisor pack_channels;  // The block's size along the channel.
  Numbering places;
};

// A whole tensor, or one phase of it, by its coordinates.
struct View {
  Placement placement;  // Its reach is that of one block.
  std::array<uint64_t, kCoordinates> strides;  // In bytes.
  Coordinates extents;
};

// One workgroup computes its block of C for each phase in turn. If the sum has
// only one round, it loads A once for them all.
struct DirectPhase {
  View b;
  View c;
  // The address in A's block of what the first row reads at the first K.
  int32_t a_shift;
};

struct DirectArguments {
  // C is cut into blocks of `tile_sizes`, which `tiles` numbers. These sizes
  // count groups, not packs.
  BlockOrder tiles;
  Coordinates tile_sizes;
  // K is cut into blocks of `round_sizes`, which `rounds` numbers. A *round*
  // loads and sums one of them, and each slice takes `slice_rounds` rounds.
  Numbering rounds;
  DimValues round_sizes;
  int32_t round_count;
  int32_t slice_rounds;

  // Along D, H and W, A's block starts at
  //   a_origin + row_steps * (start of C's block) + k_steps * (start of B's).
  // In a forward pass those are minus the padding, the stride and the dilation.
  View a;
  std::array<int32_t, 3> a_origin;
  std::array<int32_t, 3> row_steps;
  std::array<int32_t, 3> k_steps;
  // Set in backward weights, where A's leading coordinate follows B's, and A's
  // channel follows C's leading coordinate. Otherwise it is the other way
  // about.
  int32_t sums_samples;

  // LDS holds A's block, B's block, and then a table with a word for each of
  // the round's `k_count` K indexes. For the chunk of C at the coordinates c,
  // and the K index i with the dims k, the two factors are at these bytes:
  //   in A's block   c . a_pitches + table[i]
  //   in B's block   c . b_pitches + i * b_k_pitch
  // where table[i] = a_shift + k . a_k_pitches, and "." is the dot product.
  BlockOrder a_block;
  BlockOrder b_block;
  int32_t k_count;
  Coordinates a_pitches;
  DimValues a_k_pitches;
  Coordinates b_pitches;
  int32_t b_k_pitch;

  // A *K-group* is a set of `k_group_size` threads that covers C's block once.
  // `k_group` gives each member its channel, its pack and its first row. It has
  // `thread_rows` rows, which are `row_threads` places apart. K-group g takes
  // the K indexes g, g + k_groups, g + 2 k_groups and so on of each round.
  BlockOrder k_group;
  Divisor k_group_size;
  int32_t k_groups;
  int32_t thread_rows;
  int32_t row_threads;

  // A split sum takes two launches. The first writes each slice's sums to
  // `partial_sums`. The second has `adds_slices` set, and only adds them up and
  // stores the output.
  int32_t slices;
  int32_t adds_slices;
  uint64_t partial_sums;

  kernels::Epilogue epilogue;
  // These two are for int8.
  ZeroPoint zero_point;
  kernels::Rescaling rescaling;
  int32_t phase_count;
  std::array<DirectPhase, kMaxPhases> phases;
};

static_assert(sizeof(DirectArguments) <= 4096, "HIP's customary limit");

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_DIRECT_ARGUMENTS_H_
