#include "kernels/cpu/rescale.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {
namespace {

// With its strides in the sums, in C and in the channels.
struct Loop {
  bool Continues(const Loop& inner) const {
    return sums == inner.count * inner.sums && c == inner.count * inner.c &&
           channels == inner.count * inner.channels;
  }

  int64_t count = 1;
  int64_t sums = 1;
  int64_t c = 1;
  int64_t channels = 0;
};

using Loops = std::array<Loop, CopyLoops::kCapacity + 2>;

// Lists the box's loops in the order of the sums, the innermost first, and
// returns their count. There are at least two, and the first can fill lanes.
size_t ListLoops(const OutputBox& box, Loops& loops) {
  Loops given;
  const std::span sorted = std::span(given).first(box.loops.size());
  for (size_t i = 0; i < sorted.size(); ++i) {
    sorted[i] = {box.loops[i].count, box.loops[i].word_stride,
                 box.loops[i].tensor_stride, box.bias_loops[i].tensor_stride};
  }
  std::ranges::sort(sorted, {}, &Loop::sums);
  const bool has_lanes =
      !sorted.empty() && sorted[0].sums == 1 && sorted[0].channels <= 1;
  size_t count = has_lanes ? 0 : 1;
  for (const Loop& loop : sorted) {
    if (count > 0 && loop.Continues(loops[count - 1])) {
      loops[count - 1].count *= loop.count;
    } else {
      loops[count++] = loop;
    }
  }
  return std::max<size_t>(count, 2);
}

}  // namespace

void WriteRescaled(const KernelSet& kernels, Word* sums, const OutputBox& box,
                   const Output& output) {
  Loops loops;
  const size_t count = ListLoops(box, loops);
  const Loop& lanes = loops[0];
  const Loop& rows = loops[1];
  std::byte* const first = output.c + box.c * SizeOf(output.type);
  const bool stores_bytes = SizeOf(output.type) == 1 && lanes.c == 1;
  const auto run = [&](const auto& self, size_t left, Word* words, int64_t c,
                       int64_t channel) -> void {
    if (left == 2) {
      return kernels.movers().rescale(
          output.epilogue, output.rescaling,
          {.count = rows.count,
           .lanes = lanes.count,
           .sums = words,
           .sum_stride = rows.sums,
           .channel = channel,
           .channel_stride = rows.channels,
           .lanes_are_channels = lanes.channels == 1,
           .bytes =
               stores_bytes ? reinterpret_cast<uint8_t*>(first) + c : nullptr,
           .byte_stride = rows.c});
    }
    const Loop& loop = loops[left - 1];
    for (int64_t i = 0; i < loop.count; ++i) {
      self(self, left - 1, words + i * loop.sums, c + i * loop.c,
           channel + i * loop.channels);
    }
  };
  run(run, count, sums, 0, box.bias);
  if (!stores_bytes) StoreBox(kernels, sums, box.loops, output.type, first);
}

}  // namespace kiln::cpu
