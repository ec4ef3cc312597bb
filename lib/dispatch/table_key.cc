#include "lib/dispatch/table_key.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <variant>

#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "tables/key.h"

namespace kiln::internal {
namespace {

using tables::KeyDirection;
using tables::KeyLayout;

int32_t Narrow(int64_t value) {
  return static_cast<int32_t>(
      std::min<int64_t>(value, std::numeric_limits<int32_t>::max()));
}

// The batch's stride plays no part: a sample must have one key in any batch.
KeyLayout Classify(const Layout& layout, const Strides& strides) {
  const auto* packed = std::get_if<Packed>(&layout);
  const bool channels_last =
      packed != nullptr
          ? *packed == Packed::kChannelsLast
          : strides[1] != 0 &&
                strides[1] < *std::max_element(&strides[2], strides.end());
  return channels_last ? KeyLayout::kChannelsLast : KeyLayout::kChannelsFirst;
}

}  // namespace

tables::Key TableKey(const Shape& shape, size_t spatial_rank,
                     const Layout& x_layout, const Layout& y_layout) {
  const bool is_3d = spatial_rank == 3;
  const auto triple = [&](const Spatial& values, int32_t unused_k) {
    return tables::KeyTriple{Narrow(values[1]), Narrow(values[2]),
                             is_3d ? Narrow(values[0]) : unused_k};
  };
  const bool forward = shape.direction == Direction::kForward;
  const int32_t x_channels = Narrow(shape.in_channels * shape.groups);
  const int32_t y_channels = Narrow(shape.out_channels * shape.groups);
  return {
      .spatial_rank = is_3d ? 3 : 2,
      .in_channels = forward ? x_channels : y_channels,
      .input = triple(forward ? shape.input : shape.output, 1),
      .filter = triple(shape.filter, 1),
      .out_channels = forward ? y_channels : x_channels,
      .batch = Narrow(shape.batch),
      .pad = triple(shape.pad, 0),
      .stride = triple(shape.stride, 0),
      .dilation = triple(shape.dilation, 0),
      .groups = Narrow(shape.groups),
      .layout = forward ? Classify(x_layout, shape.x_strides)
                        : Classify(y_layout, shape.y_strides),
      .type = shape.type,
      .direction = forward ? KeyDirection::kForward
                   : shape.direction == Direction::kBackwardData
                       ? KeyDirection::kBackwardData
                       : KeyDirection::kBackwardWeights,
  };
}

}  // namespace kiln::internal
