// Winograd's three transforms, for a whole block: of A, of B, and from the sums
// to C. They are in transform_a.cc, transform_b.cc and transform_c.cc.
//
// Each point has a matrix product of its own, whose rows are the block's tiles
// and whose k are its channels and pieces. So the boxes here count tiles and
// pieces on H and W, as WinogradForm::rows and WinogradForm::k do.

#ifndef KILN_KERNELS_CPU_WINOGRAD_TRANSFORMS_H_
#define KILN_KERNELS_CPU_WINOGRAD_TRANSFORMS_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/tile_transforms.h"

namespace kiln::cpu {

struct TransformScratch {
  // The most rows of C that are transformed before they are stored.
  static constexpr int64_t kOutputLines = 128;
  static constexpr int64_t kOutputWords = kOutputLines * kMaxTileColumns;

  alignas(64) TileTransforms::Halfway halfway;
  // Takes the outputs that a tile has beyond C's edge.
  alignas(64) std::array<Word, kMaxTileColumns> discarded;
  // One panel of outputs, and the spare words of WriteOutput.
  alignas(64) std::array<Word, 3 * kOutputWords> outputs;
  // The buffer of a ChannelReader.
  alignas(64) std::array<Word, size_t{96} * 1024> staged;
};

// What the three transforms share throughout a task.
struct TransformContext {
  const KernelSet& kernels;
  const Correlation& correlation;
  const WinogradForm& form;
  TransformScratch& scratch;
  const TileTransforms tile = {kernels, form, scratch.halfway};
};

// A matrix of words, cut into panels of `width` columns. (line, column) lies at
//   words[column / width * stride + line * width + column % width].
struct Panels {
  Word* words;
  int64_t width;
  int64_t stride;
};

// B or the sums: the first point's matrix, and how far on each next one is. Its
// lines are in the order of the axes.
struct PointPanels {
  Panels first;
  int64_t point_stride;
};

// A[row, k] of point p is
//   first[p * point_stride + row . row_strides + k . k_strides],
// where row and k count from the beginning of their boxes.
struct PointMatrices {
  Word* first;
  int64_t point_stride;
  PerAxis row_strides;
  PerAxis k_strides;
};

// Bounds the words that TransformA writes for each point. Padding the channels
// to an odd number of cache lines adds at most half.
constexpr int64_t MaxTransformedAWords(int64_t block_rows, int64_t block_k) {
  return block_rows * block_k * 3 / 2 + 2 * kCacheLineWords;
}

PointMatrices TransformA(const TransformContext& context, Elements a,
                         const Box& rows, const Box& k, Word* to);

void TransformB(const TransformContext& context, Elements b, const Box& k,
                int64_t columns, const PointPanels& to);

// Also applies the epilogue, and stores. `output` is at the first column.
void TransformC(const TransformContext& context, const PointPanels& sums,
                const Box& rows, int64_t columns, const Output& output);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_TRANSFORMS_H_
