// What the host tells the direct kernel.
//
// It sees each tensor through six coordinates, and works on a *block* of each:
//
//       outer         depth, height, width   channel       group
//   A   the sample    inputs                 in the group  group
//   B   the depth's   the depth's            the column    group
//   C   the rows'     the rows'              the column    group
//
// A *pack* is as many groups as fill a chunk. The grid's x is the block of C,
// and its y the slice of a split sum.

#ifndef KILN_KERNELS_GPU_DIRECT_ARGUMENTS_H_
#define KILN_KERNELS_GPU_DIRECT_ARGUMENTS_H_

#include <array>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/indexing.h"

namespace kiln::gpu {

inline constexpr int kDirectThreads = 256;
inline constexpr int kDirectLdsBytes = 32 << 10;
// Rows that one thread sums, which share their reads of B.
inline constexpr int kMaxThreadRows = 4;
// Enough for a 3-D stride of 2.
inline constexpr int kMaxPhases = 8;

inline constexpr int kChannel = kDims;
inline constexpr int kGroup = kDims + 1;
inline constexpr int kCoordinates = kDims + 2;
using Coordinates = std::array<int32_t, kCoordinates>;

// Numbers a block in the order of its tensor's memory. The last coordinate
// counts packs.
struct BlockOrder {
  // `later` moves the place on, perhaps past the block's outer size.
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
  Divisor fast;  // The count of the places, or of the channels of all packs.
  Divisor pack_channels;
  Numbering places;
};

struct View {
  Placement placement;  // Its reach is that of one block.
  std::array<uint64_t, kCoordinates> strides;  // In bytes.
  Coordinates extents;
};

// Phases follow each other in one workgroup, which loads A once for them all.
struct DirectPhase {
  View b;
  View c;
  int32_t a_shift;  // In LDS, of the first row at the first depth.
};

struct DirectArguments {
  // Of the blocks of C, and of the depth.
  BlockOrder tiles;
  Coordinates tile_sizes;
  Numbering rounds;
  DimValues round_sizes;
  int32_t round_count;
  int32_t slice_rounds;

  // A's corner is this origin, plus these times the corners of C and of B.
  View a;
  std::array<int32_t, 3> a_origin;
  std::array<int32_t, 3> row_steps;
  std::array<int32_t, 3> k_steps;
  int32_t sums_samples;  // If so, A's outer is B's, and its channel C's outer.

  // LDS has the blocks of A and of B, then each depth's offset in A's.
  BlockOrder a_block;
  BlockOrder b_block;
  int32_t k_count;
  Coordinates a_pitches;  // Of C's coordinates.
  DimValues a_k_pitches;
  Coordinates b_pitches;
  int32_t b_k_pitch;

  // A *K-group* of threads covers C's block, each with `thread_rows` rows that
  // are `row_threads` apart. Several K-groups take the depths in turn.
  BlockOrder k_group;
  Divisor k_group_size;
  int32_t k_groups;
  int32_t thread_rows;
  int32_t row_threads;

  // A split sum takes two launches. The second only adds the slices.
  int32_t slices;
  int32_t adds_slices;
  uint64_t partial_sums;

  kernels::Epilogue epilogue;
  int32_t phase_count;
  std::array<DirectPhase, kMaxPhases> phases;
};

static_assert(sizeof(DirectArguments) <= 4096, "HIP's customary limit");

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_DIRECT_ARGUMENTS_H_
