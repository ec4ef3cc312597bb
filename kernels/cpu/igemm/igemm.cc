#include "kernels/cpu/igemm/igemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/igemm/block.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/igemm/sums.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/multiply.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/prefetch_list.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

SourceOfB SourceFor(const Gemm& gemm, const Operands& operands,
                    const Task& task, int64_t lanes) {
  if (operands.prepared != nullptr) return SourceOfB::kPrepared;
  return ReadsBInPlace(gemm, operands.b.type, lanes, Volume(task.rows.size))
             ? SourceOfB::kInPlace
             : SourceOfB::kPacked;
}

// How many of the rows on this axis, from the first on, leave a vector's worth
// of A after all that they read.
int64_t RowsClearOfTheEnd(const Gemm& gemm, size_t axis, const Box& rows) {
  if (gemm.extent[axis] == 1) return 0;
  const int64_t furthest =
      gemm.origin[axis] + rows.begin[axis] * gemm.row_step[axis] +
      std::max<int64_t>((gemm.k[axis] - 1) * gemm.k_step[axis], 0);
  const int64_t end =
      gemm.extent[axis] - DivideRoundingUp(kMaxLanes, gemm.a_strides[axis]);
  return Inside(furthest, gemm.row_step[axis], rows.size[axis], {furthest, end})
      .count();
}

class TaskRunner {
 public:
  TaskRunner(const KernelSet& kernels, const Gemm& gemm,
             const Blocking& blocking, const Operands& operands,
             const Task& task, Scratch& scratch)
      : kernels_(kernels),
        gemm_(gemm),
        operands_(operands),
        scratch_(scratch),
        multiplier_(kernels, gemm.format, blocking.tile),
        source_(SourceFor(gemm, operands, task, kernels.lanes)),
        layout_(BlockLayout::Of(gemm, blocking, task, operands.a.type,
                                kernels.lanes, source_,
                                operands.output.TakesSums())),
        row_blocks_(task.rows, layout_.rows),
        column_blocks_(task.columns, layout_.columns),
        k_blocks_({.size = gemm.k}, layout_.k),
        slice_(task.SliceOf(k_blocks_.count())),
        blocks_at_once_(KeepsSums()
                            ? std::min(kMaxSumWords / layout_.sums.words,
                                       row_blocks_.count())
                            : row_blocks_.count()),
        arena_(scratch),
        patch_(kernels, gemm, layout_.a, operands.a,
               arena_.Take(layout_.a.words())),
        b_(arena_.Take(source_ == SourceOfB::kPacked ? layout_.b.words : 0)),
        sums_(arena_.Take(layout_.sums.words *
                          (KeepsSums() ? blocks_at_once_ : 1))),
        spare_(arena_.Take(operands.output.SpareWords(layout_.sums.words))) {}

  void Run() {
    ClearSpareLanes();
    for (std::optional<Place> place = Place{0, slice_.begin, 0};
         place.has_value();) {
      const std::optional<Place> next = After(*place);
      RunBlock(*place, next);
      place = next;
    }
  }

 private:
  // The numbers of a block.
  struct Place {
    int64_t columns;
    int64_t k;
    int64_t rows;
  };

  // Whether sums must wait for another block of K. If not, every block can use
  // the same memory for them.
  bool KeepsSums() const { return slice_.count() > 1; }

  // The loops of igemm.h, a step at a time, so that a block knows what to
  // prefetch. An empty sum takes one pass over K too, which stores the zeros.
  std::optional<Place> After(const Place& place) const {
    const int64_t first = place.rows - place.rows % blocks_at_once_;
    const int64_t end = std::min(first + blocks_at_once_, row_blocks_.count());
    if (place.rows + 1 < end) {
      return Place{place.columns, place.k, place.rows + 1};
    }
    if (place.k + 1 < slice_.end) {
      return Place{place.columns, place.k + 1, first};
    }
    if (end < row_blocks_.count()) {
      return Place{place.columns, slice_.begin, end};
    }
    if (place.columns + 1 == column_blocks_.count()) return std::nullopt;
    return Place{place.columns + 1, slice_.begin, 0};
  }

