#include "lib/miopen/ops/tensors.h"

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"

namespace kiln::c_api {

OutputTensor Tensors::Output(std::string_view name,
                             const miopenTensorDescriptor* descriptor,
                             void* data, float alpha, float beta) {
  if (data == nullptr) return {};
  const absl::StatusOr<DataType> type =
      descriptor != nullptr
          ? descriptor->KilnType(name)
          : BadParameter("the descriptor of ", name, " is null");
  status_.Update(type.status());
  if (!type.ok()) return {};
  const auto strides = descriptor->strides.begin();
  return {data,  LengthsOf(*descriptor),
          *type, Dims(strides, strides + descriptor->rank),
          alpha, beta};
}

InputTensor Tensors::Input(std::string_view name,
                           const miopenTensorDescriptor* descriptor,
                           const void* data) {
  return Output(name, descriptor, const_cast<void*>(data));
}

InputTensor Tensors::Paired(std::string_view name,
                            const miopenTensorDescriptor* descriptor,
                            const void* data,
                            const miopenTensorDescriptor& output) {
  InputTensor input = Input(name, descriptor, data);
  if (input.data == nullptr || output.rank == 0) return input;
  if (descriptor->type != output.type) {
    status_.Update(BadParameter(name, " and the output differ in type"));
  }
  // With equal lengths, the strides say which elements are pairs.
  if (descriptor->lengths != output.lengths &&
      descriptor->ElementCount() == output.ElementCount() &&
      descriptor->IsPacked() && output.IsPacked()) {
    input.lengths = LengthsOf(output);
    input.layout = PackedLike(output);
  }
  return input;
}

absl::Status Tensors::Check(const absl::StatusOr<Operation>& operation) const {
  return status_.ok() ? operation.status() : status_;
}

absl::Status Tensors::Run(miopenHandle& handle,
                          const absl::StatusOr<Operation>& operation) const {
  KILN_RETURN_IF_ERROR(Check(operation));
  return handle.Run(*operation, Workspace());
}

Dims LengthsOf(const miopenTensorDescriptor& tensor) {
  return {tensor.lengths.begin(), tensor.lengths.begin() + tensor.rank};
}

Dims PackedLike(const miopenTensorDescriptor& tensor, int64_t unit) {
  Dims strides(tensor.rank, unit);
  for (int64_t i = 0; i < tensor.rank; ++i) {
    for (int64_t j = 0; j < tensor.rank; ++j) {
      // Of equal strides, the later dimension counts as the faster.
      if (std::pair(tensor.strides[j], -j) < std::pair(tensor.strides[i], -i)) {
        strides[i] *= tensor.lengths[j];
      }
    }
  }
  return strides;
}

}  // namespace kiln::c_api
