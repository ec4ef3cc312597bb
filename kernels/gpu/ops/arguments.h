// What the host tells the kernels of sweeps and stencils
// (kiln/internal/traversal.h).
//
// Each index is cut into boxes, so small that each tensor's share of one fits a
// Window. A workgroup finds its windows in 64-bit scalar arithmetic, and all of
// a thread's own arithmetic is 32-bit. Steps are in bytes.

#ifndef KILN_KERNELS_GPU_OPS_ARGUMENTS_H_
#define KILN_KERNELS_GPU_OPS_ARGUMENTS_H_

#include <array>
#include <cstdint>

#include "kernels/gpu/family.h"
#include "kernels/gpu/indexing.h"
#include "kiln/internal/traversal.h"

namespace kiln::gpu {

inline constexpr int kOpThreads = 256;
// A thread starts the loads of this many quads before it waits for the first.
inline constexpr int kQuadsInFlight = 4;

// A value for each of five dimensions, the slowest first.
template <typename T>
using PerDimension = std::array<T, kDims + 1>;

// Five dimensions, cut into boxes whose size along the first is 1.
struct Boxes {
  struct Box {
    // How far a tensor moves to reach it, given how far it moves with each box.
    constexpr uint64_t Offset(const PerDimension<uint64_t>& steps) const {
      uint64_t offset = 0;
      for (int i = 0; i <= kDims; ++i) {
        offset += static_cast<uint32_t>(index[i]) * steps[i];
      }
      return offset;
    }

    PerDimension<int32_t> index;  // Counts boxes.
    DimValues sizes;
  };

  constexpr Box operator[](int32_t number) const {
    Box box = {};
    for (int i = kDims; i-- > 0;) {
      const int32_t slower = counts[i].Divide(number);
      box.index[i + 1] = number;
      const int32_t last = last_sizes[i];
      const int32_t full = sizes[i];
      box.sizes[i] = number + 1 == counts[i].value() ? last : full;
      number = slower;
    }
    box.index[0] = number;
    return box;
  }

  int32_t count;
  // These three are of the last four dimensions.
  std::array<Divisor, kDims> counts;
  DimValues sizes;
  DimValues last_sizes;
};

struct OpOperand {
  // NOLINTNEXTLINE(performance-enum-size): a GPU reads whole words.
  enum Kind : int32_t { kAbsent, kInMemory, kPosition };

  Kind kind;
  ElementType type;  // A position counts as one byte.
  Placement placement;
  // As in an Operand.
  float alpha;
  float beta;
  float if_absent;
};

// One of a sweep's two indexes, as one operand sees it.
struct IndexSteps {
  PerDimension<uint64_t> box;
  DimValues place;
};

struct SweepOperand : OpOperand {
  IndexSteps sets;
  IndexSteps elements;
};

// A thread's state, as it is kept in LDS and in the workspace.
inline constexpr int kSweepStateBytes =
    internal::Sweep::kStateFields * kChunkBytes;
inline constexpr int kSweepLdsBytes = kOpThreads * kSweepStateBytes;

// sweep.h has the idea. The grid's x is the box of sets, and its y the slice.
struct SweepArguments {
  // A sweep is one launch of kAll, or one of each of the others in turn.
  // NOLINTNEXTLINE(performance-enum-size): a GPU reads whole words.
  enum Stage : int32_t { kAll, kReduceSlices, kMergeSlices, kMapSlices };

  Stage stage;
  internal::SweepFormula formula;
  internal::Constants constants;

  // Whether a quad is four sets, or else four elements of one. Holes round the
  // last dim of that index up to whole quads.
  int32_t is_across;
  int32_t team_size;  // A power of two.
  Boxes set_boxes;
  Numbering sets;
  Boxes segments;
  Numbering elements;
  int32_t rounds;  // That a team takes for a segment.
  int32_t slices;
  int32_t slice_segments;

  // For each box of sets, for each slice and then for all of them together, the
  // state of each team.
  uint64_t workspace;

  std::array<SweepOperand, internal::Sweep::kInputs> inputs;
  SweepOperand output;
  std::array<SweepOperand, internal::Sweep::kParameters> parameters;
  std::array<SweepOperand, internal::Sweep::kResults> results;
};

static_assert(sizeof(SweepArguments) <= 4096, "HIP's customary limit");

inline constexpr int kStencilLdsBytes = 32 << 10;

struct StencilOperand : OpOperand {
  PerDimension<uint64_t> strides;
};

// stencil.h has the idea. The grid's x is the tile.
struct StencilArguments {
  internal::StencilFormula formula;
  internal::Constants constants;
  internal::Windows windows;

  Boxes tiles;
  // These number the three axes and the quads of lanes, in the order of the
  // tensor's memory.
  Numbering outputs;  // Of a whole tile.
  Numbering sources;  // Of a whole piece.
  int32_t output_count;
  int32_t source_count;
  // The pieces of the largest box that a tile takes. Its first dim is unused.
  Numbering pieces;
  int32_t piece_count;

  StencilOperand source;
  StencilOperand output;
  StencilOperand indexes;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_ARGUMENTS_H_
