// The operations that slide a window: pooling, and local response
// normalisation.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "lib/core/access.h"
#include "lib/core/tensor.h"
#include "lib/ops/simplify.h"
#include "lib/ops/tensor_list.h"

namespace kiln {
namespace {

using internal::Access;
using internal::CountOf;
using internal::Frame;
using internal::Invalid;
using internal::kMaxRank;
using internal::kMaxWindowAxis;
using internal::Operand;
using internal::PerDimension;
using internal::Stencil;
using internal::StencilFormula;
using internal::Sweep;
using internal::SweepFormula;
using internal::TensorList;

// How the window moves along one of a tensor's dimensions, as in a WindowAxis.
struct Slide {
  // A dimension that positions count through is an axis in any case.
  bool Moves() const {
    return window > 1 || stride > 1 || pad > 0 || x_length != y_length ||
           has_positions;
  }
  int64_t End() const { return (y_length - 1) * stride + window - pad; }

  int64_t x_length = 1;
  int64_t y_length = 1;
  int64_t window = 1;
  int64_t stride = 1;
  int64_t pad = 0;
  int64_t pitch = 0;
  bool has_positions = false;
};
using Slides = std::array<Slide, kMaxRank>;

Slides StillWindows(const Dims& lengths) {
  Slides slides;
  for (size_t i = 0; i < lengths.size(); ++i) {
    slides[i] = {lengths[i], lengths[i]};
  }
  return slides;
}

// Sets the pitches, and returns the count of positions.
int64_t NumberPositions(bool in_window, size_t first, Slides& slides) {
  int64_t count = 1;
  for (size_t i = kMaxRank; i-- > first;) {
    const int64_t length = in_window ? slides[i].window : slides[i].x_length;
    slides[i].pitch = count;
    slides[i].has_positions = length > 1;
    count = internal::MultiplyAdd(count, length);
  }
  return count;
}

// Takes a stencil whose operands have strides along the tensors' own
// dimensions, and sorts those into the outer one, the axes and the lanes.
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
  internal::MergeDimensions(
      still, std::array{strides.data(), &strides[1], &strides[2]});

  std::array<PerDimension, 3> arranged = {};
  const auto place = [&](size_t from, size_t to) {
    for (size_t j = 0; j < operands.size(); ++j) {
      arranged[j][to] = strides[j][from];
    }
    return std::exchange(still[from], 0);
  };
  const auto longest = [&] {
    return static_cast<size_t>(std::ranges::max_element(still) - still.begin());
  };
  // The lanes take the fastest in memory, unless they would be nearly empty.
  stencil.lanes = place(still.back() >= 8 ? kMaxRank - 1 : longest(),
                        Stencil::kLaneDimension);
  stencil.outer = place(longest(), 0);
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
      slide.x_length = slide.y_length = place(longest(), 1 + axis);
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

// A stencil gives each output to one lane, which is slow for a few large
// windows. If they are all inside x, each can be a set of a sweep instead.
std::optional<Sweep> AsSweep(const Stencil& stencil, const Slides& slides) {
  constexpr int64_t kLargeWindow = 128;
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
                 .constants = {.mode = internal::kGreatest},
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
  return internal::Simplified(sweep);
}

// What both directions of a pooling know.
class PoolingShape {
 public:
  // `x` is x or dx.
  PoolingShape(const Pooling& pooling, const Frame& x, TensorList& tensors)
      : pooling_(pooling),
        tensors_(tensors),
        y_{"the pooled shape", x.lengths} {
    tensors.Update(internal::CheckLengths(x, 3));
    if (pooling.kind > Pooling::kAverageWithPadding) {
      tensors.Update(Invalid("kind is ", static_cast<int>(pooling.kind),
                             ", which is not a Pooling's"));
    }
    if (!tensors.status().ok()) return;
    slides_ = StillWindows(x.lengths);
    for (size_t i = 2; i < x.lengths.size(); ++i) {
      Slide& slide = slides_[i];
      slide.window = Read("window", pooling.window, i, 1);
      slide.stride = Read("stride", pooling.stride, i, 1);
      slide.pad = Read("pad", pooling.pad, i, 0);
      const int64_t pad_end =
          pooling.pad_end.empty()
              ? slide.pad
              : Read("pad_end", pooling.pad_end, i, 1 - kMaxWindowAxis);
      const int64_t room = std::min(slide.x_length, internal::kTooLarge) +
                           slide.pad + pad_end - slide.window;
      if (slide.x_length > 0) {
        slide.y_length = std::max<int64_t>(room, 0) / slide.stride + 1;
      }
      y_.lengths[i] = slide.y_length;
    }
    positions_ = NumberPositions(pooling.indexes_are_in_window, 2, slides_);
  }

  const Frame& y() const { return y_; }
  const Slides& slides() const { return slides_; }

