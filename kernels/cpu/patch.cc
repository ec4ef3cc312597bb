#include "kernels/cpu/patch.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// One axis of a patch: `sections` of `length` positions each. Position i of
// section s holds A's coordinate lowest + s * section_step + i * step. Of the
// examples in patch.h, only the last has more than one section.
struct PatchAxis {
  int64_t lowest = 0;
  int64_t length = 1;
  int64_t step = 1;
  int64_t sections = 1;
  int64_t section_step = 0;
  // The position that the first row reads with the first k, and how far the
  // next row and the next k move it.
  int64_t first_position = 0;
  int64_t row_move = 0;
  int64_t k_move = 0;
  bool reaches_padding = false;
};

using PatchAxes = std::array<PatchAxis, kAxes>;

// With `rows_are_neighbours`, row_move is 1, so that a vector can load them.
PatchAxis LayOutAxis(const Correlation& correlation, const Box& row_box,
                     const Box& k_box, size_t axis, bool rows_are_neighbours) {
  const int64_t rows = row_box.size[axis];
  const int64_t k = k_box.size[axis];
  const bool backwards = correlation.k_step[axis] < 0;
  const int64_t row_step = rows > 1 ? correlation.row_step[axis] : 0;
  const int64_t k_step = k > 1 ? std::abs(correlation.k_step[axis]) : 0;
  const int64_t reach = (rows - 1) * row_step + (k - 1) * k_step;

  PatchAxis result;
  result.lowest =
      correlation.origin[axis] +
      row_box.begin[axis] * correlation.row_step[axis] +
      (k_box.begin[axis] + (backwards ? k - 1 : 0)) * correlation.k_step[axis];
  result.reaches_padding =
      result.lowest < 0 || result.lowest + reach >= correlation.extent[axis];
  if (reach == 0) return result;

  const int64_t common = std::gcd(row_step, k_step);
  // Every coordinate that is read is a multiple of `common` above the lowest.
  // Keep them all, unless that is more than a position for each row and k.
  if (reach / common < rows * k &&
      (!rows_are_neighbours || row_step <= common)) {
    result.length = reach / common + 1;
    result.step = common;
    result.row_move = row_step / common;
    result.k_move = k_step / common;
  } else {
    const bool along_rows = rows_are_neighbours || rows >= k;
    result.length = along_rows ? rows : k;
    result.step = along_rows ? row_step : k_step;
    result.sections = along_rows ? k : rows;
    result.section_step = along_rows ? k_step : row_step;
    result.row_move = along_rows ? 1 : k;
    result.k_move = along_rows ? rows : 1;
  }
  if (backwards) {
    result.first_position = (k - 1) * result.k_move;
    result.k_move = -result.k_move;
  }
  return result;
}

// A is read in place if it needs no widening or padding, no element of it
// serves two rows, and each row is made of whole cache lines. A copy would then
// be neither smaller nor better ordered.
std::optional<Patch> PointIntoTensor(const Correlation& correlation,
                                     const PatchAxes& axes, const Word* a,
                                     const Box& rows, const Box& k) {
  Patch patch = {a, {}, {}};
  int64_t contiguous = 1;
  for (size_t i = 0; i < kAxes; ++i) {
    if (rows.size[i] > 1 && k.size[i] > 1) {
      return std::nullopt;
    }
    const int64_t stride = correlation.a_strides[i];
    const int64_t step = axes[i].step * stride;
    patch.first += axes[i].lowest * stride + axes[i].first_position * step;
    patch.row_strides[i] = axes[i].row_move * step;
    patch.k_strides[i] = axes[i].k_move * step;
  }
  const AxisOrder order = MemoryOrder(patch.k_strides);
  for (size_t rank = kAxes; rank-- > 0;) {
    if (patch.k_strides[order[rank]] == contiguous) {
      contiguous *= k.size[order[rank]];
    }
  }
  if (contiguous < 16) return std::nullopt;
  return patch;
}

