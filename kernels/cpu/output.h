// The output stage: from complete sums to elements of C.

#ifndef KILN_KERNELS_CPU_OUTPUT_H_
#define KILN_KERNELS_CPU_OUTPUT_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {

// Where C is, and what happens to a sum on its way there.
struct Output {
  // The same from `elements` further on in C and `biases` further in the bias.
  // The sums must not be rescaled.
  Output Advanced(int64_t elements, int64_t biases) const;

  DataType sum_type() const {
    return rescaling.exists() ? DataType::kInt32 : SumType(type);
  }

  // Whether complete sums are already C's elements.
  bool TakesSums() const { return type == sum_type() && epilogue.IsIdentity(); }

  // The spare words that WriteOutput needs for this many sums.
  int64_t SpareWords(int64_t sums) const {
    return epilogue.IsIdentity() || rescaling.exists() ? 0 : 2 * sums;
  }

  DataType type;
  std::byte* c;
  kernels::Epilogue epilogue = {};
  kernels::Rescaling rescaling = {};
};

// A box of C, and where its sums are.
struct OutputBox {
  // Adds a loop, along which the bias moves by `bias_stride`.
  void Add(const CopyLoop& loop, int64_t bias_stride = 0) {
    loops.Add(loop);
    bias_loops.Add({loop.count, bias_stride, loop.word_stride});
  }

  // Of the first element.
  int64_t c = 0;
  int64_t bias = 0;
  int64_t word = 0;
  CopyLoops loops;
  CopyLoops bias_loops;
};

// Applies the epilogue to all of `sums` in place, and rounds those in `boxes`
// into C. The residual and the bias are first copied to `spare`, in the sums'
// own layout, so the epilogue is one flat loop.
void WriteOutput(const KernelSet& kernels, std::span<Word> sums,
                 std::span<const OutputBox> boxes, const Output& output,
                 Word* spare);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OUTPUT_H_
