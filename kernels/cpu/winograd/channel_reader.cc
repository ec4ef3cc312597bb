#include "kernels/cpu/winograd/channel_reader.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {
namespace {

alignas(64) constexpr Word kZeros[ChannelReader::kMaxChannels] = {};

}  // namespace

void ChannelReader::Open(const std::byte* tensor, const Box& box,
                         int64_t channels, int64_t wanted) {
  KILN_DCHECK(channels <= kMaxChannels);
  channels_ = channels;
  first_inside_.reset();
  begin_ = box.begin;
  pitches_ = strides_;
  first_ = tensor;
  words_ = buffer_.data();
  if (Volume(box.size) == 0) return;
  for (size_t i = 0; i < kAxes; ++i) {
    first_ += box.begin[i] * strides_[i] * SizeOf(type_);
  }
  if (ReadsInPlace(channels)) {
    words_ = reinterpret_cast<const Word*>(first_);
    return;
  }
  int64_t words = RoundUp(channels, kernels_.lanes);
  if (Volume(box.size) > 4 * wanted ||
      Volume(box.size) * words > std::ssize(buffer_)) {
    words_ = nullptr;
    return;
  }
  const bool is_ragged = words > channels;
  const AxisOrder order = MemoryOrder(strides_);
  CopyLoops loops;
  loops.Add({channels, channel_stride_, 1});
  for (size_t rank = kAxes; rank-- > 0;) {
    const size_t i = order[rank];
    loops.Add({box.size[i], strides_[i], words});
    pitches_[i] = words;
    words *= box.size[i];
  }
  if (is_ragged) std::memset(buffer_.data(), 0, words * sizeof(Word));
  LoadBox(kernels_, {type_, first_}, loops, buffer_.data());
}

void ChannelReader::ListPlaces(const AxisOffsets& h, const AxisOffsets& w,
                               const Word** places) const {
  // Below, (y | x) < 0 tests whether either is kOutside.
  if (words_ != nullptr) {
    for (const int64_t y : h.all()) {
      for (const int64_t x : w.all()) {
        *places++ = (y | x) < 0 ? kZeros : words_ + (y + x);
      }
    }
    return;
  }
  const int64_t width = RoundUp(channels_, kernels_.lanes);
  KILN_DCHECK(h.count * w.count * width <= std::ssize(buffer_));
  CopyLoops channels;
  channels.Add({channels_, channel_stride_, 1});
  Word* next = buffer_.data();
  for (const int64_t y : h.all()) {
    for (const int64_t x : w.all()) {
      if ((y | x) < 0) {
        *places++ = kZeros;
        continue;
      }
      std::memset(next + channels_, 0, (width - channels_) * sizeof(Word));
      LoadBox(kernels_, Elements{type_, first_} + (y + x), channels, next);
      *places++ = next;
      next += width;
    }
  }
}

}  // namespace kiln::cpu
