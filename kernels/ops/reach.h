// Which elements of its source a stencil's output takes, along one axis.
//
// With a window of 3, a stride of 2, a padding of 1 and 5 elements of x:
//
//   forward    y0 takes x0 x1,   y1 takes x1 x2 x3,   y2 takes x3 x4
//   backward   x0 takes y0,   x1 takes y0 y1,   x2 takes y1,   and so on
//
// x1 has the position 2 in y0's window and 0 in y1's, so in the backward pass
// its positions start at 2, and their step is -2.

#ifndef KILN_KERNELS_OPS_REACH_H_
#define KILN_KERNELS_OPS_REACH_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kiln/internal/traversal.h"

namespace kiln::kernels {

// The coordinates from `begin` up to `end`, which is not below it.
struct Reach {
  constexpr int32_t count() const { return end - begin; }
  constexpr Reach Within(const Reach& bounds) const {
    const int32_t first = std::min(std::max(begin, bounds.begin), bounds.end);
    return {first, std::max(std::min(end, bounds.end), first)};
  }

  int32_t begin;
  int32_t end;
};

class StencilAxis {
 public:
  constexpr StencilAxis(const internal::Windows& windows, size_t number)
      : axis_(windows.axes[number]),
        is_backward_(windows.is_backward != 0),
        counts_padding_(windows.counts_padding != 0),
        window_pitch_(windows.positions_are_in_window * axis_.pitch) {}

  constexpr int32_t outputs() const {
    return is_backward_ ? axis_.x_length : axis_.y_length;
  }
  constexpr int32_t sources() const {
    return is_backward_ ? axis_.y_length : axis_.x_length;
  }

  constexpr Reach Of(int32_t output) const {
    if (!is_backward_) return WindowOf(output);
    // The windows that start after padded - window, and by `padded`.
    const int32_t padded = output + axis_.pad;
    const int32_t before = padded - axis_.window;
    return Reach{before < 0 ? 0 : before / axis_.stride + 1,
                 padded / axis_.stride + 1}
        .Within({0, axis_.y_length});
  }

  // All that some neighbouring outputs take.
  constexpr Reach Of(const Reach& some) const {
    return {Of(some.begin).begin, Of(some.end - 1).end};
  }

  // The most that this many neighbouring outputs can take. Backward, the
  // windows that cover them start within count + window - 1 coordinates, one in
  // each stride. So in the example above, two elements of dx take at most two
  // of dy.
  constexpr int64_t MostSources(int64_t count) const {
    return std::min<int64_t>(
        sources(), is_backward_ ? (count + axis_.window - 2) / axis_.stride + 1
                                : (count - 1) * axis_.stride + axis_.window);
  }

  // This axis's term of a tap's position. In the image that is x * pitch. In a
  // window, x counts from the window's start instead. It is unsigned, so that
  // it may wrap on the way.
  constexpr uint32_t Position(int32_t output, int32_t source) const {
    const uint32_t x = is_backward_ ? output : source;
    const uint32_t y = is_backward_ ? source : output;
    return x * axis_.pitch - (y * axis_.stride - axis_.pad) * window_pitch_;
  }
  // What each further source adds to it.
  constexpr uint32_t PositionStep() const {
    return Position(0, 1) - Position(0, 0);
  }

  // This axis's factor of what the average of y's element divides by.
  constexpr float Count(int32_t y) const {
    return static_cast<float>(
        counts_padding_ ? axis_.window : std::max(WindowOf(y).count(), 1));
  }

 private:
  constexpr Reach WindowOf(int32_t y) const {
    const int32_t first = y * axis_.stride - axis_.pad;
    return Reach{first, first + axis_.window}.Within({0, axis_.x_length});
  }

  internal::WindowAxis axis_;
  bool is_backward_;
  bool counts_padding_;
  int32_t window_pitch_;  // The pitch, or 0 for positions in the image.
};

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_REACH_H_
