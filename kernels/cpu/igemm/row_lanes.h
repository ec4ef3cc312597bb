// The implicit GEMM with rows in the lanes, for a C with few columns.
//
// A W-range is the rows of a block that differ only on W. Each W-range takes
// whole vectors, called slots, and the W-ranges follow each other. The sums
// have a line for each column, which holds all the slots.
//
// Example: with 8 lanes, a block of 3 x 14 rows has three W-ranges of two slots
// each. A line of sums is then 48 words, of which 6 belong to no row.

#ifndef KILN_KERNELS_CPU_IGEMM_ROW_LANES_H_
#define KILN_KERNELS_CPU_IGEMM_ROW_LANES_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"

namespace kiln::cpu {

// Blocks of at least this many rows are cut at whole vectors.
inline constexpr int64_t kLeastLaneRows = 32;
inline constexpr int64_t kMostLaneRows = 3072;

// The same correlation with longer W-ranges. If W has one tap, it takes in
// the other such axes that continue it in both A and C. A channels-first 1x1
// layer on 14 x 14 pixels thus gets W-ranges of 196, which waste fewer lanes.
Correlation JoinAxesIntoW(Correlation c);

inline int64_t SlotCount(const PerAxis& rows, int64_t lanes) {
  return Volume(rows) / rows[kWAxis] * DivideRoundingUp(rows[kWAxis], lanes);
}

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_ROW_LANES_H_
