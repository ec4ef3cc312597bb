// The inner loop of the direct sum. See Slide for its contract.

#ifndef KILN_KERNELS_CPU_VECTOR_DEPTHWISE_H_
#define KILN_KERNELS_CPU_VECTOR_DEPTHWISE_H_

#include <array>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Simd, typename T, int kMaxRows, int kMaxVectors>
class Slider {
 public:
  static void Run(const Slide& slide) {
    for (int64_t row = 0; row < slide.rows; row += kMaxRows) {
      RunFitted<kMaxRows>(slide, row);
    }
  }

 private:
  using Vector = Simd::template Vector<T>;
  template <int kRows, int kVectors>
  using Sums = std::array<std::array<Vector, kVectors>, kRows>;
  static constexpr int64_t kLanes = Simd::kLanes;
  static constexpr int64_t kWidth = kMaxVectors * kLanes;

  template <int kRows>
  static HWY_INLINE void RunFitted(const Slide& slide, int64_t row) {
    if constexpr (kRows > 1) {
      if (slide.rows - row < kRows) return RunFitted<kRows - 1>(slide, row);
    }
    RunRows<kRows>(slide, row);
  }

  template <int kRows>
  static HWY_NOINLINE void RunRows(const Slide& slide, int64_t row) {
    const int64_t panels = (slide.columns + kLanes - 1) / kWidth;
    for (int64_t panel = 0; panel < panels; ++panel) {
      RunTile<kRows, kMaxVectors>(slide, row, panel, 0);
    }
    for (int64_t column = 0; panels * kWidth + column < slide.columns;
         column += kLanes) {
      RunTile<kRows, 1>(slide, row, panels, column);
    }
  }

  // Row i meets tap t at a[(i + t) * step], so with several taps each load of A
  // serves as many rows.
  template <int kTaps, int kRows, int kVectors>
  static HWY_INLINE void AddTaps(const T* a, int64_t step, const T* b,
                                 int64_t b_step, Sums<kRows, kVectors>& sums) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      std::array<Vector, kTaps> taps;
      HWY_UNROLL(3)
      for (int t = 0; t < kTaps; ++t) {
        taps[t] = Simd::Load(b + t * b_step + j * kLanes);
      }
      HWY_UNROLL(10)
      for (int place = 0; place < kRows + kTaps - 1; ++place) {
        const Vector value = Simd::Load(a + place * step + j * kLanes);
        HWY_UNROLL(3)
        for (int t = 0; t < kTaps; ++t) {
          if (place < t || place - t >= kRows) continue;
          Vector& sum = sums[place - t][j];
          sum = Simd::MulAdd(value, taps[t], sum);
          Simd::KeepInRegister(sum);
        }
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void RunTile(const Slide& slide, int64_t row, int64_t panel,
                                 int64_t column) {
    Sums<kRows, kVectors> sums;
    HWY_UNROLL(8)
    for (auto& line : sums) {
      HWY_UNROLL(4)
      for (Vector& sum : line) sum = Simd::Broadcast(T{0});
    }
    const auto* const a = reinterpret_cast<const T*>(slide.a);
    const auto* const b = reinterpret_cast<const T*>(slide.b.words);
    const int64_t row_step = slide.a_row_step;
    const int64_t a_step = slide.a_step;
    const int64_t b_step = slide.b_step;
    const int64_t a_first =
        slide.a_first + row * row_step + panel * kWidth + column;
    const int64_t b_first = panel * slide.b.stride + slide.b_first + column;
    LineQueue& lookahead = *slide.lookahead;
    for (const Slide::Run& run : slide.runs) {
      HWY_UNROLL(1)
      for (const uintptr_t line : lookahead.Take(
               kLanes * kRows * kVectors * slide.steps, kMaxScatterLines)) {
        LineQueue::Fetch(line);
      }
      int64_t a_at = a_first + run.a_offset;
      int64_t b_at = b_first + run.b_offset;
      int64_t left = slide.steps;
      if (kRows == 1 || a_step == row_step) {
        HWY_UNROLL(1)
        for (; left >= 3; left -= 3, a_at += 3 * a_step, b_at += 3 * b_step) {
          AddTaps<3, kRows, kVectors>(a + a_at, a_step, b + b_at, b_step, sums);
        }
      }
      HWY_UNROLL(1)
      for (; left > 0; --left, a_at += a_step, b_at += b_step) {
        AddTaps<1, kRows, kVectors>(a + a_at, row_step, b + b_at, 0, sums);
      }
    }

    const bool accumulate = slide.accumulate;
    const int64_t pitch = slide.sum_step;
    T* const out = reinterpret_cast<T*>(slide.sums.words) +
                   (panel * slide.sums.stride + row * pitch + column);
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
