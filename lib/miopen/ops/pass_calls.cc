// Bias and activation on their own.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/correlation.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/ops/pointwise.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

struct Operand {
  std::string_view name;
  const miopenTensorDescriptor& tensor;
  const void* data;
};

absl::StatusOr<DataType> FloatTypeOf(const Operand& operand) {
  absl::StatusOr<DataType> type = operand.tensor.KilnType(operand.name);
  if (!type.ok()) return type;
  if (*type >= DataType::kInt8) {
    return absl::UnimplementedError(
        absl::StrCat(operand.name, " is ", internal::Name(*type),
                     "; it must be fp32, fp16 or bf16"));
  }
  if (reinterpret_cast<uintptr_t>(operand.data) % internal::SizeOf(*type) !=
      0) {
    return BadParameter(operand.name, " is not aligned to its elements");
  }
  return type;
}

// Two threads must never write one element.
absl::Status CheckDistinctElements(const Operand& output) {
  kernels::PerAxis lengths = output.tensor.lengths;
  kernels::PerAxis strides = output.tensor.strides;
  internal::MergeDimensions(lengths, std::array{&strides});
  int64_t span = 1;
  for (size_t i = lengths.size(); i-- > 0;) {
    if (lengths[i] <= 1) break;
    if (strides[i] < span) {
      return BadParameter("the dimensions of ", output.name, " overlap");
    }
    span += (lengths[i] - 1) * strides[i];
  }
  return absl::OkStatus();
}

// With 0 where it repeats, if it `may_repeat`.
absl::StatusOr<kernels::PerAxis> StridesOver(const Operand& input,
                                             const Operand& output,
                                             bool may_repeat) {
  KILN_RETURN_IF_ERROR(FloatTypeOf(input).status());
  if (input.tensor.type != output.tensor.type) {
    return BadParameter(input.name, " and ", output.name, " differ in type");
  }
  kernels::PerAxis strides = {};
  for (size_t i = 0; i < strides.size(); ++i) {
    const int64_t length = input.tensor.lengths[i];
    if (length != output.tensor.lengths[i] && (length != 1 || !may_repeat)) {
      return BadParameter(input.name, " is ", input.tensor.LengthsText(),
                          ", but ", output.name, " is ",
                          output.tensor.LengthsText());
    }
    if (length > 1) strides[i] = input.tensor.strides[i];
  }
  if (input.data == output.data && !input.tensor.IsLike(output.tensor)) {
    return BadParameter(input.name, " is at the address of ", output.name,
                        ", but has another layout");
  }
  return strides;
}

// `b` is the fusion's residual, and may be null.
absl::Status RunPointwise(miopenHandle& handle, const Operand& a,
                          const Operand* b, Fusion fusion, float alpha,
                          float beta, const Operand& out) {
  const absl::StatusOr<DataType> type = FloatTypeOf(out);
  if (!type.ok()) return type.status();
  KILN_RETURN_IF_ERROR(CheckDistinctElements(out));
  const absl::StatusOr<kernels::PerAxis> a_strides = StridesOver(a, out, false);
  if (!a_strides.ok()) return a_strides.status();
  const absl::StatusOr<kernels::PerAxis> b_strides =
      b != nullptr ? StridesOver(*b, out, true) : kernels::PerAxis();
  if (!b_strides.ok()) return b_strides.status();
  if (b != nullptr) fusion.residual = b->data;
  return handle.Run(internal::Pointwise{
      *type, out.tensor.lengths, a.data, *a_strides,
      internal::EpilogueOf(fusion), *b_strides, const_cast<void*>(out.data),
      out.tensor.strides, alpha, beta});
}

}  // namespace
}  // namespace kiln::c_api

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

miopenStatus_t miopenActivationForward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation,
    const void* alpha, miopenTensorDescriptor_t x_desc, const void* x,
    const void* beta, miopenTensorDescriptor_t y_desc, void* y) {
  return KILN_CALL(handle, activation, alpha, x_desc, x, beta, y_desc, y)
      .Do([&] {
        return api::RunPointwise(*handle, {"x", *x_desc, x}, nullptr,
                                 activation->ToFusion(), api::Scalar(alpha),
                                 api::Scalar(beta), {"y", *y_desc, y});
      });
}

miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle,
                                            const void* alpha,
                                            miopenTensorDescriptor_t bias_desc,
                                            const void* bias, const void* beta,
                                            miopenTensorDescriptor_t y_desc,
                                            void* y) {
  return KILN_CALL(handle, alpha, bias_desc, bias, beta, y_desc, y).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBias(*bias_desc, *y_desc));
    const api::Operand out = {"y", *y_desc, y};
    const api::Operand added = {"the bias", *bias_desc, bias};
    return api::RunPointwise(*handle, out, &added, {}, api::Scalar(alpha),
                             api::Scalar(beta), out);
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
        const api::Operand added = {"b", *b_desc, b};
        return api::RunPointwise(*handle, {"a", *a_desc, a}, &added,
                                 {.scale = api::Scalar(alpha1),
                                  .residual_scale = api::Scalar(alpha2)},
                                 1, api::Scalar(beta), {"c", *c_desc, c});
      });
}

miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle,
                                             const void* alpha,
                                             miopenTensorDescriptor_t dy_desc,
                                             const void* dy, const void* beta,
                                             miopenTensorDescriptor_t db_desc,
                                             void* db) {
  return KILN_CALL(handle, alpha, dy_desc, dy, beta, db_desc, db).Do([&] {
    const absl::StatusOr<kiln::DataType> type =
        api::FloatTypeOf({"dy", *dy_desc, dy});
    if (!type.ok()) return type.status();
    KILN_RETURN_IF_ERROR(api::CheckBias(*db_desc, *dy_desc));
    KILN_RETURN_IF_ERROR(api::FloatTypeOf({"db", *db_desc, db}).status());
    return handle->Run(kiln::internal::ChannelSum{
        *type, dy_desc->lengths, dy, dy_desc->strides, db, api::Scalar(alpha),
        api::Scalar(beta)});
  });
}
