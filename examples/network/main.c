/* A small residual network, run wholly on Kiln inside a seccomp sandbox. With
 * kiln.tar.gz unpacked, for the CPU or for a GPU:
 *
 *   export PKG_CONFIG_PATH=kiln/lib/pkgconfig
 *   cc main.c sandbox.c on_cpu.c $(pkg-config --cflags --libs kiln)
 *   cc main.c sandbox.c on_hip.c $(pkg-config --cflags --libs kiln-hip)
 *
 * Its image and weights are made up. To stay short, it frees no tensor.
 */

#include <kiln/extensions.h>
#include <miopen/miopen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "device.h"

static miopenHandle_t handle;
static float one = 1;
static float zero = 0;

static void Check(miopenStatus_t status) {
  if (status == miopenStatusSuccess) return;
  fprintf(stderr, "%s: %s\n", miopenGetErrorString(status),
          kilnGetLastErrorText());
  exit(1);
}

/* Every image here is square. */
typedef struct {
  int channels;
  int side;
  miopenTensorDescriptor_t desc;
  void* data;
} Tensor;

/* Its elements lie within `spread` of `mean`. */
static Tensor MadeUp(int count, int channels, int side, float mean,
                     float spread) {
  Tensor tensor = {channels, side, NULL, NULL};
  Check(miopenCreateTensorDescriptor(&tensor.desc));
  Check(miopenSet4dTensorDescriptor(tensor.desc, miopenFloat, count, channels,
                                    side, side));
  const size_t size = (size_t)count * channels * side * side;
  float* values = malloc(size * sizeof(float));
  if (values == NULL) exit(1);
  for (size_t i = 0; i < size; ++i) {
    values[i] = mean + spread * ((float)(i * i % 101) / 50 - 1);
  }
  tensor.data = Upload(values, size * sizeof(float));
  free(values);
  return tensor;
}

static Tensor Image(int channels, int side) {
  return MadeUp(1, channels, side, 0, 1);
}

/* One kernel does the bias, the residual and SiLU too. */
static Tensor Convolve(Tensor x, int channels, int filter,
                       const void* residual) {
  const Tensor w =
      MadeUp(channels, x.channels, filter, 0, 1.0F / (float)filter);
  const Tensor y = Image(channels, x.side);
  miopenConvolutionDescriptor_t conv = NULL;
  Check(miopenCreateConvolutionDescriptor(&conv));
  Check(miopenInitConvolutionDescriptor(conv, miopenConvolution, filter / 2,
                                        filter / 2, 1, 1, 1, 1));
  miopenSolution_t layer = NULL;
  Check(
      kilnCreateForwardSolution(handle, conv, x.desc, w.desc, y.desc, &layer));
  kilnForwardArguments_t run = {.x = x.data,
                                .w = w.data,
                                .bias = Image(channels, 1).data,
                                .residual = residual,
                                .y = y.data};
  Check(miopenCreateActivationDescriptor(&run.activation));
  Check(kilnSetActivation(run.activation, kilnActivationSILU));
  Check(kilnRunForward(handle, layer, &run));
  Check(miopenDestroyActivationDescriptor(run.activation));
  Check(miopenDestroySolution(layer));
  Check(miopenDestroyConvolutionDescriptor(conv));
  return y;
}

static Tensor Normalize(Tensor x) {
  const Tensor scale = MadeUp(1, x.channels, 1, 1, 0.5F);
  const Tensor bias = Image(x.channels, 1);
  const Tensor mean = MadeUp(1, x.channels, 1, 0, 0.1F);
  const Tensor variance = MadeUp(1, x.channels, 1, 2, 1);
  Check(miopenBatchNormalizationForwardInference(
      handle, miopenBNSpatial, &one, &zero, x.desc, x.data, x.desc, x.data,
      scale.desc, scale.data, bias.data, mean.data, variance.data, 1e-5));
  return x;
}

static Tensor Pool(Tensor x, miopenPoolingMode_t mode, int window) {
  const Tensor y = Image(x.channels, x.side / window);
  miopenPoolingDescriptor_t pooling = NULL;
  Check(miopenCreatePoolingDescriptor(&pooling));
  Check(miopenSet2dPoolingDescriptor(pooling, mode, window, window, 0, 0,
                                     window, window));
  Check(miopenPoolingForward(handle, pooling, &one, x.desc, x.data, &zero,
                             y.desc, y.data, false, NULL, 0));
  Check(miopenDestroyPoolingDescriptor(pooling));
  return y;
}

int main(void) {
  enum { kClasses = 4 };
  /* Otherwise the first printf would ask the system what its output is. */
  setvbuf(stdout, NULL, _IONBF, 0);
  Check(CreateInSandbox(&handle));
  Check(kilnSetWorkspaceLimit(handle, 0));

  Tensor x = Image(3, 16);
  x = Normalize(Convolve(x, 8, 3, NULL));
  x = Pool(x, miopenPoolingMax, 2);
  x = Convolve(Convolve(x, 16, 1, NULL), 8, 3, x.data);
  x = Pool(x, miopenPoolingAverage, x.side);
  x = Convolve(x, kClasses, 1, NULL);
  Check(miopenSoftmaxForward(handle, &one, x.desc, x.data, &zero, x.desc,
                             x.data));

  float p[kClasses];
  Download(p, x.data, sizeof(p));
  printf("probabilities: %.3f %.3f %.3f %.3f\n", p[0], p[1], p[2], p[3]);
  /* HIP's own exit handlers would need more than the sandbox allows. */
  _exit(0);
}
