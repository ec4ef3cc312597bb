#include "kernels/cpu/prefetch_list.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/check.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

void PrefetchList::Add(Elements elements, const CopyLoops& box) {
  struct Loop {
    int64_t step;
    int64_t count;
  };
  const int64_t size = SizeOf(elements.type);
  const auto first = reinterpret_cast<uintptr_t>(elements.first);
  std::array<Loop, CopyLoops::kCapacity> loops;
  size_t count = 0;
  for (size_t i = 0; i < box.size(); ++i) {
    if (box[i].tensor_stride == 0) continue;
    loops[count++] = {box[i].tensor_stride * size, box[i].count};
  }
  std::ranges::sort(loops.begin(), loops.begin() + count, {}, &Loop::step);

  // The fastest loops make one range of bytes, as long as they skip no cache
  // line.
  int64_t bytes = size;
  size_t next = 0;
  for (; next < count && loops[next].step < bytes + kCacheLineBytes; ++next) {
    bytes += (loops[next].count - 1) * loops[next].step;
  }
  uintptr_t* const to = &addresses_[listed_];
  const int64_t room = kCapacity - listed_;
  // The range starts `skew` bytes into a cache line. If its repeats start at
  // other places in theirs, allow for the worst.
  const bool is_aligned =
      next == count || loops[next].step % kCacheLineBytes == 0;
  const int64_t skew = is_aligned
                           ? static_cast<int64_t>(first % kCacheLineBytes)
                           : kCacheLineBytes - size;
  int64_t listed =
      std::min((bytes + skew + kCacheLineBytes - 1) / kCacheLineBytes, room);
  for (int64_t i = 0; i < listed; ++i) {
    to[i] = first + std::min(i * kCacheLineBytes, bytes - 1);
  }
  // Each slower loop repeats all that has been listed so far.
  for (; next < count && listed > 0; ++next) {
    const int64_t all =
        std::min(listed * std::min(loops[next].count, room), room);
    for (int64_t i = listed; i < all; ++i) {
      to[i] = to[i - listed] + loops[next].step;
    }
    listed = all;
  }
  listed_ += listed;
}

PrefetchQueue* PrefetchList::Queue(int64_t steps, int64_t products) {
  KILN_DCHECK(steps <= kMaxSteps);
  std::fill_n(&addresses_[listed_], steps, reinterpret_cast<uintptr_t>(this));
  // The pace is a quarter faster than even, so that the last ones arrive in
  // time.
  queue_ = {addresses_.data(), &addresses_[listed_],
            (listed_ * 5 / 4 << PrefetchQueue::kPaceBits) /
                std::max<int64_t>(products, 1)};
  return &queue_;
}

}  // namespace kiln::cpu
