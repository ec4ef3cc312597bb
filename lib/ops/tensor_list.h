// Checks an operation's tensors, one by one and then against each other.

#ifndef KILN_LIB_OPS_TENSOR_LIST_H_
#define KILN_LIB_OPS_TENSOR_LIST_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "kiln/problem.h"

namespace kiln::internal {

// What a tensor is held against: an operation's lengths, and for errors, the
// name of the tensor that has them.
struct Frame {
  std::string_view name;
  Dims lengths;
};

// Any of these may be combined. With none, a tensor must exist, have a
// floating-point type, and have the frame's lengths.
using Rules = uint32_t;
inline constexpr Rules kOptional = 1;
// It may have a length of 1 where the frame has another.
inline constexpr Rules kMayRepeat = 2;
// Lengths of 1 are skipped on both sides, so C matches 1 x C x 1 x 1.
inline constexpr Rules kSqueezed = 4;
inline constexpr Rules kIndexes = 8;

// It keeps the first error. After one, it gives only operands that do not
// exist.
class TensorList {
 public:
  // The operand has a stride for each of the frame's dimensions, which is 0
  // where the tensor repeats.
  Operand Read(std::string_view name, const InputTensor& tensor,
               const Frame& frame, Rules rules = 0);
  Operand Write(std::string_view name, const OutputTensor& tensor,
                const Frame& frame, Rules rules = 0);

  // Checks that indexes, if they exist, can count this many positions.
  void CheckRange(const Operand& indexes, int64_t positions);

  void Update(const absl::Status& status) { status_.Update(status); }
  const absl::Status& status() const { return status_; }

  // Gives the first error, or else checks that no output overlaps another
  // tensor. If `in_place` is not null, that output may be an input.
  absl::Status CheckOverlaps(const Operand* in_place) const;

 private:
  struct Entry {
    std::string_view name;
    Tensor tensor;
    Operand operand;
    bool is_written;
  };

  Operand Add(std::string_view name, const InputTensor& given,
              const Frame& frame, Rules rules, bool is_written);

  absl::Status status_;
  absl::InlinedVector<Entry, 8> entries_;
};

// Whether it was given as `{}`.
inline bool IsAbsent(const InputTensor& tensor) {
  return tensor.data == nullptr && tensor.lengths.empty();
}

// Checks that there are from `least_rank` to five lengths, none negative.
absl::Status CheckLengths(const Frame& frame, size_t least_rank = 1);

// At most kTooLarge.
int64_t CountOf(const Dims& lengths);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_TENSOR_LIST_H_
