// Arithmetic on tensors, and the bias in both directions.

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

namespace {

namespace api = kiln::c_api;
using kiln::Operation;

// Reads the alpha of SetTensor or ScaleTensor, which has the tensor's type.
float ValueIn(kiln::DataType type, const void* value) {
  if (type == kiln::DataType::kFp32) return api::Scalar(value);
  // The operation itself will refuse any other type.
  if (type != kiln::DataType::kFp16 && type != kiln::DataType::kBf16) return 0;
  uint16_t half = 0;
  std::memcpy(&half, value, sizeof(half));
  if (type == kiln::DataType::kBf16) {
    return std::bit_cast<float>(uint32_t{half} << 16);
  }
  const int exponent = half >> 10 & 31;
  const auto fraction = static_cast<float>(half & 1023);
  const float magnitude =
      exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
      : exponent == 0
          ? fraction * 0x1p-24F
          : (1024 + fraction) * 0x1p-25F * static_cast<float>(1 << exponent);
  return half >> 15 != 0 ? -magnitude : magnitude;
}

}  // namespace

miopenStatus_t miopenSetTensor(miopenHandle_t handle,
                               miopenTensorDescriptor_t y_desc, void* y,
                               const void* alpha) {
  return KILN_CALL(handle, y_desc, y, alpha).Do([&] {
    api::Tensors t;
    const kiln::OutputTensor output = t.Output("y", y_desc, y);
    const float value =
        output.data != nullptr ? ValueIn(output.type, alpha) : 0;
    return t.Run(*handle, Operation::Fill(value, output));
  });
}

miopenStatus_t miopenScaleTensor(miopenHandle_t handle,
                                 miopenTensorDescriptor_t y_desc, void* y,
                                 const void* alpha) {
  return KILN_CALL(handle, y_desc, y, alpha).Do([&] {
    api::Tensors t;
    kiln::OutputTensor output = t.Output("y", y_desc, y);
    if (output.data != nullptr) output.alpha = ValueIn(output.type, alpha);
    return t.Run(*handle, Operation::Copy(output, output));
  });
}

miopenStatus_t miopenTransformTensor(miopenHandle_t handle, const void* alpha,
                                     miopenTensorDescriptor_t x_desc,
                                     const void* x, const void* beta,
                                     miopenTensorDescriptor_t y_desc, void* y) {
  return KILN_CALL(handle, alpha, x_desc, x, beta, y_desc, y).Do([&] {
    api::Tensors t;
    return t.Run(*handle,
                 Operation::Copy(t.Input("x", x_desc, x),
                                 t.Output("y", y_desc, y, api::Scalar(alpha),
                                          api::Scalar(beta))));
  });
}

miopenStatus_t miopenOpTensor(miopenHandle_t handle, miopenTensorOp_t operation,
                              const void* alpha1,
                              miopenTensorDescriptor_t a_desc, const void* a,
                              const void* alpha2,
                              miopenTensorDescriptor_t b_desc, const void* b,
                              const void* beta, miopenTensorDescriptor_t c_desc,
                              void* c) {
  static_assert(int{miopenTensorOpMax} == int{kiln::Combination::kMax});
  return KILN_CALL(handle, alpha1, a_desc, a, alpha2, b_desc, b, beta, c_desc,
                   c)
      .Do([&] {
        KILN_RETURN_IF_ERROR(
            api::CheckBetween("operation", operation, 0, miopenTensorOpMax));
        api::Tensors t;
        const kiln::OutputTensor output =
            t.Output("c", c_desc, c, 1, api::Scalar(beta));
        return t.Run(
            *handle,
            Operation::Combine({static_cast<kiln::Combination::Kind>(operation),
                                api::Scalar(alpha1), api::Scalar(alpha2)},
                               t.Paired("a", a_desc, a, *c_desc),
                               t.Paired("b", b_desc, b, *c_desc), output));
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
    if (y_desc->rank > 0 && !api::Broadcasts(*bias_desc, *y_desc) &&
        bias_desc->ElementCount() != y_desc->ElementCount()) {
      return api::BadParameter("the bias is ", bias_desc->LengthsText(),
                               ", but y is ", y_desc->LengthsText());
    }
    api::Tensors t;
    const kiln::OutputTensor output =
        t.Output("y", y_desc, y, api::Scalar(alpha), api::Scalar(beta));
    return t.Run(*handle,
                 Operation::Combine(
                     {}, output, t.Paired("the bias", bias_desc, bias, *y_desc),
                     output));
  });
}

miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle,
                                             const void* alpha,
                                             miopenTensorDescriptor_t dy_desc,
                                             const void* dy, const void* beta,
                                             miopenTensorDescriptor_t db_desc,
                                             void* db) {
  return KILN_CALL(handle, alpha, dy_desc, dy, beta, db_desc, db).Do([&] {
    api::Tensors t;
    const kiln::InputTensor summed = t.Input("dy", dy_desc, dy);
    const auto sum = Operation::Reduce({}, summed,
                                       {db,
                                        {1, dy_desc->lengths[1]},
                                        summed.type,
                                        kiln::Packed::kChannelsFirst,
                                        api::Scalar(alpha),
                                        api::Scalar(beta)});
    // A fault of dy's own is reported before a db that does not fit it.
    KILN_RETURN_IF_ERROR(t.Check(sum));
    KILN_RETURN_IF_ERROR(api::CheckBias(*db_desc, *dy_desc));
    return t.Run(*handle, sum);
  });
}
