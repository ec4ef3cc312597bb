// From MIOpen's descriptors and pointers to the tensors of an Operation.

#ifndef KILN_LIB_MIOPEN_OPS_TENSORS_H_
#define KILN_LIB_MIOPEN_OPS_TENSORS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/handle.h"

namespace kiln::c_api {

// The tensors of one call. A descriptor that is null or not set, or whose type
// Kiln lacks, is an error that Run reports. `name` is for that.
class Tensors {
 public:
  // With a null `data`, the tensor is left out, whatever the descriptor.
  OutputTensor Output(std::string_view name,
                      const miopenTensorDescriptor* descriptor, void* data,
                      float alpha = 1, float beta = 0);
  InputTensor Input(std::string_view name,
                    const miopenTensorDescriptor* descriptor, const void* data);

  // An input of an element-wise operation, which must have the output's type.
  // As in MIOpen, their lengths may differ if both are packed and have as many
  // elements, such as 2x12 and 2x3x4. Their elements are then paired in the
  // order of memory.
  InputTensor Paired(std::string_view name,
                     const miopenTensorDescriptor* descriptor, const void* data,
                     const miopenTensorDescriptor& output);

  // The first error of the tensors, or else the operation's.
  absl::Status Check(const absl::StatusOr<Operation>& operation) const;
  absl::Status Run(miopenHandle& handle,
                   const absl::StatusOr<Operation>& operation) const;

 private:
  absl::Status status_;
};

Dims LengthsOf(const miopenTensorDescriptor& tensor);

// Strides with no gaps and the same order in memory as the tensor's, of which
// the least is `unit`.
Dims PackedLike(const miopenTensorDescriptor& tensor, int64_t unit = 1);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_OPS_TENSORS_H_