// Whether A holds the columns as whole vectors, and neighbouring rows spread
// over the sets of L1.
bool HasWholeColumns(const Correlation& c, int64_t columns, int64_t lanes) {
  return c.a_column_stride == 1 && columns % lanes == 0 &&
         c.a_strides[kWAxis] % 512 != 0;
}

// Whether A holds each W-range of rows as whole vectors, and the channels
// spread over the sets of L1.
bool HasWholeWRanges(const Correlation& c, const Box& rows, int64_t lanes) {
  return c.row_step[kWAxis] == 1 && c.a_strides[kWAxis] == 1 &&
         rows.size[kWAxis] % lanes == 0 && c.a_strides[kKAxis] % 128 != 0;
}

// Reads A in place for the kernels whose loads are whole vectors of it. Fails
// if an offset in the padding might overflow.
std::optional<Patch> PointInPlace(const Correlation& c, const Word* a,
                                  const Box& rows, const Box& k) {
  constexpr int64_t kMaxReach = int64_t{1} << 58;
  Patch patch = {a, {}, {}};
  for (size_t i = 0; i < kAxes; ++i) {
    const int64_t first =
        c.origin[i] + rows.begin[i] * c.row_step[i] + k.begin[i] * c.k_step[i];
    const __int128_t reach = std::abs(first) +
                             __int128_t{rows.size[i]} * c.row_step[i] +
                             __int128_t{k.size[i]} * std::abs(c.k_step[i]);
    if (reach >= kMaxReach || reach * c.a_strides[i] >= kMaxReach) {
      return std::nullopt;
    }
    patch.origin += first * c.a_strides[i];
    patch.row_strides[i] = c.row_step[i] * c.a_strides[i];
    patch.k_strides[i] = c.k_step[i] * c.a_strides[i];
  }
  return patch;
}

std::optional<Patch> TryInPlace(const PatchSource& source, int64_t lanes,
                                const PatchAxes& axes, const Box& rows,
                                const Box& k) {
  const Correlation& c = source.correlation;
  const auto* const a = static_cast<const Word*>(source.a);
  switch (source.in_lanes) {
    case InLanes::kColumns:
      return PointIntoTensor(c, axes, a, rows, k);
    case InLanes::kRows:
      if (HasWholeWRanges(c, rows, lanes)) return PointInPlace(c, a, rows, k);
      break;
    case InLanes::kGroups:
      if (HasWholeColumns(c, source.columns, lanes)) {
        return PointInPlace(c, a, rows, k);
      }
      break;
  }
  return std::nullopt;
}

// Where a copy's positions lie in its buffer.
struct CopyLayout {
  const PatchAxes& axes;
  AxisOrder order;
  int64_t columns;
  PerAxis pitches = {};
};

// Copies what lies inside the tensor of one section of each axis.
void CopySection(const KernelSet& kernels, const PatchSource& source,
                 const CopyLayout& layout, const PerAxis& section,
                 Word* buffer) {
  const Correlation& c = source.correlation;
  CopyLoops loops;
  loops.back() = {layout.columns, c.a_column_stride, 1};
  int64_t from = 0;
  int64_t to = 0;
  for (size_t rank = 0; rank < kAxes; ++rank) {
    const size_t i = layout.order[rank];
    const PatchAxis& axis = layout.axes[i];
    const int64_t lowest = axis.lowest + section[i] * axis.section_step;
    const auto positions_below = [&](int64_t coordinate) {
      return std::min(axis.length, DivideRoundingUp(std::max<int64_t>(
                                                        coordinate - lowest, 0),
                                                    axis.step));
    };
    const int64_t begin = positions_below(0);
    const int64_t count = positions_below(c.extent[i]) - begin;
    if (count == 0) return;
    from += (lowest + begin * axis.step) * c.a_strides[i];
    to += (section[i] * axis.length + begin) * layout.pitches[i];
    if (count > 1) {
      loops[rank] = {count, axis.step * c.a_strides[i], layout.pitches[i]};
    }
  }
  CopyBox(kernels, source.type,
          static_cast<const std::byte*>(source.a) + from * SizeOf(source.type),
          loops, buffer + to);
}

