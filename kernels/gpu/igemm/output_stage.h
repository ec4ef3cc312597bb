// Takes a tile of sums from registers to memory.
//
// A lane's accumulators are seldom neighbours in the output. So the tile passes
// through LDS, one *block* of up to 64x64 at a time. There it lies in the
// output's own order, and each thread reads back neighbours, applies the
// epilogue and stores a whole chunk. If the sum is split, the block goes to the
// workspace as it is, and reduce.h does the rest.
//
// A row that is a hole, and a column past the last, have the offset kMasked, so
// a tile that overhangs the output stores nothing there.
//
// With folded columns, the last row along an axis may lack some positions. So
// each row and each column has *edges*, a bit for each axis. A row sets it if
// it is the last, and a column if the last row lacks its position. An output
// whose row and column share a bit is masked.
//
// Only the writes to LDS are unrolled. The rest of the code is there once,
// whatever the tile's size.

#ifndef KILN_KERNELS_GPU_IGEMM_OUTPUT_STAGE_H_
#define KILN_KERNELS_GPU_IGEMM_OUTPUT_STAGE_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/gpu/chunks.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/epilogue.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/accumulators.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/indexing.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/window.h"

namespace kiln::gpu {

// An output's offset in its window is AddOffsets of its row's and its column's.

KILN_DEVICE uint32_t RowOffset(const Job& job, int32_t row) {
  const Place place = job.rows[row];
  return place.exists ? Dot(place.dims, job.c.row_steps) : kMasked;
}

KILN_DEVICE uint32_t ColumnOffset(const Job& job, int32_t column) {
  return column < job.columns.size
             ? static_cast<uint32_t>(column) * job.c.column_step
             : kMasked;
}

// The workspace for all the slices of a tile.
template <Family kFamily>
KILN_DEVICE Buffer<kFamily> PartialSums(const IgemmArguments& arguments,
                                        const Job& job, const Corner& corner) {
  const uint32_t bytes =
      4 * arguments.slices * arguments.tile_rows * arguments.tile_columns;
  const int32_t tile =
      job.TileNumber(corner, arguments.tile_rows, arguments.tile_columns);
  return {job.partial_sums + uint64_t{bytes} * tile, bytes};
}

template <Family kFamily, IgemmShape kShape>
class OutputStage {
 public:
  KILN_DEVICE OutputStage(const IgemmArguments& arguments, const Job& job,
                          const Corner& corner, const Lds& lds)
      : arguments_(arguments), job_(job), corner_(corner), lds_(lds) {}

