/* What Kiln adds to MIOpen's C interface. */

#ifndef KILN_EXTENSIONS_H_
#define KILN_EXTENSIONS_H_

#include <stddef.h>

#include "miopen/miopen.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: this is C, in MIOpen's style. */

/* Kiln's own, such as "0.1.0". Plans, and so output bits, may change with it.
 */
const char* kilnGetVersion(void);

/* Why this thread's latest failed call failed, or "". The text stays until the
 * thread's next failure. */
const char* kilnGetLastErrorText(void);

/* From 1, which starts no thread, to 1024; or 0, the default, for one on each
 * CPU that the caller may use. If memory or threads are short, the default
 * makes do with fewer, and any other count gives miopenStatusAllocFailed. The
 * count never changes a result's bits. On a GPU it has no effect, and is 1.
 *
 * In the child of a fork, an inherited handle has a count of 1 until the child
 * sets another. */
miopenStatus_t kilnSetThreadCount(miopenHandle_t handle, int threads);
miopenStatus_t kilnGetThreadCount(miopenHandle_t handle, int* threads);

/* As miopenCreate and then kilnSetThreadCount, but it never starts the default
 * threads or reserves their memory. */
miopenStatus_t kilnCreateWithThreadCount(miopenHandle_t* handle, int threads);

/* Calls job(job_context, i) once for each i from 0 to count - 1, and returns
 * when all have. The calls never wait for each other, so they may run on any
 * threads and in any order, one after another too. */
typedef void (*kilnParallelFor_t)(void* context, int count,
                                  void (*job)(void* job_context, int i),
                                  void* job_context);

/* Stops the handle's own threads, and runs on the caller's until the threads
 * are set again. `threads` is how many jobs can run at once, and no `count`
 * exceeds it. On a GPU it has no effect. */
miopenStatus_t kilnSetThreadPool(miopenHandle_t handle, int threads,
                                 kilnParallelFor_t parallel_for, void* context);

/* The least accurate Winograd that a plan may use.
 *
 * The default allows Winograd, which is faster but rounds its transforms and
 * mixes neighbouring inputs. Choose kilnWinogradNone if any of these matters:
 *
 *  - Sums of integers are not exact: 576 ones can add up to 576.000061.
 *  - Data that is nowhere negative can give small negative outputs.
 *  - A causal layer's past outputs change in their last bits with its future
 *    inputs.
 *  - A signal that is run in chunks gives other bits than when run whole.
 *  - fp32 inputs near 1e38 can overflow although the true sums do not.
 *
 * A call that names another algorithm, such as GEMM or Direct, never runs
 * Winograd. */
typedef enum {
  kilnWinogradNone = 0,
  kilnWinogradFp32Transforms = 1, /* The default. */
  kilnWinogradRoundedTransforms = 2
} kilnWinograd_t;

/* The policy, for all later plans of the handle. */

/* The default is 256 MiB. With 0 there is still a plan. */
miopenStatus_t kilnSetWorkspaceLimit(miopenHandle_t handle, size_t bytes);
miopenStatus_t kilnSetWinograd(miopenHandle_t handle, kilnWinograd_t winograd);
/* Makes each sample's forward and backward-data bits independent of its batch.
 */
miopenStatus_t kilnSetBatchInvariant(miopenHandle_t handle, bool invariant);
/* Forces a solver, and fields of it as "field=value,...". Null or "" is free.
 */
miopenStatus_t kilnSetSolver(miopenHandle_t handle, const char* solver,
                             const char* config);
/* Plans for a target that this machine can run, such as "avx2" or "gfx942@228",
 * so that unlike machines give the same bits. */
miopenStatus_t kilnSetTarget(miopenHandle_t handle, const char* target);

/* Receives each Find and each run of a convolution, on the calling thread: as a
 * line for Kiln's driver or MIOpenDriver, and as a description of its plan. The
 * texts last only for the call. */
