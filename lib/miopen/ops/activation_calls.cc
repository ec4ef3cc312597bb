// Activations on their own, and their descriptor.

#include "absl/status/status.h"
#include "kiln/extensions.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

namespace api = kiln::c_api;

miopenStatus_t miopenCreateActivationDescriptor(
    miopenActivationDescriptor_t* activation) {
  return KILN_CALL(activation).Do([&] {
    *activation = new miopenActivationDescriptor;
  });
}

miopenStatus_t miopenDestroyActivationDescriptor(
    miopenActivationDescriptor_t activation) {
  delete activation;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetActivationDescriptor(
    miopenActivationDescriptor_t activation, miopenActivationMode_t mode,
    double a, double b, double g) {
  return KILN_CALL(activation).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("mode", mode, 0, miopenActivationCLAMP));
    *activation = {mode, a, b, g};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetActivationDescriptor(
    miopenActivationDescriptor_t activation, miopenActivationMode_t* mode,
    double* a, double* b, double* g) {
  return KILN_CALL(activation, mode, a, b, g).Do([&] {
    *mode = activation->mode;
    *a = activation->a;
    *b = activation->b;
    *g = activation->g;
  });
}

miopenStatus_t kilnSetActivation(miopenActivationDescriptor_t activation,
                                 kilnActivation_t mode) {
  return KILN_CALL(activation).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween("mode", mode, kilnActivationSILU,
                                           kilnActivationHARDSIGMOID));
    *activation = {static_cast<miopenActivationMode_t>(mode)};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenActivationForward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation,
    const void* alpha, miopenTensorDescriptor_t x_desc, const void* x,
    const void* beta, miopenTensorDescriptor_t y_desc, void* y) {
  return KILN_CALL(handle, activation, alpha, x_desc, x, beta, y_desc, y)
      .Do([&] {
        api::Tensors t;
        const kiln::OutputTensor output =
            t.Output("y", y_desc, y, api::Scalar(alpha), api::Scalar(beta));
        return t.Run(*handle, kiln::Operation::Activate(
                                  activation->ToFunction(),
                                  t.Paired("x", x_desc, x, *y_desc), output));
      });
}

miopenStatus_t miopenActivationBackward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation,
    const void* alpha, miopenTensorDescriptor_t y_desc, const void* y,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x, const void* beta,
    miopenTensorDescriptor_t dx_desc, void* dx) {
  return KILN_CALL(handle, activation, alpha, dy_desc, dy, beta, dx_desc, dx)
      .Do([&] {
        api::Tensors t;
        const kiln::OutputTensor output =
            t.Output("dx", dx_desc, dx, api::Scalar(alpha), api::Scalar(beta));
        return t.Run(
            *handle,
            kiln::Operation::ActivateBackward(
                activation->ToFunction(), t.Paired("x", x_desc, x, *dx_desc),
                t.Paired("y", y_desc, y, *dx_desc),
                t.Paired("dy", dy_desc, dy, *dx_desc), output));
      });
}