  bool StartsOnNewB(const Place& place) const {
    return place.rows % blocks_at_once_ == 0;
  }

  // Lanes that hold no output are computed too. What an earlier task left there
  // could be subnormal, which is slow.
  void ClearSpareLanes() const {
    const auto is_ragged = [&](int64_t count) {
      return count % kernels_.lanes != 0;
    };
    if (source_ == SourceOfB::kPacked &&
        (gemm_.in_lanes == InLanes::kColumns ? is_ragged(gemm_.columns)
                                             : gemm_.IsLanewise())) {
      std::memset(b_, 0, layout_.b.words * sizeof(Word));
    }
    if (const int64_t spare = operands_.output.SpareWords(layout_.sums.words);
        spare > 0) {
      std::memset(sums_, 0, (spare_ + spare - sums_) * sizeof(Word));
    }
  }

  void RunBlock(const Place& place, const std::optional<Place>& next) {
    Block block = {.rows = row_blocks_[place.rows],
                   .columns = column_blocks_[place.columns],
                   .k = place.k < slice_.end ? k_blocks_[place.k] : Box(),
                   .a = scratch_.words.data(),
                   .b = b_,
                   .sums = sums_,
                   .origin = {},
                   .accumulates = place.k > slice_.begin,
                   .prefetch = nullptr};
    if (Volume(block.k.size) > 0) {
      LoadB(place, block);
      const Patch::Origin a =
          patch_.Load(block.rows, block.k, GroupsOf(block.columns));
      block.a = a.words;
      block.origin.a = a.origin;
    }
    const OutputBoxes boxes(gemm_, layout_.sums, block.rows, block.columns);
    const bool stores = !layout_.sums.is_in_c && place.k + 1 >= slice_.end;
    if (layout_.sums.is_in_c) {
      block.sums = reinterpret_cast<Word*>(operands_.output.c);
      block.origin.sums = boxes.all()[0].c;
    } else if (KeepsSums()) {
      block.sums += place.rows % blocks_at_once_ * layout_.sums.words;
    }

    scratch_.prefetch.Clear();
    if (stores || (layout_.sums.is_in_c && !block.accumulates)) {
      PrefetchOutputs(boxes);
    }
    if (next.has_value() && slice_.count() > 0) PrefetchInputs(*next);
    const int64_t k = Volume(block.k.size);
    block.prefetch = scratch_.prefetch.Queue(
        std::min(k, kMaxSteps), Volume(block.rows.size) *
                                    Volume(block.columns.size) * k /
                                    kernels_.lanes);

    MultiplyBlock(multiplier_, gemm_, layout_, block, scratch_);
    if (stores) {
      StoreSums(kernels_, gemm_, layout_.sums, boxes, block.sums,
                operands_.output, spare_);
    }
  }

  static Range GroupsOf(const Box& columns) {
    return {columns.begin[kGroupAxis], columns.end(kGroupAxis)};
  }

  void LoadB(const Place& place, Block& block) const {
    const BLayout& layout = layout_.b;
    if (source_ == SourceOfB::kPrepared) {
      block.b = operands_.prepared;
      block.origin.b =
          place.k * layout.words + layout.ColumnOffset(block.columns.begin);
    } else if (source_ == SourceOfB::kInPlace) {
      block.b = reinterpret_cast<const Word*>(operands_.b.first);
      block.origin.b = gemm_.b_offset + Dot(block.k.begin, layout.k_strides) +
                       layout.ColumnOffset(block.columns.begin);
    } else if (StartsOnNewB(place)) {
      PackB(kernels_, gemm_, operands_.b, {block.columns, block.k}, layout, b_);
    }
  }

  void PrefetchOutputs(const OutputBoxes& boxes) const {
    const Output& output = operands_.output;
    if (!PrefetchList::PaysFor(Volume(gemm_.rows) * Volume(gemm_.column_parts),
                               output.type)) {
      return;
    }
    for (const OutputBox& box : boxes.all()) {
      scratch_.prefetch.Add(Elements{output.type, output.c} + box.c, box.loops);
    }
  }

