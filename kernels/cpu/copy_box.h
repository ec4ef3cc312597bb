// Copies a box between a tensor and words. Every copy that the CPU's kernels
// make goes through here: patches, packing, outputs and the other operations.
//
// A box is a list of loops, in any order. They are joined where one continues
// another, and the two that are contiguous, in the tensor and in the words, are
// made innermost. If those are one loop the mover copies whole vectors, and if
// not it transposes in registers.
//
// Example: 32 channels of 4 x 56 pixels, from a channels-first image of 56 x 56
// to words that have the channels last.
//
//             count  tensor  words            count  tensor  words
//   channels  32     3136    1        middle  32     3136    1
//   H         4      56      1792  -> inner   224    1       32
//   W         56     1       32

#ifndef KILN_KERNELS_CPU_COPY_BOX_H_
#define KILN_KERNELS_CPU_COPY_BOX_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"

namespace kiln::cpu {

class CopyLoops {
 public:
  // Two for each axis, and one more.
  static constexpr size_t kCapacity = 2 * kAxes + 1;

  void Add(const CopyLoop& loop) {
    if (loop.count == 1) return;
    KILN_DCHECK(loop.count > 1 && loop.tensor_stride >= 0 && size_ < kCapacity);
    loops_[size_++] = {loop.count, loop.tensor_stride, loop.word_stride};
  }

  // A loop for each axis.
  void Add(const PerAxis& counts, const PerAxis& tensor_strides,
           const PerAxis& word_strides) {
    for (size_t i = 0; i < kAxes; ++i) {
      Add({counts[i], tensor_strides[i], word_strides[i]});
    }
  }

  size_t size() const { return size_; }
  // Removes all but the first loops.
  void Truncate(size_t size) { size_ = size; }

  CopyLoop operator[](size_t i) const {
    return {loops_[i][0], loops_[i][1], loops_[i][2]};
  }

 private:
  // Plain integers, since CopyLoop's defaults would initialise the unused ones.
  std::array<std::array<int64_t, 3>, kCapacity> loops_;
  size_t size_ = 0;
};

// An input tensor, from some element on.
struct Elements {
  Elements operator+(int64_t count) const {
    return {type, first + count * SizeOf(type)};
  }

  DataType type;
  const std::byte* first;
};

// Widens each element to a word of its sum type. A tensor stride may be 0.
void LoadBox(const KernelSet& kernels, Elements from, const CopyLoops& loops,
             Word* to);

// Makes words of this format.
void LoadBox(const KernelSet& kernels, Elements from, const CopyLoops& loops,
             OperandFormat format, const Slots& slots, Word* to);

// Rounds sums to `type`.
void StoreBox(const KernelSet& kernels, const Word* from,
              const CopyLoops& loops, DataType type, std::byte* to);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_COPY_BOX_H_
