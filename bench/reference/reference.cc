#include "bench/reference/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "bench/reference/matrix_arithmetic.h"
#include "bench/reference/operands.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"

namespace kiln::reference {
namespace {

template <typename Bits>
struct LookUp {
  double operator()(const void* data, int64_t i) const {
    return values[static_cast<const Bits*>(data)[i]];
  }

  std::span<const float> values;
};

}  // namespace

Reference::Reference(const Convolution& convolution, const Operands& operands)
    : convolution_(convolution),
      operands_(operands),
      first_(operands.output() == kX ? kY : kX),
      second_(operands.output() == kW ? kY : kW) {}

// On each axis, three coordinates take part in a product if
//   wide = narrow * stride + tap * dilation - pad,
// where x is the wide tensor and y the narrow one, or the reverse if
// transposed.
Reference::Loop Reference::AxisLoop(size_t axis, int64_t position) const {
  const auto on_axis = [&](const Dims& values) {
    return values[values.size() == 1 ? 0 : axis];
  };
  const auto length = [&](Role role) {
    return operands_.tensor(role).lengths()[2 + axis];
  };
  const int64_t stride = on_axis(convolution_.stride);
  const int64_t dilation = on_axis(convolution_.dilation);
  const int64_t pad = on_axis(convolution_.pad);
  const Role wide = convolution_.transposed ? kY : kX;
  const Role narrow = convolution_.transposed ? kX : kY;
  const Role output = operands_.output();
  const Role summed = output == kW ? narrow : kW;

  Loop loop = {.count = 0};
  for (int64_t i = 0; i < length(summed); ++i) {
    Offsets at = {};
    at[output] = position;
    at[summed] = i;
    const int64_t shift = at[kW] * dilation - pad;
    if (output == wide) {
      at[narrow] = (position - shift) / stride;
    } else {
      at[wide] = at[narrow] * stride + shift;
    }
    const auto is_inside = [&](Role role) {
      return at[role] >= 0 && at[role] < length(role);
    };
    if (!std::ranges::all_of(kRoles, is_inside) ||
        at[wide] != at[narrow] * stride + shift) {
      continue;
    }
    for (const Role role : kRoles) {
      at[role] *= operands_.tensor(role).strides()[2 + axis];
    }
    // The solutions of a linear equation within bounds are evenly spaced.
    if (loop.count == 0) loop.first = at;
    if (loop.count == 1) {
      for (const Role role : kRoles) {
        loop.step[role] = at[role] - loop.first[role];
      }
    }
    ++loop.count;
  }
  return loop;
}

Reference::Loop Reference::ChannelLoop(const Index& index) const {
  // Find the first product's sample, its group, and its channels of x and y
  // within the group. The sum runs over the one of these that the output lacks.
  const bool transposed = convolution_.transposed;
  const int64_t x_channels = convolution_.in_channels / convolution_.groups;
  const int64_t y_channels = convolution_.out_channels / convolution_.groups;
  const auto offsets = [&](int64_t sample, int64_t group, int64_t c,
                           int64_t k) {
    const auto at = [&](Role role, int64_t outer, int64_t inner) {
      const auto strides = operands_.tensor(role).strides();
      return outer * strides[0] + inner * strides[1];
    };
    const int64_t x_channel = group * x_channels + c;
    const int64_t y_channel = group * y_channels + k;
    return Offsets{at(kX, sample, x_channel),
                   transposed ? at(kW, x_channel, k) : at(kW, y_channel, c),
                   at(kY, sample, y_channel)};
  };
  if (operands_.output() == kY) {
    return {x_channels,
            offsets(index[0], index[1] / y_channels, 0, index[1] % y_channels),
            offsets(0, 0, 1, 0)};
  }
  if (operands_.output() == kX) {
    return {y_channels,
            offsets(index[0], index[1] / x_channels, index[1] % x_channels, 0),
            offsets(0, 0, 0, 1)};
  }
  return {
      convolution_.batch,
      transposed
          ? offsets(0, index[0] / x_channels, index[0] % x_channels, index[1])
          : offsets(0, index[0] / y_channels, index[1], index[0] % y_channels),
      offsets(1, 0, 0, 0)};
}

template <typename FirstReader, typename SecondReader>
Sum Reference::Accumulate(FirstReader read_first, SecondReader read_second,
                          const std::array<Loop, 4>& loops) const {
  const auto source = [&](Role role) -> const void* {
    if (operands_.options().sparse) return &operands_.pattern(role);
    return operands_.bytes(role).data();
  };
  const void* const first = source(first_);
  const void* const second = source(second_);
  const auto offset = [&](Role role, int64_t i, int64_t j, int64_t k) {
    return loops[0].first[role] + i * loops[0].step[role] +
           loops[1].first[role] + j * loops[1].step[role] +
           loops[2].first[role] + k * loops[2].step[role] +
           loops[3].first[role];
  };
  // Only an int8 layer has one, and its first input is x.
  const double zero_point = convolution_.quantization.x_zero_point;
  const Loop inner = loops[3];
  Sum sum;
  for (int64_t i = 0; i < loops[0].count; ++i) {
    for (int64_t j = 0; j < loops[1].count; ++j) {
      for (int64_t k = 0; k < loops[2].count; ++k) {
        const int64_t a = offset(first_, i, j, k);
        const int64_t b = offset(second_, i, j, k);
        for (int64_t l = 0; l < inner.count; ++l) {
          const double product =
              (read_first(first, a + l * inner.step[first_]) - zero_point) *
              read_second(second, b + l * inner.step[second_]);
          sum.value += product;
          sum.magnitude += std::abs(product);
        }
        sum.terms += inner.count;
      }
    }
  }
  return sum;
}

Sum Reference::At(const Index& index) {
  if (operands_.tensor(first_).size() == 0 ||
      operands_.tensor(second_).size() == 0) {
    return {};
  }
  for (size_t axis = 0; axis < convolution_.input.size(); ++axis) {
    if (index[2 + axis] != position_[2 + axis]) {
      axis_loops_[axis] = AxisLoop(axis, index[2 + axis]);
    }
  }
  position_ = index;
  std::array loops = {ChannelLoop(index), axis_loops_[0], axis_loops_[1],
                      axis_loops_[2]};
  // Follow the first input's memory, but keep short loops outside long ones.
  std::ranges::sort(loops, {}, [&](const Loop& loop) {
    return std::pair(std::min<int64_t>(loop.count, 8),
                     -std::abs(loop.step[first_]));
  });

  if (operands_.options().sparse) {
    const auto read = [&](const void* pattern, int64_t i) {
      return AsMultiplied(operands_.arithmetic(),
                          static_cast<const Pattern*>(pattern)->ValueAt(i));
    };
    return Accumulate(read, read, loops);
  }
  if (convolution_.type == DataType::kFp32) {
    const auto read = [](const void* data, int64_t i) -> double {
      return static_cast<const float*>(data)[i];
    };
    return Accumulate(read, read, loops);
  }
  // Narrower types are looked up by their bits.
  const auto values = [&](Role role) {
    return MultipliedValuesOf(operands_.arithmetic(),
                              operands_.tensor(role).type());
  };
  if (internal::SizeOf(convolution_.type) == 1) {
    return Accumulate(LookUp<uint8_t>{values(first_)},
                      LookUp<uint8_t>{values(second_)}, loops);
  }
  return Accumulate(LookUp<uint16_t>{values(first_)},
                    LookUp<uint16_t>{values(second_)}, loops);
}

}  // namespace kiln::reference
