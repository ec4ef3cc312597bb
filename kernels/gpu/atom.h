// The smallest product that a wave computes, and which lane holds what of it.
//
// A lane reads kLaneChunks chunks of one row of A, and the same of one column
// of B. The instructions number their depth in different ways, but always alike
// for A and B, so the chunks go to them as they lie.

#ifndef KILN_KERNELS_GPU_ATOM_H_
#define KILN_KERNELS_GPU_ATOM_H_

#include <algorithm>
#include <array>
#include <bit>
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
  // Each 16 lanes hold another part of the depth, but RDNA 3 wants all of it in
  // both halves of the wave.
  static constexpr int kParts =
      kFamily == Family::kRdna3 ? 1 : WaveSize(kFamily) / 16;
  static constexpr int kChunks = kParts * kLaneChunks;
  static constexpr bool kUnrollsK = true;

  using Fragment = std::array<Chunk, kLaneChunks>;

  static constexpr int InputRow(unsigned lane) { return lane % 16; }
  static constexpr int Column(unsigned lane) { return lane % 16; }
  static constexpr int FirstChunk(unsigned lane) { return lane / 16 % kParts; }
  static constexpr int SumRow(unsigned lane, int i) {
    return kFamily == Family::kRdna3 ? 2 * i + lane / 16
                                     : i + lane / 16 * kLaneSums;
  }

  static KILN_DEVICE void MultiplyAdd(const Fragment& a, const Fragment& b,
                                      Sums& sums) {
    constexpr int kInstructions = sizeof(Fragment) / sizeof(Operand);
    const auto as = std::bit_cast<std::array<Operand, kInstructions>>(a);
    const auto bs = std::bit_cast<std::array<Operand, kInstructions>>(b);
    KILN_UNROLL for (int i = 0; i < kInstructions; ++i) {
      MatrixMultiplyAdd<kFamily, kType>(as[i], bs[i], sums);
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
  // One chunk is already hundreds of instructions.
  static constexpr bool kUnrollsK = false;

  using Fragment = std::array<Chunk, kLaneChunks>;

  static constexpr int InputRow(unsigned lane) { return lane / kColumns; }
  static constexpr int Column(unsigned lane) { return lane % kColumns; }
  static constexpr int FirstChunk(unsigned /*lane*/) { return 0; }
  static constexpr int SumRow(unsigned lane, int /*i*/) {
    return InputRow(lane);
  }

  static KILN_DEVICE void MultiplyAdd(const Fragment& a, const Fragment& b,
                                      Sums& sums) {
    KILN_UNROLL for (int i = 0; i < kChunkBytes / 4; ++i) {
      sums[0] = Element<kType>::AddProducts(a[0][i], b[0][i], sums[0]);
    }
  }
};

template <Family kFamily, DataType kType>
using Atom =
    std::conditional_t<(MatrixOperandBytes(kFamily, kType) > 0),
                       MatrixAtom<kFamily, kType>, VectorAtom<kFamily, kType>>;

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_ATOM_H_
