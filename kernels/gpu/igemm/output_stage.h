// Takes a tile of sums from registers to memory.
//
// Each block passes through LDS, where it lies in the output's own order, so
// that stores are whole chunks whichever way the lanes held it. Only the writes
// to LDS are unrolled: the rest is there once, whatever the tile's size.

#ifndef KILN_KERNELS_GPU_IGEMM_OUTPUT_STAGE_H_
#define KILN_KERNELS_GPU_IGEMM_OUTPUT_STAGE_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/finish.h"
#include "kernels/gpu/igemm/accumulators.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// An output's offset in its window is the Join of its row's and its column's.

KILN_DEVICE uint32_t RowOffset(const Job& job, int32_t row) {
  const Place place = job.rows[row];
  return place.exists ? Dot(place.dims, job.c.row_steps) : kMasked;
}

KILN_DEVICE uint32_t ColumnOffset(const Job& job, int32_t column) {
  return column < job.columns.size
             ? static_cast<uint32_t>(column) * job.c.column_step
             : kMasked;
}

// All the slices of this workgroup's tile.
template <Family kFamily>
KILN_DEVICE Buffer<kFamily> PartialSums(const IgemmArguments& arguments,
                                        const Job& job) {
  const uint32_t bytes =
      4 * arguments.slices * arguments.tile_rows * arguments.tile_columns;
  return {job.partial_sums + uint64_t{bytes} * WorkgroupX(), bytes};
}

template <Family kFamily, IgemmShape kShape>
class OutputStage {
 public:
  KILN_DEVICE OutputStage(const IgemmArguments& arguments, const Job& job,
                          const Corner& corner, const Lds& lds)
      : arguments_(arguments), job_(job), corner_(corner), lds_(lds) {}

  // Takes over the whole LDS, so the main loop must have ended with a barrier.
  KILN_DEVICE void Write(const Accumulators<kFamily, kShape>& sums) const {
    ListLines();
    constexpr int kAcross = kShape.columns / kColumns;
    KILN_ROLLED for (int block = 0; block < kShape.rows / kRows * kAcross;
                     ++block) {
      const int row = block / kAcross * kRows;
      const int column = block % kAcross * kColumns;
      if (block > 0) Barrier();
      sums.WriteBlock(lds_, row, column, rows_fastest_ ? 4 : pitch_,
                      rows_fastest_ ? pitch_ : 4);
      Barrier();
      const Spot first = rows_fastest_ ? Spot{column, row} : Spot{row, column};
      if (arguments_.slices > 1) {
        StoreSlice(first);
      } else {
        StoreBlock(first);
      }
    }
  }

 private:
  static constexpr DataType kType = kShape.type;
  static constexpr int kThreads = kShape.Threads(kFamily);
  static constexpr int kRows = kShape.block_rows();
  static constexpr int kColumns = kShape.block_columns();
  static constexpr int kRowOffsets = kShape.BlockBytes();
  static constexpr int kColumnOffsets = kRowOffsets + 4 * kShape.rows;
  static constexpr int kBiases = kColumnOffsets + 4 * kShape.columns;

  using Spread = gpu::Spread<kFamily, kType>;

  // A row and a column, in the output's order.
  struct Spot {
    int slow;
    int fast;
  };

  // Shares the block among the threads, `count` neighbours at a time.
  template <typename Visitor>
  KILN_DEVICE void ForEachSpot(int count, Visitor visit) const {
    KILN_ROLLED for (unsigned i = Thread() * count; i < kRows * kColumns;
                     i += kThreads * count) {
      const auto slow =
          static_cast<int>(rows_fastest_ ? i / kRows : i / kColumns);
      const auto fast =
          static_cast<int>(rows_fastest_ ? i % kRows : i % kColumns);
      visit(Spot{slow, fast}, slow * pitch_ + 4 * fast);
    }
  }

  KILN_DEVICE void ListLines() const {
    static_assert(kShape.rows <= kThreads && kShape.columns <= kThreads);
    const int i = Thread();
    if (i < kShape.rows) {
      lds_.Write(kRowOffsets + 4 * i, RowOffset(job_, corner_.row + i));
    }
    if (i < kShape.columns) {
      lds_.Write(kColumnOffsets + 4 * i,
                 ColumnOffset(job_, corner_.column + i));
      lds_.Write(kBiases + 4 * i,
                 LoadBias<kFamily, kType>(arguments_.epilogue, job_,
                                          corner_.group, corner_.column + i));
    }
  }

  KILN_DEVICE void StoreSlice(Spot first) const {
    const Buffer<kFamily> buffer = PartialSums<kFamily>(arguments_, job_);
    const int slice = WorkgroupY() * kShape.rows * kShape.columns;
    const int length = rows_fastest_ ? kShape.rows : kShape.columns;
    ForEachSpot(kChunkBytes / 4, [&](Spot spot, int address) {
      const int word =
          (first.slow + spot.slow) * length + first.fast + spot.fast;
      buffer.Store(4 * (slice + word), lds_.Read<Chunk>(address));
    });
  }

  template <typename T, int kCount>
  KILN_DEVICE std::array<T, kCount> ReadWords(int address) const {
    std::array<Chunk, kCount / 4> chunks;
    KILN_UNROLL for (int i = 0; i < kCount / 4; ++i) {
      chunks[i] = lds_.Read<Chunk>(address + i * kChunkBytes);
    }
    return std::bit_cast<std::array<T, kCount>>(chunks);
  }

  KILN_DEVICE void StoreBlock(Spot first) const {
    constexpr int kCount = Spread::kCount;
    const Buffer<kFamily> buffer =
        Window<kFamily>::Of(job_.c.placement, corner_.group).buffer();
    const int slow_offsets = rows_fastest_ ? kColumnOffsets : kRowOffsets;
    const int fast_offsets = rows_fastest_ ? kRowOffsets : kColumnOffsets;
    const kernels::Epilogue epilogue = arguments_.epilogue;
    ForEachSpot(kCount, [&](Spot spot, int address) {
      const int slow = first.slow + spot.slow;
      const int fast = first.fast + spot.fast;
      const Spread spread(lds_.Read<uint32_t>(slow_offsets + 4 * slow),
                          ReadWords<uint32_t, kCount>(fast_offsets + 4 * fast));
      auto sums = ReadWords<Sum<kType>, kCount>(address);
      if constexpr (HasEpilogue(kType)) {
        if (!epilogue.IsIdentity()) {
          typename Spread::Values residual = {};
          typename Spread::Values bias;
          if (epilogue.residual != nullptr) {
            residual =
                spread.Load(Residual<kFamily>(epilogue, job_, corner_.group));
          }
          KILN_UNROLL for (int i = 0; i < kCount; ++i) {
            bias[i] = lds_.Read<float>(kBiases +
                                       4 * (rows_fastest_ ? slow : fast + i));
          }
          Finish(epilogue, residual, bias, sums);
        }
      }
      spread.Store(buffer, sums);
    });
  }

  const IgemmArguments& arguments_;
  const Job& job_;
  const Corner corner_;
  const Lds lds_;
  const bool rows_fastest_ = job_.c.rows_fastest != 0;
  const int pitch_ =
      4 * ((rows_fastest_ ? kRows : kColumns) + IgemmShape::kBlockPadding);
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_OUTPUT_STAGE_H_
