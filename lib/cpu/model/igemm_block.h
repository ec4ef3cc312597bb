// The largest block of a task of the implicit GEMM, as the cost model sees it.
//
// It estimates what BlockLayout works out exactly, in a small part of the time.

#ifndef KILN_LIB_CPU_MODEL_IGEMM_BLOCK_H_
#define KILN_LIB_CPU_MODEL_IGEMM_BLOCK_H_

#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/task.h"
#include "kiln/data_type.h"
#include "lib/cpu/model/tally.h"
#include "lib/cpu/model/task_model.h"

namespace kiln::cpu {

// Shares are in parts of this.
inline constexpr int64_t kWhole = 256;

// Blocks of the same size, of which the last on an axis may be smaller.
struct Blocks {
  Blocks(const PerAxis& whole, const PerAxis& part);

  // Scales what a block of the full size has, or takes.
  int64_t Average(int64_t of_full) const { return of_full * fill / kWhole; }

  PerAxis size;
  int64_t count = 1;
  int64_t fill = kWhole;
};

// With rows in the lanes, those of one group. See SumLayout.
struct Spans {
  int64_t words = 1;  // Of each.
  int64_t count = 1;
  bool have_gaps = false;
};

struct IgemmBlock {
  IgemmBlock(const Gemm& whole, DataType input, DataType output, int64_t lanes,
             const Blocking& blocking, const TaskShape& task, bool is_split);

  const Gemm& gemm;
  DataType type;
  DataType output_type;
  Tile tile;
  Blocks rows;
  Blocks columns;
  Blocks k;
  PerAxis patch;  // Its positions on each axis, in all sections.
  Spans spans;

  // The regions, and the share of the block's taps that an average one has.
  int64_t phase_regions = 1;
  int64_t row_regions = 1;
  int64_t phase_taps = kWhole;
  int64_t inside_taps = kWhole;

  int64_t a_words;
  int64_t b_words;
  int64_t sum_words;
  bool a_is_in_place;
  bool b_is_in_place;
  bool sums_are_in_c;

 private:
  void CountPhaseRegions(size_t axis);
  void CountRowRegions(size_t axis);
  Spans ChooseSpans(int64_t lanes) const;
  bool KeepsSumsInC(bool is_split) const;
};

// The times of its parts, in picoseconds. The copies include reaching the
// tensor, even if it is used in place.
int64_t MultiplyTime(const Tally& tally, const IgemmBlock& block);
int64_t PatchTime(const Tally& tally, const IgemmBlock& block);
int64_t PackTime(const Tally& tally, const IgemmBlock& block);
int64_t StoreTime(const Tally& tally, const IgemmBlock& block);

}  // namespace kiln::cpu

#endif  // KILN_LIB_CPU_MODEL_IGEMM_BLOCK_H_
