// Adds up the slices of a split sum, first to last, and writes the output.

#ifndef KILN_KERNELS_GPU_IGEMM_REDUCE_H_
#define KILN_KERNELS_GPU_IGEMM_REDUCE_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/epilogue.h"
#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/output_stage.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// It has the arguments and the grid that the implicit GEMM would, except that
// y counts through the tile, kReduceWords at a time. A thread takes four
// neighbouring sums.
template <Family kFamily, DataType kType>
struct Reduce {
  using Arguments = IgemmArguments;
  static constexpr int kThreads = kReduceThreads;

  static KILN_DEVICE void Run(const Arguments& arguments) {
    const Job& job = arguments.jobs[WorkgroupZ()];
    if (WorkgroupX() >= job.tiles) return;
    const int rows = arguments.tile_rows;
    const int columns = arguments.tile_columns;
    const int word = WorkgroupY() * kReduceWords + 4 * Thread();
    const Corner corner = job.CornerOf(kFamily, WorkgroupX(), rows, columns);
    const bool rows_fastest = job.c.rows_fastest != 0;
    // A tile's sides are powers of two.
    const unsigned length = rows_fastest ? rows : columns;
    const int slow = word >> std::countr_zero(length);
    // Winograd writes no slices for rows that do not exist.
    if (!rows_fastest && !job.rows[corner.row + slow].exists) return;

    using Sums = Vector<WrappingSum<kType>, 4>;
    const Buffer<kFamily> slices = PartialSums<kFamily>(arguments, job, corner);
    Sums sums = {};
    KILN_ROLLED for (int first = 0; first < arguments.slices;
                     first += kReduceLoads) {
      // A slice past the last is masked, and adds zeros.
      std::array<Sums, kReduceLoads> loaded;
      KILN_UNROLL for (int i = 0; i < kReduceLoads; ++i) {
        const int slice = first + i;
        loaded[i] = slices.template Load<Sums>(
            slice < arguments.slices ? 4 * (slice * rows * columns + word)
                                     : kMasked);
      }
      // Otherwise the compiler saves registers by waiting after every few.
      SchedulingFence();
      KILN_UNROLL for (const Sums& slice : loaded) sums += slice;
    }

    const Buffer<kFamily> output =
        Window<kFamily>::Of(job.c.placement, corner.group).buffer();
    KILN_ROLLED for (int i = 0; i < 4; ++i) {
      const int fast = (word + i) & (length - 1);
      const int32_t row = corner.row + (rows_fastest ? fast : slow);
      const int32_t column = corner.column + (rows_fastest ? slow : fast);
      const uint32_t offset =
          AddOffsets(RowOffset(job, row), ColumnOffset(job, column));
      std::array sum = {static_cast<Sum<kType>>(sums[0])};
      sums = sums.yzwx;  // Registers cannot be indexed, so they rotate.
      const kernels::Epilogue& epilogue = arguments.epilogue;
      if constexpr (IsFloat(kType)) {
        ApplyEpilogueToColumn<kFamily, kType>(epilogue, job, corner.group,
                                              column, std::array{offset}, sum);
      } else if (arguments.rescaling.exists()) {
        const auto load = [&](const void* all) {
          return LoadOfColumn<kFamily, kType>(all, job, corner.group, column);
        };
        StoreRescaled(epilogue, arguments.rescaling, output,
                      {offset, kMasked, kMasked, kMasked}, {sum[0]},
                      {load(epilogue.bias)},
                      {load(arguments.rescaling.channel_scales)});
        continue;
      }
      output.Store(offset, OutputElement<kType>::Round(sum[0]));
    }
  }
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_REDUCE_H_
