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
  // The output stage takes the filters a block at a time, through LDS.
  static constexpr int kBlockFilters = 16;

  // The exclusive or spreads 32 lanes over the banks, whether they take 32
  // tiles, 4 tiles of 8 filters or 2 tiles of 16.
  static KILN_DEVICE int BlockAddress(int point, int tile, unsigned filter) {
    const auto swizzle = static_cast<int>(filter % 8 * 4 + filter / 8 * 2);
    return 4 * ((point * kBlockFilters + filter) * kSide + (tile ^ swizzle));
  }

  // Adds the product of one step.
  KILN_DEVICE void Multiply(const Lds& lds) {
    constexpr int kWords = kShape.StepWords(kFamily);
    constexpr int kAtomWords = Atom::kChunks * kReadWords;
    if constexpr (Atom::kUnrollsK) {
      KILN_UNROLL for (int k = 0; k < kWords; k += kAtomWords) {
        MultiplyPoints(lds, k);
      }
    } else {
      KILN_ROLLED for (int k = 0; k < kWords; k += kAtomWords) {
        MultiplyPoints(lds, k);
      }
    }
  }

  // Writes the sums of kBlockFilters filters to LDS. Registers cannot be
  // indexed, so this branches to each block's own code.
  KILN_DEVICE void WriteBlock(const Lds& lds, int first_filter) const {
    const unsigned lane = OpaqueVgpr(lane_);
    KILN_UNROLL for (int j = 0; j < kAcross; ++j) {
      const int left = j * Atom::kColumns;
      if (left / kBlockFilters * kBlockFilters != first_filter) continue;
      KILN_UNROLL for (int point = 0; point < kWavePoints; ++point) {
        const int first =
            BlockAddress(first_point_ + point, Atom::SumRow(lane, 0),
                         left % kBlockFilters + Atom::Column(lane));
        KILN_UNROLL for (int i = 0; i < kDown; ++i) {
          KILN_UNROLL for (int k = 0; k < Atom::kLaneSums; ++k) {
            // A tile's number has no bit in common with the lane's first one.
            lds.Write<float>(first ^ 4 * (i * Atom::kRows + Atom::SumRow(0, k)),
                             sums_[point][i][j][k]);
          }
        }
      }
    }
  }

 private:
  using Atom = gpu::Atom<kFamily, kShape.multiplied()>;

  // A lane's input to an atom, which it reads kReadWords at a time.
  static constexpr int kReadWords = kShape.HasHalfChunks(kFamily) ? 2 : 4;
  using Fragment = std::array<Words<kReadWords>, Atom::kLaneChunks>;

  static constexpr int kSide = kShape.Side(kFamily);
  static constexpr int kWavePoints =
      kPoints * WaveSize(kFamily) / kShape.Threads(kFamily);
  static constexpr int kDown = kSide / Atom::kRows;
  static constexpr int kAcross = kSide / Atom::kColumns;
  // Fragments of B in registers at once. RDNA 3's are twice the size.
  static constexpr int kHeld = kAcross / Atom::kLaneChunks;
  static_assert(4 * kPoints * kBlockFilters * kSide <=
                kShape.LdsBytes(kFamily));

  // `line` is the lane's within an atom, which starts at `atom_line` of the
  // item. `point` counts from the wave's first, and B's are kPoints further on.
  KILN_DEVICE Fragment ReadFragment(const Lds& lds, int point, int line,
                                    int atom_line, int word) const {
    Fragment fragment;
    KILN_UNROLL for (int i = 0; i < Atom::kLaneChunks; ++i) {
      fragment[i] = lds.Read<Words<kReadWords>>(
          first_point_ * kShape.PointBytes(kFamily) +
          kShape.Address(kFamily, line + atom_line % 8, word + 4 * i) +
          (point * kShape.PointBytes(kFamily) +
           atom_line / 8 * 8 * kChunkBytes));
    }
    return fragment;
  }

  // Adds one atom's length of K, from the word `first` on.
  KILN_DEVICE void MultiplyPoints(const Lds& lds, int first) {
    const int word = first + Atom::FirstChunk(lane_) * kReadWords;
    KILN_UNROLL for (int point = 0; point < kWavePoints; ++point) {
      KILN_UNROLL for (int left = 0; left < kAcross; left += kHeld) {
        SchedulingFence();
        MultiplyColumns(lds, point, word, left);
      }
    }
  }

  KILN_DEVICE void MultiplyColumns(const Lds& lds, int point, int word,
                                   int left) {
    std::array<Fragment, kHeld> b;
    KILN_UNROLL for (int j = 0; j < kHeld; ++j) {
      b[j] = ReadFragment(lds, kPoints + point, Atom::Column(lane_),
                          (left + j) * Atom::kColumns, word);
    }
    const auto read_a = [&](int i) {
      return ReadFragment(lds, point, Atom::InputRow(lane_), i * Atom::kRows,
                          word);
    };
    Atom::MultiplyAdd(read_a, b, left, sums_[point]);
  }

  const int lane_ = Thread() % WaveSize(kFamily);
  const int first_point_ = Thread() / WaveSize(kFamily) * kWavePoints;
  std::array<std::array<std::array<typename Atom::Sums, kAcross>, kDown>,
             kWavePoints>
      sums_ = {};
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_WINOGRAD_SUMS_H_
