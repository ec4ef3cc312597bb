// A work item's sums: one matrix product for each of the 16 points, of which
// each wave takes one or two.

#ifndef KILN_KERNELS_GPU_WINOGRAD_SUMS_H_
#define KILN_KERNELS_GPU_WINOGRAD_SUMS_H_

#include <array>

#include "kernels/gpu/atom.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/registers.h"
#include "kernels/gpu/winograd/shape.h"

namespace kiln::gpu {

template <Family kFamily, WinogradShape kShape>
class WinogradSums {
 public:
  // The output transform takes the tiles a block at a time, through LDS.
  static constexpr int kBlockTiles = 16;

  // The exclusive or spreads the lanes over the banks, whether they take
  // consecutive tiles or consecutive filters.
  static KILN_DEVICE int BlockAddress(int point, int tile, int filter) {
    return 4 * ((point * kBlockTiles + tile) * kSide + (filter ^ 2 * tile));
  }

  // Adds the product of one step.
  KILN_DEVICE void Multiply(const Lds& lds) {
    constexpr int kChunks = kShape.StepWords(kFamily) / 4;
    KILN_UNROLL for (int point = 0; point < kWavePoints; ++point) {
      KILN_UNROLL for (int k = 0; k < kChunks; k += Atom::kChunks) {
        KILN_UNROLL for (int left = 0; left < kAcross; left += kHeld) {
          SchedulingFence();
          MultiplyColumns(lds, point, k + Atom::FirstChunk(lane_), left);
        }
      }
    }
  }

  // Writes the sums of kBlockTiles tiles to LDS. Registers cannot be indexed,
  // so this branches to each block's own code.
  KILN_DEVICE void WriteBlock(const Lds& lds, int first_tile) const {
    const unsigned lane = OpaqueVgpr(lane_);
    KILN_UNROLL for (int i = 0; i < kDown; ++i) {
      const int top = i * Atom::kRows;
      if (top / kBlockTiles * kBlockTiles != first_tile) continue;
      KILN_UNROLL for (int point = 0; point < kWavePoints; ++point) {
        KILN_UNROLL for (int j = 0; j < kAcross; ++j) {
          KILN_UNROLL for (int k = 0; k < Atom::kLaneSums; ++k) {
            lds.Write<float>(
                BlockAddress(first_point_ + point,
                             top % kBlockTiles + Atom::SumRow(lane, k),
                             j * Atom::kColumns + Atom::Column(lane)),
                sums_[point][i][j][k]);
          }
        }
      }
    }
  }

 private:
  using Atom = gpu::Atom<kFamily, kShape.multiplied()>;

  static constexpr int kSide = kShape.Side(kFamily);
  static constexpr int kWavePoints =
      kPoints * WaveSize(kFamily) / kShape.Threads(kFamily);
  static constexpr int kDown = kSide / Atom::kRows;
  static constexpr int kAcross = kSide / Atom::kColumns;
  // Fragments of B in registers at once. RDNA 3's are twice the size.
  static constexpr int kHeld = kAcross / Atom::kLaneChunks;
  static_assert(4 * kPoints * kBlockTiles * kSide <= kShape.LdsBytes(kFamily));

  // `line` is the lane's within an atom, which starts at `atom_line` of the
  // item. `point` counts from the wave's first, and B's are kPoints further on.
  KILN_DEVICE Atom::Fragment ReadFragment(const Lds& lds, int point, int line,
                                          int atom_line, int chunk) const {
    typename Atom::Fragment fragment;
    KILN_UNROLL for (int i = 0; i < Atom::kLaneChunks; ++i) {
      fragment[i] = lds.Read<Chunk>(
          first_point_ * kShape.PointBytes(kFamily) +
          kShape.Address(kFamily, line + atom_line % 8, chunk + i) +
          (point * kShape.PointBytes(kFamily) +
           atom_line / 8 * 8 * kChunkBytes));
    }
    return fragment;
  }

  KILN_DEVICE void MultiplyColumns(const Lds& lds, int point, int chunk,
                                   int left) {
    std::array<typename Atom::Fragment, kHeld> b;
    KILN_UNROLL for (int j = 0; j < kHeld; ++j) {
      b[j] = ReadFragment(lds, kPoints + point, Atom::Column(lane_),
                          (left + j) * Atom::kColumns, chunk);
    }
    KILN_UNROLL for (int i = 0; i < kDown; ++i) {
      const auto a = ReadFragment(lds, point, Atom::InputRow(lane_),
                                  i * Atom::kRows, chunk);
      KILN_UNROLL for (int j = 0; j < kHeld; ++j) {
        Atom::MultiplyAdd(a, b[j], left + j, sums_[point][i][left + j]);
      }
    }
  }

  const int lane_ = Thread() % WaveSize(kFamily);
  const int first_point_ = Thread() / WaveSize(kFamily) * kWavePoints;
  std::array<std::array<std::array<typename Atom::Sums, kAcross>, kDown>,
             kWavePoints>
      sums_ = {};
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_SUMS_H_
