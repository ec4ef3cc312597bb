#ifndef KILN_KERNELS_CPU_LINE_GROUPS_H_
#define KILN_KERNELS_CPU_LINE_GROUPS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// Sorts the lines of a Scatter into those that can be transposed four at a
// time, because they are neighbours in the tensor, and the rest.
class LineGroups {
 public:
  explicit LineGroups(const Scatter& scatter) {
    const int64_t* const offsets = scatter.line_offsets;
    for (int64_t begin = 0, end = 1; begin < scatter.lines; begin = end++) {
      while (end < scatter.lines && offsets[end] == offsets[end - 1] + 1) ++end;
      for (int64_t line = begin; line < end;) {
        if (end - begin >= 4) {
          quads_[quad_count_++] = static_cast<int16_t>(std::min(line, end - 4));
          line += 4;
        } else {
          singles_[single_count_++] = static_cast<int16_t>(line++);
        }
      }
    }
  }

  // The first line of each four. The last four of a run may overlap others.
  std::span<const int16_t> quads() const {
    return {quads_.data(), quad_count_};
  }
  std::span<const int16_t> singles() const {
    return {singles_.data(), single_count_};
  }

 private:
  std::array<int16_t, kMaxScatterLines> quads_;
  std::array<int16_t, kMaxScatterLines> singles_;
  size_t quad_count_ = 0;
  size_t single_count_ = 0;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_LINE_GROUPS_H_
