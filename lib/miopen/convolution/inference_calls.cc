// Kiln's own calls for inference: quantization, a solution that is made in one
// step, prepared weights, and a fused forward pass.

#include <cstddef>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/extensions.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "lib/client/planner.h"
#include "lib/miopen/convolution/directions.h"
#include "lib/miopen/convolution/saved_solution.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

namespace {

namespace api = kiln::c_api;

absl::Status CheckIsForward(const kiln::Plan& plan) {
  if (plan.problem().direction() == kiln::Direction::kForward) {
    return absl::OkStatus();
  }
  return api::BadParameter("the solution is for a backward pass");
}

}  // namespace

miopenStatus_t kilnSetConvolutionQuantization(
    miopenConvolutionDescriptor_t conv, bool x_is_unsigned, int x_zero_point,
    bool y_is_unsigned) {
  return KILN_CALL(conv).Do([&] {
    const int least = x_is_unsigned ? 0 : -128;
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("x_zero_point", x_zero_point, least, least + 255));
    conv->int8 = {x_is_unsigned ? 1 : 0, x_zero_point, y_is_unsigned ? 1 : 0};
    return absl::OkStatus();
  });
}

miopenStatus_t kilnCreateForwardSolution(miopenHandle_t handle,
                                         miopenConvolutionDescriptor_t conv,
                                         miopenTensorDescriptor_t x_desc,
                                         miopenTensorDescriptor_t w_desc,
                                         miopenTensorDescriptor_t y_desc,
                                         miopenSolution_t* solution) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, solution).Do([&] {
    const api::Layer layer =
        api::LayerOf(kiln::Direction::kForward, conv, x_desc, w_desc, y_desc);
    const absl::StatusOr<kiln::client::Ranking> ranked = handle->Rank(layer);
    if (ranked.ok()) *solution = new miopenSolution{layer, ranked->front()};
    return ranked.status();
  });
}

miopenStatus_t kilnGetPreparedWeightsSize(miopenHandle_t handle,
                                          miopenSolution_t solution,
                                          size_t* bytes) {
  return KILN_CALL(handle, solution, bytes).Do([&] {
    KILN_RETURN_IF_ERROR(CheckIsForward(solution->found.plan));
    const absl::StatusOr<size_t> size =
        handle->backend->PreparedWeightsSize(solution->found.plan);
    if (size.ok()) *bytes = *size;
    return size.status();
  });
}

miopenStatus_t kilnPrepareWeights(miopenHandle_t handle,
                                  miopenSolution_t solution, const void* w,
                                  void* prepared, size_t prepared_size) {
  return KILN_CALL(handle, solution, w).Do([&] {
    KILN_RETURN_IF_ERROR(CheckIsForward(solution->found.plan));
    return handle->backend
        ->PrepareWeights(solution->found.plan, w, prepared, prepared_size,
                         handle->stream)
        .status();
  });
}

miopenStatus_t kilnRunForward(miopenHandle_t handle, miopenSolution_t solution,
                              const kilnForwardArguments_t* arguments) {
  return KILN_CALL(handle, solution, arguments).Do([&] {
    const kilnForwardArguments_t& given = *arguments;
    KILN_RETURN_IF_ERROR(CheckIsForward(solution->found.plan));
    kiln::Fusion fusion = given.activation != nullptr
                              ? given.activation->ToFusion()
                              : kiln::Fusion();
    fusion.bias = given.bias;
    fusion.residual = given.residual;
    fusion.channel_scales = given.channel_scales;
    if (given.output_scale != 0) fusion.output_scale = given.output_scale;
    fusion.output_zero_point = given.output_zero_point;
    const kiln::PreparedWeights prepared = {given.prepared,
                                            given.prepared_size};
    return handle->Convolve(
        solution->layer, solution->found.plan,
        prepared.size > 0 ? kiln::Buffers::Forward(given.x, prepared, given.y)
                          : kiln::Buffers::Forward(given.x, given.w, given.y),
        api::LentWorkspace(given.workspace, given.workspace_size), fusion);
  });
}
