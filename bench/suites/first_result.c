/* Runs one small convolution, and writes the time when its result was there to
 * standard output, as a struct timespec. c_api_benchmark.cc starts it. */

#include <miopen/miopen.h>
#include <stdio.h>
#include <time.h>

static float x[16 * 16 * 16];
static float w[16 * 16 * 3 * 3];
static float y[16 * 16 * 16];

int main(void) {
  miopenHandle_t handle = NULL;
  miopenTensorDescriptor_t image = NULL;
  miopenTensorDescriptor_t filter = NULL;
  miopenConvolutionDescriptor_t conv = NULL;
  const float one = 1;
  const float zero = 0;
  x[0] = w[4] = 3;
  if (miopenCreate(&handle) || miopenCreateTensorDescriptor(&image) ||
      miopenCreateTensorDescriptor(&filter) ||
      miopenCreateConvolutionDescriptor(&conv) ||
      miopenSet4dTensorDescriptor(image, miopenFloat, 1, 16, 16, 16) ||
      miopenSet4dTensorDescriptor(filter, miopenFloat, 16, 16, 3, 3) ||
      miopenInitConvolutionDescriptor(conv, miopenConvolution, 1, 1, 1, 1, 1,
                                      1) ||
      miopenConvolutionForward(handle, &one, image, x, filter, w, conv,
                               miopenConvolutionFwdAlgoImplicitGEMM, &zero,
                               image, y, NULL, 0) ||
      y[0] != 9) {
    return 1;
  }
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return fwrite(&now, sizeof(now), 1, stdout) == 1 ? 0 : 1;
}
