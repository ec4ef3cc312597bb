#include <cstdint>

#include "absl/status/status.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

namespace {

namespace api = kiln::c_api;
using kiln::Operation;

absl::Status CheckMode(miopenBatchNormMode_t mode) {
  return api::CheckBetween("mode", mode, 0, miopenBNSpatial);
}

kiln::BatchNorm NormOf(miopenBatchNormMode_t mode, double epsilon,
                       const kiln::InputTensor& scale,
                       const kiln::InputTensor& bias = {}) {
  return {scale, bias, static_cast<float>(epsilon),
          mode == miopenBNPerActivation};
}

}  // namespace

miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t derived,
                                              miopenTensorDescriptor_t x_desc,
                                              miopenBatchNormMode_t mode) {
  return KILN_CALL(derived, x_desc).Do([&] {
    KILN_RETURN_IF_ERROR(CheckMode(mode));
    KILN_RETURN_IF_ERROR(api::CheckBetween("x's rank", x_desc->rank, 2, 5));
    miopenTensorDescriptor result = {.rank = x_desc->rank};
    int64_t count = 1;
    for (int64_t i = result.rank; i-- > 0; count *= result.lengths[i]) {
      if (i == 1 || (i > 1 && mode == miopenBNPerActivation)) {
        result.lengths[i] = x_desc->lengths[i];
      }
      result.strides[i] = count;
    }
    *derived = result;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc,
    void* scale, void* bias, void* mean, void* variance, double epsilon) {
  return KILN_CALL(handle, alpha, beta, x_desc, x, y_desc, y, scale, bias)
      .Do([&] {
        KILN_RETURN_IF_ERROR(CheckMode(mode));
        api::Tensors t;
        const kiln::InputTensor input = t.Input("x", x_desc, x);
        const kiln::OutputTensor output =
            t.Output("y", y_desc, y, api::Scalar(alpha), api::Scalar(beta));
        const kiln::BatchNorm norm =
            NormOf(mode, epsilon, t.Input("scale", scale_desc, scale),
                   t.Input("bias", bias_desc, bias));
        if (mean == nullptr || variance == nullptr) {
          return t.Run(*handle,
                       Operation::BatchNormTraining(norm, input, output));
        }
        return t.Run(*handle, Operation::BatchNormInference(
                                  norm, t.Input("mean", mean_desc, mean),
                                  t.Input("variance", variance_desc, variance),
                                  input, output));
      });
}

miopenStatus_t miopenBatchNormalizationForwardTraining_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc,
    void* scale, void* bias, double momentum, void* running_mean,
    void* running_variance, double epsilon, void* saved_mean,
    void* saved_inverse_deviation) {
  return KILN_CALL(handle, alpha, beta, x_desc, x, y_desc, y, scale, bias)
      .Do([&] {
        KILN_RETURN_IF_ERROR(CheckMode(mode));
        const auto taken = static_cast<float>(momentum);
        const auto kept = static_cast<float>(1 - momentum);
        api::Tensors t;
        return t.Run(
            *handle,
            Operation::BatchNormTraining(
                NormOf(mode, epsilon, t.Input("scale", scale_desc, scale),
                       t.Input("bias", bias_desc, bias)),
                t.Input("x", x_desc, x),
                t.Output("y", y_desc, y, api::Scalar(alpha), api::Scalar(beta)),
                {t.Output("mean", mean_desc, saved_mean),
                 t.Output("variance", variance_desc, saved_inverse_deviation),
                 t.Output("mean", mean_desc, running_mean, taken, kept),
                 t.Output("variance", variance_desc, running_variance, taken,
                          kept)}));
      });
}

miopenStatus_t miopenBatchNormalizationBackward_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void* alpha1,
    const void* beta1, const void* alpha2, const void* beta2,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t dx_desc, void* dx,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc,
    const void* scale, void* dscale, void* dbias, double epsilon,
    const void* saved_mean, const void* saved_inverse_deviation) {
  return KILN_CALL(handle, alpha1, beta1, alpha2, beta2, x_desc, x, dy_desc, dy,
                   dx_desc, dx, scale)
      .Do([&] {
        KILN_RETURN_IF_ERROR(CheckMode(mode));
        api::Tensors t;
        kiln::SavedStatistics saved;
        if (saved_mean != nullptr && saved_inverse_deviation != nullptr) {
          saved = {t.Input("mean", mean_desc, saved_mean),
                   t.Input("variance", variance_desc, saved_inverse_deviation)};
        }
        const auto gradient = [&](const char* name, void* data) {
          return t.Output(name, bias_desc, data, api::Scalar(alpha2),
                          api::Scalar(beta2));
        };
        return t.Run(
            *handle,
            Operation::BatchNormBackward(
                NormOf(mode, epsilon, t.Input("scale", scale_desc, scale)),
                saved, t.Input("x", x_desc, x), t.Input("dy", dy_desc, dy),
                t.Output("dx", dx_desc, dx, api::Scalar(alpha1),
                         api::Scalar(beta1)),
                gradient("dscale", dscale), gradient("dbias", dbias)));
      });
}

miopenStatus_t miopenBatchNormalizationForwardInference(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y, miopenTensorDescriptor_t derived,
    void* scale, void* bias, void* mean, void* variance, double epsilon) {
  return miopenBatchNormalizationForwardInference_V2(
      handle, mode, alpha, beta, x_desc, x, y_desc, y, derived, derived,
      derived, derived, scale, bias, mean, variance, epsilon);
}

miopenStatus_t miopenBatchNormalizationForwardTraining(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y, miopenTensorDescriptor_t derived,
    void* scale, void* bias, double momentum, void* running_mean,
    void* running_variance, double epsilon, void* saved_mean,
    void* saved_inverse_deviation) {
  return miopenBatchNormalizationForwardTraining_V2(
      handle, mode, alpha, beta, x_desc, x, y_desc, y, derived, derived,
      derived, derived, scale, bias, momentum, running_mean, running_variance,
      epsilon, saved_mean, saved_inverse_deviation);
}

miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void* alpha1,
    const void* beta1, const void* alpha2, const void* beta2,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t dx_desc, void* dx,
    miopenTensorDescriptor_t derived, const void* scale, void* dscale,
    void* dbias, double epsilon, const void* saved_mean,
    const void* saved_inverse_deviation) {
  return miopenBatchNormalizationBackward_V2(
      handle, mode, alpha1, beta1, alpha2, beta2, x_desc, x, dy_desc, dy,
      dx_desc, dx, derived, derived, derived, derived, scale, dscale, dbias,
      epsilon, saved_mean, saved_inverse_deviation);
}
