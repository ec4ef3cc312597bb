// The output stage: from complete sums to elements of C.

#ifndef KILN_KERNELS_CPU_OUTPUT_H_
#define KILN_KERNELS_CPU_OUTPUT_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/kernel_set.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {

// The most that are finished at once. Both are multiples of every tile's.
inline constexpr int64_t kMaxOutputLines = 48;
inline constexpr int64_t kMaxOutputColumns = 384;

struct OutputScratch {
  alignas(64) std::array<Word, kMaxOutputLines * kMaxOutputColumns> residual;
  alignas(64) std::array<Word, kMaxOutputColumns> bias;
};

struct Output {
  // The same from `elements` further on in C and `biases` further in the bias.
  Output Advanced(int64_t elements, int64_t biases) const;
  Output AtColumn(int64_t column, int64_t stride) const {
    return Advanced(column * stride, column * bias_column_stride);
  }

  Element element;
  std::byte* c;
  kernels::Epilogue epilogue = {};
  int64_t bias_column_stride = 0;
};

// Applies the epilogue to `sums` in place, and rounds them into C. Unless it is
// the identity, the panels must be whole vectors wide and within the limits.
void WriteOutput(const KernelSet& kernels, const Panels& sums,
                 const Scatter& scatter, const Output& output,
                 OutputScratch& scratch);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OUTPUT_H_