  // Makes the last checks, and fills in the stencil's Windows but for the axes.
  absl::Status Complete(Stencil& stencil) const {
    tensors_.CheckRange(stencil.indexes, positions_);
    if (stencil.indexes.exists() && pooling_.kind != Pooling::kMax) {
      tensors_.Update(Invalid("only a max pooling has indexes"));
    }
    stencil.windows.counts_padding =
        pooling_.kind == Pooling::kAverageWithPadding ? 1 : 0;
    stencil.windows.positions_are_in_window =
        pooling_.indexes_are_in_window ? 1 : 0;
    return tensors_.Finish(nullptr);
  }

 private:
  // The value for one of x's dimensions.
  int64_t Read(std::string_view field, const Dims& values, size_t dimension,
               int64_t least) const {
    const size_t axes = y_.lengths.size() - 2;
    if (values.size() != 1 && values.size() != axes) {
      tensors_.Update(Invalid(field, " has ", values.size(),
                              " values, but there are ", axes,
                              " spatial axes"));
      return 1;
    }
    const int64_t value = values[values.size() == 1 ? 0 : dimension - 2];
    if (value >= least && value < kMaxWindowAxis) return value;
    tensors_.Update(Invalid(field, " is ", value, "; it must be at least ",
                            least, " and under 2^30"));
    return 1;
  }

  const Pooling& pooling_;
  TensorList& tensors_;
  Frame y_;
  Slides slides_;
  int64_t positions_ = 0;
};

}  // namespace

absl::StatusOr<Operation> Operation::Pool(const Pooling& pooling,
                                          const InputTensor& x,
                                          const OutputTensor& y,
                                          const OutputTensor& indexes) {
  const Frame frame = {"x", x.lengths};
  TensorList tensors;
  const PoolingShape shape(pooling, frame, tensors);
  Stencil stencil = {
      .formula = StencilFormula::kAverage,
      .source = tensors.Read("x", x, frame),
      .output = tensors.Write("y", y, shape.y()),
      .indexes = tensors.Write("indexes", indexes, shape.y(),
                               internal::kIndexes | internal::kOptional)};
  if (absl::Status status = shape.Complete(stencil); !status.ok()) {
    return status;
  }
  if (CountOf(x.lengths) == 0) return Access::MakeOperation({});
  if (pooling.kind == Pooling::kMax) {
    stencil.formula = stencil.indexes.exists() ? StencilFormula::kIndexedMax
                                               : StencilFormula::kMax;
  }
  const std::optional<Sweep> sweep = AsSweep(stencil, shape.slides());
  if (sweep.has_value()) return Access::MakeOperation(*sweep);
  return Arrange(stencil, shape.slides());
}

absl::StatusOr<Operation> Operation::PoolBackward(const Pooling& pooling,
                                                  const InputTensor& dy,
                                                  const OutputTensor& dx,
                                                  const InputTensor& indexes) {
  const bool is_max = pooling.kind == Pooling::kMax;
  const Frame frame = {"dx", dx.lengths};
  TensorList tensors;
  const PoolingShape shape(pooling, frame, tensors);
  Stencil stencil = {
      .formula = is_max ? StencilFormula::kMaxGradient
                        : StencilFormula::kAverageGradient,
      .source = tensors.Read("dy", dy, shape.y()),
      .output = tensors.Write("dx", dx, frame),
      .indexes =
          tensors.Read("indexes", indexes, shape.y(),
                       internal::kIndexes | (is_max ? 0 : internal::kOptional)),
      .windows = {.is_backward = 1}};
  if (absl::Status status = shape.Complete(stencil); !status.ok()) {
    return status;
  }
  if (CountOf(dx.lengths) == 0) return Access::MakeOperation({});
  return Arrange(stencil, shape.slides());
}

absl::StatusOr<Operation> Operation::LocalResponseNorm(
    const LocalResponse& norm, const InputTensor& x, const OutputTensor& y) {
  const Frame frame = {"x", x.lengths};
  TensorList tensors;
  tensors.Update(internal::CheckLengths(frame, 2));
  Stencil stencil = {
      .formula = StencilFormula::kLocalResponse,
      .constants = {.a = norm.alpha, .b = norm.beta, .g = norm.k},
      .source = tensors.Read("x", x, frame),
      .output = tensors.Write("y", y, frame),
      .windows = {.counts_padding = 1, .positions_are_in_window = 1}};
  if (absl::Status status = tensors.Finish(nullptr); !status.ok()) {
    return status;
  }
  if (norm.size < 1) {
    return Invalid("size is ", norm.size, "; it must be at least 1");
  }
  Slides slides = StillWindows(x.lengths);
  for (size_t i = 1; i < x.lengths.size(); ++i) {
    if (norm.across_channels != (i == 1)) continue;
    slides[i].window = norm.size;
    slides[i].pad = (norm.size - 1) / 2;
  }
  if (NumberPositions(/*in_window=*/true, 1, slides) >= kMaxWindowAxis) {
    return Invalid("size is ", norm.size,
                   ", which gives a window of 2^30 elements or more");
  }
  if (CountOf(x.lengths) == 0) return Access::MakeOperation({});
  for (const Slide& slide : slides) {
    stencil.constants.mode += static_cast<int32_t>(slide.pad * slide.pitch);
  }
  return Arrange(stencil, slides);
}

}  // namespace kiln
