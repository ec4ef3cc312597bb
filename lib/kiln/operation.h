// The operations that a network has between its convolutions.
//
//   absl::StatusOr<Operation> pool = Operation::Pool(
//       {.window = {3}, .stride = {2}, .pad = {1}},
//       {x, {8, 64, 112, 112}}, {y, {8, 64, 56, 56}});
//   if (pool.ok()) status = context.Run(*pool);
//
// They need no plan. Arithmetic is in fp32, and each sum has an order that the
// lengths and the layouts fix.

#ifndef KILN_OPERATION_H_
#define KILN_OPERATION_H_

#include <cstdint>
#include <variant>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/fusion.h"
#include "kiln/internal/traversal.h"

namespace kiln {
namespace internal {
class Access;
}  // namespace internal

// A tensor of one to five dimensions, in the order N, C, D, H, W. Each has its
// own layout and its own floating-point type. Where one is optional, `{}`
// leaves it out.
struct InputTensor {
  const void* data = nullptr;
  Dims lengths = {};
  DataType type = DataType::kFp32;
  Layout layout = Packed::kChannelsFirst;
};

// It becomes alpha * result + beta * itself, and with a beta of 0 is not read.
// A y or a dx may be an input that has the same layout and element size, except
// in Reduce, Pool, PoolBackward and LocalResponseNorm. Otherwise it must not
// overlap another tensor.
struct OutputTensor {
  // So that one operation's output can be the next one's input.
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator InputTensor() const { return {data, lengths, type, layout}; }

  void* data = nullptr;
  Dims lengths = {};
  DataType type = DataType::kFp32;
  Layout layout = Packed::kChannelsFirst;
  float alpha = 1;
  float beta = 0;
};

// With the parameters of a Fusion.
struct ActivationFunction {
  Activation activation = Activation::kIdentity;
  float a = 0;
  float b = 0;
  float g = 0;
};

// (a_scale * a) combined with (b_scale * b). A NaN in either gives NaN.
struct Combination {
  enum Kind : uint8_t { kAdd, kMultiply, kMin, kMax };

  Kind kind = kAdd;
  float a_scale = 1;
  float b_scale = 1;
};

struct Reduction {
  enum Kind : uint8_t {
    kSum,
    kProduct,
    kMin,
    kMax,
    kMaxMagnitude,
    kMean,
    kNorm1,
    kNorm2,
  };

  Kind kind = kSum;
  // Otherwise a NaN wins kMin, kMax and kMaxMagnitude. A skipped one counts as
  // the infinity that loses: plus for kMin, and minus for the other two.
  bool skips_nan = false;
};

// On each axis, y has max(1, (x + pad + pad_end - window) / stride + 1)
// elements, or none if x has none. A window that lies wholly in the padding has
// an average of 0, and a maximum of minus infinity whose index means nothing.
struct Pooling {
  enum Kind : uint8_t {
    kMax,                // A NaN wins, and of equal elements the first does.
    kAverage,            // Of the elements that are inside x.
    kAverageWithPadding  // The sum, divided by the window's whole size.
  };

  Kind kind = kMax;
  // A value for each spatial axis, or one for all.
  Dims window = {};
  Dims stride = {1};
  Dims pad = {0};
  // If empty, the same as `pad`. A negative one leaves out windows at the end.
  Dims pad_end = {};
  // Whether an index counts through its window, or through a channel's image.
  bool indexes_are_in_window = false;
};

// y = x / (k + alpha * the mean of x^2 over a window)^beta. The window starts
// (size - 1) / 2 before x, and what is outside counts as 0.
struct LocalResponse {
  int64_t size = 5;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float k = 1;
  bool across_channels = true;  // Otherwise, along each spatial axis.
};

// y = scale * (x - mean) / sqrt(variance + epsilon) + bias.
//
// Each channel has its own of those four, in tensors of C or 1 x C x 1 x 1. If
// `per_activation`, each place of a sample has, in tensors of 1 x C x H x W.
struct BatchNorm {
  InputTensor scale = {};  // Optional.
  InputTensor bias = {};   // Optional. Backward passes do not read it.
  float epsilon = 1e-5F;
  bool per_activation = false;
};

// What training finds. All are optional.
struct BatchStatistics {
  OutputTensor mean = {};
  OutputTensor inverse_deviation = {};  // 1 / sqrt(variance + epsilon).
  // For a momentum m, give these an alpha of m and a beta of 1 - m. This
  // variance is the unbiased one.
  OutputTensor running_mean = {};
  OutputTensor running_variance = {};
};

// What a backward pass knows of the forward one.
struct SavedStatistics {
  // Without these two, they are found again from x.
  InputTensor mean = {};
  InputTensor inverse_deviation = {};
  // Whether they were given, as in inference, and so do not depend on x.
  bool are_constant = false;
};

struct Softmax {
  Dims dimensions = {1};  // Those that it sums over.
  bool is_log = false;
};

// An operation that is known to be valid, with its tensors' addresses. Plain
// data: any context can run it, any number of times.
//
// Each function gives kInvalidArgument, naming the cause, for an invalid one,
// and kUnimplemented for integers. None of them touches a tensor, so the
// addresses may be a device's.
class Operation {
 public:
  static absl::StatusOr<Operation> Fill(float value, const OutputTensor& y);

