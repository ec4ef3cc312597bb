// The operations that are sweeps. Each names its formula and its tensors, and
// says which dimensions tell one set from another.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "kernels/epilogue.h"
#include "kiln/convolution.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/tensor.h"
#include "lib/ops/simplify.h"
#include "lib/ops/tensor_list.h"

namespace kiln {
namespace {

using internal::Access;
using internal::Constants;
using internal::CountOf;
using internal::Frame;
using internal::Invalid;
using internal::kIndexes;
using internal::kMayRepeat;
using internal::kOptional;
using internal::kSqueezed;
using internal::Operand;
using internal::Sweep;
using internal::SweepFormula;
using internal::TensorList;

// Takes a sweep whose operands have `strides` along the dimensions of
// `elements`. `sets` has the same lengths, but 1 in the dimensions that a set
// runs along. Without it, all the elements are one set.
//
// Elements of 8 x 64 x 5 x 5 and sets of 1 x 64 x 1 x 1 give the set_lengths
// {1, 64, 1, 1, 1} and the lengths {8, 1, 5, 5, 1}. Each operand's stride
// between channels moves to its set_strides.
absl::StatusOr<Operation> MakeSweep(Sweep sweep, const TensorList& tensors,
                                    const Dims& elements,
                                    const Dims& sets = {}) {
  if (absl::Status status = tensors.CheckOverlaps(&sweep.output);
      !status.ok()) {
    return status;
  }
  if (CountOf(elements) == 0) {
    bool has_results = false;
    for (const Operand& result : sweep.results) has_results |= result.exists();
    if (!has_results || CountOf(sets) == 0) return Access::MakeOperation({});
    return Invalid("x is ", absl::StrJoin(elements, "x"),
                   ", which leaves nothing to reduce");
  }
  for (size_t i = 0; i < elements.size(); ++i) {
    if (i >= sets.size() || sets[i] == 1) {
      sweep.lengths[i] = elements[i];
      continue;
    }
    sweep.set_lengths[i] = sets[i];
    sweep.ForEachOperand([&](Operand& operand) {
      operand.set_strides[i] = std::exchange(operand.strides[i], 0);
    });
  }
  return Access::MakeOperation(internal::Simplified(sweep));
}

Constants ConstantsOf(const ActivationFunction& function) {
  return {.mode = static_cast<int32_t>(function.activation),
          .a = function.a,
          .b = function.b,
          .g = function.g};
}

// A sweep with no tensors yet.
absl::StatusOr<Sweep> SweepOf(const Reduction& reduction, float count) {
  const auto sum = [](internal::SumMode mode, float divisor) {
    return Sweep{SweepFormula::kSum, {.mode = mode, .a = divisor}};
  };
  const auto extreme = [&](internal::ExtremeMode mode) {
    return Sweep{SweepFormula::kExtreme,
                 {.mode = mode, .flag = reduction.skips_nan ? 1 : 0}};
  };
  switch (reduction.kind) {
    case Reduction::kSum:
      return sum(internal::kOfValues, 1);
    case Reduction::kMean:
      return sum(internal::kOfValues, count);
    case Reduction::kNorm1:
      return sum(internal::kOfMagnitudes, 1);
    case Reduction::kNorm2:
      return sum(internal::kOfSquares, 1);
    case Reduction::kProduct:
      return Sweep{SweepFormula::kProduct};
    case Reduction::kMin:
      return extreme(internal::kLeast);
    case Reduction::kMax:
      return extreme(internal::kGreatest);
    case Reduction::kMaxMagnitude:
      return extreme(internal::kGreatestMagnitude);
  }
  return Invalid("kind is ", static_cast<int>(reduction.kind),
                 ", which is not a Reduction's");
}

// The tensors of a batch normalisation.
struct BatchNormTensors : TensorList {
  BatchNormTensors(const BatchNorm& norm, const InputTensor& x)
      : elements{"x", x.lengths},
        sets{"the shape of x's statistics", x.lengths},
        constants{.a = norm.epsilon} {
    Update(internal::CheckLengths(elements, 2));
    if (!(norm.epsilon >= 0)) {
      Update(Invalid("epsilon is ", norm.epsilon, "; it must be at least 0"));
    }
    for (size_t i = 0; i < x.lengths.size(); ++i) {
      if (i == 0 || (i > 1 && !norm.per_activation)) sets.lengths[i] = 1;
    }
    scale = Read("scale", norm.scale, sets, kSqueezed | kOptional);
    scale.if_absent = 1;
  }

  absl::StatusOr<Operation> With(const Sweep& sweep) const {
    return MakeSweep(sweep, *this, elements.lengths, sets.lengths);
  }