typedef void (*kilnLogCallback_t)(void* context, const char* command,
                                  const char* plan);

/* Null turns it off. */
miopenStatus_t kilnSetLogCallback(miopenHandle_t handle,
                                  kilnLogCallback_t callback, void* context);

/* Sets the padding at the far end of each axis, which is otherwise that of the
 * near end. Like a transposed convolution's output padding, it changes the size
 * that the descriptor gives for y, and a run goes by the size of y. */
miopenStatus_t kilnSetConvolutionEndPadding(miopenConvolutionDescriptor_t conv,
                                            int axes, const int* pads);

/* For int8. MIOpen has no unsigned type, so such a tensor is described as
 * miopenInt8. The zero point is taken from each element of x, and is what the
 * padding holds. y's descriptor may say Int32, Int8 or a floating-point type.
 */
miopenStatus_t kilnSetConvolutionQuantization(
    miopenConvolutionDescriptor_t conv, bool x_is_unsigned, int x_zero_point,
    bool y_is_unsigned);

/* Activations that MIOpen lacks. They have no parameters. */
typedef enum {
  kilnActivationSILU = 11,
  kilnActivationGELU = 12,
  kilnActivationGELUTANH = 13,   /* Its approximation by tanh. */
  kilnActivationHARDSWISH = 14,  /* x times the next. */
  kilnActivationHARDSIGMOID = 15 /* (x + 3) / 6, limited to [0, 1] */
} kilnActivation_t;

/* In place of miopenSetActivationDescriptor. Every call that takes the
 * descriptor takes these. */
miopenStatus_t kilnSetActivation(miopenActivationDescriptor_t activation,
                                 kilnActivation_t mode);

/* The best plan for a forward pass, under the handle's policy. It is a solution
 * as Find 2.0 gives them, so miopenGetSolutionWorkspaceSize and
 * miopenDestroySolution go with it. The calls below take any forward one. */
miopenStatus_t kilnCreateForwardSolution(miopenHandle_t handle,
                                         miopenConvolutionDescriptor_t conv,
                                         miopenTensorDescriptor_t x_desc,
                                         miopenTensorDescriptor_t w_desc,
                                         miopenTensorDescriptor_t y_desc,
                                         miopenSolution_t* solution);

/* Packs the weights once, for many runs with the same bits as w gives.
 * `prepared` is memory of the handle's device, best aligned to 64 bytes. It is
 * not for storing. On a GPU the size is often 0, and runs then need w. */
miopenStatus_t kilnGetPreparedWeightsSize(miopenHandle_t handle,
                                          miopenSolution_t solution,
                                          size_t* bytes);
miopenStatus_t kilnPrepareWeights(miopenHandle_t handle,
                                  miopenSolution_t solution, const void* w,
                                  void* prepared, size_t prepared_size);

/* y = activation(convolution(x, w) + residual + bias). Leave what is not wanted
 * as 0. With an int8 x there is no residual, and unless y is int32,
 *
 *   real = activation((convolution(x, w) + bias) * channel_scale)
 *   y    = real, or in 8 bits round(real * output_scale) + output_zero_point
 *
 * That rounding takes ties to even, and saturates. */
typedef struct {
  const void* x;
  const void* w; /* Not read if `prepared_size` is above 0. */
  const void* prepared;
  size_t prepared_size;
  const void* bias; /* One for each channel, of y's type or for int8 Int32. */
  const void* residual; /* With y's type and layout. It may be y itself. */
  miopenActivationDescriptor_t activation;
  void* y;
  void* workspace;
  size_t workspace_size;
  const float* channel_scales; /* In the device's memory. Null means all 1. */
  float output_scale;          /* 0 means 1. */
  int output_zero_point;
} kilnForwardArguments_t;

miopenStatus_t kilnRunForward(miopenHandle_t handle, miopenSolution_t solution,
                              const kilnForwardArguments_t* arguments);

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif /* KILN_EXTENSIONS_H_ */
