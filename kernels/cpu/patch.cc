#include "kernels/cpu/patch.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {
namespace {

// One axis of a patch: `segments` runs of `length` positions. Position i of
// segment s holds A's coordinate lowest + s * segment_step + i * step.
struct PatchAxis {
  int64_t lowest = 0;
  int64_t length = 1;
  int64_t step = 1;
  int64_t segments = 1;
  int64_t segment_step = 0;
  // The position of the boxes' first digits, and how far a digit moves it.
  int64_t first_position = 0;
  int64_t row_move = 0;
  int64_t k_move = 0;
  bool reaches_padding = false;
};

using PatchAxes = std::array<PatchAxis, kAxes>;

PatchAxis LayOutAxis(const Correlation& correlation, const Box& row_box,
                     const Box& k_box, size_t axis, bool joins_rows) {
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
  if (reach / common < rows * k && (!joins_rows || row_step <= common)) {
    result.length = reach / common + 1;
    result.step = common;
    result.row_move = row_step / common;
    result.k_move = k_step / common;
  } else {
    const bool along_rows = joins_rows || rows >= k;
    result.length = along_rows ? rows : k;
    result.step = along_rows ? row_step : k_step;
    result.segments = along_rows ? k : rows;
    result.segment_step = along_rows ? k_step : row_step;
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
  int64_t run = 1;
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
    if (patch.k_strides[order[rank]] == run) run *= k.size[order[rank]];
  }
  if (run < 16) return std::nullopt;
  return patch;
}

// Whether A holds the columns as whole vectors, and neighbouring rows spread
// over the sets of L1.
bool HasWholeColumns(const Correlation& c, int64_t columns, int64_t lanes) {
  return c.a_column_stride == 1 && columns % lanes == 0 &&
         c.a_strides.back() % 512 != 0;
}

// Whether A holds each run of rows as whole vectors, and the channels spread
// over the sets of L1.
bool HasWholeRuns(const Correlation& c, const Box& rows, int64_t lanes) {
  return c.row_step.back() == 1 && c.a_strides.back() == 1 &&
         rows.size.back() % lanes == 0 && c.a_strides[1] % 128 != 0;
}

// Fails if an offset in the padding might overflow.
std::optional<Patch> PointAtWindow(const Correlation& c, const Word* a,
                                   const Box& rows, const Box& k) {
  Patch patch = {a, {}, {}};
  for (size_t i = 0; i < kAxes; ++i) {
    const int64_t first =
        c.origin[i] + rows.begin[i] * c.row_step[i] + k.begin[i] * c.k_step[i];
    const __int128_t reach = std::abs(first) +
                             __int128_t{rows.size[i]} * c.row_step[i] +
                             __int128_t{k.size[i]} * std::abs(c.k_step[i]);
    if (reach >= int64_t{1} << 58 || reach * c.a_strides[i] >= int64_t{1}
                                                                   << 58) {
      return std::nullopt;
    }
    patch.origin += first * c.a_strides[i];
    patch.row_strides[i] = c.row_step[i] * c.a_strides[i];
    patch.k_strides[i] = c.k_step[i] * c.a_strides[i];
  }
  return patch;
}

// Copies what lies inside the tensor of each combination of segments.
void CopySegments(const Movers& movers, const Correlation& correlation,
                  const PatchAxes& axes, const AxisOrder& order,
                  const PerAxis& pitches, int64_t columns, int64_t element_size,
                  const void* a, Word* buffer) {
  PerAxis counts;
  for (size_t i = 0; i < kAxes; ++i) counts[i] = axes[i].segments;
  const Tiling combinations({.size = counts}, {1, 1, 1, 1, 1});
  for (int64_t number = 0; number < combinations.count(); ++number) {
    const PerAxis segments = combinations[number].begin;
    CopyLoops loops;
    loops.back() = {columns, correlation.a_column_stride, 1};
    int64_t from = 0;
    int64_t to = 0;
    size_t rank = 0;
    for (; rank < kAxes; ++rank) {
      const size_t i = order[rank];
      const PatchAxis& axis = axes[i];
      const int64_t lowest = axis.lowest + segments[i] * axis.segment_step;
      const auto positions_below = [&](int64_t coordinate) {
        return std::min(
            axis.length,
            DivideRoundingUp(std::max<int64_t>(coordinate - lowest, 0),
                             axis.step));
      };
      const int64_t begin = positions_below(0);
      const int64_t count = positions_below(correlation.extent[i]) - begin;
      if (count == 0) break;
      from += (lowest + begin * axis.step) * correlation.a_strides[i];
      to += (segments[i] * axis.length + begin) * pitches[i];
      if (count > 1) {
        loops[rank] = {count, axis.step * correlation.a_strides[i], pitches[i]};
      }
    }
    if (rank < kAxes) continue;
    CopyBox(movers, element_size,
            static_cast<const std::byte*>(a) + from * element_size, loops,
            buffer + to);
  }
}

}  // namespace

