// Gives, for any place in a box of a tensor, a *run*: its columns as
// neighbouring words, up to a whole vector. They are read in place where they
// lie so.

#ifndef KILN_KERNELS_CPU_WINOGRAD_RUN_READER_H_
#define KILN_KERNELS_CPU_WINOGRAD_RUN_READER_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

class RunReader {
 public:
  // A place's offset that stands for a run of zeros, as does any sum with one.
  static constexpr int64_t kOutside = int64_t{-1} << 62;
  static constexpr int64_t kMaxColumns = 512;

  RunReader(const KernelSet& kernels, DataType type, const PerAxis& strides,
            int64_t column_stride, std::span<Word> buffer)
      : kernels_(kernels),
        type_(type),
        strides_(strides),
        column_stride_(column_stride),
        buffer_(buffer) {}

  bool ReadsInPlace(int64_t columns) const {
    return type_ == DataType::kFp32 && column_stride_ == 1 &&
           columns % kernels_.lanes == 0;
  }

  // Starts on another box, inside the tensor, of which `wanted` runs will be
  // asked for. If it is too large or too sparse to copy, each Point copies.
  void Open(const std::byte* tensor, const Box& box, int64_t columns,
            int64_t wanted);

  // A place's offset is the sum of these.
  int64_t Offset(size_t axis, int64_t coordinate) const {
    return (coordinate - begin_[axis]) * pitches_[axis];
  }

  // The runs for each pair of a `slow` and a `fast` offset, which last until
  // the next call. The buffer must have room for that many.
  void Point(std::span<const int64_t> slow, std::span<const int64_t> fast,
             const Word** runs) const;

 private:
  const KernelSet& kernels_;
  const DataType type_;
  const PerAxis& strides_;
  const int64_t column_stride_;
  const std::span<Word> buffer_;

  const std::byte* first_ = nullptr;  // In the tensor.
  const Word* words_ = nullptr;       // Null if each Point copies.
  int64_t columns_ = 0;
  PerAxis begin_ = {};
  PerAxis pitches_ = {};
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_RUN_READER_H_
