// The part of A that one block of rows and one block of K read.
//
// A patch is a small tensor in A's own axis order, widened, with the padding
// written out as zeros. Footprints that overlap in A overlap in the patch, so
// an element is copied once where im2col would copy it for every tap; each tap
// is then a fixed offset. Where the footprints of an axis lie so far apart that
// the gaps would outweigh the overlap, they are laid side by side instead. A
// patch is therefore never much larger than rows * k.
//
// Example: one axis with 4 outputs and 3 taps, for which im2col would copy 12.
//
//   stride  coordinates of A in the patch        next output  next tap
//   1       0 1 2 3 4 5                          +1           +1
//   2       0 1 2 3 4 5 6 7 8                    +2           +1
//   8       0 8 16 24 | 1 9 17 25 | 2 10 18 26   +1           +4

#ifndef KILN_KERNELS_CPU_PATCH_H_
#define KILN_KERNELS_CPU_PATCH_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

// Pitches are padded by 16 words at most, from 64 words up. Each is at least
// twice the one before, so they add less than (1 + 1/4)(1 + 1/8)... < 2.
constexpr int64_t MaxPatchWords(int64_t rows, int64_t k, int64_t columns) {
  return 2 * rows * k * columns;
}

// A[row, k] is first[origin + row . row_strides + k . k_strides], where the
// dots are dot products, and row and k count from the beginning of their boxes.
struct Patch {
  const Word* first;
  PerAxis row_strides;
  PerAxis k_strides;
  int64_t origin = 0;  // It may be in the padding.
  int64_t words = 0;   // Of the copy, if there is one.
};

// The direct sum usually leaves out the taps in the padding. But where W has
// fewer rows than taps, as in backward weights, each row would leave out
// different taps, and so share no loads. Then W's padding is in the patch, and
// is multiplied.
inline bool PadsW(const Correlation& c) {
  return c.rows[kWAxis] < c.k[kWAxis] && c.row_step[kWAxis] == c.k_step[kWAxis];
}

// The tensor that patches come from, and how the micro-kernel reads them:
//
//   kColumns  one word at a time.
//   kRows     a vector of rows at a time. Rows along W are neighbours in the
//             patch, and may be read up to a whole vector.
//   kGroups   a vector of columns at a time. They are the patch's fastest axis,
//             filled up with zeros to whole vectors. The padding must not be
//             read, except on W if PadsW.
struct PatchSource {
  const Correlation& correlation;
  DataType type;
  const void* a;
  InLanes in_lanes;
  int64_t columns = 1;  // Only for kGroups.
};

// Copies the patch to `buffer`, or points into A where a copy gains nothing.
// Requires boxes that are not empty.
Patch LoadPatch(const KernelSet& kernels, const PatchSource& source,
                const Box& rows, const Box& k, Word* buffer);

// The box of A's own coordinates that holds what the patch takes from it.
Box PatchBounds(const Correlation& correlation, const Box& rows, const Box& k);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_PATCH_H_
