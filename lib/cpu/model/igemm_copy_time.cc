// The times of an IgemmBlock's three copies.
//
// Each finds how many elements are neighbours in the tensor, by offering the
// block's loops from the fastest in channels-last order to the slowest in
// channels-first. Together with what the lanes hold, that gives a CopyWork.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/type_table.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/igemm_block.h"
#include "lib/cpu/model/tally.h"

namespace kiln::cpu {
namespace {

// The contiguous elements of a box, which grow as loops are offered. A loop
// that continues them is taken, and the others are passed over.
class ContiguousRange {
 public:
  explicit ContiguousRange(int64_t unit = 1) : next_(unit) {}

  ContiguousRange& Offer(int64_t count, int64_t stride) {
    if (stride == next_ && count > 1) {
      next_ *= count;
      length_ *= count;
    }
    return *this;
  }
  ContiguousRange& OfferSpatial(const PerAxis& counts, const PerAxis& strides) {
    for (size_t i = kAxes; i-- > kDAxis;) Offer(counts[i], strides[i]);
    return *this;
  }

  int64_t length() const { return length_; }

 private:
  int64_t next_;
  int64_t length_ = 1;
};

// How the words of an input are made from its elements.
class Input {
 public:
  Input(const IgemmBlock& block, int64_t slot_stride)
      : type_(block.type),
        slots_(InfoOf(block.gemm.format).slots),
        has_neighbours_(slot_stride == 1 &&
                        block.gemm.packing.fuller_words > 0) {}

  // The elements from one word to its neighbour.
  int64_t unit() const { return has_neighbours_ ? slots_ : 1; }

  int64_t CopyTime(const Tally& tally, const CopyWork& copy) const {
    const bool is_plain = ElementsAreWords(type_) || has_neighbours_;
    return tally.CopyTime(copy, tally.Time(kNarrowLoad, is_plain ? 0 : slots_));
  }

  int64_t MemoryTime(const Tally& tally, int64_t words, int64_t neighbours,
                     Count tensor_words) const {
    const int64_t bytes = SizeOf(type_);
    return tally.MemoryTime(words * slots_ * bytes, neighbours * unit() * bytes,
                            tensor_words * slots_ * bytes, Way::kIn);
  }

