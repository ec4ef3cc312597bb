// The one inner loop of the CPU's convolutions. See Product for its contract.

#ifndef KILN_KERNELS_CPU_VECTOR_MULTIPLY_H_
#define KILN_KERNELS_CPU_VECTOR_MULTIPLY_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"

// Loops over a tile must be unrolled, to keep its sums in registers. gcc 12
// crashes on a count that depends on a template's parameter.
#if HWY_COMPILER_GCC_ACTUAL
#define KILN_UNROLL_TILE HWY_UNROLL(8)
#else
#define KILN_UNROLL_TILE HWY_UNROLL(Simd::kUnroll)
#endif

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Simd, OperandFormat kFormat, Form kForm, int kRows,
          int kVectors>
class MicroKernel {
 public:
  // A tile's rows of `a` stay in L1 while the panels stream past from L2.
  static void Run(const Product& product) {
    const auto [panels, strides] = product.panels;
    for (int64_t tile = 0; tile < product.tiles; ++tile) {
      const Row* const rows = product.rows + tile * kRows;
      HWY_UNROLL(1)
      for (int64_t panel = 0; panel < panels; ++panel) {
        T* const out = Lanes(product.sums) + panel * strides.sums;
        Sums sums = Start(product, panel);
        AddSteps(product, rows, Lanes(product.a) + panel * strides.a,
                 Lanes(product.b) + panel * strides.b, sums);
        if (product.valid_lanes == kLanes) {
          Finish<kVectors>(product, rows, sums, out);
        } else {
          FinishRagged(product, rows, sums, out);
        }
      }
    }
  }

 private:
  using T = Lane<kFormat>;
  using Vector = Simd::template Vector<T>;
  using Sums = std::array<std::array<Vector, kVectors>, kRows>;
  static constexpr int64_t kLanes = Simd::kLanes;
  static constexpr bool kShared = kForm == Form::kShared;

  static T* Lanes(Word* words) { return reinterpret_cast<T*>(words); }
  static const T* Lanes(const Word* words) {
    return reinterpret_cast<const T*>(words);
  }

  static HWY_INLINE Sums Start(const Product& product, int64_t panel) {
    Sums sums;
    KILN_UNROLL_TILE
    for (int j = 0; j < kVectors; ++j) {
      Vector first = Simd::Broadcast(T{0});
      if constexpr (InfoOf(kFormat).flip != 0) {
        first = Simd::Sub(first, Simd::Load(Lanes(product.excess) +
                                            (panel * kVectors + j) * kLanes));
      }
      KILN_UNROLL_TILE
      for (int i = 0; i < kRows; ++i) sums[i][j] = first;
    }
    return sums;
  }

  static HWY_INLINE void AddSteps(const Product& product, const Row* rows,
                                  const T* a, const T* b, Sums& sums) {
    std::array<const T*, kRows> row_starts;
    KILN_UNROLL_TILE
    for (int i = 0; i < kRows; ++i) {
      row_starts[i] = a + rows[i].a;
      Simd::KeepInRegister(row_starts[i]);
    }
    const int64_t b_pitch = kShared ? product.b_pitch : kLanes;
    const Step* const steps = product.steps.data();
    const int64_t count = std::ssize(product.steps);
    const uintptr_t* const addresses =
        product.prefetch->Take(count * kRows * kVectors, count).data();
    HWY_UNROLL(1)
    for (int64_t k = 0; k < count; ++k) {
      const Step step = steps[k];
      PrefetchQueue::Prefetch(addresses[k]);
      std::array<Vector, kVectors> line;
      KILN_UNROLL_TILE
      for (int j = 0; j < kVectors; ++j) {
        line[j] = Simd::Load(b + step.b + j * b_pitch);
      }
      KILN_UNROLL_TILE
      for (int i = 0; i < kRows; ++i) {
        const T* row = row_starts[i] + step.a;
        // Intel's cores split a multiply-add whose address has an index.
        if constexpr (kForm == Form::kDepthwise && kVectors > 1) {
          Simd::KeepInRegister(row);
        }
        Vector factor =
            kForm == Form::kBroadcast ? Simd::Broadcast(*row) : Simd::Load(row);
        KILN_UNROLL_TILE
        for (int j = 0; j < kVectors; ++j) {
          if constexpr (kForm == Form::kDepthwise) {
            factor = Simd::Load(row + j * kLanes);
          }
          sums[i][j] =
              Simd::template MulAdd<kFormat>(factor, line[j], sums[i][j]);
          Simd::KeepInRegister(sums[i][j]);
        }
      }
    }
  }

