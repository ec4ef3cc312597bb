// The inner loop of the direct sum. See Slide for its contract.

#ifndef KILN_KERNELS_CPU_SLIDE_H_
#define KILN_KERNELS_CPU_SLIDE_H_

#include <array>
#include <cstdint>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Simd, typename T, int kMaxVectors>
class Slider {
 public:
  static void Run(const Slide& slide) {
    for (int64_t panel = 0; panel * kWidth < slide.columns; ++panel) {
      RunPanel<kMaxVectors>(slide, panel);
    }
  }

 private:
  using Vector = Simd::template Vector<T>;
  static constexpr int64_t kLanes = Simd::kLanes;
  static constexpr int64_t kWidth = kMaxVectors * kLanes;

  template <int kVectors>
  static HWY_INLINE void RunPanel(const Slide& slide, int64_t panel) {
    if constexpr (kVectors > 1) {
      if (slide.columns - panel * kWidth <= (kVectors - 1) * kLanes) {
        return RunPanel<kVectors - 1>(slide, panel);
      }
    }
    // Enough sums to hide the latency, and few enough for 16 registers.
    constexpr int kRows = kVectors > 2 ? 3 : 4;
    int64_t row = 0;
    for (; row + kRows <= slide.rows; row += kRows) {
      RunTile<kRows, kVectors>(slide, row, panel);
    }
    for (; row < slide.rows; ++row) RunTile<1, kVectors>(slide, row, panel);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void RunTile(const Slide& slide, int64_t row,
                                 int64_t panel) {
    // It reads a line of A and writes one of C for about each 16 sums.
    constexpr int kFetches = (kRows * kVectors * kLanes + 7) / 8;
    const uintptr_t* const lines = slide.lookahead->Take(kFetches);
    HWY_UNROLL(24)
    for (int i = 0; i < kFetches; ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never read.
      __builtin_prefetch(reinterpret_cast<const void*>(lines[i]), 0, 2);
    }

    std::array<std::array<Vector, kVectors>, kRows> sums;
    HWY_UNROLL(4)
    for (auto& line : sums) {
      HWY_UNROLL(4)
      for (Vector& sum : line) sum = Simd::Broadcast(T{0});
    }
    const int64_t row_step = slide.a_row_step;
    const int64_t a_step = slide.a_step;
    const int64_t b_step = slide.b_step * kWidth;
    const int64_t a_first = slide.a_first + row * row_step + panel * kWidth;
    for (const Slide::Run& run : slide.runs) {
      int64_t at = a_first + run.a_offset;
      const T* b = reinterpret_cast<const T*>(slide.b.words) +
                   panel * slide.b.stride +
                   (slide.b_first + run.b_line) * kWidth;
      HWY_UNROLL(1)
      for (int64_t k = slide.steps; k > 0; --k, at += a_step, b += b_step) {
        HWY_UNROLL(4)
        for (int j = 0; j < kVectors; ++j) {
          const Vector factor = Simd::Load(b + j * kLanes);
          HWY_UNROLL(4)
          for (int i = 0; i < kRows; ++i) {
            const T* const a =
                reinterpret_cast<const T*>(slide.a) + (at + i * row_step);
            sums[i][j] =
                Simd::MulAdd(Simd::Load(a + j * kLanes), factor, sums[i][j]);
          }
        }
      }
    }

    const bool accumulate = slide.accumulate;
    const int64_t pitch = slide.sum_step * kWidth;
    T* const out = reinterpret_cast<T*>(slide.sums.words) +
                   panel * slide.sums.stride + row * pitch;
    HWY_UNROLL(4)
    for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        T* const to = out + i * pitch + j * kLanes;
        Simd::Store(
            accumulate ? Simd::Add(Simd::Load(to), sums[i][j]) : sums[i][j],
            to);
      }
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_SLIDE_H_
