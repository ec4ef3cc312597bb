// An Operation as a test, the driver or a benchmark describes it: everything
// but its tensors' addresses.

#ifndef KILN_BENCH_REFERENCE_OPERATIONS_SPEC_H_
#define KILN_BENCH_REFERENCE_OPERATIONS_SPEC_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/operation.h"

namespace kiln::reference {

// One for each of Operation's functions. Copy is a kActivate.
enum class OperationKind : uint8_t {
  kFill,
  kCombine,
  kActivate,
  kActivateBackward,
  kReduce,
  kPool,
  kPoolBackward,
  kLocalResponseNorm,
  kBatchNormInference,
  kBatchNormTraining,
  kBatchNormBackward,
  kSoftmaxForward,
  kSoftmaxBackward,
};
inline constexpr int kOperationKindCount =
    static_cast<int>(OperationKind::kSoftmaxBackward) + 1;

// The function's name, such as "PoolBackward".
std::string_view NameOf(OperationKind kind);

struct OperationSpec {
  // Lists every tensor that the kind can have, with the type and the layout of
  // `x`, which must be packed. Statistics are fp32 and indexes int32. A caller
  // may then change any of them, or erase an optional one.
  OperationSpec& AddTensors(const OutputTensor& x);

  // `address` gives that of a tensor, by name.
  absl::StatusOr<Operation> At(
      absl::FunctionRef<void*(const std::string&)> address) const;

  // The error that At would give with any good addresses.
  absl::Status Check() const;

  // The kind and the tensors, for messages.
  std::string ToString() const;

  OperationKind kind;

  // Each kind reads its own of these.
  float value = 0;
  Combination combination = {};
  ActivationFunction function = {};
  Reduction reduction = {};
  Dims reduced =
      {};  // The dimensions that AddTensors gives y a length of 1 in.
  Pooling pooling = {};
  LocalResponse response = {};
  BatchNorm norm = {};  // With no tensors.
  bool statistics_are_constant = false;
  Softmax softmax = {};

  // By the names of the function's parameters, and with no data.
  std::map<std::string, OutputTensor> inputs = {};
  std::map<std::string, OutputTensor> outputs = {};
  // If not empty, the input whose memory y or dx takes.
  std::string overwritten = {};

  // The elements of x lie within `spread` of `mean`. Those of other tensors lie
  // in [-1, 1].
  double mean = 0;
  double spread = 1;
};

// One of a list's values for each spatial axis, or its one value for all. A
// list that is too short, which Operation refuses, gives 1.
inline int64_t OnAxis(const Dims& values, size_t axis) {
  if (values.size() == 1) return values[0];
  return axis < values.size() ? values[axis] : 1;
}

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERATIONS_SPEC_H_
