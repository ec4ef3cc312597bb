// Immediate mode, in which the caller picks a solution by its id. Each function
// only puts its arguments in the order of directions.h.

#include <cstddef>
#include <cstdint>

#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "lib/miopen/convolution/directions.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

namespace api = kiln::c_api;
using enum kiln::Direction;

miopenStatus_t miopenConvolutionForwardGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, size_t* count) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, count).Do([&] {
    return api::GetSolutions(
        *handle, api::LayerOf(kForward, conv, x_desc, w_desc, y_desc), SIZE_MAX,
        count, nullptr);
  });
}

miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, size_t* count) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc, count).Do([&] {
    return api::GetSolutions(
        *handle, api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
        SIZE_MAX, count, nullptr);
  });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, size_t* count) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc, count).Do([&] {
    return api::GetSolutions(
        *handle, api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
        SIZE_MAX, count, nullptr);
  });
}

miopenStatus_t miopenConvolutionForwardGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, size_t capacity, size_t* count,
    miopenConvSolution_t* solutions) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc).Do([&] {
    return api::GetSolutions(
        *handle, api::LayerOf(kForward, conv, x_desc, w_desc, y_desc), capacity,
        count, solutions);
  });
}

miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, size_t capacity, size_t* count,
    miopenConvSolution_t* solutions) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc).Do([&] {
    return api::GetSolutions(
        *handle, api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
        capacity, count, solutions);
  });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, size_t capacity, size_t* count,
    miopenConvSolution_t* solutions) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc).Do([&] {
    return api::GetSolutions(
        *handle, api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
        capacity, count, solutions);
  });
}

miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, uint64_t solution_id, size_t* bytes) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, bytes).Do([&] {
    return api::GetSolutionWorkspaceSize(
        *handle, api::LayerOf(kForward, conv, x_desc, w_desc, y_desc),
        solution_id, bytes);
  });
}

miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, uint64_t solution_id, size_t* bytes) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc, bytes).Do([&] {
    return api::GetSolutionWorkspaceSize(
        *handle, api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
        solution_id, bytes);
  });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, uint64_t solution_id, size_t* bytes) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc, bytes).Do([&] {
    return api::GetSolutionWorkspaceSize(
        *handle, api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
        solution_id, bytes);
  });
}

miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, uint64_t solution_id) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc).Do([&] {
    return api::GetSolutionWorkspaceSize(
        *handle, api::LayerOf(kForward, conv, x_desc, w_desc, y_desc),
        solution_id, nullptr);
  });
}

miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, uint64_t solution_id) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc).Do([&] {
    return api::GetSolutionWorkspaceSize(
        *handle, api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
        solution_id, nullptr);
  });
}

miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, uint64_t solution_id) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc).Do([&] {
    return api::GetSolutionWorkspaceSize(
        *handle, api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
        solution_id, nullptr);
  });
}

miopenStatus_t miopenConvolutionForwardImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, const void* w,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc,
    void* y, void* workspace, size_t workspace_size, uint64_t solution_id) {
  return KILN_CALL(handle, conv, x_desc, w_desc, y_desc, x, w, y).Do([&] {
    return handle->Convolve(
        api::LayerOf(kForward, conv, x_desc, w_desc, y_desc),
        {.id = solution_id}, kiln::Buffers::Forward(x, w, y),
        api::LentWorkspace(workspace, workspace_size));
  });
}

miopenStatus_t miopenConvolutionBackwardDataImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc,
    void* dx, void* workspace, size_t workspace_size, uint64_t solution_id) {
  return KILN_CALL(handle, conv, dx_desc, w_desc, dy_desc, dy, w, dx).Do([&] {
    return handle->Convolve(
        api::LayerOf(kBackwardData, conv, dx_desc, w_desc, dy_desc),
        {.id = solution_id}, kiln::Buffers::BackwardData(dy, w, dx),
        api::LentWorkspace(workspace, workspace_size));
  });
}

miopenStatus_t miopenConvolutionBackwardWeightsImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc,
    void* dw, void* workspace, size_t workspace_size, uint64_t solution_id) {
  return KILN_CALL(handle, conv, x_desc, dw_desc, dy_desc, x, dy, dw).Do([&] {
    return handle->Convolve(
        api::LayerOf(kBackwardWeights, conv, x_desc, dw_desc, dy_desc),
        {.id = solution_id}, kiln::Buffers::BackwardWeights(x, dy, dw),
        api::LentWorkspace(workspace, workspace_size));
  });
}
