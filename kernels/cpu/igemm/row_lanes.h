// What the implicit GEMM needs in order to put rows in the lanes.
//
// A run is the rows of a block that differ only on the last axis. Each run
// takes whole vectors, and the runs follow each other, so the sums have a line
// for each column and a slot for each vector.

#ifndef KILN_KERNELS_CPU_IGEMM_ROW_LANES_H_
#define KILN_KERNELS_CPU_IGEMM_ROW_LANES_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

// Blocks of at least this many rows are cut at whole vectors.
inline constexpr int64_t kLeastLaneRows = 32;
inline constexpr int64_t kMostLaneRows = 3072;

// The same correlation with longer runs: where there is no window, the last
// axis takes in those that continue it in both A and C.
Correlation JoinRuns(Correlation c);

inline int64_t SlotCount(const PerAxis& rows, int64_t lanes) {
  return Volume(rows) / rows.back() * DivideRoundingUp(rows.back(), lanes);
}

// Writes the offset of each slot's first row.
void ListSlots(const PerAxis& rows, const PerAxis& strides, int64_t lanes,
               int64_t* offsets);

// Stores a block's complete sums. `offsets` has room for a value for each run.
void StoreRuns(const KernelSet& kernels, const Correlation& correlation,
               const Box& rows, int64_t columns, const Panels& sums,
               const Output& output, int64_t* offsets, OutputScratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_ROW_LANES_H_