Patch CopyPatch(const KernelSet& kernels, const PatchSource& source,
                const PatchAxes& axes, bool needs_padding, Word* buffer) {
  const bool has_groups = source.in_lanes == InLanes::kGroups;
  CopyLayout layout = {.axes = axes,
                       .order = source.in_lanes == InLanes::kRows
                                    ? kAxisOrder
                                    : MemoryOrder(source.correlation.a_strides),
                       .columns = has_groups ? source.columns : 1};
  Patch patch = {buffer, {}, {}};
  int64_t words = has_groups ? RoundUp(layout.columns, kernels.lanes) : 1;
  const bool has_zeros = needs_padding || words > layout.columns;
  PerAxis section_counts;
  for (size_t rank = kAxes; rank-- > 0;) {
    const size_t i = layout.order[rank];
    section_counts[i] = axes[i].sections;
    const int64_t positions = axes[i].sections * axes[i].length;
    if (positions == 1) continue;
    if (words >= (has_groups ? 512 : 64)) words = PadToOddCacheLines(words);
    layout.pitches[i] = words;
    patch.first += axes[i].first_position * words;
    patch.row_strides[i] = axes[i].row_move * words;
    patch.k_strides[i] = axes[i].k_move * words;
    words *= positions;
  }
  patch.words = words;
  if (has_zeros) std::memset(buffer, 0, words * sizeof(Word));
  const Tiling sections({.size = section_counts}, {1, 1, 1, 1, 1});
  for (int64_t number = 0; number < sections.count(); ++number) {
    CopySection(kernels, source, layout, sections[number].begin, buffer);
  }
  return patch;
}

}  // namespace

Box PatchBounds(const Correlation& correlation, const Box& rows, const Box& k) {
  Box bounds;
  for (size_t i = 0; i < kAxes; ++i) {
    const int64_t first = correlation.origin[i] +
                          rows.begin[i] * correlation.row_step[i] +
                          k.begin[i] * correlation.k_step[i];
    const int64_t taps = (k.size[i] - 1) * correlation.k_step[i];
    const auto inside = [&](int64_t at) {
      return std::clamp<int64_t>(at, 0, correlation.extent[i]);
    };
    bounds.begin[i] = inside(first + std::min<int64_t>(taps, 0));
    bounds.size[i] = inside(first + std::max<int64_t>(taps, 0) +
                            (rows.size[i] - 1) * correlation.row_step[i] + 1) -
                     bounds.begin[i];
  }
  return bounds;
}

Patch LoadPatch(const KernelSet& kernels, const PatchSource& source,
                const Box& rows, const Box& k, Word* buffer) {
  const Correlation& c = source.correlation;
  KILN_DCHECK(Volume(rows.size) > 0 && Volume(k.size) > 0);
  KILN_DCHECK(c.columns_are_groups() == (source.in_lanes == InLanes::kGroups));
  PatchAxes axes;
  for (size_t i = 0; i < kAxes; ++i) {
    axes[i] = LayOutAxis(c, rows, k, i,
                         source.in_lanes == InLanes::kRows && i == kWAxis);
  }
  const bool needs_padding =
      source.in_lanes == InLanes::kGroups
          ? PadsW(c) && axes[kWAxis].reaches_padding
          : std::ranges::any_of(axes, &PatchAxis::reaches_padding);
  if (ElementsAreWords(source.type) && !needs_padding) {
    const std::optional<Patch> in_place =
        TryInPlace(source, kernels.lanes, axes, rows, k);
    if (in_place.has_value()) return *in_place;
  }
  return CopyPatch(kernels, source, axes, needs_padding, buffer);
}

}  // namespace kiln::cpu
