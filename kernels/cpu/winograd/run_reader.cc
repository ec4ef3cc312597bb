#include "kernels/cpu/winograd/run_reader.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/patch.h"

namespace kiln::cpu {
namespace {

alignas(64) constexpr Word kZeros[RunReader::kMaxColumns] = {};

}  // namespace

void RunReader::Open(const std::byte* tensor, const Box& box, int64_t columns,
                     int64_t wanted) {
  columns_ = columns;
  begin_ = box.begin;
  pitches_ = strides_;
  first_ = tensor;
  words_ = buffer_.data();
  if (Volume(box.size) == 0) return;
  for (size_t i = 0; i < kAxes; ++i) {
    first_ += box.begin[i] * strides_[i] * SizeOf(type_);
  }
  if (ReadsInPlace(columns)) {
    words_ = reinterpret_cast<const Word*>(first_);
    return;
  }
  int64_t words = RoundUp(columns, kernels_.lanes);
  if (Volume(box.size) > 4 * wanted ||
      Volume(box.size) * words > std::ssize(buffer_)) {
    words_ = nullptr;
    return;
  }
  const bool is_ragged = words > columns;
  const AxisOrder order = MemoryOrder(strides_);
  CopyLoops loops;
  loops.back() = {columns, column_stride_, 1};
  for (size_t rank = kAxes; rank-- > 0;) {
    const size_t i = order[rank];
    loops[rank] = {box.size[i], strides_[i], words};
    pitches_[i] = words;
    words *= box.size[i];
  }
  if (is_ragged) std::memset(buffer_.data(), 0, words * sizeof(Word));
  CopyBox(kernels_.movers_for(type_), SizeOf(type_), first_, loops,
          buffer_.data());
}

void RunReader::Point(std::span<const int64_t> slow,
                      std::span<const int64_t> fast, const Word** runs) const {
  if (words_ != nullptr) {
    for (const int64_t line : slow) {
      for (const int64_t offset : fast) {
        *runs++ = (line | offset) < 0 ? kZeros : words_ + (line + offset);
      }
    }
    return;
  }
  const int64_t width = RoundUp(columns_, kernels_.lanes);
  Word* next = buffer_.data();
  for (const int64_t line : slow) {
    for (const int64_t offset : fast) {
      *runs++ = (line | offset) < 0 ? kZeros : next;
      if ((line | offset) < 0) continue;
      const int64_t sum = line + offset;
      kernels_.movers_for(type_).pack(
          first_, {&sum, 1, columns_, column_stride_}, {next, width, 0});
      next += width;
    }
  }
}

}  // namespace kiln::cpu