  // Changes the layout or the type, or with y's alpha scales.
  static absl::StatusOr<Operation> Copy(const InputTensor& x,
                                        const OutputTensor& y);

  // `a` and `b` repeat along their dimensions of length 1. Missing dimensions
  // count as 1, and unlike NumPy's are the last ones.
  static absl::StatusOr<Operation> Combine(const Combination& combination,
                                           const InputTensor& a,
                                           const InputTensor& b,
                                           const OutputTensor& y);

  static absl::StatusOr<Operation> Activate(const ActivationFunction& function,
                                            const InputTensor& x,
                                            const OutputTensor& y);
  // kLogistic and kTanh need only y, kElu needs both, and the others only x.
  static absl::StatusOr<Operation> ActivateBackward(
      const ActivationFunction& function, const InputTensor& x,
      const InputTensor& y, const InputTensor& dy, const OutputTensor& dx);

  // Reduces the dimensions in which y has a length of 1. With a y of 1 x C x 1
  // x 1, a sum is a bias's gradient. A minimum or a maximum can also give the
  // `indexes` where it first occurs, counting through those dimensions.
  //
  // Indexes have y's lengths, and the type kUint8, kUint16 or kInt32.
  static absl::StatusOr<Operation> Reduce(const Reduction& reduction,
                                          const InputTensor& x,
                                          const OutputTensor& y,
                                          const OutputTensor& indexes = {});

  // Only kMax has `indexes`, and only its backward pass needs them.
  static absl::StatusOr<Operation> Pool(const Pooling& pooling,
                                        const InputTensor& x,
                                        const OutputTensor& y,
                                        const OutputTensor& indexes = {});
  static absl::StatusOr<Operation> PoolBackward(
      const Pooling& pooling, const InputTensor& dy, const OutputTensor& dx,
      const InputTensor& indexes = {});

  static absl::StatusOr<Operation> LocalResponseNorm(const LocalResponse& norm,
                                                     const InputTensor& x,
                                                     const OutputTensor& y);

  static absl::StatusOr<Operation> BatchNormInference(
      const BatchNorm& norm, const InputTensor& mean,
      const InputTensor& variance, const InputTensor& x, const OutputTensor& y);
  static absl::StatusOr<Operation> BatchNormTraining(
      const BatchNorm& norm, const InputTensor& x, const OutputTensor& y,
      const BatchStatistics& statistics = {});
  // Each of the three gradients is optional.
  static absl::StatusOr<Operation> BatchNormBackward(
      const BatchNorm& norm, const SavedStatistics& saved, const InputTensor& x,
      const InputTensor& dy, const OutputTensor& dx, const OutputTensor& dscale,
      const OutputTensor& dbias);

  static absl::StatusOr<Operation> SoftmaxForward(const Softmax& softmax,
                                                  const InputTensor& x,
                                                  const OutputTensor& y);
  static absl::StatusOr<Operation> SoftmaxBackward(const Softmax& softmax,
                                                   const InputTensor& y,
                                                   const InputTensor& dy,
                                                   const OutputTensor& dx);

 private:
  friend class internal::Access;
  // The first is for an operation that has nothing to write.
  using Traversal =
      std::variant<std::monostate, internal::Sweep, internal::Stencil>;

  explicit Operation(const Traversal& traversal) : traversal_(traversal) {}

  Traversal traversal_;
};

}  // namespace kiln

#endif  // KILN_OPERATION_H_
