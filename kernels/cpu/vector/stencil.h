// The micro-kernel of a stencil, for any formula. See StencilBlock.

#ifndef KILN_KERNELS_CPU_VECTOR_STENCIL_H_
#define KILN_KERNELS_CPU_VECTOR_STENCIL_H_

#include <array>
#include <cstdint>
#include <iterator>
#include <span>

#include "hwy/highway.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/vector/math.h"
#include "kernels/cpu/vector/sides.h"
#include "kernels/cpu/vector/table.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

template <typename Formula, DataType kType>
class StencilKernel {
 public:
  static void Run(Constants k, const StencilBlock& block) {
    for (int64_t d = 0; d < std::ssize(block.axes[0].outputs); ++d) {
      for (int64_t h = 0; h < std::ssize(block.axes[1].outputs); ++h) {
        const StencilKernel row(k, block, d, h);
        if (block.is_first_piece && block.is_last_piece) {
          row.MakeRow</*kIsWhole=*/true>();
        } else {
          row.MakeRow</*kIsWhole=*/false>();
        }
      }
    }
  }

 private:
  using V = Math::Value;
  using State = Formula::State;
  using States = TableOf<State>;
  using Stored = StoredAs<kType>;
  using Taps = StencilBlock::Taps;
  static constexpr int64_t kLanes = Math::kLanes;

  template <typename T>
  static HWY_INLINE T* RowOf(const StencilBlock::Place& place, int64_t d,
                             int64_t h) {
    return static_cast<T*>(place.first) + d * place.strides[0] +
           h * place.strides[1];
  }

  // Lists the lines of one row of outputs. It copies all that the row needs of
  // the block, so that no store can seem to change that.
  HWY_INLINE StencilKernel(const Constants& k, const StencilBlock& block,
                           int64_t d, int64_t h)
      : k_(k),
        block_(block),
        width_(block.axes[2]),
        lanes_(block.lanes),
        source_stride_(block.source.strides[2]),
        output_stride_(block.output.strides[2]),
        index_stride_(block.indexes.strides[2]),
        output_(RowOf<Stored>(block.output, d, h)),
        indexes_(Formula::kWritesIndexes ? RowOf<Word>(block.indexes, d, h)
                                         : nullptr) {
    const StencilBlock::Axis& depth = block.axes[0];
    const StencilBlock::Axis& height = block.axes[1];
    const Taps deep = depth.outputs[d];
    const Taps high = height.outputs[h];
    position_ = deep.position + high.position;
    factor_ = deep.factor * high.factor;
    StencilBlock::Line* line = block.lines;
    for (int32_t i = 0; i < deep.count; ++i) {
      HWY_UNROLL(1)
      for (int32_t j = 0; j < high.count; ++j, ++line) {
        line->values =
            RowOf<Stored>(block.source, deep.first + i, high.first + j);
        line->position =
            position_ + i * depth.position_step + j * height.position_step;
        if constexpr (Formula::kReadsIndexes) {
          line->indexes =
              RowOf<Word>(block.indexes, deep.first + i, high.first + j);
        }
        if constexpr (Formula::kReadsShares) {
          line->share =
              depth.shares[deep.first + i] * height.shares[high.first + j];
        }
      }
    }
    lines_ = {block.lines, line};
  }

  // kIsWhole says that no window comes in pieces.
  template <bool kIsWhole>
  HWY_INLINE void MakeRow() const {
    for (int64_t w = 0; w < std::ssize(width_.outputs); ++w) {
      int64_t lane = 0;
      if constexpr (kIsWhole) {
        // Several vectors at a time share the work of finding the taps.
        for (; lane + 4 * kLanes <= lanes_; lane += 4 * kLanes) {
          Make<4, true>(w, lane, Whole());
        }
        if (lane + 2 * kLanes <= lanes_) {
          Make<2, true>(w, lane, Whole());
          lane += 2 * kLanes;
        }
      }
      ForEachVector(lanes_ - lane,
                    [&](int64_t first, auto count) KILN_VECTOR_LAMBDA {
                      Make<1, kIsWhole>(w, lane + first, count);
                    });
    }
  }

  // Makes kVectors vectors of the row's output `w`, from `lane` on.
  template <int kVectors, bool kIsWhole, typename Count>
  HWY_INLINE void Make(int64_t w, int64_t lane, Count count) const {
    const Taps taps = width_.outputs[w];
    std::array<State, kVectors> states;
    HWY_UNROLL(4)
    for (State& state : states) {
      state = Formula::Start(static_cast<int32_t>(position_ + taps.position));
    }
    for (const StencilBlock::Line& line : lines_) {
      uint32_t position = line.position + taps.position;
      HWY_UNROLL(1)
      for (int64_t n = taps.first; n < int64_t{taps.first} + taps.count;
           ++n, position += width_.position_step) {
        kernels::Tap<V> tap = {V{}, V{}, static_cast<int32_t>(position), 0};
        if constexpr (Formula::kReadsShares) {
          tap.share = line.share * width_.shares[n];
        }
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) {
          const int64_t at = lane + v * kLanes;
          tap.value = Math::LoadElements<kType>(line.values,
                                                n * source_stride_ + at, count);
          if constexpr (Formula::kReadsIndexes) {
            tap.index =
                Math::Load(line.indexes + n * index_stride_ + at, count);
          }
          states[v] = Formula::Merge(states[v], Formula::Take(k_, tap));
        }
      }
    }

    if constexpr (!kIsWhole) {
      Word* const carried = block_.carried + lane;
      if (!block_.is_first_piece) {
        states[0] = Formula::Merge(States::Load(carried), states[0]);
      }
      if (!block_.is_last_piece) return States::Store(states[0], carried);
    }
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = lane + v * kLanes;
      const V output = Formula::Finish(k_, states[v], factor_ * taps.factor);
      Math::StoreElements<kType>(output, output_, w * output_stride_ + at,
                                 count);
      if constexpr (Formula::kWritesIndexes) {
        Math::Store(states[v].position, indexes_ + w * index_stride_ + at,
                    count);
      }
    }
  }

  const Constants k_;
  const StencilBlock& block_;
  const StencilBlock::Axis width_;
  const int64_t lanes_;
  const int64_t source_stride_;  // These three are along the row.
  const int64_t output_stride_;
  const int64_t index_stride_;
  Stored* const output_;
  Word* const indexes_;
  uint32_t position_;  // The first two axes' terms, for the first tap.
  float factor_;
  std::span<const StencilBlock::Line> lines_;
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_STENCIL_H_
