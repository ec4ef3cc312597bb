// The inner loop of the direct sum. See DepthwiseArgs for its contract.

#ifndef KILN_KERNELS_CPU_VECTOR_DEPTHWISE_H_
#define KILN_KERNELS_CPU_VECTOR_DEPTHWISE_H_

#include <array>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Simd, OperandFormat kFormat, int kMaxRows, int kMaxVectors>
class DepthwiseKernel {
 public:
  static void Run(const DepthwiseArgs& args) {
    for (int64_t row = 0; row < args.rows; row += kMaxRows) {
      RunFitted<kMaxRows>(args, row);
    }
  }

 private:
  using T = Lane<kFormat>;
  using Vector = Simd::template Vector<T>;
  template <int kRows, int kVectors>
  using Sums = std::array<std::array<Vector, kVectors>, kRows>;
  static constexpr int64_t kLanes = Simd::kLanes;
  static constexpr int64_t kWidth = kMaxVectors * kLanes;

  // Shrinks the tile to the rows that are left.
  template <int kRows>
  static HWY_INLINE void RunFitted(const DepthwiseArgs& args, int64_t row) {
    if constexpr (kRows > 1) {
      if (args.rows - row < kRows) return RunFitted<kRows - 1>(args, row);
    }
    RunRows<kRows>(args, row);
  }

  // Takes the whole panels, and then a last part of one a vector at a time.
  template <int kRows>
  static HWY_NOINLINE void RunRows(const DepthwiseArgs& args, int64_t row) {
    const int64_t panels = (args.columns + kLanes - 1) / kWidth;
    for (int64_t panel = 0; panel < panels; ++panel) {
      RunTile<kRows, kMaxVectors>(args, row, panel, 0);
    }
    for (int64_t column = 0; panels * kWidth + column < args.columns;
         column += kLanes) {
      RunTile<kRows, 1>(args, row, panels, column);
    }
  }

  // Row i meets tap t at a[(i + t) * step], so with several taps each load of A
  // serves as many rows. Six rows and three taps take 8 loads of A, not 18.
  template <int kTaps, int kRows, int kVectors>
  static HWY_INLINE void AddTaps(const T* a, int64_t step, const T* b,
                                 int64_t b_tap_step,
                                 Sums<kRows, kVectors>& sums) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      std::array<Vector, kTaps> taps;
      HWY_UNROLL(3)
      for (int t = 0; t < kTaps; ++t) {
        taps[t] = Simd::Load(b + t * b_tap_step + j * kLanes);
      }
      HWY_UNROLL(10)
      for (int place = 0; place < kRows + kTaps - 1; ++place) {
        const Vector value = Simd::Load(a + place * step + j * kLanes);
        HWY_UNROLL(3)
        for (int t = 0; t < kTaps; ++t) {
          if (place < t || place - t >= kRows) continue;
          Vector& sum = sums[place - t][j];
          sum = Simd::template MulAdd<kFormat>(value, taps[t], sum);
          Simd::KeepInRegister(sum);
        }
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void RunTile(const DepthwiseArgs& args, int64_t row,
                                 int64_t panel, int64_t column) {
    Sums<kRows, kVectors> sums;
    HWY_UNROLL(8)
    for (auto& line : sums) {
      HWY_UNROLL(4)
      for (Vector& sum : line) sum = Simd::Broadcast(T{0});
    }
    const auto* const a = reinterpret_cast<const T*>(args.a);
    const auto* const b = reinterpret_cast<const T*>(args.b.words);
    const int64_t row_step = args.a_row_step;
    const int64_t a_tap_step = args.a_tap_step;
    const int64_t b_tap_step = args.b_tap_step;
    const int64_t a_first =
        args.a_first + row * row_step + panel * kWidth + column;
    const int64_t b_first = panel * args.b.stride + args.b_first + column;
    PrefetchQueue& prefetch = *args.prefetch;
    for (const DepthwiseArgs::FilterRow& filter_row : args.filter_rows) {
      HWY_UNROLL(1)
      for (const uintptr_t address : prefetch.Take(
               kLanes * kRows * kVectors * args.taps, kMaxScatterLines)) {
        PrefetchQueue::Prefetch(address);
      }
      int64_t a_at = a_first + filter_row.a_offset;
      int64_t b_at = b_first + filter_row.b_offset;
      int64_t left = args.taps;
      if (kRows == 1 || a_tap_step == row_step) {
        HWY_UNROLL(1)
        for (; left >= 3; left -= 3) {
          AddTaps<3, kRows, kVectors>(a + a_at, a_tap_step, b + b_at,
                                      b_tap_step, sums);
          a_at += 3 * a_tap_step;
          b_at += 3 * b_tap_step;
        }
      }
      HWY_UNROLL(1)
      for (; left > 0; --left) {
        AddTaps<1, kRows, kVectors>(a + a_at, row_step, b + b_at, 0, sums);
        a_at += a_tap_step;
        b_at += b_tap_step;
      }
    }

    const bool accumulate = args.accumulate;
    const int64_t pitch = args.sum_step;
    T* const out = reinterpret_cast<T*>(args.sums.words) +
                   (panel * args.sums.stride + row * pitch + column);
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        T* const to = out + i * pitch + j * kLanes;
        Simd::Round(
            accumulate ? Simd::Add(Simd::Load(to), sums[i][j]) : sums[i][j],
            to);
      }
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_DEPTHWISE_H_
