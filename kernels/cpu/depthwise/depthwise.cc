#include "kernels/cpu/depthwise/depthwise.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <span>

#include "kernels/check.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {
namespace {

// Taps of a block along one axis, from `begin` up to `end`.
struct Range {
  friend bool operator==(const Range&, const Range&) = default;

  int64_t begin;
  int64_t end;
};

// The taps that fall inside A on one axis, for one of the block's rows.
Range TapsInside(const Correlation& c, const DirectBlock& block, size_t axis,
                 int64_t row) {
  const int64_t size = block.k.size[axis];
  const int64_t step = std::abs(c.k_step[axis]);
  int64_t first = c.origin[axis] +
                  (block.rows.begin[axis] + row) * c.row_step[axis] +
                  block.k.begin[axis] * c.k_step[axis];
  // Seen from the far end, the taps ascend.
  if (c.k_step[axis] < 0) first = c.extent[axis] - 1 - first;
  const auto below = [&](int64_t coordinate) -> int64_t {
    const int64_t distance = coordinate - first;
    if (distance <= 0) return 0;
    if (distance > (size - 1) * step) return size;
    return step == 1 ? distance : DivideRoundingUp(distance, step);
  };
  return {below(0), below(c.extent[axis])};
}

// Neighbouring rows along W that have the same taps inside A. They share a call
// of the micro-kernel.
struct RowsAlike {
  int64_t first;
  int64_t count;
  Range taps;
};

std::span<const RowsAlike> CutAlongW(const Correlation& c,
                                     const DirectBlock& block,
                                     std::span<RowsAlike> room) {
  KILN_DCHECK(block.rows.size[kWAxis] <= std::ssize(room));
  size_t count = 0;
  for (int64_t row = 0; row < block.rows.size[kWAxis]; ++row) {
    Range taps = PadsW(c) ? Range{0, block.k.size[kWAxis]}
                          : TapsInside(c, block, kWAxis, row);
    if (taps.begin == taps.end) taps = {};
    if (row == 0 || taps != room[count - 1].taps) {
      room[count++] = {row, 0, taps};
    }
    ++room[count - 1].count;
  }
  return room.first(count);
}

// One for each of the block's values on the K axis and these taps on D and H.
std::span<const DepthwiseArgs::FilterRow> ListFilterRows(
    const DirectBlock& block, const Range& d_taps, const Range& h_taps,
    std::span<DepthwiseArgs::FilterRow> room) {
  const PerAxis& a = block.a.k_strides;
  const PerAxis& b = block.b_strides;
  size_t count = 0;
  for (int64_t k = 0; k < block.k.size[kKAxis]; ++k) {
    for (int64_t d = d_taps.begin; d < d_taps.end; ++d) {
      for (int64_t h = h_taps.begin; h < h_taps.end; ++h) {
        room[count++] = {k * a[kKAxis] + d * a[kDAxis] + h * a[kHAxis],
                         k * b[kKAxis] + d * b[kDAxis] + h * b[kHAxis]};
      }
    }
  }
  return room.first(count);
}

}  // namespace

void SumDirectly(const TileKernels& kernels, const Correlation& correlation,
                 const DirectBlock& block, const DepthwiseArgs& args,
                 std::span<DepthwiseArgs::FilterRow> filter_rows) {
  KILN_DCHECK(Volume(block.k.size) <= std::ssize(filter_rows));
  const PerAxis& rows = block.rows.size;
  const PerAxis& a_strides = block.a.row_strides;
  const PerAxis& sum_strides = block.sum_strides;

  // The kernel shares loads between rows if they go the way that the taps do.
  // In backward data the taps descend, so there it takes the rows last first.
  const bool descends = block.a.k_strides[kWAxis] < 0;
  DepthwiseArgs call = args;
  call.a = block.a.first;
  call.a_row_step = descends ? -a_strides[kWAxis] : a_strides[kWAxis];
  call.a_tap_step = block.a.k_strides[kWAxis];
  call.b_tap_step = block.b_strides[kWAxis];
  call.sum_step = descends ? -sum_strides[kWAxis] : sum_strides[kWAxis];

  std::array<RowsAlike, kMaxBlockRows> room;
  const std::span<const RowsAlike> along_w =
      CutAlongW(correlation, block, room);
  const auto sum_along_w = [&](int64_t a_offset, int64_t sum_offset) {
    for (const auto& [first, count, taps] : along_w) {
      const int64_t row = descends ? first + count - 1 : first;
      call.rows = count;
      call.taps = taps.end - taps.begin;
      call.a_first =
          a_offset + row * a_strides[kWAxis] + taps.begin * call.a_tap_step;
      call.b_first = taps.begin * call.b_tap_step;
      call.sums.words =
          args.sums.words + sum_offset + row * sum_strides[kWAxis];
      kernels.depthwise(call);
    }
  };

  for (int64_t d = 0; d < rows[kDAxis]; ++d) {
    const Range d_taps = TapsInside(correlation, block, kDAxis, d);
    for (int64_t h = 0; h < rows[kHAxis]; ++h) {
      call.filter_rows = ListFilterRows(
          block, d_taps, TapsInside(correlation, block, kHAxis, h),
          filter_rows);
      for (int64_t n = 0; n < rows[kRowAxis]; ++n) {
        const auto offset = [&](const PerAxis& strides) {
          return n * strides[kRowAxis] + d * strides[kDAxis] +
                 h * strides[kHAxis];
        };
        sum_along_w(block.a.origin + offset(a_strides), offset(sum_strides));
      }
    }
  }
}

}  // namespace kiln::cpu
