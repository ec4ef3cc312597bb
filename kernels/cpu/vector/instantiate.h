// Builds a KernelSet from a vector type and a list of tile shapes.

#ifndef KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_
#define KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "hwy/highway.h"
#include "kernels/cpu/isa/tile_shapes.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/vector/depthwise.h"
#include "kernels/cpu/vector/finish.h"
#include "kernels/cpu/vector/move.h"
#include "kernels/cpu/vector/multiply.h"
#include "kernels/cpu/vector/multiply_rows.h"
#include "kernels/cpu/vector/simd.h"
#include "kernels/cpu/vector/transform.h"

namespace kiln::cpu::HWY_NAMESPACE {

template <typename Simd, TileShape kShape>
inline constexpr Tile kTile = {
    kShape.rows,
    kShape.vectors* Simd::kLanes,
    Multiplier<Simd, float, kShape.rows, kShape.vectors>::Multiply,
    Multiplier<Simd, int32_t, kShape.rows, kShape.vectors>::Multiply,
    Slider<Simd, float, kShape.rows, kShape.vectors>::Run,
    Slider<Simd, int32_t, kShape.rows, kShape.vectors>::Run};

template <typename Simd, auto kShapes>
inline constexpr std::array kTiles =
    []<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array{kTile<Simd, kShapes[kIndex]>...};
    }(std::make_index_sequence<kShapes.size()>());

template <typename Simd, typename T>
constexpr Movers MakeMovers() {
  Movers movers = {Mover<Simd, T>::Copy, Mover<Simd, T>::Pack, nullptr,
                   Mover<Simd, Sum<T>>::Add};
  if constexpr (!std::is_same_v<T, int8_t>) {
    movers.store = Mover<Simd, T>::Store;
  }
  return movers;
}

template <typename Simd, int kPoints, int kTaps>
inline constexpr Transforms kTransforms = {
    kPoints, kTaps, Transformer<Simd>::template Inputs<kPoints>,
    Transformer<Simd>::template Taps<kPoints, kTaps>,
    Transformer<Simd>::template Outputs<kPoints, kPoints + 1 - kTaps>};

template <typename Simd, auto kShapes>
inline constexpr KernelSet kKernelSet = {
    Simd::kLanes,
    kTiles<Simd, kShapes>,
    RowMultiplier<Simd, float>::Multiply,
    RowMultiplier<Simd, int32_t>::Multiply,
    {MakeMovers<Simd, float>(), MakeMovers<Simd, hwy::float16_t>(),
     MakeMovers<Simd, hwy::bfloat16_t>(), MakeMovers<Simd, int8_t>(),
     MakeMovers<Simd, int32_t>()},
    Finisher<Simd::kLanes>::Finish,
    Mover<Simd, int32_t>::Pair,
    {kTransforms<Simd, 1, 1>, kTransforms<Simd, 4, 2>, kTransforms<Simd, 4, 3>,
     kTransforms<Simd, 6, 2>, kTransforms<Simd, 6, 3>, kTransforms<Simd, 6, 4>,
     kTransforms<Simd, 6, 5>}};

}  // namespace kiln::cpu::HWY_NAMESPACE

#endif  // KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_
