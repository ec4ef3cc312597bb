#include "lib/dispatch/table_key.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/problem.h"
#include "lib/core/access.h"
#include "tables/key.h"

namespace kiln::internal {
namespace {

using tables::KeyDirection;
using tables::KeyLayout;

int32_t Narrow(int64_t value) {
  return static_cast<int32_t>(
      std::clamp<int64_t>(value, std::numeric_limits<int32_t>::min(),
                          std::numeric_limits<int32_t>::max()));
}

}  // namespace

tables::Key TableKeyOf(const Problem& problem) {
  const Shape& shape = Access::ShapeOf(problem);
  const AsGiven& given = Access::AsGivenOf(problem);
  const bool is_3d = given.spatial_rank == 3;
  const auto triple = [&](const Spatial& values, int32_t d_if_2d) {
    return tables::KeyTriple{Narrow(values[1]), Narrow(values[2]),
                             is_3d ? Narrow(values[0]) : d_if_2d};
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
      .stride = triple(given.stride, 0),
      .dilation = triple(given.dilation, 0),
      .groups = Narrow(shape.groups),
      .layout = (forward ? given.x_is_channels_last : given.y_is_channels_last)
                    ? KeyLayout::kChannelsLast
                    : KeyLayout::kChannelsFirst,
      .type = shape.type,
      .direction = forward ? KeyDirection::kForward
                   : shape.direction == Direction::kBackwardData
                       ? KeyDirection::kBackwardData
                       : KeyDirection::kBackwardWeights,
  };
}

}  // namespace kiln::internal
