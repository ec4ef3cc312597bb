// Split-K. A long sum with few outputs cannot keep many threads busy, so K is
// cut into slices. The sums of each slice go, unrounded, to their own part of
// the workspace, and a second pass adds the slices in order.

#ifndef KILN_KERNELS_CPU_SPLIT_K_H_
#define KILN_KERNELS_CPU_SPLIT_K_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// The sums of each slice are a dense rows x columns matrix, with rows in the
// order of C's memory.
class SplitK {
 public:
  static int64_t WordsOfSlice(const Correlation& correlation) {
    return Volume(correlation.rows) * correlation.columns;
  }

  SplitK(const Correlation& correlation, int64_t slices, Word* words)
      : correlation_(correlation), slices_(slices), words_(words) {}

  // Makes a task write to a slice's sums instead of C.
  void Redirect(int64_t slice, Correlation& correlation,
                Operands& operands) const;

  // The second pass is this many independent calls of Reduce.
  int64_t reduction_tasks() const {
    return DivideRoundingUp(Volume(correlation_.rows), kReductionRows);
  }

  // Adds some rows of all slices, and rounds them into C.
  void Reduce(const KernelSet& kernels, int64_t task, const Output& output,
              IgemmScratch& scratch) const;

 private:
  static constexpr int64_t kReductionRows = kMaxOutputLines;
  static_assert(kReductionRows <= kMaxBlockRows);

  const Correlation& correlation_;
  const int64_t slices_;
  Word* const words_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_SPLIT_K_H_
