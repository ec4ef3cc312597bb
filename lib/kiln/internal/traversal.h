// An operation in the form that the back ends run.
//
// Every operation is one of two traversals, a Sweep or a Stencil, with a
// *formula*. The traversal decides which elements meet, and in what order. The
// formula is the arithmetic; kernels/ops/ has each once, for the CPU and the
// GPU. Strides count elements, and no length is 0.

#ifndef KILN_INTERNAL_TRAVERSAL_H_
#define KILN_INTERNAL_TRAVERSAL_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "kiln/data_type.h"

namespace kiln::internal {

inline constexpr size_t kMaxRank = 5;
using PerDimension = std::array<int64_t, kMaxRank>;

// A formula's own numbers. Each formula says what it takes them for.
struct Constants {
  int32_t mode = 0;
  int32_t flag = 0;
  float a = 0;
  float b = 0;
  float g = 0;
  float count = 0;  // Of the elements in a set of a Sweep.
};

// One tensor of a traversal.
struct Operand {
  constexpr bool exists() const { return data != nullptr || is_position; }
  constexpr bool blends() const { return alpha != 1 || beta != 0; }

  void* data = nullptr;
  DataType type = DataType::kFp32;
  PerDimension strides = {};
  PerDimension set_strides = {};  // In a Sweep.
  // What is written is alpha * value + beta * what was there.
  float alpha = 1;
  float beta = 0;
  // The value of a parameter that does not exist.
  float if_absent = 0;
  // Such an input has no memory. Each element's value is its own offset, as an
  // int32.
  bool is_position = false;
};

// NOLINTNEXTLINE(performance-enum-size): a GPU reads whole words.
enum class SweepFormula : int32_t {
  kFill,
  kActivate,
  kActivationGradient,
  kCombine,
  kNormalize,
  // These reduce.
  kSum,
  kProduct,
  kExtreme,
  kBatchNorm,
  kBatchNormGradient,
  kBatchNormGradientAfresh,
  kSoftmax,
  kSoftmaxGradient,
};

constexpr bool Reduces(SweepFormula formula) {
  return formula >= SweepFormula::kSum;
}

// The Constants::mode of kCombine, kSum and kExtreme.
enum CombineMode : uint8_t { kAdd, kMultiply, kLesser, kGreater };
enum SumMode : uint8_t { kOfValues, kOfMagnitudes, kOfSquares };
enum ExtremeMode : uint8_t { kLeast, kGreatest, kGreatestMagnitude };

// A sweep divides a tensor's elements into *sets*. For each set it does some of
// these three things:
//
//   1. Reduce the set's *inputs* to a few numbers, its *state*.
//   2. From the state and the set's *parameters*, find its *results*.
//   3. Map each element's inputs to its *output*.
//
// In batch normalisation a set is a channel. The state is the moments of x, the
// parameters are the scale and the bias, the results are the statistics, and
// the output is y. A sum has no step 3. An activation has only that, and all
// its elements are one set.
//
// A set and an element within it each have five dimensions, the fastest last.
// For that batch normalisation, on a channels-first x of 8 x 64 x 5 x 5:
//
//   set_lengths   1 1 1 1 64      x's set_strides   - - - -    25
//   lengths       1 1 1 8 25      x's strides       - - - 1600 1
struct Sweep {
  static constexpr size_t kInputs = 3;
  static constexpr size_t kParameters = 4;
  static constexpr size_t kResults = 4;
  static constexpr size_t kOperands = kInputs + 1 + kParameters + kResults;
  static constexpr size_t kStateFields = 6;

  template <typename Visitor>
  constexpr void ForEachOperand(Visitor visit) {
    for (Operand& operand : inputs) visit(operand);
    visit(output);
    for (Operand& operand : parameters) visit(operand);
    for (Operand& operand : results) visit(operand);
  }

  SweepFormula formula;
  Constants constants = {};
  // Each list is in the order of the formula's struct of the same name.
  std::array<Operand, kInputs> inputs = {};
  Operand output = {};
  std::array<Operand, kParameters> parameters = {};
  std::array<Operand, kResults> results = {};

  PerDimension set_lengths = {1, 1, 1, 1, 1};
  PerDimension lengths = {1, 1, 1, 1, 1};
  // Whether neighbours in memory belong to different sets.
  bool sets_are_fastest = false;
};

// NOLINTNEXTLINE(performance-enum-size): a GPU reads whole words.
enum class StencilFormula : int32_t {
  kMax,
  kIndexedMax,
  kMaxGradient,
  kAverage,
  kAverageGradient,
  kLocalResponse,
};

// One axis of a sliding window, in the terms of the forward pass: y's element i
// covers x from i * stride - pad on. Every coordinate, padding included, is
// below kMaxWindowAxis.
struct WindowAxis {
  int32_t x_length = 1;
  int32_t y_length = 1;
  int32_t window = 1;
  int32_t stride = 1;
  int32_t pad = 0;
  // What a step along x adds to an element's *position*, which is what a max
  // pooling's indexes hold.
  int32_t pitch = 0;
};
inline constexpr int64_t kMaxWindowAxis = int64_t{1} << 30;

// Three sliding windows, one along each axis.
struct Windows {
  std::array<WindowAxis, 3> axes = {};
  // Each of these is 0 or 1.
  int32_t is_backward = 0;  // The source is then dy, and the output dx.
  int32_t counts_padding = 0;
  int32_t positions_are_in_window = 0;  // Otherwise they are in the image.
};

// A stencil makes each output from a box of the source, whose elements are its
// *taps*. A backward pass gathers too: an element of dx takes from each window
// that covered it, so no output has two writers.
//
// Operands have five dimensions: an outer one, the three axes, and the *lanes*.
// No window moves along the first or the last. The last may have any length,
// and has its name because a vector's lanes take neighbours along it. For a
// channels-last pooling, those two are the batch and the channels.
struct Stencil {
  static constexpr size_t kLaneDimension = 4;

  StencilFormula formula;
  Constants constants = {};
  Operand source = {};
  Operand output = {};
  // Beside the output for kIndexedMax, and beside the source for kMaxGradient.
  Operand indexes = {};

  Windows windows = {};
  int64_t outer = 1;
  int64_t lanes = 1;
};

}  // namespace kiln::internal

#endif  // KILN_INTERNAL_TRAVERSAL_H_
