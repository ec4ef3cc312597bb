// Winograd: one thread's share of a Correlation. form.h says how the outputs
// are cut into tiles and the filter into pieces.
//
//   for each block of tiles:
//     for each block of K:
//       transform B, unless it is the same as before or was prepared
//       transform A
//       for each point: multiply, adding to the sums
//     transform the sums, and store them
//
// No transform outlives a block, so they all fit in the thread's scratch. Only
// split-K needs a workspace, as it does for the implicit GEMM.
//
// The order of a point's sum: the blocks of K in turn, each summed from zero in
// the order of the axes and then added to the total.

#ifndef KILN_KERNELS_CPU_WINOGRAD_WINOGRAD_H_
#define KILN_KERNELS_CPU_WINOGRAD_WINOGRAD_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/channel_reader.h"
#include "kernels/cpu/winograd/form.h"
#include "kernels/cpu/winograd/transforms.h"

namespace kiln::cpu {

inline constexpr int64_t kMaxWinogradK = ChannelReader::kMaxChannels;

struct WinogradScratch {
  static constexpr int64_t kWords = int64_t{3} << 20;

  // A block's B, sums and A, in that order, each with a matrix for each point.
  // It starts at a huge page, for a caller that can get those.
  static constexpr size_t kAlignment = size_t{2} << 20;
  alignas(kAlignment) std::array<Word, kWords> words;
  std::array<int64_t, kMaxBlockRows> row_offsets;
  std::array<int64_t, kMaxBlockK> k_offsets;
  TransformScratch transforms;
  PrefetchList prefetch;
};

// How many of WinogradScratch::words a task may use.
int64_t WinogradWords(int64_t points, const Blocking& blocking,
                      int64_t columns);

// The rows of `task` count tiles. It may have more of them than a block.
void RunWinogradTask(const KernelSet& kernels, const Correlation& correlation,
                     const WinogradForm& form, const Blocking& blocking,
                     const Operands& operands, const Task& task,
                     WinogradScratch& scratch);

// Transforms one block of K into `operands.prepared`.
void PrepareWinogradBlock(const KernelSet& kernels,
                          const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          const Operands& operands, int64_t block,
                          WinogradScratch& scratch);
int64_t PreparedWinogradBlockWords(const Correlation& correlation,
                                   const WinogradForm& form,
                                   const Blocking& blocking);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_WINOGRAD_H_
