/* A convolution through MIOpen's C API, on the CPU. With kiln.tar.gz unpacked:
 *
 *   export PKG_CONFIG_PATH=kiln/lib/pkgconfig
 *   cc main.c $(pkg-config --cflags --libs kiln)
 */

#include <kiln/extensions.h>
#include <miopen/miopen.h>
#include <stdio.h>
#include <stdlib.h>

static float x[3 * 32 * 32];
static float w[8 * 3 * 3 * 3];
static float y[8 * 30 * 30];

static void Check(miopenStatus_t status) {
  if (status == miopenStatusSuccess) return;
  fprintf(stderr, "%s: %s\n", miopenGetErrorString(status),
          kilnGetLastErrorText());
  exit(1);
}

static miopenTensorDescriptor_t Describe(int n, int c, int side) {
  miopenTensorDescriptor_t tensor = NULL;
  Check(miopenCreateTensorDescriptor(&tensor));
  Check(miopenSet4dTensorDescriptor(tensor, miopenFloat, n, c, side, side));
  return tensor;
}

int main(void) {
  for (size_t i = 0; i < sizeof(x) / sizeof(x[0]); ++i) x[i] = 1;
  for (size_t i = 0; i < sizeof(w) / sizeof(w[0]); ++i) w[i] = 2;

  miopenHandle_t handle = NULL;
  Check(miopenCreate(&handle));
  Check(kilnSetThreadCount(handle, 2));
  miopenTensorDescriptor_t x_desc = Describe(1, 3, 32);
  miopenTensorDescriptor_t w_desc = Describe(8, 3, 3);
  miopenTensorDescriptor_t y_desc = Describe(1, 8, 30);
  miopenConvolutionDescriptor_t conv = NULL;
  Check(miopenCreateConvolutionDescriptor(&conv));
  Check(miopenInitConvolutionDescriptor(conv, miopenConvolution, 0, 0, 1, 1, 1,
                                        1));

  /* There is always a plan that needs no workspace. */
  miopenConvAlgoPerf_t best;
  int count = 0;
  Check(miopenFindConvolutionForwardAlgorithm(handle, x_desc, x, w_desc, w,
                                              conv, y_desc, y, 1, &count, &best,
                                              NULL, 0, false));
  const float alpha = 1;
  const float beta = 0;
  Check(miopenConvolutionForward(handle, &alpha, x_desc, x, w_desc, w, conv,
                                 best.fwd_algo, &beta, y_desc, y, NULL, 0));
  printf("y[0] = %g\n", y[0]);

  Check(miopenDestroyConvolutionDescriptor(conv));
  Check(miopenDestroyTensorDescriptor(y_desc));
  Check(miopenDestroyTensorDescriptor(w_desc));
  Check(miopenDestroyTensorDescriptor(x_desc));
  Check(miopenDestroy(handle));
  return 0;
}
