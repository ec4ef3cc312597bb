// Applies an Epilogue to sums. See Movers::apply_epilogue and Movers::rescale.

#ifndef KILN_KERNELS_CPU_VECTOR_EPILOGUE_H_
#define KILN_KERNELS_CPU_VECTOR_EPILOGUE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/math.h"
#include "kernels/cpu/vector/sides.h"
#include "kernels/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace kiln::cpu::HWY_NAMESPACE {

// Each loop is compiled once for each activation, which it then need not test.
class EpilogueKernel {
 public:
  static void Apply(const kernels::Epilogue& epilogue, const Word* residual,
                    const Word* bias, int64_t count, Word* sums) {
    LoopsOf(epilogue).apply(epilogue, residual, bias, count, sums);
  }

  static void Rescale(const kernels::Epilogue& epilogue,
                      const kernels::Rescaling& rescaling,
                      const RescaledRows& rows) {
    LoopsOf(epilogue).rescale(epilogue, rescaling, rows);
  }

 private:
  using V = Math::Value;
  using L = kernels::Lanes<Math>;

  struct Loops {
    decltype(&Apply) apply;
    decltype(&Rescale) rescale;
  };

  static const Loops& LoopsOf(const kernels::Epilogue& epilogue) {
    static constexpr auto kAll =
        []<int... kNumbers>(std::integer_sequence<int, kNumbers...>) {
          return std::array{Loops{
              ApplyWith<static_cast<kernels::Activation>(kNumbers)>,
              RescaleWith<static_cast<kernels::Activation>(kNumbers)>}...};
        }(std::make_integer_sequence<int, kernels::kActivationCount>());
    return kAll[static_cast<int>(epilogue.activation)];
  }

  // An operand that is the same in every lane of a row, or is missing, is read
  // from one vector again and again.
  struct Stream {
    template <typename Count>
    HWY_INLINE V Load(int64_t lane, Count count) const {
      return Math::Load(words + (lane & mask), count);
    }

    const Word* words;
    int64_t mask;
  };
  using Repeated = std::array<Word, Math::kLanes>;

  template <kernels::Activation kActivation>
  static void ApplyWith(const kernels::Epilogue& given, const Word* residual,
                        const Word* bias, int64_t count, Word* sums) {
    static constexpr Repeated kZeros = {};
    const auto stream = [](const Word* words) {
      return words != nullptr ? Stream{words, -1} : Stream{kZeros.data(), 0};
    };
    const Stream residuals = stream(residual);
    const Stream biases = stream(bias);
    const kernels::Epilogue e = given;
    const float residual_scale = residual != nullptr ? e.residual_scale : 0;
    ForEachVector(count, [&](int64_t i, auto lanes) KILN_VECTOR_LAMBDA {
      const V x =
          e.scale * Math::Load(sums + i, lanes) +
          (residual_scale * residuals.Load(i, lanes) + biases.Load(i, lanes));
      Math::Store(
          kernels::Activator<Math>::Apply(kActivation, e.a, e.b, e.g, x),
          sums + i, lanes);
    });
  }

  // One row's bias or channel scales, of which `all` is null or the first.
  static HWY_INLINE Stream PerChannel(const RescaledRows& rows, int64_t row,
                                      const void* all, float if_null,
                                      Repeated& repeated) {
    if (all == nullptr) {
      Math::Store(L::All(if_null), repeated.data());
      return {repeated.data(), 0};
    }
    const Word* const first = static_cast<const Word*>(all) + rows.channel +
                              row * rows.channel_stride;
    if (rows.lanes_are_channels) return {first, -1};
    Math::Store(Math::Broadcast(first), repeated.data());
    return {repeated.data(), 0};
  }

  template <kernels::Activation kActivation>
  static void RescaleWith(const kernels::Epilogue& given,
                          const kernels::Rescaling& given_rescaling,
                          const RescaledRows& given_rows) {
    using Rescaler = kernels::Rescaler<Math>;
    const kernels::Epilogue e = given;
    const kernels::Rescaling rescaling = given_rescaling;
    const RescaledRows rows = given_rows;
    std::array<Repeated, 2> repeated;
    for (int64_t row = 0; row < rows.count; ++row) {
      const Stream biases = PerChannel(rows, row, e.bias, 0, repeated[0]);
      const Stream scales =
          PerChannel(rows, row, rescaling.channel_scales, 1, repeated[1]);
      Word* const sums = rows.sums + row * rows.sum_stride;
      ForEachVector(rows.lanes, [&](int64_t i, auto lanes) KILN_VECTOR_LAMBDA {
        const V real = kernels::Activator<Math>::Apply(
            kActivation, e.a, e.b, e.g,
            Rescaler::ToReal(e,
                             Math::WrappingAdd(Math::Load(sums + i, lanes),
                                               biases.Load(i, lanes)),
                             scales.Load(i, lanes)));
        if (!rescaling.quantizes()) return Math::Store(real, sums + i, lanes);
        const V steps = L::FromBits(Rescaler::ToSteps(rescaling, real));
        if (rows.bytes == nullptr) return Math::Store(steps, sums + i, lanes);
        const hn::Rebind<uint8_t, Math::Tag> bytes;
        StoreLanes(
            bytes,
            hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Math::Tag>(),
                                              hn::Vec<Math::Tag>{steps})),
            rows.bytes + row * rows.byte_stride + i, lanes);
      });
    }
  }
};

}  // namespace kiln::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // KILN_KERNELS_CPU_VECTOR_EPILOGUE_H_
