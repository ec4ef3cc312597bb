#include "lib/ops/slides.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "lib/core/access.h"
#include "lib/core/tensor.h"
#include "lib/ops/simplify.h"

namespace kiln::internal {
namespace {

// Fewer would leave most of a vector empty.
constexpr int64_t kFewestLanes = 8;
// With this many taps, a set is long enough to pay for its final merge.
constexpr int64_t kLargeWindow = 128;

}  // namespace

Slides StillWindows(const Dims& lengths) {
  Slides slides;
  for (size_t i = 0; i < lengths.size(); ++i) {
    slides[i] = {lengths[i], lengths[i]};
  }
  return slides;
}

int64_t NumberPositions(bool in_window, size_t first, Slides& slides) {
  int64_t count = 1;
  for (size_t i = kMaxRank; i-- > first;) {
    const int64_t length = in_window ? slides[i].window : slides[i].x_length;
    slides[i].pitch = count;
    slides[i].has_positions = length > 1;
    count = MultiplyAdd(count, length);
  }
  return count;
}

absl::StatusOr<Operation> Arrange(Stencil stencil, const Slides& slides) {
  const std::array operands = {&stencil.source, &stencil.output,
                               &stencil.indexes};
  // The dimensions along which nothing moves merge as in a sweep.
  PerDimension still;
  std::array<PerDimension, 3> strides;
  for (size_t i = 0; i < kMaxRank; ++i) {
    still[i] = slides[i].Moves() ? 1 : slides[i].x_length;
  }
  std::ranges::transform(operands, strides.begin(), &Operand::strides);
  MergeDimensions(still, std::array{strides.data(), &strides[1], &strides[2]});

  std::array<PerDimension, 3> arranged = {};
  // Gives a still dimension its role, and returns its length. It leaves a
  // length of 0, so that the dimension is not taken again.
  const auto take = [&](size_t from, size_t to) {
    for (size_t j = 0; j < operands.size(); ++j) {
      arranged[j][to] = strides[j][from];
    }
    return std::exchange(still[from], 0);
  };
  const auto longest = [&] {
    return static_cast<size_t>(std::ranges::max_element(still) - still.begin());
  };
  // The lanes take the fastest in memory, unless they would be nearly empty.
  stencil.lanes = take(still.back() >= kFewestLanes ? kMaxRank - 1 : longest(),
                       Stencil::kLaneDimension);
  stencil.outer = take(longest(), 0);
  // The axes keep their order, and any that are spare take what is left.
  size_t next = kMaxRank;
  for (size_t axis = 3; axis-- > 0;) {
    while (next > 0 && !slides[next - 1].Moves()) --next;
    Slide slide;
    if (next > 0) {
      slide = slides[--next];
      for (size_t j = 0; j < operands.size(); ++j) {
        arranged[j][1 + axis] = operands[j]->strides[next];
      }
    } else {
      slide.x_length = slide.y_length = take(longest(), 1 + axis);
    }
    if (slide.pad + std::max(slide.x_length, slide.End()) >= kMaxWindowAxis) {
      return Invalid("a window slides along ", slide.x_length,
                     " elements; with the padding, they must be under 2^30");
    }
    const auto narrow = [](int64_t v) { return static_cast<int32_t>(v); };
    stencil.windows.axes[axis] = {
        narrow(slide.x_length), narrow(slide.y_length), narrow(slide.window),
        narrow(slide.stride),   narrow(slide.pad),      narrow(slide.pitch)};
  }
  for (size_t j = 0; j < operands.size(); ++j) {
    operands[j]->strides = arranged[j];
  }
  return Access::MakeOperation(stencil);
}

std::optional<Sweep> AsSweep(const Stencil& stencil, const Slides& slides) {
  int64_t taps = 1;
  int64_t windows = 1;
  for (size_t i = 2; i < kMaxRank; ++i) {
    if (slides[i].pad > 0 || slides[i].End() > slides[i].x_length) {
      return std::nullopt;
    }
    taps *= slides[i].window;
    windows *= slides[i].y_length;
  }
  if (windows > 1 && taps < kLargeWindow) return std::nullopt;

  Sweep sweep = {.formula = SweepFormula::kExtreme,
                 .constants = {.mode = kGreatest},
                 .inputs = {stencil.source},
                 .results = {stencil.output, stencil.indexes}};
  if (stencil.formula == StencilFormula::kAverage) {
    sweep.formula = SweepFormula::kSum;
    sweep.constants = {.a = static_cast<float>(taps)};
  }
  auto& [x, positions, unused] = sweep.inputs;
  positions.is_position = stencil.indexes.exists();
  for (size_t i = 0; i < kMaxRank; ++i) {
    const Slide& slide = slides[i];
    sweep.set_lengths[i] = slide.y_length;
    sweep.lengths[i] = slide.window;
    x.set_strides[i] = slide.y_length > 1 ? slide.stride * x.strides[i] : 0;
    positions.strides[i] = slide.pitch;
    if (stencil.windows.positions_are_in_window == 0 && slide.y_length > 1) {
      positions.set_strides[i] = slide.stride * slide.pitch;
    }
    for (Operand& result : sweep.results) {
      result.set_strides[i] = std::exchange(result.strides[i], 0);
    }
  }
  return Simplified(sweep);
}

}  // namespace kiln::internal
