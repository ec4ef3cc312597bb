// The calls that need no plan: activations, adding tensors, and the bias in
// both directions.

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/fusion.h"
#include "lib/client/operations.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

client::Operand OperandOf(std::string_view name,
                          const miopenTensorDescriptor& tensor,
                          const void* data) {
  return {.name = name,
          .type = tensor.KilnType(name),
          .rank = static_cast<size_t>(tensor.rank),
          .lengths = tensor.lengths,
          .strides = tensor.strides,
          .data = data};
}

// An input of an element-wise pass. As in MIOpen, its lengths may differ from
// the output's if both are packed and have as many elements, such as 2x12 and
// 2x3x4. Their elements are then paired in the order of memory.
client::Operand InputOf(std::string_view name,
                        const miopenTensorDescriptor& tensor, const void* data,
                        const miopenTensorDescriptor& output) {
  client::Operand input = OperandOf(name, tensor, data);
  if ((tensor.rank != output.rank || tensor.lengths != output.lengths) &&
      tensor.ElementCount() == output.ElementCount() && tensor.IsPacked() &&
      output.IsPacked()) {
    input.rank = static_cast<size_t>(output.rank);
    // With equal lengths, the strides say which elements are pairs.
    if (tensor.lengths != output.lengths) input.strides = output.strides;
    input.lengths = output.lengths;
  }
  return input;
}

absl::Status Run(miopenHandle& handle,
                 const absl::StatusOr<client::Operation>& operation) {
  return operation.ok() ? handle.Run(*operation) : operation.status();
}

}  // namespace
}  // namespace kiln::c_api

namespace api = kiln::c_api;
namespace client = kiln::client;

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

miopenStatus_t miopenActivationForward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation,
    const void* alpha, miopenTensorDescriptor_t x_desc, const void* x,
    const void* beta, miopenTensorDescriptor_t y_desc, void* y) {
  return KILN_CALL(handle, activation, alpha, x_desc, x, beta, y_desc, y)
      .Do([&] {
        return api::Run(*handle, client::MakePointwise(
                                     api::InputOf("x", *x_desc, x, *y_desc),
                                     nullptr, activation->ToFusion(),
                                     api::OperandOf("y", *y_desc, y),
                                     api::Scalar(alpha), api::Scalar(beta)));
      });
}

miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle,
                                            const void* alpha,
                                            miopenTensorDescriptor_t bias_desc,
                                            const void* bias, const void* beta,
                                            miopenTensorDescriptor_t y_desc,
                                            void* y) {
  return KILN_CALL(handle, alpha, bias_desc, bias, beta, y_desc, y).Do([&] {
    // The rank of a lone C does not say which of y's dimensions it is for.
    if (bias_desc->rank == 1) {
      return api::BadParameter("the bias is ", bias_desc->LengthsText(),
                               ", but must have y's dimensions, as in 1x",
                               y_desc->lengths[1], "x1x1");
    }
    const client::Operand out = api::OperandOf("y", *y_desc, y);
    const client::Operand added =
        api::InputOf("the bias", *bias_desc, bias, *y_desc);
    return api::Run(
        *handle, client::MakePointwise(out, &added, {}, out, api::Scalar(alpha),
                                       api::Scalar(beta)));
  });
}

miopenStatus_t miopenOpTensor(miopenHandle_t handle, miopenTensorOp_t operation,
                              const void* alpha1,
                              miopenTensorDescriptor_t a_desc, const void* a,
                              const void* alpha2,
                              miopenTensorDescriptor_t b_desc, const void* b,
                              const void* beta, miopenTensorDescriptor_t c_desc,
                              void* c) {
  return KILN_CALL(handle, alpha1, a_desc, a, alpha2, b_desc, b, beta, c_desc,
                   c)
      .Do([&] {
        KILN_RETURN_IF_ERROR(
            api::CheckBetween("operation", operation, 0, miopenTensorOpMax));
        if (operation != miopenTensorOpAdd) {
          return absl::UnimplementedError("Kiln has only miopenTensorOpAdd");
        }
        const client::Operand added = api::InputOf("b", *b_desc, b, *c_desc);
        const kiln::Fusion scales = {.scale = api::Scalar(alpha1),
                                     .residual_scale = api::Scalar(alpha2)};
        return api::Run(
            *handle,
            client::MakePointwise(
                api::InputOf("a", *a_desc, a, *c_desc), &added, scales,
                api::OperandOf("c", *c_desc, c), 1, api::Scalar(beta)));
      });
}

miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle,
                                             const void* alpha,
                                             miopenTensorDescriptor_t dy_desc,
                                             const void* dy, const void* beta,
                                             miopenTensorDescriptor_t db_desc,
                                             void* db) {
  return KILN_CALL(handle, alpha, dy_desc, dy, beta, db_desc, db).Do([&] {
    const client::Operand summed = api::OperandOf("dy", *dy_desc, dy);
    // A fault of dy's own is reported before a db that does not fit it.
    KILN_RETURN_IF_ERROR(client::CheckElements(summed));
    KILN_RETURN_IF_ERROR(api::CheckBias(*db_desc, *dy_desc));
    return api::Run(*handle,
                    client::MakeBiasGradient(summed, db, api::Scalar(alpha),
                                             api::Scalar(beta)));
  });
}