void CopyBox(const Movers& movers, int64_t element_size, const std::byte* from,
             const CopyLoops& given, Word* to) {
  // Drop the loops that run once, and join those that continue each other.
  CopyLoops loops;
  size_t slowest = loops.size();
  for (size_t rank = given.size(); rank-- > 0;) {
    const CopyLoop& loop = given[rank];
    if (loop.count == 1) continue;
    if (slowest < loops.size() &&
        loop.from_stride == loops[slowest].count * loops[slowest].from_stride &&
        loop.to_stride == loops[slowest].count * loops[slowest].to_stride) {
      loops[slowest].count *= loop.count;
    } else {
      loops[--slowest] = loop;
    }
  }
  // Follow the tensor's memory, so that its columns can be transposed in.
  for (size_t rank = slowest; rank < 4 && loops[5].from_stride != 1; ++rank) {
    if (loops[rank].from_stride == 1) std::swap(loops[rank], loops[4]);
  }
  if (loops[4].count > 1 && loops[4].from_stride < loops[5].from_stride) {
    std::swap(loops[4], loops[5]);
  }
  for (int64_t i = 0; i < loops[0].count * loops[1].count; ++i) {
    const int64_t outer = i / loops[1].count;
    const int64_t inner = i % loops[1].count;
    for (int64_t j = 0; j < loops[2].count; ++j) {
      const auto offset = [&](int64_t CopyLoop::* stride) {
        return outer * loops[0].*stride + inner * loops[1].*stride +
               j * loops[2].*stride;
      };
      movers.copy(from + offset(&CopyLoop::from_stride) * element_size,
                  {loops[3], loops[4], loops[5]},
                  to + offset(&CopyLoop::to_stride));
    }
  }
}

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

Patch LoadPatch(const KernelSet& kernels, const Correlation& correlation,
                DataType type, const void* a, const Box& rows, const Box& k,
                int64_t columns, bool across_rows, Word* buffer) {
  const bool has_columns = correlation.a_column_stride != 0;
  if (!has_columns) columns = 1;
  PatchAxes axes;
  for (size_t i = 0; i < kAxes; ++i) {
    axes[i] =
        LayOutAxis(correlation, rows, k, i, across_rows && i + 1 == kAxes);
  }
  const bool needs_padding =
      has_columns ? PadsWidth(correlation) && axes.back().reaches_padding
                  : std::ranges::any_of(axes, &PatchAxis::reaches_padding);
  if (type == DataType::kFp32 && !needs_padding) {
    const auto* const tensor = static_cast<const Word*>(a);
    std::optional<Patch> in_place;
    if (has_columns
            ? HasWholeColumns(correlation, columns, kernels.lanes)
            : across_rows && HasWholeRuns(correlation, rows, kernels.lanes)) {
      in_place = PointAtWindow(correlation, tensor, rows, k);
    } else if (!has_columns && !across_rows) {
      in_place = PointIntoTensor(correlation, axes, tensor, rows, k);
    }
    if (in_place.has_value()) return *in_place;
  }

  const AxisOrder order =
      across_rows ? kAxisOrder : MemoryOrder(correlation.a_strides);
  Patch patch = {buffer, {}, {}};
  PerAxis pitches = {};
  int64_t words = has_columns ? RoundUp(columns, kernels.lanes) : 1;
  const bool has_zeros = needs_padding || words > columns;
  for (size_t rank = kAxes; rank-- > 0;) {
    const size_t i = order[rank];
    const int64_t positions = axes[i].segments * axes[i].length;
    if (positions == 1) continue;
    // A pitch of an even number of cache lines would use only some of L1's
    // sets.
    if (words >= (has_columns ? 512 : 64) && words % 32 == 0) words += 16;
    pitches[i] = words;
    patch.first += axes[i].first_position * words;
    patch.row_strides[i] = axes[i].row_move * words;
    patch.k_strides[i] = axes[i].k_move * words;
    words *= positions;
  }
  patch.words = words;
  if (has_zeros) std::memset(buffer, 0, words * sizeof(Word));
  CopySegments(kernels.movers_for(type), correlation, axes, order, pitches,
               columns, SizeOf(type), a, buffer);
  return patch;
}

}  // namespace kiln::cpu
