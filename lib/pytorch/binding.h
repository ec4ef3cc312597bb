// What the Python package kiln_torch calls, through ctypes. It is not public:
// kiln_torch/_native.py repeats these declarations, and the two ship together.
//
// It knows nothing of PyTorch's tensors. Python passes their sizes and
// addresses, and allocates the outputs and the workspace.

#ifndef KILN_LIB_PYTORCH_BINDING_H_
#define KILN_LIB_PYTORCH_BINDING_H_

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kiln/operation.h"
#include "lib/client/backend.h"

namespace kiln::pytorch {

struct TensorDescription {
  // With a null `data`, it is no tensor.
  OutputTensor At(const void* data) const;

  int64_t type;  // A DataType.
  int64_t rank;  // From 2 to 5.
  int64_t lengths[5];
  int64_t strides[5];
};

// One direction of a layer, and the policy for it.
struct PassDescription {
  int64_t direction;  // A Direction.
  TensorDescription x;
  TensorDescription w;
  TensorDescription y;
  int64_t stride[3];
  int64_t pad[3];
  int64_t dilation[3];
  int64_t output_pad[3];
  int64_t transposed;
  int64_t groups;

  int64_t winograd;  // A Winograd.
  int64_t batch_invariant;
  uint64_t workspace_limit;
  const char* target;  // Or null. A GPU's has no effect on the CPU, nor the
                       // reverse.
};

// A batch normalisation. Its parameters and statistics are packed lists.
struct NormDescription {
  TensorDescription x;
  TensorDescription dy;
  TensorDescription result;  // y or dx.
  int64_t parameter_type;    // Also that of the running statistics.
  int64_t saved_type;
};

struct Pass;

// What Python needs to know of a pass that has been planned.
struct PassInfo {
  Pass* pass;
  uint64_t workspace_size;
  // For a forward pass on the CPU; otherwise 0.
  uint64_t prepared_size;
  uint64_t packing;  // Passes with the same one can share prepared weights.
};

// The back end for the calling thread. A library links one of the two
// definitions, in on_cpu.cc and on_hip.cc.
absl::StatusOr<std::shared_ptr<client::Backend>> CurrentBackend();

// Makes an operation and runs it, and returns as the functions below do.
// `workspace` is null, or has HipContext::kOperationWorkspace bytes.
const char* RunOperation(void* workspace, client::Backend::Stream stream,
                         absl::FunctionRef<absl::StatusOr<Operation>()> make);

// NOLINTBEGIN(readability-identifier-naming): only such names are exported.
extern "C" {

// Each of these returns null, or the text of its error. That lasts until the
// thread's next error.

// Opens the back end, which on a GPU loads the kernels, and checks `target`.
const char* kilnTorchOpen(const char* target);

const char* kilnTorchPlan(const PassDescription* description, PassInfo* info);

// The inputs are in the order of Buffers' functions. If `prepared_size` is not
// 0, `second` has prepared weights.
const char* kilnTorchRun(const Pass* pass, const void* first,
                         const void* second, uint64_t prepared_size,
                         const void* bias, void* output, void* workspace,
                         client::Backend::Stream stream);

const char* kilnTorchPrepare(const Pass* pass, const void* w, void* prepared,
                             uint64_t prepared_size);

const char* kilnTorchBiasGradient(const TensorDescription* description,
                                  const void* dy, void* db, void* workspace,
                                  client::Backend::Stream stream);

// It trains unless `mean` is null. Any list may be null, as Operation allows.
const char* kilnTorchBatchNorm(const NormDescription* norm, const void* x,
                               const void* scale, const void* bias,
                               void* running_mean, void* running_variance,
                               void* y, void* mean, void* inverse_deviation,
                               double momentum, double epsilon, void* workspace,
                               client::Backend::Stream stream);

const char* kilnTorchBatchNormBackward(
    const NormDescription* norm, const void* x, const void* dy,
    const void* scale, const float* mean, const float* inverse_deviation,
    bool are_constant, double epsilon, void* dx, void* dscale, void* dbias,
    void* workspace, client::Backend::Stream stream);

// Sets `command` to the driver's command. It lasts until the thread's next one.
const char* kilnTorchCommand(const Pass* pass, const char** command);

void kilnTorchDelete(Pass* pass);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace kiln::pytorch

#endif  // KILN_LIB_PYTORCH_BINDING_H_
