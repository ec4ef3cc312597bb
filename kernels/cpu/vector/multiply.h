// The inner loop of the implicit GEMM. See Product for its contract.
//
// Elements of A are broadcast one at a time, so A need not be a packed matrix:
// two tables of offsets let it be any sliding window on a tensor. That costs
// one scalar load for each step of the sum, and saves writing A out tap by tap.

#ifndef KILN_KERNELS_CPU_VECTOR_MULTIPLY_H_
#define KILN_KERNELS_CPU_VECTOR_MULTIPLY_H_

#include <array>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// A tile of kMaxRows x kMaxVectors, and the smaller ones that finish its edges.
template <typename Simd, OperandFormat kFormat, int kMaxRows, int kMaxVectors>
class Multiplier {
 public:
  // A row tile of A stays in L1 while all of B's panels stream past from L2.
  static void Multiply(const Product& product) {
    for (int64_t row = 0; row < product.rows; row += kMaxRows) {
      for (int64_t panel = 0; panel * kWidth < product.columns; ++panel) {
        MultiplyFitted<kMaxRows, kMaxVectors>(product, row, panel);
      }
    }
  }

 private:
  using T = Lane<kFormat>;
  using Vector = Simd::template Vector<T>;
  static constexpr int64_t kLanes = Simd::kLanes;
  static constexpr int64_t kWidth = kMaxVectors * kLanes;

  // Shrinks the tile to the rows and the vectors that are left, so that an edge
  // multiplies no extra row, and less than one extra vector of columns.
  template <int kRows, int kVectors>
  static HWY_INLINE void MultiplyFitted(const Product& product, int64_t row,
                                        int64_t panel) {
    if constexpr (kRows > 1 && kVectors == kMaxVectors) {
      if (product.rows - row < kRows) {
        return MultiplyFitted<kRows - 1, kVectors>(product, row, panel);
      }
    }
    if constexpr (kVectors > 1) {
      if (product.columns - panel * kWidth <= (kVectors - 1) * kLanes) {
        return MultiplyFitted<kRows, kVectors - 1>(product, row, panel);
      }
    }
    MultiplyTile<kRows, kVectors>(product, row, panel);
  }

  template <int kRows, int kVectors>
  static HWY_NOINLINE void MultiplyTile(const Product& product, int64_t row,
                                        int64_t panel) {
    const T* b =
        reinterpret_cast<const T*>(product.b.words) + panel * product.b.stride;
    T* const out = reinterpret_cast<T*>(product.sums.words) +
                   panel * product.sums.stride + row * kWidth;
    const bool accumulate = product.accumulate;
    T* const c = reinterpret_cast<T*>(product.c);
    if (accumulate || c == nullptr) {
      HWY_UNROLL(24)
      for (int64_t i = 0; i < kRows * kWidth; i += kCacheLineWords) {
        __builtin_prefetch(out + i);
      }
    }

    std::array<const T*, kRows> a;
    std::array<std::array<Vector, kVectors>, kRows> sums;
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      a[i] =
          reinterpret_cast<const T*>(product.a) + product.row_offsets[row + i];
      HWY_UNROLL(4)
      for (Vector& sum : sums[i]) sum = Simd::Broadcast(T{0});
    }

    const int64_t* const offsets = product.k_offsets;
    const int64_t steps = product.k;
    const uintptr_t* const addresses =
        product.prefetch->Take(kLanes * kRows * kVectors * steps, steps).data();
    HWY_UNROLL(2)
    for (int64_t k = 0; k < steps; ++k) {
      const int64_t offset = offsets[k];
      PrefetchQueue::Prefetch(addresses[k]);
      std::array<Vector, kVectors> line;
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) line[j] = Simd::Load(b + j * kLanes);
      HWY_UNROLL(8)
      for (int i = 0; i < kRows; ++i) {
        const Vector factor = Simd::Broadcast(a[i][offset]);
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) {
          sums[i][j] =
              Simd::template MulAdd<kFormat>(factor, line[j], sums[i][j]);
          Simd::KeepInRegister(sums[i][j]);
        }
      }
      b += kWidth;
    }

    if (accumulate) {
      HWY_UNROLL(8)
      for (int i = 0; i < kRows; ++i) {
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) {
          sums[i][j] =
              Simd::Add(Simd::Load(out + i * kWidth + j * kLanes), sums[i][j]);
        }
      }
    }
    if (c == nullptr) {
      HWY_UNROLL(8)
      for (int i = 0; i < kRows; ++i) {
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) {
          Simd::Store(sums[i][j], out + i * kWidth + j * kLanes);
        }
      }
      return;
    }
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      T* const to = c + product.c_offsets[row + i] + panel * kWidth;
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        Simd::Round(sums[i][j], to + j * kLanes);
      }
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_MULTIPLY_H_