  // Takes over the whole LDS, so the main loop must have ended with a barrier.
  KILN_DEVICE void Write(const Accumulators<kFamily, kShape>& sums) const {
    TabulateRowsAndColumns();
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
  // Addresses in LDS, after the block.
  static constexpr int kRowOffsets = kShape.BlockBytes();
  static constexpr int kColumnOffsets = kRowOffsets + 4 * kShape.rows;
  static constexpr int kBiases = kColumnOffsets + 4 * kShape.columns;
  // From a row's or a column's offset to its edges.
  static constexpr int kToEdges = kBiases + 4 * kShape.columns - kRowOffsets;
  static constexpr int kScales = kBiases + kToEdges;  // Of integer sums only.
  static constexpr bool kSumsAreFloats = IsFloat(kType);

  using ChunkAccess = gpu::ChunkAccess<kFamily, kType>;

  // A row and a column, of which `fast` is the one with the smaller step in the
  // output.
  struct Spot {
    int slow;
    int fast;
  };

  // Shares the block among the threads, `count` neighbours at a time. `visit`
  // gets the first of them, and its address in LDS.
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

  // Writes each row's offset, and each column's offset, bias and scale, to LDS.
  KILN_DEVICE void TabulateRowsAndColumns() const {
    static_assert(kShape.rows <= kThreads && kShape.columns <= kThreads);
    const int i = Thread();
    if (i < kShape.rows) {
      lds_.Write(kRowOffsets + 4 * i, RowOffset(job_, corner_.row + i));
      if (is_folded_) {
        lds_.Write(kRowOffsets + kToEdges + 4 * i, RowEdges(corner_.row + i));
      }
    }
    if (i >= kShape.columns) return;
    int32_t channel = corner_.column + i;
    uint32_t offset = ColumnOffset(job_, channel);
    if (is_folded_) {
      const FoldedColumns& folded = arguments_.folded;
      const Place place = folded.numbering[channel];
      lds_.Write(kColumnOffsets + kToEdges + 4 * i, ColumnEdges(place));
      offset = place.exists ? Dot(place.dims, folded.steps) : kMasked;
      // A hole must get no bias either.
      if (place.exists) channel = folded.numbering.OwnDim(place.dims);
    }
    lds_.Write(kColumnOffsets + 4 * i, offset);
    const auto load = [&](const void* all) {
      return LoadOfColumn<kFamily, kType>(all, job_, corner_.group, channel);
    };
    lds_.Write(kBiases + 4 * i, load(arguments_.epilogue.bias));
    if constexpr (!kSumsAreFloats) {
      lds_.Write(kScales + 4 * i, load(arguments_.rescaling.channel_scales));
    }
  }

  KILN_DEVICE uint32_t RowEdges(int32_t row) const {
    const DimValues dims = job_.rows[row].dims;
    uint32_t edges = 0;
    KILN_UNROLL for (int axis = 0; axis < 3; ++axis) {
      edges |= dims[1 + axis] == job_.c.last_rows[axis] ? 1 << axis : 0;
    }
    return edges;
  }

  KILN_DEVICE uint32_t ColumnEdges(const Place& column) const {
    const FoldedColumns& folded = arguments_.folded;
    uint32_t edges = 0;
    KILN_UNROLL for (int axis = 0; axis < 3; ++axis) {
      const int32_t position = folded.numbering.SpatialDim(column.dims, axis);
      edges |= position >= folded.last_sizes[axis] ? 1 << axis : 0;
    }
    return edges;
  }

  KILN_DEVICE void StoreSlice(Spot first) const {
    const Buffer<kFamily> buffer =
        PartialSums<kFamily>(arguments_, job_, corner_);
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
    constexpr int kCount = ChunkAccess::kCount;
    const Buffer<kFamily> buffer =
        Window<kFamily>::Of(job_.c.placement, corner_.group).buffer();
    const int slow_offsets = rows_fastest_ ? kColumnOffsets : kRowOffsets;
    const int fast_offsets = rows_fastest_ ? kRowOffsets : kColumnOffsets;
    const kernels::Epilogue epilogue = arguments_.epilogue;
    ForEachSpot(kCount, [&](Spot spot, int address) {
      const int slow = first.slow + spot.slow;
      const int fast = first.fast + spot.fast;
      auto offsets = ReadWords<uint32_t, kCount>(fast_offsets + 4 * fast);
      if (is_folded_) {
        const auto shared =
            lds_.Read<uint32_t>(slow_offsets + kToEdges + 4 * slow);
        const auto edges =
            ReadWords<uint32_t, kCount>(fast_offsets + kToEdges + 4 * fast);
        KILN_UNROLL for (int i = 0; i < kCount; ++i) {
          if ((edges[i] & shared) != 0) offsets[i] = kMasked;
        }
      }
      const ChunkAccess access(lds_.Read<uint32_t>(slow_offsets + 4 * slow),
                               offsets);
      auto sums = ReadWords<Sum<kType>, kCount>(address);
      const auto of_columns = [&](int table) {
        typename ChunkAccess::Values values;
        KILN_UNROLL for (int i = 0; i < kCount; ++i) {
          values[i] = lds_.Read<Sum<kType>>(
              table + 4 * (rows_fastest_ ? slow : fast + i));
        }
        return values;
      };
      if constexpr (kSumsAreFloats) {
        if (!epilogue.IsIdentity()) {
          typename ChunkAccess::Values residual = {};
          if (epilogue.residual != nullptr) {
            residual =
                access.Load(Residual<kFamily>(epilogue, job_, corner_.group));
          }
          ApplyEpilogue(epilogue, residual, of_columns(kBiases), sums);
        }
      } else if (arguments_.rescaling.exists()) {
        return StoreRescaled(epilogue, arguments_.rescaling, buffer,
                             access.offsets(), sums, of_columns(kBiases),
                             of_columns(kScales));
      }
      access.Store(buffer, sums);
    });
  }

  const IgemmArguments& arguments_;
  const Job& job_;
  const Corner corner_;
  const Lds lds_;
  const bool rows_fastest_ = job_.c.rows_fastest != 0;
  const bool is_folded_ = arguments_.folded.exist();
  // The bytes in LDS from one `slow` to the next.
  const int pitch_ =
      4 * ((rows_fastest_ ? kRows : kColumns) + IgemmShape::kBlockPadding);
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_OUTPUT_STAGE_H_
