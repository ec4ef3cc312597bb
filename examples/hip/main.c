/* A convolution with a bias and a ReLU on the GPU, through MIOpen's C API. With
 * kiln.tar.gz unpacked:
 *
 *   export PKG_CONFIG_PATH=kiln/lib/pkgconfig
 *   cc main.c $(pkg-config --cflags --libs kiln-hip)
 */

#include <kiln/extensions.h>
#include <miopen/miopen.h>
#include <stdio.h>
#include <stdlib.h>

/* Your program gets these from <hip/hip_runtime_api.h>. */
/* NOLINTBEGIN(readability-identifier-naming) */
enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2 };
int hipMalloc(void** data, size_t bytes);
int hipMemcpy(void* to, const void* from, size_t bytes, int kind);
int hipFree(void* data);
/* NOLINTEND(readability-identifier-naming) */

static void Check(miopenStatus_t status) {
  if (status == miopenStatusSuccess) return;
  fprintf(stderr, "%s: %s\n", miopenGetErrorString(status),
          kilnGetLastErrorText());
  exit(1);
}

static void CheckHip(int error) {
  if (error == 0) return;
  fprintf(stderr, "HIP error %d\n", error);
  exit(1);
}

typedef struct {
  miopenTensorDescriptor_t desc;
  void* data;
} Tensor;

static Tensor Filled(int n, int c, int side, float value) {
  Tensor tensor = {NULL, NULL};
  size_t bytes = 0;
  Check(miopenCreateTensorDescriptor(&tensor.desc));
  Check(
      miopenSet4dTensorDescriptor(tensor.desc, miopenFloat, n, c, side, side));
  Check(miopenGetTensorNumBytes(tensor.desc, &bytes));
  float* values = malloc(bytes);
  if (values == NULL) exit(1);
  for (size_t i = 0; i < bytes / sizeof(float); ++i) values[i] = value;
  CheckHip(hipMalloc(&tensor.data, bytes));
  CheckHip(hipMemcpy(tensor.data, values, bytes, hipMemcpyHostToDevice));
  free(values);
  return tensor;
}

static void Release(Tensor tensor) {
  CheckHip(hipFree(tensor.data));
  Check(miopenDestroyTensorDescriptor(tensor.desc));
}

int main(void) {
  miopenHandle_t handle = NULL;
  Check(miopenCreate(&handle));
  const Tensor x = Filled(1, 3, 32, 1);
  const Tensor w = Filled(8, 3, 3, 2);
  const Tensor bias = Filled(1, 8, 1, 6);
  const Tensor y = Filled(1, 8, 30, 0);
  miopenConvolutionDescriptor_t conv = NULL;
  Check(miopenCreateConvolutionDescriptor(&conv));
  Check(miopenInitConvolutionDescriptor(conv, miopenConvolution, 0, 0, 1, 1, 1,
                                        1));
  miopenActivationDescriptor_t relu = NULL;
  Check(miopenCreateActivationDescriptor(&relu));
  Check(miopenSetActivationDescriptor(relu, miopenActivationRELU, 0, 0, 0));

  const float one = 1;
  const float zero = 0;
  Check(miopenConvolutionBiasActivationForward(
      handle, &one, x.desc, x.data, w.desc, w.data, conv,
      miopenConvolutionFwdAlgoImplicitGEMM, NULL, 0, &zero, y.desc, y.data,
      bias.desc, bias.data, relu, y.desc, y.data));
  float first = 0;
  CheckHip(hipMemcpy(&first, y.data, sizeof(first), hipMemcpyDeviceToHost));
  printf("y[0] = %g\n", first);

  Check(miopenDestroyActivationDescriptor(relu));
  Check(miopenDestroyConvolutionDescriptor(conv));
  Release(y);
  Release(bias);
  Release(w);
  Release(x);
  Check(miopenDestroy(handle));
  return 0;
}
