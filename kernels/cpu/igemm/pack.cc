#include "kernels/cpu/igemm/pack.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

BLayout::BLayout(const Gemm& gemm, const Tile& tile, int64_t lanes,
                 const PerAxis& k, const PerAxis& columns)
    : words(1) {
  const auto place = [this](int64_t& stride, int64_t count) {
    stride = words;
    words *= count;
  };
  const auto place_k = [&] {
    const AxisOrder order = KOrder(gemm);
    for (size_t rank = kAxes; rank-- > 0;) {
      const size_t axis = order[rank];
      if (gemm.in_lanes == InLanes::kK && axis == kWAxis) continue;
      // Phases lie as they do in the filter, between the values of k.
      if (axis >= kDAxis) place(column_strides[axis], columns[axis]);
      place(k_strides[axis], k[axis]);
    }
    words = PadToOddCacheLines(words);
  };
  int64_t& column_stride = column_strides[kColumnAxis];
  int64_t& group_stride = column_strides[kGroupAxis];
  switch (gemm.in_lanes) {
    case InLanes::kColumns:
      panel_width = tile.columns;
      place(column_stride,
            std::min(RoundUp(columns[kColumnAxis], lanes), panel_width));
      place_k();
      place(panel_stride, DivideRoundingUp(columns[kColumnAxis], panel_width));
      place(group_stride, columns[kGroupAxis]);
      break;
    case InLanes::kGroups:
      place(group_stride,
            PadToOddCacheLines(
                RoundUp(columns[kGroupAxis] * gemm.joined_pixels, lanes)));
      place(column_stride, columns[kColumnAxis]);
      place_k();
      break;
    case InLanes::kK:
      place(k_strides[kWAxis], RoundUp(k[kWAxis], kPartialSums));
      place_k();
      place(column_stride, columns[kColumnAxis]);
      place(group_stride, columns[kGroupAxis]);
      break;
    case InLanes::kRows:
      // Words are broadcast one at a time, so any order would do. This is about
      // B's own, which makes the copy contiguous.
      if (gemm.b_column_stride == 1) place(column_stride, columns[kColumnAxis]);
      place_k();
      if (gemm.b_column_stride != 1) place(column_stride, columns[kColumnAxis]);
      place(group_stride, columns[kGroupAxis]);
      break;
  }
  if (gemm.in_lanes != InLanes::kColumns) panel_stride = column_stride;
  words = RoundUp(words, kCacheLineWords);
}

BLayout::BLayout(const Gemm& gemm, const Tile& tile)
    : k_strides(gemm.b_strides),
      column_strides(gemm.BColumnStrides()),
      panel_width(gemm.in_lanes == InLanes::kColumns ? tile.columns : 1),
      panel_stride(panel_width * gemm.b_column_stride) {}

bool ReadsBInPlace(const Gemm& gemm, DataType type, int64_t lanes,
                   int64_t rows) {
  if (!ElementsAreWords(type)) return false;
  switch (gemm.in_lanes) {
    case InLanes::kColumns:
      // Packing pays if many rows read a panel, unless B is one panel already.
      return gemm.b_column_stride == 1 && gemm.columns % lanes == 0 &&
             (rows <= 24 ||
              gemm.columns * gemm.column_parts[kGroupAxis] <= 4 * lanes);
    case InLanes::kGroups:
      return gemm.b_group_stride == 1 && gemm.joined_pixels == 1 &&
             gemm.column_parts[kGroupAxis] % lanes == 0;
    case InLanes::kK:
      return gemm.b_strides[kWAxis] == 1 && gemm.k[kWAxis] % kPartialSums == 0;
    case InLanes::kRows:
      return true;
  }
  return false;
}

Region AsTaps(const Gemm& gemm, Region columns) {
  for (size_t i = kDAxis; i < kAxes; ++i) {
    const int64_t stride = gemm.folded[i].stride;
    if (stride == 1 || columns.box.size[i] != stride) continue;
    columns.box.begin[i] = std::exchange(columns.k.begin[i], 0) * stride;
    columns.box.size[i] = std::exchange(columns.k.size[i], 1) * stride;
  }
  return columns;
}

void PackB(const KernelSet& kernels, const Gemm& gemm, Elements b,
           const Region& columns, const BLayout& layout, Word* to) {
  const PerAxis strides = gemm.BColumnStrides();
  const uint32_t flip =
      gemm.in_lanes == InLanes::kRows ? InfoOf(gemm.format).flip : 0;
  const auto copy = [&](const Region& part, int32_t slots) {
    CopyLoops loops;
    loops.Add(part.k.size, gemm.b_strides, layout.k_strides);
    loops.Add(part.box.size, strides, layout.column_strides);
    loops.Add({gemm.joined_pixels, 0, part.box.size[kGroupAxis]});
    LoadBox(kernels,
            b + (gemm.b_offset + Dot(part.k.begin, gemm.b_strides) +
                 Dot(part.box.begin, strides)),
            loops, gemm.format, {slots, gemm.packing.b_slot_stride, flip},
            to + Dot(Minus(part.k.begin, columns.k.begin), layout.k_strides) +
                layout.ColumnOffset(Minus(part.box.begin, columns.box.begin)));
  };
  const size_t axis = gemm.packing.axis;
  const int64_t end = columns.box.end(kColumnAxis);
  const int64_t width =
      gemm.in_lanes == InLanes::kColumns ? layout.panel_width : end;
  ForEachPhaseRegion(gemm, AsTaps(gemm, columns), [&](Region part) {
    if (Volume(part.k.size) == 0) return;
    gemm.packing.ForEachPart({part.k.begin[axis], part.k.end(axis)},
                             [&](Range words, int32_t slots) {
                               part.k.begin[axis] = words.begin;
                               part.k.size[axis] = words.count();
                               for (int64_t n = columns.box.begin[kColumnAxis];
                                    n < end; n += width) {
                                 part.box.begin[kColumnAxis] = n;
                                 part.box.size[kColumnAxis] =
                                     std::min(width, end - n);
                                 copy(part, slots);
                               }
                             });
  });
}

void PrepareBlock(const KernelSet& kernels, const Gemm& gemm,
                  const Blocking& blocking, const Operands& operands,
                  int64_t block) {
  const BLayout layout = PreparedLayout(gemm, blocking, kernels.lanes);
  PackB(kernels, gemm, operands.b,
        {{.size = gemm.column_parts}, KBlocks(gemm, blocking.k)[block]}, layout,
        operands.prepared + block * layout.words);
}

}  // namespace kiln::cpu
