// A long sum with few outputs cannot keep many threads busy, so it is split.
// Each part goes, unrounded, to a slice of memory of its own, and a second pass
// adds the slices in order.

#ifndef KILN_KERNELS_CPU_SLICES_H_
#define KILN_KERNELS_CPU_SLICES_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// Each slice is a dense rows x columns matrix, with rows in the order of C's
// memory.
class Slices {
 public:
  static int64_t WordsOfOne(const Correlation& correlation) {
    return Volume(correlation.rows) * correlation.columns;
  }

  Slices(const Correlation& correlation, int64_t count, Word* words)
      : correlation_(correlation), count_(count), words_(words) {}

  // Makes a task write to a slice instead of C.
  void Redirect(int64_t slice, Correlation& correlation,
                Operands& operands) const;

  // The second pass is this many independent calls of Reduce.
  int64_t chunks() const {
    return DivideRoundingUp(Volume(correlation_.rows), kChunkRows);
  }

  // Adds some rows of all slices, and rounds them into C.
  void Reduce(const KernelSet& kernels, int64_t chunk, const Output& output,
              IgemmScratch& scratch) const;

 private:
  static constexpr int64_t kChunkRows = kMaxOutputLines;
  static_assert(kChunkRows <= kMaxBlockRows);

  const Correlation& correlation_;
  const int64_t count_;
  Word* const words_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_SLICES_H_
