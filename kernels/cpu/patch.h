// The part of A that one block of rows and one block of depth read.
//
// A patch is a small tensor in A's own axis order, widened, with the padding
// written out as zeros. Windows that overlap in A overlap in the patch, so an
// element is copied once where im2col would copy it for every tap; each tap is
// then a fixed offset. Where the windows of an axis lie so far apart that the
// gaps would outweigh the overlap, they are laid side by side instead. A patch
// is therefore never much larger than rows * depth.

#ifndef KILN_KERNELS_CPU_PATCH_H_
#define KILN_KERNELS_CPU_PATCH_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// Pitches are padded by 16 words at most, from 64 words up. Each is at least
// twice the one before, so they add less than (1 + 1/4)(1 + 1/8)... < 2.
constexpr int64_t MaxPatchWords(int64_t rows, int64_t k, int64_t columns) {
  return 2 * rows * k * columns;
}

// A[row, depth] is first[origin + row . row_strides + depth . k_strides],
// with the digits counted from the beginning of their boxes.
struct Patch {
  const Word* first;
  PerAxis row_strides;
  PerAxis k_strides;
  int64_t origin = 0;  // It may be in the padding.
  int64_t words = 0;   // Of the copy, if there is one.
};

// Where a line has fewer rows than taps, as in backward weights, each of them
// would leave out different taps, and so share no loads.
inline bool PadsWidth(const Correlation& c) {
  return c.rows.back() < c.k.back() && c.row_step.back() == c.k_step.back();
}

// Copies the patch to `buffer`, or points into `a` where a copy gains nothing.
// If A has columns, the first `columns` become the patch's fastest axis, filled
// up with zeros to whole vectors, and what is in the padding must not be read,
// unless PadsWidth. With `across_rows`, the rows of the last axis are
// neighbours, and may be read up to a whole vector.
Patch LoadPatch(const KernelSet& kernels, const Correlation& correlation,
                DataType type, const void* a, const Box& rows, const Box& k,
                int64_t columns, bool across_rows, Word* buffer);

// The box of A's own coordinates that holds what the patch takes from it.
Box PatchBounds(const Correlation& correlation, const Box& rows, const Box& k);

// A loop for each axis, from the slowest to the fastest, and then the columns.
using CopyLoops = std::array<CopyLoop, kAxes + 1>;

void CopyBox(const Movers& movers, int64_t element_size, const std::byte* from,
             const CopyLoops& given, Word* to);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_PATCH_H_
