// Local response normalisation.

#include <cstddef>

#include "absl/status/status.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

// NOLINTNEXTLINE(readability-identifier-naming): the tag is MIOpen's.
struct miopenLRNDescriptor {
  miopenLRNMode_t mode = miopenLRNWithinChannel;
  unsigned size = 0;  // Until it is set.
  double alpha = 0;
  double beta = 0;
  double k = 0;
};

namespace api = kiln::c_api;

miopenStatus_t miopenCreateLRNDescriptor(miopenLRNDescriptor_t* lrn) {
  return KILN_CALL(lrn).Do([&] { *lrn = new miopenLRNDescriptor; });
}

miopenStatus_t miopenDestroyLRNDescriptor(miopenLRNDescriptor_t lrn) {
  delete lrn;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetLRNDescriptor(miopenLRNDescriptor_t lrn,
                                      miopenLRNMode_t mode, unsigned size,
                                      double alpha, double beta, double k) {
  return KILN_CALL(lrn).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("mode", mode, 0, miopenLRNCrossChannel));
    *lrn = {mode, size, alpha, beta, k};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetLRNDescriptor(miopenLRNDescriptor_t lrn,
                                      miopenLRNMode_t* mode, unsigned* size,
                                      double* alpha, double* beta, double* k) {
  return KILN_CALL(lrn, mode, size, alpha, beta, k).Do([&] {
    *mode = lrn->mode;
    *size = lrn->size;
    *alpha = lrn->alpha;
    *beta = lrn->beta;
    *k = lrn->k;
  });
}

miopenStatus_t miopenLRNGetWorkSpaceSize(miopenTensorDescriptor_t y_desc,
                                         size_t* bytes) {
  return KILN_CALL(y_desc, bytes).Do([&] { *bytes = 0; });
}

miopenStatus_t miopenLRNForward(miopenHandle_t handle,
                                miopenLRNDescriptor_t lrn, const void* alpha,
                                miopenTensorDescriptor_t x_desc, const void* x,
                                const void* beta,
                                miopenTensorDescriptor_t y_desc, void* y,
                                bool /*prepares_backward*/,
                                void* /*workspace*/) {
  return KILN_CALL(handle, lrn, alpha, x_desc, x, beta, y_desc, y).Do([&] {
    const kiln::LocalResponse norm = {
        .size = lrn->size,
        .alpha = static_cast<float>(lrn->alpha),
        .beta = static_cast<float>(lrn->beta),
        .k = static_cast<float>(lrn->k),
        .across_channels = lrn->mode == miopenLRNCrossChannel};
    api::Tensors t;
    return t.Run(*handle, kiln::Operation::LocalResponseNorm(
                              norm, t.Input("x", x_desc, x),
                              t.Output("y", y_desc, y, api::Scalar(alpha),
                                       api::Scalar(beta))));
  });
}