  void PrefetchInputs(const Place& place) const {
    const int64_t all_slots = InfoOf(gemm_.format).slots;
    const DataType type = operands_.a.type;
    const bool takes_a = PrefetchList::PaysFor(
        all_slots * Volume(gemm_.extent) * gemm_.column_parts[kGroupAxis],
        type);
    const bool takes_b =
        StartsOnNewB(place) && source_ != SourceOfB::kPrepared &&
        PrefetchList::PaysFor(
            all_slots * Volume(gemm_.k) * Volume(gemm_.column_parts), type);
    if (!takes_a && !takes_b) return;
    const Box columns = column_blocks_[place.columns];
    const size_t axis = gemm_.packing.axis;
    Box k = k_blocks_[place.k];
    gemm_.packing.ForEachPart(
        {k.begin[axis], k.end(axis)}, [&](Range words, int32_t slots) {
          k.begin[axis] = words.begin;
          k.size[axis] = words.count();
          if (takes_b) PrefetchB(columns, k, slots);
          if (takes_a) {
            PrefetchA(BoundsInA(gemm_, row_blocks_[place.rows], k),
                      GroupsOf(columns), slots);
          }
        });
  }

  void PrefetchA(const Box& bounds, Range groups, int32_t slots) const {
    if (Volume(bounds.size) == 0) return;
    CopyLoops loops;
    loops.Add(bounds.size, gemm_.a_strides, {});
    loops.Add({groups.count(), gemm_.a_group_stride});
    loops.Add({slots, gemm_.packing.a_slot_stride});
    scratch_.prefetch.Add(
        operands_.a + (gemm_.a_offset + Dot(bounds.begin, gemm_.a_strides) +
                       groups.begin * gemm_.a_group_stride),
        loops);
  }

  void PrefetchB(const Box& columns, const Box& k, int32_t slots) const {
    const PerAxis strides = gemm_.BColumnStrides();
    ForEachPhaseRegion(
        gemm_, AsTaps(gemm_, {columns, k}), [&](const Region& part) {
          if (Volume(part.k.size) == 0) return;
          CopyLoops loops;
          loops.Add(part.k.size, gemm_.b_strides, {});
          loops.Add(part.box.size, strides, {});
          loops.Add({slots, gemm_.packing.b_slot_stride});
          scratch_.prefetch.Add(
              operands_.b +
                  (gemm_.b_offset + Dot(part.k.begin, gemm_.b_strides) +
                   Dot(part.box.begin, strides)),
              loops);
        });
  }

  const KernelSet& kernels_;
  const Gemm& gemm_;
  const Operands& operands_;
  Scratch& scratch_;
  const Multiplier multiplier_;
  const SourceOfB source_;
  const BlockLayout layout_;
  const Tiling row_blocks_;
  const Tiling column_blocks_;
  const Tiling k_blocks_;
  const Range slice_;
  const int64_t blocks_at_once_;  // Of rows, in one loop over K.
  Arena arena_;
  Patch patch_;
  Word* const b_;
  Word* const sums_;
  Word* const spare_;
};

}  // namespace

void RunIgemmTask(const KernelSet& kernels, const Gemm& gemm,
                  const Blocking& blocking, const Operands& operands,
                  const Task& task, Scratch& scratch) {
  const auto run = [&](const Gemm& how, const Task& part) {
    TaskRunner(kernels, how, blocking, operands, part, scratch).Run();
  };
  if (!gemm.may_read_next_pixel ||
      !ReadsAInPlace(gemm, operands.a.type, kernels.lanes)) {
    return run(gemm, task);
  }
  // A vector must not run past the end of the tensor. So this takes all but the
  // last sample, then all of that but its last lines, and so on. The few rows
  // that remain are copied.
  Task rest = task;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    const int64_t safe = RowsClearOfTheEnd(gemm, axis, rest.rows);
    if (safe == 0) continue;
    Task part = rest;
    part.rows.size[axis] = safe;
    run(gemm, part);
    rest.rows.begin[axis] += safe;
    rest.rows.size[axis] -= safe;
    if (rest.rows.size[axis] == 0) return;
  }
  Gemm copying = gemm;
  copying.may_read_next_pixel = false;
  run(copying, rest);
}

}  // namespace kiln::cpu
