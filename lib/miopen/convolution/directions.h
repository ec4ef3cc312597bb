// One implementation of each convolution call, for all three directions.

#ifndef KILN_LIB_MIOPEN_CONVOLUTION_DIRECTIONS_H_
#define KILN_LIB_MIOPEN_CONVOLUTION_DIRECTIONS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "miopen/miopen.h"

namespace kiln::c_api {

inline Layer LayerOf(Direction direction, miopenConvolutionDescriptor_t conv,
                     miopenTensorDescriptor_t x, miopenTensorDescriptor_t w,
                     miopenTensorDescriptor_t y) {
  return {static_cast<int64_t>(direction), conv->geometry, *x, *w, *y,
          conv->fp16_alt_impl(),           conv->int8};
}

// A null workspace counts as none, whatever size comes with it.
inline Workspace LentWorkspace(void* data, size_t size) {
  return {data, data != nullptr ? size : 0};
}

// Raises `bytes` to the largest workspace of any solution, so that Find can
// then choose among them all.
absl::Status GetWorkspaceSize(miopenHandle& handle, const Layer& layer,
                              size_t& bytes);

// Lists each algorithm's best plan that fits the workspace, the fastest first.
// It runs nothing.
absl::Status Find(miopenHandle& handle, const Layer& layer,
                  const Workspace& workspace, int capacity, int& count,
                  miopenConvAlgoPerf_t* results);

// output = alpha * result + beta * output. With a beta of 0, the output is not
// read.
inline Fusion Blend(const void* alpha, const void* beta, const void* output) {
  return {.scale = Scalar(alpha),
          .residual = Scalar(beta) != 0 ? output : nullptr,
          .residual_scale = Scalar(beta)};
}

// Runs the algorithm's best plan that fits the workspace. If it has none, runs
// the best that is not Winograd.
absl::Status RunAlgorithm(miopenHandle& handle, const Layer& layer,
                          int algorithm, const Buffers& buffers,
                          const Fusion& blend, const Workspace& workspace);

// Lists up to `capacity` solutions. Either output may be null.
absl::Status GetSolutions(miopenHandle& handle, const Layer& layer,
                          size_t capacity, size_t* count,
                          miopenConvSolution_t* solutions);

// With null `bytes`, only checks the id.
absl::Status GetSolutionWorkspaceSize(miopenHandle& handle, const Layer& layer,
                                      uint64_t id, size_t* bytes);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_CONVOLUTION_DIRECTIONS_H_
