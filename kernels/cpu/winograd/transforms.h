// Winograd's three transforms, for a block of a Correlation: of A, of B, and
// from the sums to C. Each point has a matrix of its own.

#ifndef KILN_KERNELS_CPU_WINOGRAD_TRANSFORMS_H_
#define KILN_KERNELS_CPU_WINOGRAD_TRANSFORMS_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/winograd/form.h"

namespace kiln::cpu {

struct TransformScratch {
  // Columns or channels that go through both passes together, within L1.
  static constexpr int64_t kRunWords = 64;
  static constexpr int64_t kOutputLines = 2 * kMaxOutputLines;

  alignas(64) std::array<Word, kMaxPoints * kRunWords> halfway;
  alignas(64) std::array<Word, size_t{96} * 1024> staged;
  // With one more, for the rows that a tile lacks.
  alignas(64) std::array<Word, (kOutputLines + 1) * kRunWords> outputs;
  OutputScratch output;
};

// The first point's matrix, and how far each next one is.
struct PointPanels {
  Panels first;
  int64_t point_stride;
};

// A[row, depth] of a point is first[row . row_strides + depth . k_strides],
// with the digits counted from the beginning of their boxes.
struct PointMatrices {
  Word* first;
  int64_t point_stride;
  PerAxis row_strides;
  PerAxis k_strides;
};

// Boxes count tiles and pieces. Panels are at most kRunWords wide, and their
// lines are in the order of the axes.
class WinogradTransforms {
 public:
  WinogradTransforms(const KernelSet& kernels, const Correlation& correlation,
                     const WinogradForm& form, TransformScratch& scratch);

  // Bounds the words that TransformA writes for each point.
  static int64_t WordsOfA(int64_t block_rows, int64_t block_k) {
    return block_rows * block_k * 3 / 2 + 32;
  }

  PointMatrices TransformA(DataType type, const std::byte* a, const Box& rows,
                           const Box& k, Word* to);

  // In these two, the pointers are to the first of the `columns`.
  void TransformB(DataType type, const std::byte* b, const Box& k,
                  int64_t columns, const PointPanels& to);
  void TransformC(const PointPanels& from, const Box& rows, int64_t columns,
                  const Output& output);

 private:
  using Table = std::array<Word*, kMaxPoints>;
  class AWalk;
  class OutputGroup;

  // Which of the axes' Transforms, and how many values go in and come out on
  // the height and on the width.
  struct Kind {
    void (*Transforms::*function)(const Lines&);
    std::array<int64_t, 2> from;
    std::array<int64_t, 2> to;
  };

  static Table TableOf(Word* first, int64_t stride);
  // Both tables are squares, with the width fastest.
  void Apply(const Kind& kind, const Word* const* from, int64_t from_shift,
             Word* const* to, int64_t to_shift, int64_t words) const;

  const KernelSet& kernels_;
  const Correlation& correlation_;
  const WinogradForm& form_;
  TransformScratch& scratch_;
  std::array<const Transforms*, 2> transforms_ = {};
  const Table halfway_;
  Kind inputs_ = {&Transforms::inputs, {}, {}};
  Kind taps_ = {&Transforms::taps, {}, {}};
  Kind outputs_ = {&Transforms::outputs, {}, {}};
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_TRANSFORMS_H_
