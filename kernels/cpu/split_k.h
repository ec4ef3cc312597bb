// Split-K. A long sum with few outputs cannot keep many threads busy, so K is
// cut into slices. The sums of each slice go, unrounded, to their own part of
// the workspace, and a second pass adds the slices in order.

#ifndef KILN_KERNELS_CPU_SPLIT_K_H_
#define KILN_KERNELS_CPU_SPLIT_K_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/scratch.h"

namespace kiln::cpu {

// The sums of each slice are dense, with the rows in the order of C's memory,
// and within a row the columns of all groups.
class SplitK {
 public:
  SplitK(const Correlation& correlation, int64_t groups, int64_t slices,
         Word* words);

  // Makes a task write to a slice's sums instead of C.
  void Redirect(int64_t slice, Correlation& correlation, Output& output) const;

  // The second pass is this many independent calls of Reduce.
  int64_t reduction_tasks() const { return parts_.count(); }

  // Adds a part of all slices, and rounds it into C.
  void Reduce(const KernelSet& kernels, int64_t task, const Output& output,
              Scratch& scratch) const;

 private:
  // A row has no part on kKAxis, so in all of these that axis has the columns.
  const PerAxis sizes_;
  const PerAxis c_strides_;
  const AxisOrder order_;
  const PerAxis pitches_;
  const Tiling parts_;  // Each is a range of a slice's words.
  const int64_t slices_;
  Word* const words_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_SPLIT_K_H_
