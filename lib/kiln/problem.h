#ifndef KILN_PROBLEM_H_
#define KILN_PROBLEM_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"

namespace kiln {
namespace internal {
class Access;
class ProblemBuilder;
class TensorBuilder;
}  // namespace internal

// One tensor of a Problem, with dimensions as Convolution lists them.
class Tensor {
 public:
  DataType type() const { return type_; }
  absl::Span<const int64_t> lengths() const { return {lengths_.data(), rank_}; }
  absl::Span<const int64_t> strides() const { return {strides_.data(), rank_}; }

  // What a buffer must hold, from the first element to the last, gaps included.
  // Both are 0 for an empty tensor, whose pointer may be null.
  size_t size() const { return size_; }
  size_t bytes() const { return bytes_; }

 private:
  friend class internal::TensorBuilder;
  Tensor() = default;

  DataType type_ = DataType::kFp32;
  size_t rank_ = 0;
  std::array<int64_t, 5> lengths_ = {};
  std::array<int64_t, 5> strides_ = {};
  size_t size_ = 0;
  size_t bytes_ = 0;
};

// A convolution that is known to be valid. Plain data: copy and share it
// freely.
class Problem {
 public:
  // Gives kInvalidArgument, naming the field and its value, for an invalid one.
  static absl::StatusOr<Problem> Create(const Convolution& convolution);

  Direction direction() const { return direction_; }
  const Tensor& x() const { return x_; }
  const Tensor& w() const { return w_; }
  const Tensor& y() const { return y_; }

 private:
  friend class internal::Access;
  friend class internal::ProblemBuilder;
  Problem(const Tensor& x, const Tensor& w, const Tensor& y)
      : x_(x), w_(w), y_(y) {}

  Direction direction_ = Direction::kForward;
  bool transposed_ = false;
  Tensor x_;
  Tensor w_;
  Tensor y_;
  internal::Shape shape_;
  internal::AsGiven as_given_;
};

}  // namespace kiln

#endif  // KILN_PROBLEM_H_
