#include "kernels/cpu/depthwise/depthwise.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// PerAxis of a block's depth, from `begin` to `end`.
struct Range {
  friend bool operator==(const Range&, const Range&) = default;

  int64_t begin;
  int64_t end;
};

// Those that fall inside A on one axis, for one of the block's rows.
Range Inside(const Correlation& c, const DirectBlock& block, size_t axis,
             int64_t row) {
  const int64_t size = block.k.size[axis];
  const int64_t step = std::abs(c.k_step[axis]);
  int64_t first = c.origin[axis] +
                  (block.rows.begin[axis] + row) * c.row_step[axis] +
                  block.k.begin[axis] * c.k_step[axis];
  // Seen from the far end, the taps ascend.
  if (c.k_step[axis] < 0) first = c.extent[axis] - 1 - first;
  const auto below = [&](int64_t coordinate) -> int64_t {
    const int64_t distance = coordinate - first;
    if (distance <= 0) return 0;
    if (distance > (size - 1) * step) return size;
    return step == 1 ? distance : DivideRoundingUp(distance, step);
  };
  return {below(0), below(c.extent[axis])};
}

}  // namespace

void SumDirectly(void (*kernel)(const Slide&), const Correlation& correlation,
                 const DirectBlock& block, Slide slide,
                 std::span<Slide::Run> runs) {
  const PerAxis& rows = block.rows.size;
  const PerAxis& row_strides = block.a.row_strides;
  const PerAxis& k_strides = block.a.k_strides;
  Word* const sums = slide.sums.words;
  slide.a = block.a.first;
  // The kernel shares loads between rows if they go the way that the taps do.
  const int64_t way = k_strides[4] < 0 ? -1 : 1;
  slide.a_row_step = way * row_strides[4];
  slide.a_step = k_strides[4];
  slide.b_step = block.b_strides[4];
  slide.sum_step = way * block.sum_strides[4];

  // Neighbouring rows with the same taps share a call.
  struct Stretch {
    int64_t first;
    int64_t rows;
    Range taps;
  };
  std::array<Stretch, kMaxBlockRows> stretches;
  size_t stretch_count = 0;
  for (int64_t row = 0; row < rows[4]; ++row) {
    Range taps = PadsWidth(correlation) ? Range{0, block.k.size[4]}
                                        : Inside(correlation, block, 4, row);
    if (taps.begin == taps.end) taps = {};
    if (row == 0 || taps != stretches[stretch_count - 1].taps) {
      stretches[stretch_count++] = {row, 0, taps};
    }
    ++stretches[stretch_count - 1].rows;
  }
  const auto sum_line = [&](int64_t a_offset, int64_t sum_offset) {
    for (const auto& [first, count, taps] :
         std::span(stretches).first(stretch_count)) {
      const int64_t row = way > 0 ? first : first + count - 1;
      slide.rows = count;
      slide.steps = taps.end - taps.begin;
      slide.a_first =
          a_offset + row * row_strides[4] + taps.begin * k_strides[4];
      slide.b_first = taps.begin * slide.b_step;
      slide.sums.words = sums + sum_offset + row * block.sum_strides[4];
      kernel(slide);
    }
  };

  for (int64_t z = 0; z < rows[2]; ++z) {
    const Range deep = Inside(correlation, block, 2, z);
    for (int64_t y = 0; y < rows[3]; ++y) {
      const Range high = Inside(correlation, block, 3, y);
      size_t count = 0;
      for (int64_t i = 0; i < block.k.size[1]; ++i) {
        for (int64_t j = deep.begin; j < deep.end; ++j) {
          for (int64_t kk = high.begin; kk < high.end; ++kk) {
            runs[count++] = {
                i * k_strides[1] + j * k_strides[2] + kk * k_strides[3],
                i * block.b_strides[1] + j * block.b_strides[2] +
                    kk * block.b_strides[3]};
          }
        }
      }
      slide.runs = runs.first(count);
      for (int64_t n = 0; n < rows[0]; ++n) {
        sum_line(block.a.origin + n * row_strides[0] + z * row_strides[2] +
                     y * row_strides[3],
                 n * block.sum_strides[0] + z * block.sum_strides[2] +
                     y * block.sum_strides[3]);
      }
    }
  }
}

}  // namespace kiln::cpu
