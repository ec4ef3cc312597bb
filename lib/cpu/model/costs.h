// The CPU's cost model is linear: it counts the things listed here, and each
// has a time. So `//bench:fit` can find the times by least squares, and each
// also absorbs whatever usually goes with the thing that it counts.

#ifndef KILN_LIB_CPU_MODEL_COSTS_H_
#define KILN_LIB_CPU_MODEL_COSTS_H_

#include <array>
#include <cstdint>

#include "kernels/cpu/instruction_sets.h"

namespace kiln::cpu {

enum Term : uint8_t {
  // In a step of a micro-kernel.
  kMultiply,      // A multiply-add of vectors,
  kPairAdd,       // and the separate add that int16 pairs need.
  kIdleSlot,      // One that a small tile waits out, for latency or loads.
  kTileStep,      // The step itself.
  kShiftedLoad,   // A vector from a patch, which is seldom aligned.
  kLanewiseLoad,  // A vector of groups.
  kStreamedLoad,  // A vector of a panel that does not stay in L1.
  // Around the steps.
  kTile,
  kTileVector,  // A vector of sums that is stored.
  kRaggedVector,
  kCall,
  kListedOffset,
  kRegion,
  // In a copy.
  kLine,
  kLineVector,
  kSquare,
  kPartialSquare,
  kWovenVector,
  kSingleWord,
  kNarrowLoad,  // What a vector of 16-bit or 8-bit elements adds.
  kNarrowStore,
  kPartialSum,
  // A cache line of a tensor that is small, or is too large for L2.
  kNearLine,
  kFarLine,
  kFarOutputLine,
  // A cache line of a block's buffers, if they outgrow L1, or L2.
  kLineInL2,
  kLineInL3,
  // In Winograd's transforms: a vector of a point, and each point's overhead.
  kInputPoint,
  kTapPoint,
  kOutputPoint,
  kInputTile,
  kPiece,
  kOutputTile,
  kWinogradBlock,
  kBlock,
  kTask,
  kTermCount,
};

// The picoseconds that each Term takes.
using Costs = std::array<int32_t, kTermCount>;

// Those of the set, or of its base.
const Costs& CostsOf(const InstructionSet& set);

// A problem has fewer than 2^62 multiply-adds, so these cannot overflow.
using Count = __int128_t;
using Picoseconds = __int128_t;

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_COSTS_H_
