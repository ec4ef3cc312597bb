// Workspace sizes, Find and the runs. Each function only puts its arguments in
// the order of directions.h.

#include <cstddef>

#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "lib/miopen/convolution/directions.h"
#include "lib/miopen/handle/call.h"
#include "miopen/miopen.h"

namespace api = kiln::c_api;
using enum kiln::Direction;

// PyTorch ignores the status of these three, so a failure must leave a size.

miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, size_t* bytes) {
  if (bytes != nullptr) *bytes = 0;
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, bytes).Do([&] {
    return api::GetWorkspaceSize(
        *handle, api::LayerOf(kForward, conv, x_desc, w_desc, y_desc), *bytes);
  });
}

miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, size_t* bytes) {
  if (bytes != nullptr) *bytes = 0;
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc, bytes).Do([&] {
    return api::GetWorkspaceSize(
        *handle, api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
        *bytes);
  });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, size_t* bytes) {
  if (bytes != nullptr) *bytes = 0;
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc, bytes).Do([&] {
    return api::GetWorkspaceSize(
        *handle, api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
        *bytes);
  });
}

miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc,
    void* y, int capacity, int* count, miopenConvAlgoPerf_t* results,
    void* workspace, size_t workspace_size, bool /*exhaustive*/) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, x, w, y, count,
                   results)
      .Do([&] {
        return api::Find(*handle,
                         api::LayerOf(kForward, conv, x_desc, w_desc, y_desc),
                         api::LentWorkspace(workspace, workspace_size),
                         capacity, *count, results);
      });
}

miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc,
    void* dx, int capacity, int* count, miopenConvAlgoPerf_t* results,
    void* workspace, size_t workspace_size, bool /*exhaustive*/) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc, dy, w, dx, count,
                   results)
      .Do([&] {
        return api::Find(
            *handle,
            api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
            api::LentWorkspace(workspace, workspace_size), capacity, *count,
            results);
      });
}

miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc,
    void* dw, int capacity, int* count, miopenConvAlgoPerf_t* results,
    void* workspace, size_t workspace_size, bool /*exhaustive*/) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc, x, dy, dw, count,
                   results)
      .Do([&] {
        return api::Find(
            *handle,
            api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
            api::LentWorkspace(workspace, workspace_size), capacity, *count,
            results);
      });
}

miopenStatus_t miopenConvolutionForward(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t x_desc,
    const void* x, miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenConvFwdAlgorithm_t algorithm,
    const void* beta, miopenTensorDescriptor_t y_desc, void* y, void* workspace,
    size_t workspace_size) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, x, w, y, alpha, beta)
      .Do([&] {
        return api::RunAlgorithm(
            *handle, api::LayerOf(kForward, conv, x_desc, w_desc, y_desc),
            algorithm, kiln::Buffers::Forward(x, w, y),
            api::Blend(alpha, beta, y),
            api::LentWorkspace(workspace, workspace_size));
      });
}

miopenStatus_t miopenConvolutionBackwardData(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t dy_desc,
    const void* dy, miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenConvBwdDataAlgorithm_t algorithm,
    const void* beta, miopenTensorDescriptor_t dx_desc, void* dx,
    void* workspace, size_t workspace_size) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc, dy, w, dx, alpha,
                   beta)
      .Do([&] {
        return api::RunAlgorithm(
            *handle,
            api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
            algorithm, kiln::Buffers::BackwardData(dy, w, dx),
            api::Blend(alpha, beta, dx),
            api::LentWorkspace(workspace, workspace_size));
      });
}

miopenStatus_t miopenConvolutionBackwardWeights(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t dy_desc,
    const void* dy, miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv,
    miopenConvBwdWeightsAlgorithm_t algorithm, const void* beta,
    miopenTensorDescriptor_t dw_desc, void* dw, void* workspace,
    size_t workspace_size) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc, x, dy, dw, alpha,
                   beta)
      .Do([&] {
        return api::RunAlgorithm(
            *handle,
            api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
            algorithm, kiln::Buffers::BackwardWeights(x, dy, dw),
            api::Blend(alpha, beta, dw),
            api::LentWorkspace(workspace, workspace_size));
      });
}
