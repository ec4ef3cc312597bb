// One implementation of each convolution call, for all three directions.

#ifndef KILN_LIB_MIOPEN_CONVOLUTION_DIRECTIONS_H_
#define KILN_LIB_MIOPEN_CONVOLUTION_DIRECTIONS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"
#include "miopen/miopen.h"

namespace kiln::c_api {

inline Layer LayerOf(Direction direction, miopenConvolutionDescriptor_t conv,
                     miopenTensorDescriptor_t x, miopenTensorDescriptor_t w,
                     miopenTensorDescriptor_t y) {
  return {static_cast<int64_t>(direction), conv->geometry, *x, *w, *y};
}

absl::Status GetWorkspaceSize(miopenHandle& handle, const Layer& layer,
                              size_t& bytes);

absl::Status Find(miopenHandle& handle, const Layer& layer,
                  const Workspace& workspace, int capacity, int& count,
                  miopenConvAlgoPerf_t* results);

absl::Status RunAlgorithm(miopenHandle& handle, const Layer& layer,
                          int algorithm, const Buffers& buffers, float alpha,
                          float beta, const Workspace& workspace);

// With null `solutions`, only counts them.
absl::Status GetSolutions(miopenHandle& handle, const Layer& layer,
                          size_t capacity, size_t& count,
                          miopenConvSolution_t* solutions);

// `bytes` may be null.
absl::Status GetSolutionWorkspaceSize(miopenHandle& handle, const Layer& layer,
                                      uint64_t id, size_t* bytes);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_CONVOLUTION_DIRECTIONS_H_
