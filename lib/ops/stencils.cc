// The operations that slide a window: pooling, and local response
// normalisation.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "lib/core/access.h"
#include "lib/core/tensor.h"
#include "lib/ops/slides.h"
#include "lib/ops/tensor_list.h"

namespace kiln {
namespace {

using internal::Access;
using internal::CountOf;
using internal::Frame;
using internal::Invalid;
using internal::kMaxWindowAxis;
using internal::Slide;
using internal::Slides;
using internal::Stencil;
using internal::StencilFormula;
using internal::Sweep;
using internal::TensorList;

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
    slides_ = internal::StillWindows(x.lengths);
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
    return tensors_.CheckOverlaps(nullptr);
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
  if (absl::Status status = tensors.CheckOverlaps(nullptr); !status.ok()) {
    return status;
  }
  if (norm.size < 1) {
    return Invalid("size is ", norm.size, "; it must be at least 1");
  }
  Slides slides = internal::StillWindows(x.lengths);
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
  // The formula finds x among its taps by its position: 2 in a window of 5, and
  // 4 in one of 3 x 3.
  for (const Slide& slide : slides) {
    stencil.constants.mode += static_cast<int32_t>(slide.pad * slide.pitch);
  }
  return Arrange(stencil, slides);
}

}  // namespace kiln