  Frame elements;
  Frame sets;
  Constants constants;
  Operand scale;
};

// `lengths`, with 1 in the dimensions that the softmax sums over.
Dims SetsOf(const Softmax& softmax, Dims lengths, TensorList& tensors) {
  for (const int64_t dimension : softmax.dimensions) {
    if (dimension >= 0 && std::cmp_less(dimension, lengths.size())) {
      lengths[dimension] = 1;
    } else {
      tensors.Update(Invalid("dimensions has ", dimension,
                             ", but the tensors have only ", lengths.size()));
    }
  }
  return lengths;
}

}  // namespace

absl::StatusOr<Operation> Operation::Fill(float value, const OutputTensor& y) {
  TensorList tensors;
  return MakeSweep({.formula = SweepFormula::kFill,
                    .constants = {.a = value},
                    .output = tensors.Write("y", y, {"y", y.lengths})},
                   tensors, y.lengths);
}

absl::StatusOr<Operation> Operation::Copy(const InputTensor& x,
                                          const OutputTensor& y) {
  return Activate({}, x, y);
}

absl::StatusOr<Operation> Operation::Combine(const Combination& combination,
                                             const InputTensor& a,
                                             const InputTensor& b,
                                             const OutputTensor& y) {
  static_assert(int{Combination::kMax} == int{internal::kGreater});
  if (combination.kind > Combination::kMax) {
    return Invalid("kind is ", static_cast<int>(combination.kind),
                   ", which is not a Combination's");
  }
  const Frame frame = {"y", y.lengths};
  TensorList tensors;
  return MakeSweep({.formula = SweepFormula::kCombine,
                    .constants = {.mode = combination.kind,
                                  .a = combination.a_scale,
                                  .b = combination.b_scale},
                    .inputs = {tensors.Read("a", a, frame, kMayRepeat),
                               tensors.Read("b", b, frame, kMayRepeat)},
                    .output = tensors.Write("y", y, frame)},
                   tensors, y.lengths);
}

absl::StatusOr<Operation> Operation::Activate(
    const ActivationFunction& function, const InputTensor& x,
    const OutputTensor& y) {
  const Frame frame = {"y", y.lengths};
  TensorList tensors;
  tensors.Update(internal::CheckActivation(function.activation));
  return MakeSweep({.formula = SweepFormula::kActivate,
                    .constants = ConstantsOf(function),
                    .inputs = {tensors.Read("x", x, frame)},
                    .output = tensors.Write("y", y, frame)},
                   tensors, y.lengths);
}

absl::StatusOr<Operation> Operation::ActivateBackward(
    const ActivationFunction& function, const InputTensor& x,
    const InputTensor& y, const InputTensor& dy, const OutputTensor& dx) {
  const auto activation = static_cast<kernels::Activation>(function.activation);
  const Frame frame = {"dx", dx.lengths};
  TensorList tensors;
  tensors.Update(internal::CheckActivation(function.activation));
  return MakeSweep(
      {.formula = SweepFormula::kActivationGradient,
       .constants = ConstantsOf(function),
       .inputs = {tensors.Read("dy", dy, frame),
                  SlopeReadsX(activation) ? tensors.Read("x", x, frame)
                                          : Operand(),
                  SlopeReadsY(activation) ? tensors.Read("y", y, frame)
                                          : Operand()},
       .output = tensors.Write("dx", dx, frame)},
      tensors, dx.lengths);
}

absl::StatusOr<Operation> Operation::Reduce(const Reduction& reduction,
                                            const InputTensor& x,
                                            const OutputTensor& y,
                                            const OutputTensor& indexes) {
  const Frame frame = {"x", x.lengths};
  TensorList tensors;
  const Operand input = tensors.Read("x", x, frame);
  const Operand result = tensors.Write("y", y, frame, kMayRepeat);
  if (!tensors.status().ok()) return tensors.status();

  Frame sets = {"y", y.lengths};
  sets.lengths.resize(x.lengths.size(), 1);
  // Positions count through the reduced dimensions. From 2 x 3 x 4 to 1 x 3 x 1
  // their strides are {4, 0, 1}, so the element (1, c, 2) has the position 6.
  Operand positions = {.is_position = true};
  int64_t count = 1;
  for (size_t i = x.lengths.size(); i-- > 0;) {
    if (sets.lengths[i] != 1) continue;
    positions.strides[i] = count;
    count = internal::MultiplyAdd(count, x.lengths[i]);
  }
  absl::StatusOr<Sweep> sweep = SweepOf(reduction, static_cast<float>(count));
  if (!sweep.ok()) return sweep.status();
  const Operand found =
      tensors.Write("indexes", indexes, sets, kIndexes | kOptional);
  tensors.CheckRange(found, count);
  const bool is_extreme = sweep->formula == SweepFormula::kExtreme;
  if (found.exists() && !is_extreme) {
    return Invalid("only a minimum or a maximum has indexes");
  }
  if (count == 0 && !is_extreme && reduction.kind != Reduction::kMean) {
    return Fill(reduction.kind == Reduction::kProduct ? 1 : 0, y);
  }
  sweep->inputs = {input, found.exists() ? positions : Operand()};
  sweep->results = {result, found};
  return MakeSweep(*sweep, tensors, x.lengths, sets.lengths);
}

absl::StatusOr<Operation> Operation::BatchNormInference(
    const BatchNorm& norm, const InputTensor& mean, const InputTensor& variance,
    const InputTensor& x, const OutputTensor& y) {
  BatchNormTensors t(norm, x);
  return t.With(
      {.formula = SweepFormula::kNormalize,
       .constants = t.constants,
       .inputs = {t.Read("x", x, t.elements)},
       .output = t.Write("y", y, t.elements),
       .parameters = {t.scale,
                      t.Read("bias", norm.bias, t.sets, kSqueezed | kOptional),
                      t.Read("mean", mean, t.sets, kSqueezed),
                      t.Read("variance", variance, t.sets, kSqueezed)}});
}

absl::StatusOr<Operation> Operation::BatchNormTraining(
    const BatchNorm& norm, const InputTensor& x, const OutputTensor& y,
    const BatchStatistics& statistics) {
  constexpr internal::Rules kRules = kSqueezed | kOptional;
  BatchNormTensors t(norm, x);
  const auto& [mean, deviation, running_mean, running_variance] = statistics;
  return t.With(
      {.formula = SweepFormula::kBatchNorm,
       .constants = t.constants,
       .inputs = {t.Read("x", x, t.elements)},
       .output = t.Write("y", y, t.elements),
       .parameters = {t.scale, t.Read("bias", norm.bias, t.sets, kRules)},
       .results = {
           t.Write("mean", mean, t.sets, kRules),
           t.Write("inverse_deviation", deviation, t.sets, kRules),
           t.Write("running_mean", running_mean, t.sets, kRules),
           t.Write("running_variance", running_variance, t.sets, kRules)}});
}

absl::StatusOr<Operation> Operation::BatchNormBackward(
    const BatchNorm& norm, const SavedStatistics& saved, const InputTensor& x,
    const InputTensor& dy, const OutputTensor& dx, const OutputTensor& dscale,
    const OutputTensor& dbias) {
  BatchNormTensors t(norm, x);
  Sweep sweep = {
      .formula = SweepFormula::kBatchNormGradientAfresh,
      .constants = t.constants,
      .inputs = {t.Read("x", x, t.elements), t.Read("dy", dy, t.elements)},
      .output = t.Write("dx", dx, t.elements, kOptional),
      .parameters = {t.scale},
      .results = {t.Write("dscale", dscale, t.sets, kSqueezed | kOptional),
                  t.Write("dbias", dbias, t.sets, kSqueezed | kOptional)}};
  if (saved.are_constant || !internal::IsAbsent(saved.mean) ||
      !internal::IsAbsent(saved.inverse_deviation)) {
    sweep.formula = SweepFormula::kBatchNormGradient;
    sweep.constants.flag = saved.are_constant ? 1 : 0;
    sweep.parameters[1] = t.Read("mean", saved.mean, t.sets, kSqueezed);
    sweep.parameters[2] =
        t.Read("inverse_deviation", saved.inverse_deviation, t.sets, kSqueezed);
  }
  return t.With(sweep);
}

absl::StatusOr<Operation> Operation::SoftmaxForward(const Softmax& softmax,
                                                    const InputTensor& x,
                                                    const OutputTensor& y) {
  const Frame frame = {"x", x.lengths};
  TensorList tensors;
  const Sweep sweep = {.formula = SweepFormula::kSoftmax,
                       .constants = {.flag = softmax.is_log ? 1 : 0},
                       .inputs = {tensors.Read("x", x, frame)},
                       .output = tensors.Write("y", y, frame)};
  return MakeSweep(sweep, tensors, x.lengths,
                   SetsOf(softmax, x.lengths, tensors));
}

absl::StatusOr<Operation> Operation::SoftmaxBackward(const Softmax& softmax,
                                                     const InputTensor& y,
                                                     const InputTensor& dy,
                                                     const OutputTensor& dx) {
  const Frame frame = {"y", y.lengths};
  TensorList tensors;
  const Sweep sweep = {
      .formula = SweepFormula::kSoftmaxGradient,
      .constants = {.flag = softmax.is_log ? 1 : 0},
      .inputs = {tensors.Read("y", y, frame), tensors.Read("dy", dy, frame)},
      .output = tensors.Write("dx", dx, frame)};
  return MakeSweep(sweep, tensors, y.lengths,
                   SetsOf(softmax, y.lengths, tensors));
}

}  // namespace kiln
