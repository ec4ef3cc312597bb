// Builds the KernelSet of a row of kInstructionSets, from a vector type.

#ifndef KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_
#define KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "hwy/highway.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/vector/elements.h"
#include "kernels/cpu/vector/epilogue.h"
#include "kernels/cpu/vector/math.h"
#include "kernels/cpu/vector/move.h"
#include "kernels/cpu/vector/multiply.h"
#include "kernels/cpu/vector/sides.h"
#include "kernels/cpu/vector/simd.h"
#include "kernels/cpu/vector/stencil.h"
#include "kernels/cpu/vector/sweep.h"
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

constexpr bool FitsATile(const InstructionSet& set, int rows, int vectors) {
  return std::ranges::any_of(set.tiles, [&](const Tile& tile) {
    return rows <= tile.rows && vectors * set.lanes <= tile.columns;
  });
}

// `kSet` is an index into kInstructionSets.
template <typename Simd, size_t kSet, OperandFormat kFormat, Form kForm>
constexpr Multipliers::ByShape MakeMicroKernels() {
  return MakeArray<kMaxTileRows>([]<size_t kRow> {
    return MakeArray<kMaxTileVectors>([]<size_t kVector>() -> void (*)(
                                                               const Product&) {
      if constexpr (FitsATile(kInstructionSets[kSet], kRow + 1, kVector + 1)) {
        // With one vector, those two forms are the same.
        constexpr Form kTaken =
            kForm == Form::kShared && kVector == 0 ? Form::kDepthwise : kForm;
        return MicroKernel<Simd, kFormat, kTaken, kRow + 1, kVector + 1>::Run;
      }
      return nullptr;
    });
  });
}

template <typename Simd, size_t kSet, OperandFormat kFormat>
constexpr Multipliers MakeMultipliersOf() {
  static_assert(Simd::kLanes == kInstructionSets[kSet].lanes);
  Multipliers multipliers = {};
  auto& [broadcast, shared, depthwise] = multipliers.kernels;
  broadcast = MakeMicroKernels<Simd, kSet, kFormat, Form::kBroadcast>();
  if constexpr (!InfoOf(kFormat).dot_product_of.has_value()) {
    shared = MakeMicroKernels<Simd, kSet, kFormat, Form::kShared>();
    depthwise = MakeMicroKernels<Simd, kSet, kFormat, Form::kDepthwise>();
  }
  if constexpr (InfoOf(kFormat).flip != 0) {
    multipliers.sum_excess = SumExcess<Simd, kFormat>;
  }
  return multipliers;
}

// `kFormat` is an index into kOperandFormats.
template <typename Simd, size_t kSet, size_t kFormat>
inline constexpr Multipliers kMultipliers =
    MakeMultipliersOf<Simd, kSet, kOperandFormats[kFormat].format>();

// Those of each format in `kFormats`, and null for the others.
template <typename Simd, size_t kSet, Formats kFormats>
constexpr auto MakeMultipliers() {
  return MakeArray<kOperandFormatCount>(
      []<size_t kIndex>() -> const Multipliers* {
        constexpr OperandFormat kFormat = kOperandFormats[kIndex].format;
        if constexpr ((kFormats & Only(kFormat)) != 0) {
          return &kMultipliers<Simd, kSet, kIndex>;
        }
        return nullptr;
      });
}

template <OperandFormat kFormat, DataType kType>
constexpr Movers::Loads MakeLoads() {
  // An unsigned x is multiplied as int8 is.
  constexpr DataType kAs = kType == DataType::kUint8 ? DataType::kInt8 : kType;
  if constexpr (!internal::InfoOf(kAs).is_operand ||
                (FormatFor(kAs) != kFormat &&
                 DotProductFormatFor(kAs) != kFormat)) {
    return {};
  } else if constexpr (InfoOf(kFormat).slots == 1) {
    return {LoadWords<Converted<kType>>, nullptr};
  } else {
    return {LoadWords<SlotBySlot<kType, InfoOf(kFormat).slots>>,
            LoadWords<Neighbours<kType, InfoOf(kFormat).slots>>};
  }
}

