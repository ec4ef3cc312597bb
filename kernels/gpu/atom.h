// An *atom* is the smallest matrix product that a wave computes: one matrix
// instruction or a few, or one chunk's worth of plain multiplies. Each kind of
// atom says which lane holds what, in these terms:
//
//   kRows, kColumns      Its size.
//   kChunks              Its length along K, in chunks.
//   Fragment             A lane's input: kLaneChunks chunks of one row of A, or
//                        of one column of B.
//   InputRow, Column     Which row, and which column, those are.
//   FirstChunk           Where along K they start.
//   Sums, SumRow         The lane's kLaneSums accumulators. They are all in its
//                        Column, and number i is in the row SumRow(lane, i).
//   MultiplyAdd          Adds to a grid of atoms' sums the products of their
//                        fragments. `read_a(i)` gives those of the grid's row
//                        i, and `b` has those of its columns, from `left` on.
//
// For fp16 on RDNA 4 an atom is 16 x 16 by 2 chunks. Lane 21 reads chunk 1 of
// row 5 of A and of column 5 of B, and has the sums of rows 8 to 15 of
// column 5.
//
// The instructions number K in different ways, but always alike for A and B. So
// the right elements meet, and chunks are given to them as they lie in LDS.

#ifndef KILN_KERNELS_GPU_ATOM_H_
#define KILN_KERNELS_GPU_ATOM_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "kernels/gpu/device.h"
#include "kernels/gpu/elements.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/registers.h"

namespace kiln::gpu {

// WMMA or MFMA.
template <Family kFamily, DataType kType>
struct MatrixAtom {
  using Operand = MatrixOperand<kFamily, kType>;
  using Sums = MatrixSums<kFamily, kType>;

  static constexpr int kRows = 16;
  static constexpr int kColumns = 16;
  static constexpr int kLaneSums = sizeof(Sums) / 4;
  static constexpr int kLaneChunks =
      std::max<int>(sizeof(Operand) / kChunkBytes, 1);
  // Each 16 lanes hold different chunks of K, except that RDNA 3 wants all of
  // them in both halves of the wave.
  static constexpr int kLaneSets =
      kFamily == Family::kRdna3 ? 1 : WaveSize(kFamily) / 16;
  static constexpr int kChunks = kLaneSets * kLaneChunks;
  static constexpr bool kUnrollsK = true;

  using Fragment = std::array<Chunk, kLaneChunks>;

  static constexpr int InputRow(unsigned lane) { return lane % 16; }
  static constexpr int Column(unsigned lane) { return lane % 16; }
  static constexpr int FirstChunk(unsigned lane) {
    return lane / 16 % kLaneSets;
  }
  static constexpr int SumRow(unsigned lane, int i) {
    return kFamily == Family::kRdna3 ? 2 * i + lane / 16
                                     : i + lane / 16 * kLaneSums;
  }

  // It also takes a part of a Fragment, if that fills whole instructions.
  template <typename ReadA, typename Part, size_t kHeld, typename Grid>
  static KILN_DEVICE void MultiplyAdd(ReadA read_a,
                                      const std::array<Part, kHeld>& b,
                                      int left, Grid& sums) {
    using Operands = std::array<Operand, sizeof(Part) / sizeof(Operand)>;
    KILN_UNROLL for (int i = 0; i < std::ssize(sums); ++i) {
      const auto as = std::bit_cast<Operands>(read_a(i));
      KILN_UNROLL for (size_t j = 0; j < kHeld; ++j) {
        const auto bs = std::bit_cast<Operands>(b[j]);
        KILN_UNROLL for (size_t k = 0; k < as.size(); ++k) {
          MatrixMultiplyAdd<kFamily, kType>(as[k], bs[k], sums[i][left + j]);
        }
      }
    }
  }
};

// Plain FMA or dot instructions, for a type that the family has no matrix
// instruction for. Each lane has one sum: a wave of 32 covers 4 rows by 8
// columns, and a wave of 64 covers 8 by 8.
template <Family kFamily, DataType kType>
struct VectorAtom {
  using Sums = Vector<Sum<kType>, 1>;

  static constexpr int kColumns = 8;
  static constexpr int kRows = WaveSize(kFamily) / kColumns;
  static constexpr int kLaneSums = 1;
  static constexpr int kLaneChunks = 1;
  static constexpr int kChunks = 1;
  // The main loop stays rolled, since one chunk of K for a whole tile is
  // already hundreds of instructions.
  static constexpr bool kUnrollsK = false;

  using Fragment = std::array<Chunk, kLaneChunks>;

  static constexpr int InputRow(unsigned lane) { return lane / kColumns; }
  static constexpr int Column(unsigned lane) { return lane % kColumns; }
  static constexpr int FirstChunk(unsigned /*lane*/) { return 0; }
  static constexpr int SumRow(unsigned lane, int /*i*/) {
    return InputRow(lane);
  }

  // RDNA 3 and 4 issue two FMAs at once, but only if they read their inputs
  // from different banks of registers. Word i of every fragment is in the same
  // one of the four banks. So atoms that lie side by side start at different
  // words:
  //
  //   column   0         1         2         3         4
  //   words    0 1 2 3   1 2 3 0   2 3 0 1   3 0 1 2   0 1 2 3
  //
  // The compiler interleaves the columns' FMAs by itself, up to 64 sums. With
  // more it is short of registers, so they are interleaved here, and fenced.
  // Two rows then take turns, since an FMA stalls if it follows the last one
  // of its sum by less than five instructions.
  template <typename ReadA, size_t kHeld, typename Grid>
  static KILN_DEVICE void MultiplyAdd(ReadA read_a,
                                      const std::array<Fragment, kHeld>& b,
                                      int left, Grid& sums) {
    constexpr int kWords = kChunkBytes / 4;
    constexpr int kDown = std::tuple_size_v<Grid>;
    constexpr int kAcross = kHeld;
    const auto add = [&](const Fragment& a, int i, int j, int turn) {
      const int word = (left + j + turn) % kWords;
      Sums& sum = sums[i][left + j];
      sum[0] = Element<kType>::AddProducts(a[0][word], b[j][0][word], sum[0]);
    };
    if constexpr (kDown * kAcross <= 64) {
      KILN_UNROLL for (int i = 0; i < kDown; ++i) {
        const Fragment a = read_a(i);
        KILN_UNROLL for (int n = 0; n < kWords * kAcross; ++n) {
          add(a, i, n / kWords, n % kWords);
        }
      }
    } else {
      // No read crosses a fence, so each pair of rows is read a turn early.
      std::array<Fragment, 2> next = {read_a(0), read_a(1)};
      KILN_UNROLL for (int i = 0; i < kDown; i += 2) {
        const std::array<Fragment, 2> a = next;
        if (i + 2 < kDown) next = {read_a(i + 2), read_a(i + 3)};
        KILN_UNROLL for (int n = 0; n < 2 * kWords; ++n) {
          SchedulingFence();
          KILN_UNROLL for (int j = 0; j < kAcross; ++j) {
            add(a[n % 2], i + n % 2, j, n / 2);
          }
        }
        SchedulingFence();
      }
    }
  }
};

template <Family kFamily, DataType kType>
using Atom =
    std::conditional_t<(MatrixOperandBytes(kFamily, kType) > 0),
                       MatrixAtom<kFamily, kType>, VectorAtom<kFamily, kType>>;

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_ATOM_H_
