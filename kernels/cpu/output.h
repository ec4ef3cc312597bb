// The output stage: from complete sums to elements of C.

#ifndef KILN_KERNELS_CPU_OUTPUT_H_
#define KILN_KERNELS_CPU_OUTPUT_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {

// The most that go through an epilogue at once.
inline constexpr int64_t kMaxOutputLines = 48;
inline constexpr int64_t kMaxOutputColumns = 384;
static_assert(EveryTile([](const InstructionSet& /*set*/, const Tile& tile) {
  return kMaxOutputLines % tile.rows == 0 &&
         kMaxOutputColumns % tile.columns == 0;
}));

struct OutputScratch {
  alignas(64) std::array<Word, kMaxOutputLines * kMaxOutputColumns> residual;
  alignas(64) std::array<Word, std::max(kMaxOutputColumns,
                                        kMaxOutputLines* kMaxLanes)> bias;
};

// Where C is, and what happens to a sum on its way there.
struct Output {
  // The same from `elements` further on in C and `biases` further in the bias.
  Output Advanced(int64_t elements, int64_t biases) const;
  Output AtColumn(int64_t column, int64_t stride) const {
    return Advanced(column * stride, column * bias_column_stride);
  }

  // Whether complete sums of this type are already C's elements, and columns of
  // them lie as vectors do.
  bool TakesVectors(DataType sum, int64_t column_stride) const {
    return type == sum && column_stride == 1 && epilogue.IsIdentity();
  }

  DataType type;
  std::byte* c;
  kernels::Epilogue epilogue = {};
  int64_t bias_column_stride = 0;
  // Instead, each line has the next element of the bias.
  bool bias_is_by_line = false;
};

// Applies the epilogue to `sums` in place, and rounds them into C. Unless it is
// the identity, the panels must be whole vectors wide, and within
// kMaxOutputLines and kMaxOutputColumns.
void WriteOutput(const KernelSet& kernels, const Panels& sums,
                 const Scatter& scatter, const Output& output,
                 OutputScratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OUTPUT_H_