// It is a template so that a set that borrows its movers does not compile them.
template <typename Simd>
inline constexpr Movers kMovers = {
    .load = MakeArray<kOperandFormatCount>([]<size_t kFormat> {
      return MakeArray<internal::kTypeCount>([]<size_t kType> {
        return MakeLoads<kOperandFormats[kFormat].format,
                         internal::kTypes[kType].type>();
      });
    }),
    .widen = MakeArray<internal::kTypeCount>([]<size_t kIndex> {
      return &LoadWords<Converted<internal::kTypes[kIndex].type>>;
    }),
    .store = MakeArray<internal::kTypeCount>([]<size_t kIndex> {
      return &StoreWords<internal::kTypes[kIndex].type>;
    }),
    .add = MakeArray<internal::kTypeCount>([]<size_t kIndex> {
      return &AddWords<StoredAs<internal::kTypes[kIndex].sum>>;
    }),
    .apply_epilogue = EpilogueKernel::Apply,
    .rescale = EpilogueKernel::Rescale};

template <typename... Formulas>
constexpr auto MakeSweeps(kernels::FormulaList<Formulas...> /*list*/) {
  std::array<SweepKernels, sizeof...(Formulas)> all = {};
  ((all[static_cast<size_t>(Formulas::kId)] = SweepKernel<Formulas>::Kernels()),
   ...);
  return all;
}

template <typename... Formulas>
constexpr auto MakeStencils(kernels::FormulaList<Formulas...> /*list*/) {
  std::array<StencilKernels, sizeof...(Formulas)> all = {};
  Math::ForEachDirectType([&]<DataType kType> {
    ((all[static_cast<size_t>(Formulas::kId)][internal::IndexOf(kType)] =
          StencilKernel<Formulas, kType>::Run),
     ...);
  });
  return all;
}

// These are templates for the same reason as kMovers.
template <typename Math>
inline constexpr auto kSweeps = MakeSweeps(kernels::SweepFormulas<Math>());
template <typename Math>
inline constexpr auto kStencils =
    MakeStencils(kernels::StencilFormulas<Math>());
template <typename Math>
inline constexpr OpKernels kOps = {
    kSweeps<Math>,
    kStencils<Math>,
    {SweepKernel<kernels::ShiftedExp<Math>, false,
                 /*kWritesWords=*/true>::Kernels(),
     SweepKernel<kernels::Share<Math>, /*kReadsWords=*/true>::Kernels()}};

template <typename Simd, int kPoints, int kTaps>
inline constexpr AxisTransforms kAxisTransforms = {
    kPoints, kTaps, Transformer<Simd>::template Inputs<kPoints>,
    Transformer<Simd>::template Taps<kPoints, kTaps>,
    Transformer<Simd>::template Outputs<kPoints, kPoints + 1 - kTaps>};

template <typename Simd>
inline constexpr Transforms kTransforms = {
    kAxisTransforms<Simd, 1, 1>, kAxisTransforms<Simd, 4, 2>,
    kAxisTransforms<Simd, 4, 3>, kAxisTransforms<Simd, 6, 2>,
    kAxisTransforms<Simd, 6, 3>, kAxisTransforms<Simd, 6, 4>,
    kAxisTransforms<Simd, 6, 5>, kAxisTransforms<Simd, 8, 2>,
    kAxisTransforms<Simd, 8, 3>, kAxisTransforms<Simd, 8, 4>,
    kAxisTransforms<Simd, 8, 5>, kAxisTransforms<Simd, 8, 6>,
    kAxisTransforms<Simd, 8, 7>};

// For the row at `kSet`, which has no base.
template <size_t kSet>
constexpr KernelSet MakeKernelSet() {
  constexpr const InstructionSet& kRow = kInstructionSets[kSet];
  return {&kRow,
          kRow.lanes,
          nullptr,
          MakeMultipliers<HighwaySimd, kSet, kRow.formats>(),
          &kMovers<HighwaySimd>,
          &kTransforms<HighwaySimd>,
          &kOps<Math>};
}

// For a row that adds formats to `base`.
template <size_t kSet>
constexpr KernelSet ExtendKernelSet(const KernelSet& base) {
  constexpr const InstructionSet& kRow = kInstructionSets[kSet];
  return {&kRow, kRow.lanes, &base,
          MakeMultipliers<HighwaySimd, kSet,
                          kRow.formats & ~BaseOf(kRow)->formats>()};
}

}  // namespace kiln::cpu::HWY_NAMESPACE

#endif  // KILN_KERNELS_CPU_VECTOR_INSTANTIATE_H_
