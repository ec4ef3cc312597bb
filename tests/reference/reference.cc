#include "tests/reference/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "kiln/convolution.h"
#include "tests/reference/elements.h"
#include "tests/reference/operands.h"

namespace kiln::reference {

Reference::Reference(const Convolution& convolution, const Operands& operands)
    : convolution_(convolution),
      operands_(operands),
      first_(operands.output() == kX ? kY : kX),
      second_(operands.output() == kW ? kY : kW) {}

// On each axis, three coordinates take part in a product if
//   wide = narrow * stride + tap * dilation - pad,
// where x is the wide tensor and y the narrow one, or the reverse if
// transposed.
std::vector<Reference::Offsets> Reference::AxisTerms(size_t axis,
                                                     int64_t position) const {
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

  std::vector<Offsets> terms;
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
    terms.push_back(at);
  }
  return terms;
}

void Reference::MoveTo(const Index& index) {
  if (std::equal(index.begin() + 2, index.end(), position_.begin() + 2)) return;
  position_ = index;
  terms_ = {{0, 0}};
  for (size_t axis = 0; axis < convolution_.input.size(); ++axis) {
    const std::vector<Offsets> inner = AxisTerms(axis, index[2 + axis]);
    std::vector<std::array<int64_t, 2>> product;
    product.reserve(terms_.size() * inner.size());
    for (const auto& [first, second] : terms_) {
      for (const Offsets& term : inner) {
        product.push_back({first + term[first_], second + term[second_]});
      }
    }
    terms_ = std::move(product);
  }
}

template <typename Reader>
Sum Reference::Accumulate(Reader read, const Offsets& start,
                          const Offsets& step, int64_t steps) const {
  const void* const first = operands_.bytes(first_).data();
  const void* const second = operands_.bytes(second_).data();
  const std::array starts = {start[first_], start[second_]};
  const std::array strides = {step[first_], step[second_]};
  double value = 0;
  double magnitude = 0;
  const auto add = [&](int64_t i, const std::array<int64_t, 2>& term) {
    const double product = read(first, starts[0] + i * strides[0] + term[0]) *
                           read(second, starts[1] + i * strides[1] + term[1]);
    value += product;
    magnitude += std::abs(product);
  };
  // The same sum either way, with the loop that is kinder to the cache inside.
  if (strides[0] == 1 || terms_.size() == 1) {
    for (const auto& term : terms_) {
      for (int64_t i = 0; i < steps; ++i) add(i, term);
    }
  } else {
    for (int64_t i = 0; i < steps; ++i) {
      for (const auto& term : terms_) add(i, term);
    }
  }
  return {value, magnitude, steps * static_cast<int64_t>(terms_.size())};
}

Sum Reference::At(const Index& index) {
  MoveTo(index);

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
  Offsets start;
  Offsets step;
  int64_t steps = 0;
  if (operands_.output() == kY) {
    start = offsets(index[0], index[1] / y_channels, 0, index[1] % y_channels);
    step = offsets(0, 0, 1, 0);
    steps = x_channels;
  } else if (operands_.output() == kX) {
    start = offsets(index[0], index[1] / x_channels, index[1] % x_channels, 0);
    step = offsets(0, 0, 0, 1);
    steps = y_channels;
  } else {
    start = transposed ? offsets(0, index[0] / x_channels,
                                 index[0] % x_channels, index[1])
                       : offsets(0, index[0] / y_channels, index[1],
                                 index[0] % y_channels);
    step = offsets(1, 0, 0, 0);
    steps = convolution_.batch;
  }

  if (convolution_.type == DataType::kFp32) {
    const auto read = [](const void* data, int64_t i) -> double {
      return static_cast<const float*>(data)[i];
    };
    return Accumulate(read, start, step, steps);
  }
  if (convolution_.type == DataType::kInt8) {
    const auto read = [](const void* data, int64_t i) -> double {
      return static_cast<const int8_t*>(data)[i];
    };
    return Accumulate(read, start, step, steps);
  }
  const auto read = [values = ValuesOf(convolution_.type)](
                        const void* data, int64_t i) -> double {
    return values[static_cast<const uint16_t*>(data)[i]];
  };
  return Accumulate(read, start, step, steps);
}

}  // namespace kiln::reference
