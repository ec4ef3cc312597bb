#include "kernels/cpu/lookahead.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

void Lookahead::Add(DataType type, const void* tensor, const Box& box,
                    const PerAxis& strides, int64_t columns,
                    int64_t column_stride) {
  constexpr int64_t kLine = 64;
  if (Volume(box.size) == 0) return;
  struct Loop {
    int64_t step;
    int64_t count;
  };
  const int64_t size = SizeOf(type);
  auto first = reinterpret_cast<uintptr_t>(tensor);
  std::array<Loop, kAxes + 1> loops;
  size_t count = 0;
  for (size_t i = 0; i <= kAxes; ++i) {
    const Loop loop = i < kAxes ? Loop{strides[i] * size, box.size[i]}
                                : Loop{column_stride * size, columns};
    if (i < kAxes) first += box.begin[i] * loop.step;
    if (loop.count > 1 && loop.step > 0) loops[count++] = loop;
  }
  std::ranges::sort(loops.begin(), loops.begin() + count, {}, &Loop::step);

  // The fastest loops make one run, as long as they skip no line.
  int64_t bytes = size;
  size_t next = 0;
  for (; next < count && loops[next].step < bytes + kLine; ++next) {
    bytes += (loops[next].count - 1) * loops[next].step;
  }
  uintptr_t* const to = &lines_[listed_];
  const int64_t room = kCapacity - listed_;
  const bool is_aligned = next == count || loops[next].step % kLine == 0;
  const int64_t skew =
      is_aligned ? static_cast<int64_t>(first % kLine) : kLine - size;
  int64_t listed = std::min((bytes + skew + kLine - 1) / kLine, room);
  for (int64_t i = 0; i < listed; ++i) {
    to[i] = first + std::min(i * kLine, bytes - 1);
  }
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

LineQueue* Lookahead::Queue(int64_t k, int64_t products) {
  std::fill_n(&lines_[listed_], k, reinterpret_cast<uintptr_t>(this));
  queue_ = {lines_.data(), &lines_[listed_],
            (listed_ * 5 / 4 << LineQueue::kPaceBits) /
                std::max<int64_t>(products, 1)};
  return &queue_;
}

}  // namespace kiln::cpu
