// The implicit GEMM's inner loop with its operands' roles swapped: A fills the
// lanes, and B is broadcast. See FormatKernels::multiply_rows for its
// contract.
//
// It fills the vectors however few the columns are, and its sums need no
// transposing on their way to a channels-first output.

#ifndef KILN_KERNELS_CPU_VECTOR_MULTIPLY_ROWS_H_
#define KILN_KERNELS_CPU_VECTOR_MULTIPLY_ROWS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// `kSet` is an index into kInstructionSets.
template <typename Simd, OperandFormat kFormat, size_t kSet>
class RowMultiplier {
 public:
  static void Multiply(const Product& product) {
    const int64_t whole = product.columns / kRowTileColumns * kRowTileColumns;
    MultiplyColumns<kRowTileColumns>(product, 0, whole);
    static constexpr std::array kByRemainder = {
        MultiplyColumns<1>, MultiplyColumns<2>, MultiplyColumns<3>};
    if (whole < product.columns) {
      kByRemainder[product.columns - whole - 1](product, whole,
                                                product.columns);
    }
  }

 private:
  using T = Lane<kFormat>;
  using Vector = Simd::template Vector<T>;
  static constexpr int64_t kLanes = Simd::kLanes;

  template <int kColumns>
  static void MultiplyColumns(const Product& product, int64_t begin,
                              int64_t end) {
    constexpr int kVectors = kInstructionSets[kSet].RowTileVectors(kColumns);
    if (begin == end) return;
    const Panels& b = product.b;
    const T* const first =
        reinterpret_cast<const T*>(b.words) + begin / b.width * b.stride;
    const int64_t skipped = begin % b.width;
    for (int64_t row = 0; row < product.rows; row += kVectors) {
      int64_t panel = 0;
      int64_t place = skipped;  // The column within its panel.
      for (int64_t column = begin; column < end; column += kColumns) {
        if (place == b.width) {
          place = 0;
          panel += b.stride;
        }
        MultiplyTile<kColumns, kVectors>(product, first + panel + place, row,
                                         column);
        place += kColumns;
      }
    }
  }

  template <int kColumns, int kVectors>
  static HWY_NOINLINE void MultiplyTile(const Product& product, const T* b,
                                        int64_t row, int64_t column) {
    // Past the last row, a tile repeats it and stores nothing.
    const int64_t rows = std::min<int64_t>(kVectors, product.rows - row);
    const int64_t pitch = product.sums.width;
    T* const out = reinterpret_cast<T*>(product.sums.words) + column * pitch +
                   row * kLanes;
    std::array<const T*, kVectors> a;
    std::array<std::array<Vector, kColumns>, kVectors> sums;
    HWY_UNROLL(8)
    for (int i = 0; i < kVectors; ++i) {
      a[i] = reinterpret_cast<const T*>(product.a) +
             product.row_offsets[row + std::min<int64_t>(i, rows - 1)];
      HWY_UNROLL(4)
      for (Vector& sum : sums[i]) sum = Simd::Broadcast(T{0});
    }

    const int64_t* const offsets = product.k_offsets;
    const int64_t steps = product.k;
    const int64_t width = product.b.width;
    const uintptr_t* const addresses =
        product.prefetch->Take(kLanes * kColumns * kVectors * steps, steps)
            .data();
    HWY_UNROLL(1)
    for (int64_t k = 0; k < steps; ++k) {
      const int64_t offset = offsets[k];
      PrefetchQueue::Prefetch(addresses[k]);
      // The shorter side stays in registers while the longer goes past it.
      HWY_UNROLL(8)
      for (int outer = 0; outer < std::max(kColumns, kVectors); ++outer) {
        HWY_UNROLL(4)
        for (int inner = 0; inner < std::min(kColumns, kVectors); ++inner) {
          const int i = kVectors > kColumns ? outer : inner;
          const int j = kVectors > kColumns ? inner : outer;
          sums[i][j] = Simd::template MulAdd<kFormat>(
              Simd::Load(a[i] + offset), Simd::Broadcast(b[j]), sums[i][j]);
        }
      }
      b += width;
    }

    const bool accumulate = product.accumulate;
    HWY_UNROLL(8)
    for (int i = 0; i < kVectors; ++i) {
      if (i >= rows) break;
      HWY_UNROLL(4)
      for (int j = 0; j < kColumns; ++j) {
        T* const to = out + j * pitch + i * kLanes;
        Simd::Store(
            accumulate ? Simd::Add(Simd::Load(to), sums[i][j]) : sums[i][j],
            to);
      }
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_MULTIPLY_ROWS_H_
