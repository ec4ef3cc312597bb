// A workgroup's tile of sums, in registers.

#ifndef KILN_KERNELS_GPU_IGEMM_ACCUMULATORS_H_
#define KILN_KERNELS_GPU_IGEMM_ACCUMULATORS_H_

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/gpu/atom.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// One atom from each wave, side by side, make a *subtile*, and subtiles cover
// the tile. So a wave's atoms are spread over the whole tile, and every wave
// has a share in each block of the output stage. With four waves and atoms of
// 16x16, a 64x64 tile is 2 by 2 subtiles, and its atoms belong to these waves:
//
//   0 1 | 0 1
//   2 3 | 2 3
//   ----+----
//   0 1 | 0 1
//   2 3 | 2 3
template <Family kFamily, IgemmShape kShape>
class Accumulators {
  using Atom = gpu::Atom<kFamily, kShape.type>;

  static constexpr int kStepChunks = kShape.StepChunks(kFamily);
  static constexpr int kWaveColumns = kShape.WaveColumns(kFamily);
  static constexpr int kSubtileRows = Atom::kRows * kShape.WaveRows(kFamily);
  static constexpr int kSubtileColumns = Atom::kColumns * kWaveColumns;
  static constexpr int kDown = kShape.rows / kSubtileRows;
  static constexpr int kAcross = kShape.columns / kSubtileColumns;

 public:
  // The sum of each column of an int8 B, in every row of an atom.
  using ColumnSums = std::array<std::array<typename Atom::Sums, kAcross>, 1>;

  // Adds the product of the step that is in LDS. Its type is the shape's, or
  // one whose atom has the same layout.
  template <DataType kMultiplied>
  KILN_DEVICE void Multiply(const Lds& lds) {
    if constexpr (Atom::kUnrollsK) {
      KILN_UNROLL for (int k = 0; k < kStepChunks; k += Atom::kChunks) {
        // Reading the whole step first would cost a third of the occupancy.
        if (k > 0) SchedulingFence();
        MultiplyChunks<kMultiplied>(lds, k);
      }
    } else {
      KILN_ROLLED for (int k = 0; k < kStepChunks; k += Atom::kChunks) {
        MultiplyChunks<kMultiplied>(lds, k);
      }
    }
  }

  // Adds the step that is in LDS, by multiplying it with an A of ones.
  KILN_DEVICE void AddToColumnSums(const Lds& lds, ColumnSums& sums) const {
    typename Atom::Fragment ones;
    ones.fill(0x01010101);
    KILN_ROLLED for (int k = 0; k < kStepChunks; k += Atom::kChunks) {
      Atom::MultiplyAdd([&](int /*row*/) { return ones; },
                        ReadB(lds, k + Atom::FirstChunk(lane_)), 0, sums);
    }
  }

  // Takes `factor` times its column's sum from each sum.
  KILN_DEVICE void Subtract(int32_t factor, const ColumnSums& columns) {
    using Wrapping = Words<Atom::kLaneSums>;
    KILN_UNROLL for (auto& row : sums_) {
      KILN_UNROLL for (int j = 0; j < kAcross; ++j) {
        row[j] = std::bit_cast<typename Atom::Sums>(
            std::bit_cast<Wrapping>(row[j]) -
            static_cast<uint32_t>(factor) * columns[0][j][0]);
      }
    }
  }

  // Writes the block at (`row`, `column`) of the tile to the start of LDS, with
  // the given steps in bytes. Registers cannot be indexed, so each block has
  // its own code, and the whole wave branches to it.
  KILN_DEVICE void WriteBlock(const Lds& lds, int row, int column, int row_step,
                              int column_step) const {
    constexpr int kRows = kShape.block_rows();
    constexpr int kColumns = kShape.block_columns();
    static_assert(kRows % kSubtileRows == 0 && kColumns % kSubtileColumns == 0);
    KILN_UNROLL for (int top = 0; top < kShape.rows; top += kRows) {
      KILN_UNROLL for (int left = 0; left < kShape.columns; left += kColumns) {
        if (top != row || left != column) continue;
        KILN_UNROLL for (int i = 0; i < kRows; i += kSubtileRows) {
          KILN_UNROLL for (int j = 0; j < kColumns; j += kSubtileColumns) {
            WriteAtom(
                lds, i * row_step + j * column_step, row_step, column_step,
                sums_[(top + i) / kSubtileRows][(left + j) / kSubtileColumns]);
          }
        }
      }
    }
  }

 private:
  // `line` is the lane's within a subtile, which starts at `subtile_line` of
  // the tile. That is a constant, and keeping it apart lets many reads share
  // one address register.
  static KILN_DEVICE Atom::Fragment ReadFragment(const Lds& lds, LdsTile tile,
                                                 int line, int subtile_line,
                                                 int chunk) {
    typename Atom::Fragment fragment;
    KILN_UNROLL for (int i = 0; i < Atom::kLaneChunks; ++i) {
      fragment[i] =
          lds.Read<Chunk>(tile.Address(line + subtile_line % 8, chunk + i) +
                          tile.Stride(subtile_line));
    }
    return fragment;
  }

  KILN_DEVICE auto ReadB(const Lds& lds, int chunk) const {
    constexpr LdsTile kB = kShape.B(kFamily).tile;
    std::array<typename Atom::Fragment, kAcross> b;
    KILN_UNROLL for (int j = 0; j < kAcross; ++j) {
      b[j] = ReadFragment(lds, kB, column_, j * kSubtileColumns, chunk);
    }
    return b;
  }

  template <DataType kMultiplied>
  KILN_DEVICE void MultiplyChunks(const Lds& lds, int first) {
    constexpr LdsTile kA = kShape.A(kFamily).tile;
    const int chunk = first + Atom::FirstChunk(lane_);
    const auto b = ReadB(lds, chunk);
    const auto read_a = [&](int i) {
      return ReadFragment(lds, kA, wave_row_ + Atom::InputRow(lane_),
                          i * kSubtileRows, chunk);
    };
    gpu::Atom<kFamily, kMultiplied>::MultiplyAdd(read_a, b, 0, sums_);
  }

  KILN_DEVICE void WriteAtom(const Lds& lds, int subtile, int row_step,
                             int column_step, const Atom::Sums& sums) const {
    const int first =
        (wave_row_ + Atom::SumRow(lane_, 0)) * row_step + column_ * column_step;
    KILN_UNROLL for (int i = 0; i < Atom::kLaneSums; ++i) {
      lds.Write<Sum<kShape.type>>(
          first + (subtile + Atom::SumRow(0, i) * row_step), sums[i]);
    }
  }

  const int lane_ = Thread() % WaveSize(kFamily);
  const int wave_ = Thread() / WaveSize(kFamily);
  // The wave's first row and the lane's column, within a subtile.
  const int wave_row_ = wave_ / kWaveColumns * Atom::kRows;
  const int column_ =
      wave_ % kWaveColumns * Atom::kColumns + Atom::Column(lane_);
  std::array<std::array<typename Atom::Sums, kAcross>, kDown> sums_ = {};
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_IGEMM_ACCUMULATORS_H_
