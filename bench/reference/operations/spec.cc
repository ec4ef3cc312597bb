#include "bench/reference/operations/spec.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/operation.h"

namespace kiln::reference {
namespace {

using enum OperationKind;

// For a pooling that is not valid it gives any lengths, so that Operation can
// name the fault.
Dims PooledLengths(const Pooling& pooling, Dims lengths) {
  const Dims& pad_end = pooling.pad_end.empty() ? pooling.pad : pooling.pad_end;
  for (size_t axis = 0; 2 + axis < lengths.size(); ++axis) {
    int64_t& length = lengths[2 + axis];
    const __int128_t room = __int128_t{length} + OnAxis(pooling.pad, axis) +
                            OnAxis(pad_end, axis) -
                            OnAxis(pooling.window, axis);
    const int64_t stride = std::max<int64_t>(OnAxis(pooling.stride, axis), 1);
    if (length > 0) {
      length = static_cast<int64_t>(room > 0 ? room / stride + 1 : 1);
    }
  }
  return lengths;
}

}  // namespace

std::string_view NameOf(OperationKind kind) {
  constexpr std::string_view kNames[] = {"Fill",
                                         "Combine",
                                         "Activate",
                                         "ActivateBackward",
                                         "Reduce",
                                         "Pool",
                                         "PoolBackward",
                                         "LocalResponseNorm",
                                         "BatchNormInference",
                                         "BatchNormTraining",
                                         "BatchNormBackward",
                                         "SoftmaxForward",
                                         "SoftmaxBackward"};
  static_assert(std::size(kNames) == kOperationKindCount);
  return kNames[static_cast<size_t>(kind)];
}

OperationSpec& OperationSpec::AddTensors(const OutputTensor& x) {
  OutputTensor y = x;
  if (kind == kPool || kind == kPoolBackward) {
    y.lengths = PooledLengths(pooling, x.lengths);
  }
  for (const int64_t dimension : reduced) y.lengths[dimension] = 1;
  const OutputTensor indexes = {nullptr, y.lengths, DataType::kInt32, y.layout};
  OutputTensor statistic = {nullptr, x.lengths, DataType::kFp32, x.layout};
  for (size_t i = 0; i < x.lengths.size(); ++i) {
    if (i == 0 || (i > 1 && !norm.per_activation)) statistic.lengths[i] = 1;
  }
  const auto add_statistics = [&](auto& tensors,
                                  std::initializer_list<const char*> names) {
    for (const char* name : names) tensors[name] = statistic;
  };

  inputs = {{"x", x}};
  outputs = {{"y", y}};
  switch (kind) {
    case kActivate:
    case kLocalResponseNorm:
    case kSoftmaxForward:
      break;
    case kFill:
      inputs = {};
      break;
    case kCombine:
      inputs = {{"a", x}, {"b", x}};
      break;
    case kActivateBackward:
      inputs = {{"x", x}, {"y", y}, {"dy", y}};
      outputs = {{"dx", x}};
      break;
    case kReduce:
      if (reduction.kind >= Reduction::kMin &&
          reduction.kind <= Reduction::kMaxMagnitude) {
        outputs["indexes"] = indexes;
      }
      break;
    case kPool:
      if (pooling.kind == Pooling::kMax) outputs["indexes"] = indexes;
      break;
    case kPoolBackward:
      inputs = {{"dy", y}};
      if (pooling.kind == Pooling::kMax) inputs["indexes"] = indexes;
      outputs = {{"dx", x}};
      break;
    case kBatchNormInference:
      add_statistics(inputs, {"scale", "bias", "mean", "variance"});
      break;
    case kBatchNormTraining:
      add_statistics(inputs, {"scale", "bias"});
      add_statistics(outputs, {"mean", "inverse_deviation"});
      statistic.alpha = 0.1F;
      statistic.beta = 0.9F;
      add_statistics(outputs, {"running_mean", "running_variance"});
      break;
    case kBatchNormBackward:
      inputs["dy"] = y;
      add_statistics(inputs, {"scale", "mean", "inverse_deviation"});
      outputs = {{"dx", x}};
      add_statistics(outputs, {"dscale", "dbias"});
      break;
    case kSoftmaxBackward:
      inputs = {{"y", y}, {"dy", y}};
      outputs = {{"dx", x}};
      break;
  }
  return *this;
}

absl::StatusOr<Operation> OperationSpec::At(
    absl::FunctionRef<void*(const std::string&)> address) const {
  const auto t = [&](const std::string& name) -> OutputTensor {
    const auto& tensors = inputs.contains(name) ? inputs : outputs;
    if (!tensors.contains(name)) return {};
    OutputTensor tensor = tensors.at(name);
    tensor.data = address(name);
    return tensor;
  };
  const BatchNorm affine = {t("scale"), t("bias"), norm.epsilon,
                            norm.per_activation};
  switch (kind) {
    case kFill:
      return Operation::Fill(value, t("y"));
    case kCombine:
      return Operation::Combine(combination, t("a"), t("b"), t("y"));
    case kActivate:
      return Operation::Activate(function, t("x"), t("y"));
    case kActivateBackward:
      return Operation::ActivateBackward(function, t("x"), t("y"), t("dy"),
                                         t("dx"));
    case kReduce:
      return Operation::Reduce(reduction, t("x"), t("y"), t("indexes"));
    case kPool:
      return Operation::Pool(pooling, t("x"), t("y"), t("indexes"));
    case kPoolBackward:
      return Operation::PoolBackward(pooling, t("dy"), t("dx"), t("indexes"));
    case kLocalResponseNorm:
      return Operation::LocalResponseNorm(response, t("x"), t("y"));
    case kBatchNormInference:
      return Operation::BatchNormInference(affine, t("mean"), t("variance"),
                                           t("x"), t("y"));
    case kBatchNormTraining:
      return Operation::BatchNormTraining(
          affine, t("x"), t("y"),
          {t("mean"), t("inverse_deviation"), t("running_mean"),
           t("running_variance")});
    case kBatchNormBackward:
      return Operation::BatchNormBackward(
          affine, {t("mean"), t("inverse_deviation"), statistics_are_constant},
          t("x"), t("dy"), t("dx"), t("dscale"), t("dbias"));
    case kSoftmaxForward:
      return Operation::SoftmaxForward(softmax, t("x"), t("y"));
    case kSoftmaxBackward:
      return Operation::SoftmaxBackward(softmax, t("y"), t("dy"), t("dx"));
  }
  return absl::InternalError("there is no such kind");
}

absl::Status OperationSpec::Check() const {
  uintptr_t address = 0;
  const auto far_from_the_last = [&](const std::string& /*name*/) {
    address += uintptr_t{1} << 56;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<void*>(address);
  };
  return At(far_from_the_last).status();
}

std::string OperationSpec::ToString() const {
  std::string text(NameOf(kind));
  for (const auto* tensors : {&inputs, &outputs}) {
    for (const auto& [name, tensor] : *tensors) {
      absl::StrAppend(&text, ", ", name, " ", internal::Name(tensor.type), " ",
                      absl::StrJoin(tensor.lengths, "x"));
      if (const Dims* strides = std::get_if<Dims>(&tensor.layout)) {
        absl::StrAppend(&text, " by ", absl::StrJoin(*strides, "x"));
      } else if (tensor.layout == Layout(Packed::kChannelsLast)) {
        text += " channels-last";
      }
    }
  }
  return overwritten.empty() ? text : text + ", over " + overwritten;
}

}  // namespace kiln::reference