  // Stores the first kCount vectors of each row.
  template <int kCount>
  static HWY_INLINE void Finish(const Product& product, const Row* rows,
                                Sums& sums, T* out) {
    const int64_t pitch = kShared ? product.sum_pitch : kLanes;
    const bool accumulates = product.accumulates;
    const bool writes_c = product.writes_c;
    KILN_UNROLL_TILE
    for (int i = 0; i < kRows; ++i) {
      T* const to = out + rows[i].sums;
      if (accumulates) {
        KILN_UNROLL_TILE
        for (int j = 0; j < kCount; ++j) {
          sums[i][j] = Simd::Add(Simd::Load(to + j * pitch), sums[i][j]);
        }
      }
      if (writes_c) {
        KILN_UNROLL_TILE
        for (int j = 0; j < kCount; ++j) {
          sums[i][j] = Simd::WithOneNan(sums[i][j]);
        }
      }
      KILN_UNROLL_TILE
      for (int j = 0; j < kCount; ++j) Simd::Store(sums[i][j], to + j * pitch);
    }
  }

  // Partial loads and stores are long code without AVX-512, so the vectors that
  // need them go through memory and one loop.
  static HWY_INLINE void FinishRagged(const Product& product, const Row* rows,
                                      Sums& sums, T* out) {
    constexpr int kWhole = kShared ? 0 : kVectors - 1;
    constexpr int kRagged = kVectors - kWhole;
    if constexpr (kWhole > 0) Finish<kWhole>(product, rows, sums, out);
    std::array<Vector, size_t{kRows} * kRagged> ragged;
    KILN_UNROLL_TILE
    for (int i = 0; i < kRows; ++i) {
      KILN_UNROLL_TILE
      for (int j = 0; j < kRagged; ++j) {
        ragged[i * kRagged + j] = sums[i][kWhole + j];
      }
    }
    const int64_t pitch = kShared ? product.sum_pitch : kLanes;
    const int64_t lanes = product.valid_lanes;
    HWY_UNROLL(1)
    for (int n = 0; n < kRows * kRagged; ++n) {
      T* const to =
          out + rows[n / kRagged].sums + (kWhole + n % kRagged) * pitch;
      const Vector total =
          product.accumulates ? Simd::Add(Simd::LoadFirst(to, lanes), ragged[n])
                              : ragged[n];
      Simd::StoreFirst(Simd::WithOneNan(total), to, lanes);
    }
  }
};

// See Multipliers::sum_excess. The sums are integers, so their order is free.
template <typename Simd, OperandFormat kFormat>
void SumExcess(const Product& product, int64_t vectors) {
  using T = Lane<kFormat>;
  constexpr int kChains = 4;
  const auto offset = Simd::Broadcast(std::bit_cast<T>(product.zero));
  const auto zero = Simd::Broadcast(T{0});
  const Step* const steps = product.steps.data();
  const int64_t count = std::ssize(product.steps);
  T* to = reinterpret_cast<T*>(product.excess);
  for (int64_t panel = 0; panel < product.panels.count; ++panel) {
    for (int64_t j = 0; j < vectors; ++j, to += Simd::kLanes) {
      const T* const b = reinterpret_cast<const T*>(product.b) +
                         panel * product.panels.strides.b + j * Simd::kLanes;
      std::array sums = {zero, zero, zero, zero};
      int64_t k = 0;
      for (; k + kChains <= count; k += kChains) {
        KILN_UNROLL_TILE
        for (int i = 0; i < kChains; ++i) {
          sums[i] = Simd::template MulAdd<kFormat>(
              offset, Simd::Load(b + steps[k + i].b), sums[i]);
        }
      }
      for (; k < count; ++k) {
        sums[0] = Simd::template MulAdd<kFormat>(
            offset, Simd::Load(b + steps[k].b), sums[0]);
      }
      Simd::Store(
          Simd::Add(Simd::Add(sums[0], sums[1]), Simd::Add(sums[2], sums[3])),
          to);
    }
  }
}

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_MULTIPLY_H_
