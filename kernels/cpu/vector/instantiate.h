// Builds the KernelSet of a row of kInstructionSets, from a vector type.

#ifndef KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_
#define KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/depthwise.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/epilogue.h"
#include "kernels/cpu/vector/move.h"
#include "kernels/cpu/vector/multiply.h"
#include "kernels/cpu/vector/multiply_rows.h"
#include "kernels/cpu/vector/transform.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu::HWY_NAMESPACE {

// Returns {make<0>(), make<1>(), ...}.
template <size_t kCount, typename Maker>
constexpr auto MakeArray(Maker make) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{make.template operator()<kIndex>()...};
  }(std::make_index_sequence<kCount>());
}

// kSet, kFormat and kIndex are indexes into kInstructionSets, kOperandFormats
// and the set's tiles for that format.
template <typename Simd, size_t kSet, size_t kFormat>
inline constexpr std::array kTileKernels =
    MakeArray<kInstructionSets[kSet].tiles[kFormat].size()>([]<size_t kIndex> {
      constexpr OperandFormat kOperands = kOperandFormats[kFormat].format;
      constexpr Tile kTile = kInstructionSets[kSet].tiles[kFormat][kIndex];
      constexpr int kVectors = kTile.columns / Simd::kLanes;
      return TileKernels{
          kTile, Multiplier<Simd, kOperands, kTile.rows, kVectors>::Multiply,
          DepthwiseKernel<Simd, kOperands, kTile.rows, kVectors>::Run};
    });

template <typename Simd, size_t kSet, size_t kFormat>
constexpr FormatKernels MakeFormatKernels() {
  if constexpr (kInstructionSets[kSet].tiles[kFormat].empty()) {
    return {};
  } else {
    return {
        kTileKernels<Simd, kSet, kFormat>,
        RowMultiplier<Simd, kOperandFormats[kFormat].format, kSet>::Multiply};
  }
}

template <typename Simd, DataType kType>
constexpr Movers MakeMovers() {
  using T = StoredAs<kType>;
  static_assert(sizeof(T) == SizeOf(kType));
  Movers movers = {Mover<Simd, T>::Copy, Mover<Simd, T>::Pack, nullptr,
                   Mover<Simd, Sum<T>>::Add};
  if constexpr (std::ranges::count(internal::kTypes, kType,
                                   &internal::TypeInfo::output) > 0) {
    movers.store = Mover<Simd, T>::Store;
  }
  return movers;
}

template <typename Simd, int kPoints, int kTaps>
inline constexpr AxisTransforms kTransforms = {
    kPoints, kTaps, Transformer<Simd>::template Inputs<kPoints>,
    Transformer<Simd>::template Taps<kPoints, kTaps>,
    Transformer<Simd>::template Outputs<kPoints, kPoints + 1 - kTaps>};

// `Simd` has the operations of HighwaySimd, and `kSet` is the row's index.
template <typename Simd, size_t kSet>
constexpr KernelSet MakeKernelSet() {
  static_assert(Simd::kLanes == kInstructionSets[kSet].lanes);
  return {.instruction_set = &kInstructionSets[kSet],
          .lanes = Simd::kLanes,
          .formats = MakeArray<kOperandFormatCount>([]<size_t kIndex> {
            return MakeFormatKernels<Simd, kSet, kIndex>();
          }),
          .movers = MakeArray<internal::kTypeCount>([]<size_t kIndex> {
            return MakeMovers<Simd, internal::kTypes[kIndex].type>();
          }),
          .apply_epilogue = EpilogueKernel<Simd::kLanes>::Apply,
          .pair = Mover<Simd, int32_t>::Pair,
          .transforms = {kTransforms<Simd, 1, 1>, kTransforms<Simd, 4, 2>,
                         kTransforms<Simd, 4, 3>, kTransforms<Simd, 6, 2>,
                         kTransforms<Simd, 6, 3>, kTransforms<Simd, 6, 4>,
                         kTransforms<Simd, 6, 5>}};
}

}  // namespace kiln::cpu::HWY_NAMESPACE

#endif  // KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_
