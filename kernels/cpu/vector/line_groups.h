#ifndef KILN_KERNELS_CPU_VECTOR_LINE_GROUPS_H_
#define KILN_KERNELS_CPU_VECTOR_LINE_GROUPS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

// Sorts the lines of a Scatter into those that can be transposed a vector or
// four at a time, because they are neighbours in the tensor, and the rest.
//
// With 8 lanes, 14 neighbours become a vector at line 0 and quads at lines 8
// and 10. Three neighbours become three singles.
class LineGroups {
 public:
  LineGroups(const Scatter& scatter, int64_t lanes) {
    const int64_t* const offsets = scatter.line_offsets;
    // Each pass takes the neighbours from `begin` up to `end`.
    int64_t begin = 0;
    int64_t end = 1;
    while (begin < scatter.lines) {
      while (end < scatter.lines && offsets[end] == offsets[end - 1] + 1) ++end;
      int64_t line = begin;
      for (; line + lanes <= end; line += lanes) vectors_.Add(line);
      if (end - begin < 4) {
        for (; line < end; ++line) singles_.Add(line);
      }
      for (; line < end; line += 4) quads_.Add(std::min(line, end - 4));
      begin = end;
      ++end;
    }
  }

  // The first line of each. A quad may overlap the lines before it.
  std::span<const int16_t> vectors() const { return vectors_.all(); }
  std::span<const int16_t> quads() const { return quads_.all(); }
  std::span<const int16_t> singles() const { return singles_.all(); }

 private:
  class List {
   public:
    void Add(int64_t line) { lines_[count_++] = static_cast<int16_t>(line); }
    std::span<const int16_t> all() const { return {lines_.data(), count_}; }

   private:
    std::array<int16_t, kMaxScatterLines> lines_;
    size_t count_ = 0;
  };

  List vectors_;
  List quads_;
  List singles_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_VECTOR_LINE_GROUPS_H_
