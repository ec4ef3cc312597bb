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

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/channel_reader.h"
#include "kernels/cpu/winograd/form.h"

namespace kiln::cpu {

inline constexpr int64_t kMaxWinogradK = ChannelReader::kMaxChannels;

// The most that WinogradWords may be.
inline constexpr int64_t kMaxWinogradWords = int64_t{3} << 20;

// The scratch that a block's B, sums and A take, with a matrix for each point.
int64_t WinogradWords(int64_t points, const Blocking& blocking);

// The width of nearly equal blocks of `columns`, in whole tiles.
inline int64_t WinogradColumns(const Blocking& blocking, int64_t columns) {
  if (columns <= blocking.columns) return columns;
  return FitSizesAround({1, columns, 1, 1, 1}, blocking.columns, kColumnAxis,
                        blocking.tile.columns)[kColumnAxis];
}

// The rows of `task` count tiles, and it may have more of them than a block.
// Its columns are at most a block, of the group that `operands` point to.
void RunWinogradTask(const KernelSet& kernels, const Correlation& correlation,
                     const WinogradForm& form, const Blocking& blocking,
                     const Operands& operands, const Task& task,
                     Scratch& scratch);

// Transforms one block of K into `operands.prepared`.
void PrepareWinogradBlock(const KernelSet& kernels,
                          const Correlation& correlation,
                          const WinogradForm& form, const Blocking& blocking,
                          const Operands& operands, int64_t block,
                          Scratch& scratch);
int64_t PreparedWinogradBlockWords(const Correlation& correlation,
                                   const WinogradForm& form,
                                   const Blocking& blocking);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_WINOGRAD_WINOGRAD_H_
