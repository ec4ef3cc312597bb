// The binding's batch normalisation.

#include <cstdint>

#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/pytorch/binding.h"

namespace kiln::pytorch {
namespace {

// One value for each channel, or with a null `data` no tensor.
OutputTensor List(const NormDescription& norm, int64_t type, const void* data,
                  float alpha = 1, float beta = 0) {
  if (data == nullptr) return {};
  return {.data = const_cast<void*>(data),
          .lengths = {norm.x.lengths[1]},
          .type = static_cast<DataType>(type),
          .alpha = alpha,
          .beta = beta};
}

}  // namespace

const char* kilnTorchBatchNorm(const NormDescription* norm, const void* x,
                               const void* scale, const void* bias,
                               void* running_mean, void* running_variance,
                               void* y, void* mean, void* inverse_deviation,
                               double momentum, double epsilon, void* workspace,
                               client::Backend::Stream stream) {
  const int64_t type = norm->parameter_type;
  const BatchNorm affine = {List(*norm, type, scale), List(*norm, type, bias),
                            static_cast<float>(epsilon)};
  const auto running = [&](void* data) {
    return List(*norm, type, data, static_cast<float>(momentum),
                static_cast<float>(1 - momentum));
  };
  return RunOperation(workspace, stream, [&] {
    if (mean == nullptr) {
      return Operation::BatchNormInference(affine, running(running_mean),
                                           running(running_variance),
                                           norm->x.At(x), norm->result.At(y));
    }
    return Operation::BatchNormTraining(
        affine, norm->x.At(x), norm->result.At(y),
        {List(*norm, norm->saved_type, mean),
         List(*norm, norm->saved_type, inverse_deviation),
         running(running_mean), running(running_variance)});
  });
}

const char* kilnTorchBatchNormBackward(
    const NormDescription* norm, const void* x, const void* dy,
    const void* scale, const float* mean, const float* inverse_deviation,
    bool are_constant, double epsilon, void* dx, void* dscale, void* dbias,
    void* workspace, client::Backend::Stream stream) {
  const int64_t type = norm->parameter_type;
  constexpr auto kFp32 = static_cast<int64_t>(DataType::kFp32);
  return RunOperation(workspace, stream, [&] {
    return Operation::BatchNormBackward(
        {.scale = List(*norm, type, scale),
         .epsilon = static_cast<float>(epsilon)},
        {List(*norm, kFp32, mean), List(*norm, kFp32, inverse_deviation),
         are_constant},
        norm->x.At(x), norm->dy.At(dy), norm->result.At(dx),
        List(*norm, type, dscale), List(*norm, type, dbias));
  });
}

}  // namespace kiln::pytorch
