// The types that kernels hold in registers.

#ifndef KILN_KERNELS_GPU_REGISTERS_H_
#define KILN_KERNELS_GPU_REGISTERS_H_

#include <cstdint>
#include <type_traits>

#include "kernels/gpu/family.h"

namespace kiln::gpu {

template <typename T, int kCount>
using Vector = T __attribute__((ext_vector_type(kCount)));

template <int kCount>
using Words = Vector<uint32_t, kCount>;

using Chunk = Words<kChunkBytes / 4>;

// The unsigned integer of 1, 2 or 4 bytes, which holds an element's bits.
template <int kBytes>
  requires(kBytes == 1 || kBytes == 2 || kBytes == 4)
using Bits =
    std::conditional_t<kBytes == 1, uint8_t,
                       std::conditional_t<kBytes == 2, uint16_t, uint32_t>>;

// An accumulator of a kernel whose inputs have `kType`.
template <DataType kType>
  requires(SumType(kType) == DataType::kFp32 ||
           SumType(kType) == DataType::kInt32)
using Sum = std::conditional_t<IsFloat(SumType(kType)), float, int32_t>;

// The same, but unsigned for integers, so that adding two may wrap.
template <DataType kType>
using WrappingSum =
    std::conditional_t<IsFloat(SumType(kType)), float, uint32_t>;

// One lane's share of the inputs and of the result of a matrix instruction.
template <Family kFamily, DataType kType>
using MatrixOperand = Words<MatrixOperandBytes(kFamily, kType) / 4>;

template <Family kFamily, DataType kType>
using MatrixSums = Vector<Sum<kType>, 16 * 16 / WaveSize(kFamily)>;

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_REGISTERS_H_