 private:
  DataType type_;
  int64_t slots_;
  bool has_neighbours_;
};

// The sections that W has in the patch, with rows or K in the lanes.
int64_t SectionsOfW(const IgemmBlock& block) {
  const bool has_rows = block.gemm.in_lanes == InLanes::kRows;
  const int64_t step =
      (has_rows ? block.gemm.row_step : block.gemm.k_step)[kWAxis];
  const int64_t others = (has_rows ? block.k : block.rows).size[kWAxis];
  return std::max<int64_t>(step <= 4 ? step : std::min(step, others), 1);
}

}  // namespace

int64_t PatchTime(const Tally& tally, const IgemmBlock& block) {
  const Gemm& gemm = block.gemm;
  const PerAxis& strides = gemm.a_strides;
  const Input input(block, gemm.packing.a_slot_stride);
  const int64_t groups = block.columns.size[kGroupAxis];
  PerAxis inside;
  for (size_t i = 0; i < kAxes; ++i) {
    inside[i] = std::clamp<int64_t>(gemm.extent[i], 1, block.patch[i]);
  }
  const bool rows_have_channels =
      strides[kRowAxis] != 0 &&
      (strides[kKAxis] == 0 || strides[kRowAxis] < strides[kKAxis]);
  const size_t c = rows_have_channels ? kRowAxis : kKAxis;

  ContiguousRange range(input.unit());
  const int64_t channels = range.Offer(inside[c], strides[c]).length();
  const int64_t pixel = range.Offer(groups, gemm.a_group_stride).length();
  const int64_t line = range.Offer(inside[kWAxis], strides[kWAxis]).length();
  const int64_t group =
      range.OfferSpatial(inside, strides).Offer(inside[c], strides[c]).length();
  const int64_t all = range.Offer(groups, gemm.a_group_stride).length();
  const int64_t words = Volume(inside) * groups;
  const int64_t reach = input.MemoryTime(
      tally, words, all,
      Count{Volume(gemm.extent)} * gemm.column_parts[kGroupAxis]);
  if (block.a_is_in_place) return reach;

  // The padding of W breaks the copy into lines.
  const bool has_lines = block.patch[kWAxis] > inside[kWAxis];
  CopyWork copy = {words, all, has_lines ? line : all, all == 1};
  if (gemm.in_lanes == InLanes::kGroups) {
    if (gemm.a_group_stride != input.unit()) {
      const int64_t of_a_group = has_lines ? line : group;
      copy = {words, pixel > 1 ? channels : of_a_group, groups, true};
    } else if (gemm.joined_pixels == 1) {
      copy.word_length = groups;
    }
  } else if (gemm.in_lanes != InLanes::kColumns) {
    if (const int64_t sections = SectionsOfW(block); pixel * sections > 1) {
      const int64_t lines = has_lines || sections > 1 ? 1 : inside[kHAxis];
      copy = {words, pixel * sections,
              DivideRoundingUp(inside[kWAxis], sections) * lines, true};
    }
  }
  // Only some blocks have to write their zeros anew.
  const int64_t zeros =
      has_lines && !gemm.skips_padding ? tally.Vectors(block.a_words) / 4 : 0;
  return reach + input.CopyTime(tally, copy) + tally.Time(kLineVector, zeros);
}

int64_t PackTime(const Tally& tally, const IgemmBlock& block) {
  const Gemm& gemm = block.gemm;
  const PerAxis& columns = block.columns.size;
  const PerAxis& k = block.k.size;
  const Input input(block, gemm.packing.b_slot_stride);
  // Folded phases and their k are together the filter's taps.
  PerAxis taps = k;
  PerAxis tap_strides = gemm.b_strides;
  for (size_t i = kDAxis; i < kAxes; ++i) {
    const FoldedAxis& folded = gemm.folded[i];
    if (folded.stride == 1) continue;
    taps[i] = columns[i] < folded.stride
                  ? columns[i]
                  : std::min(columns[i] * taps[i], folded.taps);
    tap_strides[i] = folded.b_stride;
  }

  ContiguousRange range(input.unit());
  const auto offer_columns = [&] {
    return range.Offer(columns[kColumnAxis], gemm.b_column_stride)
        .Offer(columns[kGroupAxis], gemm.b_group_stride)
        .length();
  };
  const int64_t of_one_k = offer_columns();
  const int64_t along_k = range.Offer(k[kKAxis], gemm.b_strides[kKAxis])
                              .OfferSpatial(taps, tap_strides)
                              .Offer(k[kKAxis], gemm.b_strides[kKAxis])
                              .length();
  const int64_t words = std::max<int64_t>(block.b_words, 1);
  const int64_t reach =
      input.MemoryTime(tally, words, offer_columns(),
                       Count{Volume(gemm.k)} * Volume(gemm.column_parts));
  if (block.b_is_in_place) return reach;

  CopyWork copy = {words, along_k, along_k, false};
  if (gemm.in_lanes == InLanes::kColumns) {
    copy = {words, along_k,
            std::min<int64_t>(columns[kColumnAxis], block.tile.columns),
            gemm.b_column_stride != 1};
  } else if (gemm.in_lanes == InLanes::kGroups) {
    const bool transposes = gemm.b_group_stride != 1;
    copy = {words, transposes && of_one_k > 1 ? columns[kColumnAxis] : along_k,
            columns[kGroupAxis], transposes};
  } else if (gemm.in_lanes == InLanes::kK) {
    const bool transposes = gemm.b_strides[kWAxis] != 1;
    copy = {words, transposes ? of_one_k : along_k, k[kWAxis], transposes};
  }
  return reach + input.CopyTime(tally, copy);
}

int64_t StoreTime(const Tally& tally, const IgemmBlock& block) {
  const Gemm& gemm = block.gemm;
  const PerAxis strides = gemm.CColumnStrides();
  const PerAxis& columns = block.columns.size;
  const PerAxis& rows = block.rows.size;
  const DataType type = block.output_type;
  const int64_t bytes = SizeOf(type);

  ContiguousRange range;
  const auto offer_column = [&](size_t axis) {
    return range.Offer(columns[axis], strides[axis]).length();
  };
  const auto offer_row = [&](size_t axis) {
    return range.Offer(rows[axis], gemm.c_strides[axis]).length();
  };
  const int64_t channels = offer_column(kColumnAxis);
  offer_column(kGroupAxis);
  offer_row(kRowAxis);
  const int64_t of_one_row = offer_column(kWAxis);
  offer_row(kWAxis);
  offer_column(kHAxis);
  range.OfferSpatial(rows, gemm.c_strides);
  const int64_t along_rows = offer_row(kRowAxis);
  offer_column(kColumnAxis);
  const int64_t words = Volume(rows) * Volume(columns);
  const int64_t reach = tally.MemoryTime(
      words * bytes, offer_column(kGroupAxis) * bytes,
      Count{Volume(gemm.rows)} * Volume(gemm.column_parts) * bytes, Way::kOut);
  if (block.sums_are_in_c) return reach;

  CopyWork copy = {words, along_rows, along_rows, false};
  if (gemm.in_lanes == InLanes::kColumns) {
    copy = {words, along_rows, columns[kColumnAxis], gemm.c_column_stride != 1};
  } else if (gemm.in_lanes == InLanes::kGroups) {
    copy = {words, channels > 1 ? channels : along_rows, columns[kGroupAxis],
            strides[kGroupAxis] != 1};
  } else if (gemm.in_lanes == InLanes::kRows) {
    const bool is_by_line =
        (block.spans.have_gaps || columns[kHAxis] > 1) && rows[kWAxis] > 1;
    copy = {words, of_one_row > 1 ? of_one_row : along_rows,
            is_by_line ? rows[kWAxis] : Volume(rows),
            of_one_row > 1 || along_rows == 1};
  }
  return reach +
         tally.CopyTime(copy, tally.Time(kNarrowStore,
                                         type == SumType(block.type) ? 0 : 1)) +
         tally.Time(kPartialSum, gemm.in_lanes == InLanes::kK ? words : 0);
}

}  // namespace kiln::cpu
