#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

namespace {

namespace api = kiln::c_api;

absl::StatusOr<kiln::Softmax> SoftmaxOf(miopenSoftmaxAlgorithm_t algorithm,
                                        miopenSoftmaxMode_t mode,
                                        int64_t rank) {
  KILN_RETURN_IF_ERROR(
      api::CheckBetween("algorithm", algorithm, 0, MIOPEN_SOFTMAX_LOG));
  KILN_RETURN_IF_ERROR(
      api::CheckBetween("mode", mode, 0, MIOPEN_SOFTMAX_MODE_CHANNEL));
  kiln::Softmax softmax = {.is_log = algorithm == MIOPEN_SOFTMAX_LOG};
  for (int64_t i = 2; i < rank && mode == MIOPEN_SOFTMAX_MODE_INSTANCE; ++i) {
    softmax.dimensions.push_back(i);
  }
  return softmax;
}

}  // namespace

miopenStatus_t miopenSoftmaxForward_V2(miopenHandle_t handle, const void* alpha,
                                       miopenTensorDescriptor_t x_desc,
                                       const void* x, const void* beta,
                                       miopenTensorDescriptor_t y_desc, void* y,
                                       miopenSoftmaxAlgorithm_t algorithm,
                                       miopenSoftmaxMode_t mode) {
  return KILN_CALL(handle, alpha, x_desc, x, beta, y_desc, y).Do([&] {
    const auto softmax = SoftmaxOf(algorithm, mode, x_desc->rank);
    if (!softmax.ok()) return softmax.status();
    api::Tensors t;
    return t.Run(*handle, kiln::Operation::SoftmaxForward(
                              *softmax, t.Input("x", x_desc, x),
                              t.Output("y", y_desc, y, api::Scalar(alpha),
                                       api::Scalar(beta))));
  });
}

miopenStatus_t miopenSoftmaxBackward_V2(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t y_desc,
    const void* y, miopenTensorDescriptor_t dy_desc, const void* dy,
    const void* beta, miopenTensorDescriptor_t dx_desc, void* dx,
    miopenSoftmaxAlgorithm_t algorithm, miopenSoftmaxMode_t mode) {
  return KILN_CALL(handle, alpha, y_desc, y, dy_desc, dy, beta, dx_desc, dx)
      .Do([&] {
        const auto softmax = SoftmaxOf(algorithm, mode, y_desc->rank);
        if (!softmax.ok()) return softmax.status();
        api::Tensors t;
        return t.Run(
            *handle,
            kiln::Operation::SoftmaxBackward(
                *softmax, t.Input("y", y_desc, y), t.Input("dy", dy_desc, dy),
                t.Output("dx", dx_desc, dx, api::Scalar(alpha),
                         api::Scalar(beta))));
      });
}

miopenStatus_t miopenSoftmaxForward(miopenHandle_t handle, const void* alpha,
                                    miopenTensorDescriptor_t x_desc,
                                    const void* x, const void* beta,
                                    miopenTensorDescriptor_t y_desc, void* y) {
  return miopenSoftmaxForward_V2(handle, alpha, x_desc, x, beta, y_desc, y,
                                 MIOPEN_SOFTMAX_ACCURATE,
                                 MIOPEN_SOFTMAX_MODE_CHANNEL);
}

miopenStatus_t miopenSoftmaxBackward(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t y_desc,
    const void* y, miopenTensorDescriptor_t dy_desc, const void* dy,
    const void* beta, miopenTensorDescriptor_t dx_desc, void* dx) {
  return miopenSoftmaxBackward_V2(handle, alpha, y_desc, y, dy_desc, dy, beta,
                                  dx_desc, dx, MIOPEN_SOFTMAX_ACCURATE,
                                  MIOPEN_SOFTMAX_MODE_CHANNEL);
}
