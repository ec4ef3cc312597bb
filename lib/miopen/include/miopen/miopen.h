/* MIOpen's C interface to convolutional networks, as Kiln implements it. A
 * program that was compiled against MIOpen's own header links against Kiln too.
 *
 *  - A call that fails leaves its output tensor untouched. To learn why, call
 *    kilnGetLastErrorText of kiln/extensions.h.
 *  - Tensors and workspaces are device memory: the GPU's for libkiln_hip.a, and
 *    the host's for libkiln.a.
 *  - alpha and beta point to host floats. An output becomes
 *    alpha * result + beta * output, and with a beta of 0 is not read.
 *  - Dimensions are always N, C, (D, H,) W. Only strides give the layout. */

#ifndef KILN_MIOPEN_MIOPEN_H_
#define KILN_MIOPEN_MIOPEN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "miopen/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: this is C, and the names and sizes are MIOpen's. */

/* ---- Types ---- */

typedef struct miopenHandle* miopenHandle_t;
typedef struct miopenTensorDescriptor* miopenTensorDescriptor_t;
typedef struct miopenConvolutionDescriptor* miopenConvolutionDescriptor_t;
typedef struct miopenActivationDescriptor* miopenActivationDescriptor_t;
typedef struct miopenPoolingDescriptor* miopenPoolingDescriptor_t;
typedef struct miopenLRNDescriptor* miopenLRNDescriptor_t;
typedef struct miopenReduceTensorDescriptor* miopenReduceTensorDescriptor_t;
typedef struct miopenFusionPlanDescriptor* miopenFusionPlanDescriptor_t;
typedef struct miopenFusionOpDescriptor* miopenFusionOpDescriptor_t;
typedef struct miopenOperatorArgs* miopenOperatorArgs_t;
typedef struct miopenProblem* miopenProblem_t;
typedef struct miopenFindOptions* miopenFindOptions_t;
typedef struct miopenSolution* miopenSolution_t;

/* The same type as hipStream_t. */
typedef struct ihipStream_t* miopenAcceleratorQueue_t;

typedef void* (*miopenAllocatorFunction)(void* context, size_t bytes);
typedef void (*miopenDeallocatorFunction)(void* context, void* memory);

typedef enum {
  miopenStatusSuccess = 0,
  miopenStatusNotInitialized = 1,
  miopenStatusInvalidValue = 2,
  miopenStatusBadParm = 3,
  miopenStatusAllocFailed = 4,
  miopenStatusInternalError = 5,
  miopenStatusNotImplemented = 6,
  miopenStatusUnknownError = 7,
  miopenStatusUnsupportedOp = 8,
  miopenStatusGpuOperationsSkipped = 9,
  miopenStatusVersionMismatch = 10
} miopenStatus_t;

/* Any can be described. Every operation takes Half, Float and BFloat16. A
 * forward convolution also takes Int8, with an output of any of those four or
 * of Int32. */
typedef enum {
  miopenHalf = 0,
  miopenFloat = 1,
  miopenInt32 = 2,
  miopenInt8 = 3,
  miopenBFloat16 = 5,
  miopenDouble = 6,
  miopenFloat8 = 7,
  miopenFloat8_fnuz = 7,
  miopenBFloat8 = 8,
  miopenBFloat8_fnuz = 8,
  miopenInt64 = 9
} miopenDataType_t;

typedef enum {
  miopenTensorNCHW = 0,
  miopenTensorNHWC = 1,
  miopenTensorCHWN = 2,
  miopenTensorNCHWc4 = 3,
  miopenTensorNCHWc8 = 4,
  miopenTensorCHWNc4 = 5,
  miopenTensorCHWNc8 = 6,
  miopenTensorNCDHW = 7,
  miopenTensorNDHWC = 8
} miopenTensorLayout_t;

/* The last two mean the same as the first. */
typedef enum {
  miopenConvolution = 0,
  miopenTranspose = 1,
  miopenGroupConv = 2,
  miopenDepthwise = 3
} miopenConvolutionMode_t;

typedef enum {
  miopenPaddingDefault = 0,
  miopenPaddingSame = 1,
  miopenPaddingValid = 2
} miopenPaddingMode_t;

typedef enum {
  MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL = 0,
  MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC = 1,
  MIOPEN_CONVOLUTION_ATTRIB_FP8_ROUNDING_MODE = 2,
  MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE = 3
} miopenConvolutionAttrib_t;

typedef enum { miopenMathDefault = 0, miopenMathPedantic = 1 } miopenMathType_t;

typedef enum {
  miopenF8RoundingModeStandard = 0,
  miopenF8RoundingModeStochastic = 1
} miopenF8RoundingMode_t;

typedef enum {
  miopenConvolutionFindModeNormal = 1,
  miopenConvolutionFindModeFast = 2,
  miopenConvolutionFindModeHybrid = 3,
  miopenConvolutionFindModeDynamicHybrid = 5,
  miopenConvolutionFindModeTrustVerify = 6,
  miopenConvolutionFindModeTrustVerifyFull = 7,
  miopenConvolutionFindModeDefault = 5
} miopenConvolutionFindMode_t;

typedef enum {
  miopenTuningPolicyNone = 1,
  miopenTuningPolicyDbUpdate = 2,
  miopenTuningPolicySearch = 3,
  miopenTuningPolicySearchDbUpdate = 4,
  miopenTuningPolicyDbClean = 5
} miopenTuningPolicy_t;

typedef enum {
  miopenConvolutionAlgoGEMM = 0,
  miopenConvolutionAlgoDirect = 1,
  miopenConvolutionAlgoFFT = 2,
  miopenConvolutionAlgoWinograd = 3,
  miopenConvolutionAlgoImplicitGEMM = 5
} miopenConvAlgorithm_t;

typedef enum {
  miopenConvolutionFwdAlgoGEMM = 0,
  miopenConvolutionFwdAlgoDirect = 1,
  miopenConvolutionFwdAlgoFFT = 2,
  miopenConvolutionFwdAlgoWinograd = 3,
  miopenConvolutionFwdAlgoImplicitGEMM = 5
} miopenConvFwdAlgorithm_t;

typedef enum {
  miopenConvolutionBwdDataAlgoGEMM = 0,
  miopenConvolutionBwdDataAlgoDirect = 1,
  miopenConvolutionBwdDataAlgoFFT = 2,
  miopenConvolutionBwdDataAlgoWinograd = 3,
  miopenTransposeBwdDataAlgoGEMM = 4,
  miopenConvolutionBwdDataAlgoImplicitGEMM = 5
} miopenConvBwdDataAlgorithm_t;

typedef enum {
  miopenConvolutionBwdWeightsAlgoGEMM = 0,
  miopenConvolutionBwdWeightsAlgoDirect = 1,
  miopenConvolutionBwdWeightsAlgoWinograd = 3,
  miopenConvolutionBwdWeightsAlgoImplicitGEMM = 5
} miopenConvBwdWeightsAlgorithm_t;

/* With the parameters a, b and g. */
typedef enum {
  miopenActivationPASTHRU = 0,
  miopenActivationLOGISTIC = 1,
  miopenActivationTANH = 2, /* b tanh(a x) */
  miopenActivationRELU = 3,
  miopenActivationSOFTRELU = 4, /* ln(1 + e^x) */
  miopenActivationABS = 5,
  miopenActivationPOWER = 6,       /* (a + b x)^g */
  miopenActivationCLIPPEDRELU = 7, /* x, limited to [0, a] */
  miopenActivationLEAKYRELU = 8,   /* a x below 0 */
  miopenActivationELU = 9,         /* a (e^x - 1) below 0 */
  miopenActivationCLAMP = 10       /* x, limited to [a, b] */
} miopenActivationMode_t;

typedef enum {
  miopenTensorOpAdd = 0,
  miopenTensorOpMul = 1,
  miopenTensorOpMin = 2,
  miopenTensorOpMax = 3
} miopenTensorOp_t;

typedef enum {
  miopenPoolingMax = 0,
  miopenPoolingAverage = 1,         /* Of the elements that are inside x. */
  miopenPoolingAverageInclusive = 2 /* Divides by the whole window. */
} miopenPoolingMode_t;

typedef enum {
  miopenIndexUint8 = 0,
  miopenIndexUint16 = 1,
  miopenIndexUint32 = 2,
  miopenIndexUint64 = 3
} miopenIndexType_t;

/* An index counts through its window, or through one channel's image. */
typedef enum {
  miopenPoolingWorkspaceIndexMask = 0,
  miopenPoolingWorkspaceIndexImage = 1
} miopenPoolingWorkspaceIndexMode_t;

typedef enum {
  miopenLRNWithinChannel = 0,
  miopenLRNCrossChannel = 1
} miopenLRNMode_t;

typedef enum {
  miopenBNPerActivation = 0,
  miopenBNSpatial = 1
} miopenBatchNormMode_t;

/* The first two are the same. */
typedef enum {
  MIOPEN_SOFTMAX_FAST = 0,
  MIOPEN_SOFTMAX_ACCURATE = 1,
  MIOPEN_SOFTMAX_LOG = 2
} miopenSoftmaxAlgorithm_t;

/* It sums over a whole sample, or over the channels of each pixel. */
typedef enum {
  MIOPEN_SOFTMAX_MODE_INSTANCE = 0,
  MIOPEN_SOFTMAX_MODE_CHANNEL = 1
} miopenSoftmaxMode_t;

#define MIOPEN_API_VERSION_REDUCE_TENSOR 1

typedef enum {
  MIOPEN_REDUCE_TENSOR_ADD = 0,
  MIOPEN_REDUCE_TENSOR_MUL = 1,
  MIOPEN_REDUCE_TENSOR_MIN = 2,
  MIOPEN_REDUCE_TENSOR_MAX = 3,
  MIOPEN_REDUCE_TENSOR_AMAX = 4, /* The greatest magnitude. */
  MIOPEN_REDUCE_TENSOR_AVG = 5,
  MIOPEN_REDUCE_TENSOR_NORM1 = 6,
  MIOPEN_REDUCE_TENSOR_NORM2 = 7
} miopenReduceTensorOp_t;

typedef enum {
  MIOPEN_NOT_PROPAGATE_NAN = 0,
  MIOPEN_PROPAGATE_NAN = 1
} miopenNanPropagation_t;

typedef enum {
  MIOPEN_REDUCE_TENSOR_NO_INDICES = 0,
  MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES = 1
} miopenReduceTensorIndices_t;

/* As in MIOpen, only the first works. */
typedef enum {
  MIOPEN_32BIT_INDICES = 0,
  MIOPEN_64BIT_INDICES = 1,
  MIOPEN_16BIT_INDICES = 2,
  MIOPEN_8BIT_INDICES = 3
} miopenIndicesType_t;

typedef enum {
  miopenVerticalFusion = 0,
  miopenHorizontalFusion = 1
} miopenFusionDirection_t;

typedef enum {
  miopenProblemDirectionForward = 0,
  miopenProblemDirectionBackward = 1,
  miopenProblemDirectionBackwardWeights = 2,
  miopenProblemDirectionInference = 4
} miopenProblemDirection_t;

/* They keep the forward pass's meaning in every direction. */
typedef enum {
  miopenTensorArgumentIdInvalid = 0,
  miopenTensorConvolutionX = 1,
  miopenTensorConvolutionW = 2,
  miopenTensorConvolutionY = 3
} miopenTensorArgumentId_t;

typedef enum {
  miopenFindResultsOrderByTime = 0,
  miopenFindResultsOrderByWorkspaceSize = 1
} miopenFindResultsOrder_t;

typedef struct {
  __extension__ union {
    miopenConvFwdAlgorithm_t fwd_algo;
    miopenConvBwdWeightsAlgorithm_t bwd_weights_algo;
    miopenConvBwdDataAlgorithm_t bwd_data_algo;
  };
  float time;    /* Modelled, in milliseconds. */
  size_t memory; /* Of the workspace. */
} miopenConvAlgoPerf_t;

typedef struct {
  float time; /* Modelled, in milliseconds. */
  size_t workspace_size;
  uint64_t solution_id;
  miopenConvAlgorithm_t algorithm;
} miopenConvSolution_t;

typedef struct miopenTensorArgument_t {
  miopenTensorArgumentId_t id;
  miopenTensorDescriptor_t* descriptor; /* Null, or equal to the problem's. */
  void* buffer;
} miopenTensorArgument_t;

/* ---- Handles ---- */

const char* miopenGetErrorString(miopenStatus_t status);
/* Any of the three may be null. */
miopenStatus_t miopenGetVersion(size_t* major, size_t* minor, size_t* patch);

/* A handle belongs to the GPU that is current when it is made, or owns CPU
 * threads. Its stream starts as the null stream; the CPU ignores streams. */
miopenStatus_t miopenCreate(miopenHandle_t* handle);
miopenStatus_t miopenCreateWithStream(miopenHandle_t* handle,
                                      miopenAcceleratorQueue_t stream);
miopenStatus_t miopenDestroy(miopenHandle_t handle);
miopenStatus_t miopenSetStream(miopenHandle_t handle,
                               miopenAcceleratorQueue_t stream);
miopenStatus_t miopenGetStream(miopenHandle_t handle,
                               miopenAcceleratorQueue_t* stream);

/* While this is on, each run waits for its kernels, and keeps their time. */
miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable);
miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float* milliseconds);

/* These have no effect: no run allocates, and Kiln tunes nothing. */
miopenStatus_t miopenSetAllocator(miopenHandle_t handle,
                                  miopenAllocatorFunction allocate,
                                  miopenDeallocatorFunction deallocate,
                                  void* context);
miopenStatus_t miopenSetTuningPolicy(miopenHandle_t handle,
                                     miopenTuningPolicy_t policy);
miopenStatus_t miopenGetTuningPolicy(miopenHandle_t handle,
                                     miopenTuningPolicy_t* policy);

/* ---- Tensor descriptors ---- */

miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t* tensor);
miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensor);

/* Up to 5 dimensions. Strides are in elements; null means packed. */
miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensor,
                                         miopenDataType_t type, int rank,
                                         const int* lengths,
                                         const int* strides);
miopenStatus_t miopenSetTensorDescriptorV2(miopenTensorDescriptor_t tensor,
                                           miopenDataType_t type, int rank,
                                           const size_t* lengths,
                                           const size_t* strides);
miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensor,
                                           miopenDataType_t type, int n, int c,
                                           int h, int w);
miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensor,
                                             miopenDataType_t type, int n,
                                             int c, int h, int w, int n_stride,
                                             int c_stride, int h_stride,
                                             int w_stride);
miopenStatus_t miopenSetNdTensorDescriptorWithLayout(
    miopenTensorDescriptor_t tensor, miopenDataType_t type,
    miopenTensorLayout_t layout, const int* lengths, int rank);

miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensor,
                                             int* rank);
/* Any of the three outputs may be null. */
miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensor,
                                         miopenDataType_t* type, int* lengths,
                                         int* strides);
miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensor,
                                           miopenDataType_t* type, int* n,
                                           int* c, int* h, int* w,
                                           int* n_stride, int* c_stride,
                                           int* h_stride, int* w_stride);
miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensor,
                                       size_t* bytes);

/* ---- Convolution descriptors ---- */

miopenStatus_t miopenCreateConvolutionDescriptor(
    miopenConvolutionDescriptor_t* conv);
miopenStatus_t miopenDestroyConvolutionDescriptor(
    miopenConvolutionDescriptor_t conv);

/* Both also reset the groups, output padding, attributes and find mode. */
miopenStatus_t miopenInitConvolutionDescriptor(
    miopenConvolutionDescriptor_t conv, miopenConvolutionMode_t mode, int pad_h,
    int pad_w, int stride_h, int stride_w, int dilation_h, int dilation_w);
miopenStatus_t miopenInitConvolutionNdDescriptor(
    miopenConvolutionDescriptor_t conv, int axes, const int* pads,
    const int* strides, const int* dilations, miopenConvolutionMode_t mode);

miopenStatus_t miopenGetConvolutionDescriptor(
    miopenConvolutionDescriptor_t conv, miopenConvolutionMode_t* mode,
    int* pad_h, int* pad_w, int* stride_h, int* stride_w, int* dilation_h,
    int* dilation_w);
/* With `wanted` 0 the arrays may be null. So may `axes` and `mode`. */
miopenStatus_t miopenGetConvolutionNdDescriptor(
    miopenConvolutionDescriptor_t conv, int wanted, int* axes, int* pads,
    int* strides, int* dilations, miopenConvolutionMode_t* mode);
miopenStatus_t miopenGetConvolutionSpatialDim(
    miopenConvolutionDescriptor_t conv, int* axes);

miopenStatus_t miopenSetConvolutionGroupCount(
    miopenConvolutionDescriptor_t conv, int groups);
miopenStatus_t miopenGetConvolutionGroupCount(
    miopenConvolutionDescriptor_t conv, int* groups);
miopenStatus_t miopenSetTransposeConvOutputPadding(
    miopenConvolutionDescriptor_t conv, int pad_h, int pad_w);
miopenStatus_t miopenSetTransposeConvNdOutputPadding(
    miopenConvolutionDescriptor_t conv, int axes, const int* pads);

/* These are kept, and have no effect: Kiln is always deterministic, never uses
 * TF32, and has one way to find. */
miopenStatus_t miopenSetConvolutionAttribute(
    miopenConvolutionDescriptor_t conv, miopenConvolutionAttrib_t attribute,
    int value);
miopenStatus_t miopenGetConvolutionAttribute(
    miopenConvolutionDescriptor_t conv, miopenConvolutionAttrib_t attribute,
    int* value);
miopenStatus_t miopenSetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                            miopenConvolutionFindMode_t mode);
miopenStatus_t miopenGetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                            miopenConvolutionFindMode_t* mode);

miopenStatus_t miopenGetConvolutionForwardOutputDim(
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t x_desc,
    miopenTensorDescriptor_t w_desc, int* n, int* c, int* h, int* w);
miopenStatus_t miopenGetConvolutionNdForwardOutputDim(
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t x_desc,
    miopenTensorDescriptor_t w_desc, int* rank, int* lengths);

/* ---- Convolutions ----
 *
 * Mind the order of the descriptors: forward has x first in Find and in the
 * run, and w first everywhere else.
 *
 * y may have other spatial sizes than the formula gives. They decide the
 * padding at the far end of each axis, and x counts as zero outside. A null
 * workspace counts as none, whatever its size. */

/* Enough for whatever Find picks. It is 0 after a failure. */
miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, size_t* bytes);
miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, size_t* bytes);
miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, size_t* bytes);

/* The fastest plan of each algorithm that fits `workspace_size`, fastest first.
 * It runs nothing and touches no buffer. */
miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc,
    void* y, int capacity, int* count, miopenConvAlgoPerf_t* results,
    void* workspace, size_t workspace_size, bool exhaustive);
miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc,
    void* dx, int capacity, int* count, miopenConvAlgoPerf_t* results,
    void* workspace, size_t workspace_size, bool exhaustive);
miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc,
    void* dw, int capacity, int* count, miopenConvAlgoPerf_t* results,
    void* workspace, size_t workspace_size, bool exhaustive);

/* Runs the algorithm's fastest plan that fits the workspace, or if it has none,
 * the fastest that fits and is not Winograd. It needs no Find before it. */
miopenStatus_t miopenConvolutionForward(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t x_desc,
    const void* x, miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenConvFwdAlgorithm_t algorithm,
    const void* beta, miopenTensorDescriptor_t y_desc, void* y, void* workspace,
    size_t workspace_size);
miopenStatus_t miopenConvolutionBackwardData(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t dy_desc,
    const void* dy, miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenConvBwdDataAlgorithm_t algorithm,
    const void* beta, miopenTensorDescriptor_t dx_desc, void* dx,
    void* workspace, size_t workspace_size);
miopenStatus_t miopenConvolutionBackwardWeights(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t dy_desc,
    const void* dy, miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv,
    miopenConvBwdWeightsAlgorithm_t algorithm, const void* beta,
    miopenTensorDescriptor_t dw_desc, void* dw, void* workspace,
    size_t workspace_size);

/* y = activation(alpha1 * conv(x, w) + alpha2 * z + bias), in one kernel. A
 * null alpha means 1. z has the layout of y, and may be y; with an alpha2 of 0
 * it is not read. */
miopenStatus_t miopenConvolutionBiasActivationForward(
    miopenHandle_t handle, const void* alpha1, miopenTensorDescriptor_t x_desc,
    const void* x, miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenConvFwdAlgorithm_t algorithm,
    void* workspace, size_t workspace_size, const void* alpha2,
    miopenTensorDescriptor_t z_desc, const void* z,
    miopenTensorDescriptor_t bias_desc, const void* bias,
    miopenActivationDescriptor_t activation, miopenTensorDescriptor_t y_desc,
    void* y);

/* ---- Immediate mode ---- */

/* At most 10. One of the solutions needs no workspace. */
miopenStatus_t miopenConvolutionForwardGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, size_t* count);
miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, size_t* count);
miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, size_t* count);

/* Fastest first. `count` and `solutions` may be null. */
miopenStatus_t miopenConvolutionForwardGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, size_t capacity, size_t* count,
    miopenConvSolution_t* solutions);
miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, size_t capacity, size_t* count,
    miopenConvSolution_t* solutions);
miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, size_t capacity, size_t* count,
    miopenConvSolution_t* solutions);

/* The same size as GetSolution gives. */
miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, uint64_t solution_id, size_t* bytes);
miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, uint64_t solution_id, size_t* bytes);
miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, uint64_t solution_id, size_t* bytes);

/* Only checks the solution, since all is compiled already. */
miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, uint64_t solution_id);
miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t w_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, uint64_t solution_id);
miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
    miopenTensorDescriptor_t x_desc, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, uint64_t solution_id);

/* Overwrites the output. A workspace smaller than the solution's is an error.
 */
miopenStatus_t miopenConvolutionForwardImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, const void* w,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc,
    void* y, void* workspace, size_t workspace_size, uint64_t solution_id);
miopenStatus_t miopenConvolutionBackwardDataImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t w_desc, const void* w,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc,
    void* dx, void* workspace, size_t workspace_size, uint64_t solution_id);
miopenStatus_t miopenConvolutionBackwardWeightsImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc,
    void* dw, void* workspace, size_t workspace_size, uint64_t solution_id);

/* ---- Activations ---- */

miopenStatus_t miopenCreateActivationDescriptor(
    miopenActivationDescriptor_t* activation);
miopenStatus_t miopenDestroyActivationDescriptor(
    miopenActivationDescriptor_t activation);
miopenStatus_t miopenSetActivationDescriptor(
    miopenActivationDescriptor_t activation, miopenActivationMode_t mode,
    double a, double b, double g);
miopenStatus_t miopenGetActivationDescriptor(
    miopenActivationDescriptor_t activation, miopenActivationMode_t* mode,
    double* a, double* b, double* g);

/* y may be x. If both are packed they need only have as many elements, which
 * are paired in the order of memory. */
miopenStatus_t miopenActivationForward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation,
    const void* alpha, miopenTensorDescriptor_t x_desc, const void* x,
    const void* beta, miopenTensorDescriptor_t y_desc, void* y);

/* dx may be dy. LOGISTIC and TANH read y, ELU reads x and y, and the others
 * read x. What is not read may be null. */
miopenStatus_t miopenActivationBackward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation,
    const void* alpha, miopenTensorDescriptor_t y_desc, const void* y,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x, const void* beta,
    miopenTensorDescriptor_t dx_desc, void* dx);

/* ---- Arithmetic on tensors ---- */

/* In these two alone, alpha points to a value of y's own type. */
miopenStatus_t miopenSetTensor(miopenHandle_t handle,
                               miopenTensorDescriptor_t y_desc, void* y,
                               const void* alpha);
miopenStatus_t miopenScaleTensor(miopenHandle_t handle,
                                 miopenTensorDescriptor_t y_desc, void* y,
                                 const void* alpha);

/* y = alpha * x + beta * y. The two may differ in layout and in type. */
miopenStatus_t miopenTransformTensor(miopenHandle_t handle, const void* alpha,
                                     miopenTensorDescriptor_t x_desc,
                                     const void* x, const void* beta,
                                     miopenTensorDescriptor_t y_desc, void* y);

/* y = alpha * (y + bias) + beta * y. The bias is usually 1 x C x 1 x 1, and
 * repeats along its dimensions of length 1. */
miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle,
                                            const void* alpha,
                                            miopenTensorDescriptor_t bias_desc,
                                            const void* bias, const void* beta,
                                            miopenTensorDescriptor_t y_desc,
                                            void* y);

/* Sums each channel of dy. */
miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle,
                                             const void* alpha,
                                             miopenTensorDescriptor_t dy_desc,
                                             const void* dy, const void* beta,
                                             miopenTensorDescriptor_t db_desc,
                                             void* db);

/* c = operation(alpha1 * a, alpha2 * b) + beta * c. An input repeats along its
 * dimensions of length 1, and c may be one of them. An input may also have
 * other lengths than c, if both are packed and have as many elements. */
miopenStatus_t miopenOpTensor(miopenHandle_t handle, miopenTensorOp_t operation,
                              const void* alpha1,
                              miopenTensorDescriptor_t a_desc, const void* a,
                              const void* alpha2,
                              miopenTensorDescriptor_t b_desc, const void* b,
                              const void* beta, miopenTensorDescriptor_t c_desc,
                              void* c);

/* ---- Reductions ---- */

miopenStatus_t miopenCreateReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t* reduction);
miopenStatus_t miopenDestroyReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduction);
/* `sum_type` is only kept: sums are always in Float. Only MIN, MAX and AMAX
 * have indexes, and can skip NaNs. */
miopenStatus_t miopenSetReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduction, miopenReduceTensorOp_t operation,
    miopenDataType_t sum_type, miopenNanPropagation_t nan,
    miopenReduceTensorIndices_t indexes, miopenIndicesType_t index_type);
miopenStatus_t miopenGetReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduction, miopenReduceTensorOp_t* operation,
    miopenDataType_t* sum_type, miopenNanPropagation_t* nan,
    miopenReduceTensorIndices_t* indexes, miopenIndicesType_t* index_type);

miopenStatus_t miopenGetReductionIndicesSize(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduction,
    miopenTensorDescriptor_t a_desc, miopenTensorDescriptor_t c_desc,
    size_t* bytes);
/* It is 0. */
miopenStatus_t miopenGetReductionWorkspaceSize(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduction,
    miopenTensorDescriptor_t a_desc, miopenTensorDescriptor_t c_desc,
    size_t* bytes);

/* Reduces the dimensions in which c has a length of 1. An index counts through
 * those, and names the first of equal elements. The indexes are packed, in the
 * order of c's memory. */
miopenStatus_t miopenReduceTensor(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduction,
    void* indexes, size_t indexes_size, void* workspace, size_t workspace_size,
    const void* alpha, miopenTensorDescriptor_t a_desc, const void* a,
    const void* beta, miopenTensorDescriptor_t c_desc, void* c);

/* ---- Pooling ---- */

miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t* pool);
miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t pool);

/* Both also reset the indexes to Uint8, which count through the window, or with
 * three axes through the image. */
miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            miopenPoolingMode_t mode,
                                            int window_h, int window_w,
                                            int pad_h, int pad_w, int stride_h,
                                            int stride_w);
miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            miopenPoolingMode_t mode, int axes,
                                            const int* windows, const int* pads,
                                            const int* strides);
miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            miopenPoolingMode_t* mode,
                                            int* window_h, int* window_w,
                                            int* pad_h, int* pad_w,
                                            int* stride_h, int* stride_w);
/* Any of the outputs may be null. */
miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            int wanted,
                                            miopenPoolingMode_t* mode,
                                            int* axes, int* windows, int* pads,
                                            int* strides);

miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t pool,
                                         miopenIndexType_t type);
miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t pool,
                                         miopenIndexType_t* type);
miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t pool, miopenPoolingWorkspaceIndexMode_t mode);
miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t pool, miopenPoolingWorkspaceIndexMode_t* mode);

miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t pool,
                                                miopenTensorDescriptor_t x_desc,
                                                int* n, int* c, int* h, int* w);
miopenStatus_t miopenGetPoolingNdForwardOutputDim(
    miopenPoolingDescriptor_t pool, miopenTensorDescriptor_t x_desc, int wanted,
    int* lengths);

/* The workspace holds a max pooling's indexes, from the forward pass to the
 * backward one. They are packed, in the order of y's memory. The first of these
 * two is for Uint8. */
miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t y_desc,
                                             size_t* bytes);
miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t pool,
                                               miopenTensorDescriptor_t y_desc,
                                               size_t* bytes);

/* As in a convolution, y's sizes decide the padding at the far end of each
 * axis. A NaN wins a maximum. */
miopenStatus_t miopenPoolingForward(
    miopenHandle_t handle, miopenPoolingDescriptor_t pool, const void* alpha,
    miopenTensorDescriptor_t x_desc, const void* x, const void* beta,
    miopenTensorDescriptor_t y_desc, void* y, bool saves_indexes,
    void* workspace, size_t workspace_size);
/* It reads neither x nor y. */
miopenStatus_t miopenPoolingBackward(
    miopenHandle_t handle, miopenPoolingDescriptor_t pool, const void* alpha,
    miopenTensorDescriptor_t y_desc, const void* y,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t x_desc, const void* x, const void* beta,
    miopenTensorDescriptor_t dx_desc, void* dx, void* workspace);

/* ---- Local response normalisation ----
 *
 * y = x / (k + alpha * the mean of x^2 over a window)^beta. The window has
 * `size` channels, or `size` pixels along each axis. */

miopenStatus_t miopenCreateLRNDescriptor(miopenLRNDescriptor_t* lrn);
miopenStatus_t miopenDestroyLRNDescriptor(miopenLRNDescriptor_t lrn);
miopenStatus_t miopenSetLRNDescriptor(miopenLRNDescriptor_t lrn,
                                      miopenLRNMode_t mode, unsigned size,
                                      double alpha, double beta, double k);
miopenStatus_t miopenGetLRNDescriptor(miopenLRNDescriptor_t lrn,
                                      miopenLRNMode_t* mode, unsigned* size,
                                      double* alpha, double* beta, double* k);
/* Kiln has no backward pass, so the size is 0 and the workspace is not used. */
miopenStatus_t miopenLRNGetWorkSpaceSize(miopenTensorDescriptor_t y_desc,
                                         size_t* bytes);
miopenStatus_t miopenLRNForward(miopenHandle_t handle,
                                miopenLRNDescriptor_t lrn, const void* alpha,
                                miopenTensorDescriptor_t x_desc, const void* x,
                                const void* beta,
                                miopenTensorDescriptor_t y_desc, void* y,
                                bool prepares_backward, void* workspace);

/* ---- Batch normalisation ----
 *
 * y = scale * (x - mean) / sqrt(variance + epsilon) + bias. y may be x, and dx
 * may be dy. The _V2 forms have a descriptor for each of the four, so that they
 * can differ in type. An "inverse deviation" is 1 / sqrt(variance + epsilon).
 */

/* Describes a Float for each channel, or for each place of a sample. */
miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t derived,
                                              miopenTensorDescriptor_t x_desc,
                                              miopenBatchNormMode_t mode);

/* With a null mean or variance, it takes the batch's own. */
miopenStatus_t miopenBatchNormalizationForwardInference(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y, miopenTensorDescriptor_t derived,
    void* scale, void* bias, void* mean, void* variance, double epsilon);
miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc,
    void* scale, void* bias, void* mean, void* variance, double epsilon);

/* Each running statistic becomes momentum * the batch's + (1 - momentum) *
 * itself, with the unbiased variance. Any of the four statistics may be null.
 */
miopenStatus_t miopenBatchNormalizationForwardTraining(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y, miopenTensorDescriptor_t derived,
    void* scale, void* bias, double momentum, void* running_mean,
    void* running_variance, double epsilon, void* saved_mean,
    void* saved_inverse_deviation);
miopenStatus_t miopenBatchNormalizationForwardTraining_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void* alpha, void* beta,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc,
    void* scale, void* bias, double momentum, void* running_mean,
    void* running_variance, double epsilon, void* saved_mean,
    void* saved_inverse_deviation);

/* The first alpha and beta are dx's, and the second are those of dscale and
 * dbias. If a saved statistic is null, both are found again from x. */
miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void* alpha1,
    const void* beta1, const void* alpha2, const void* beta2,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t dx_desc, void* dx,
    miopenTensorDescriptor_t derived, const void* scale, void* dscale,
    void* dbias, double epsilon, const void* saved_mean,
    const void* saved_inverse_deviation);
/* bias_desc describes both dscale and dbias. */
miopenStatus_t miopenBatchNormalizationBackward_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void* alpha1,
    const void* beta1, const void* alpha2, const void* beta2,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t dx_desc, void* dx,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc,
    const void* scale, void* dscale, void* dbias, double epsilon,
    const void* saved_mean, const void* saved_inverse_deviation);

/* ---- Softmax ----
 *
 * y may be x, and dx may be dy. Without _V2, they are ACCURATE and sum over the
 * channels. */

miopenStatus_t miopenSoftmaxForward(miopenHandle_t handle, const void* alpha,
                                    miopenTensorDescriptor_t x_desc,
                                    const void* x, const void* beta,
                                    miopenTensorDescriptor_t y_desc, void* y);
miopenStatus_t miopenSoftmaxForward_V2(miopenHandle_t handle, const void* alpha,
                                       miopenTensorDescriptor_t x_desc,
                                       const void* x, const void* beta,
                                       miopenTensorDescriptor_t y_desc, void* y,
                                       miopenSoftmaxAlgorithm_t algorithm,
                                       miopenSoftmaxMode_t mode);
miopenStatus_t miopenSoftmaxBackward(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t y_desc,
    const void* y, miopenTensorDescriptor_t dy_desc, const void* dy,
    const void* beta, miopenTensorDescriptor_t dx_desc, void* dx);
miopenStatus_t miopenSoftmaxBackward_V2(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t y_desc,
    const void* y, miopenTensorDescriptor_t dy_desc, const void* dy,
    const void* beta, miopenTensorDescriptor_t dx_desc, void* dx,
    miopenSoftmaxAlgorithm_t algorithm, miopenSoftmaxMode_t mode);

/* ---- Find 2.0 ---- */

/* A problem copies its descriptors. */
miopenStatus_t miopenCreateConvProblem(miopenProblem_t* problem,
                                       miopenConvolutionDescriptor_t conv,
                                       miopenProblemDirection_t direction);
miopenStatus_t miopenDestroyProblem(miopenProblem_t problem);
miopenStatus_t miopenSetProblemTensorDescriptor(
    miopenProblem_t problem, miopenTensorArgumentId_t id,
    miopenTensorDescriptor_t tensor);

miopenStatus_t miopenCreateFindOptions(miopenFindOptions_t* options);
miopenStatus_t miopenDestroyFindOptions(miopenFindOptions_t options);
miopenStatus_t miopenSetFindOptionResultsOrder(miopenFindOptions_t options,
                                               miopenFindResultsOrder_t order);
miopenStatus_t miopenSetFindOptionWorkspaceLimit(miopenFindOptions_t options,
                                                 size_t bytes);
/* Its size is a limit too. */
miopenStatus_t miopenSetFindOptionPreallocatedWorkspace(
    miopenFindOptions_t options, void* buffer, size_t bytes);
/* These three have no effect. */
miopenStatus_t miopenSetFindOptionTuning(miopenFindOptions_t options,
                                         int tunes);
miopenStatus_t miopenSetFindOptionPreallocatedTensor(
    miopenFindOptions_t options, miopenTensorArgumentId_t id, void* buffer);
miopenStatus_t miopenSetFindOptionAttachBinaries(miopenFindOptions_t options,
                                                 unsigned attaches);

/* `options` and `count` may be null. Each solution holds its whole problem, and
 * is the caller's to destroy. */
miopenStatus_t miopenFindSolutions(miopenHandle_t handle,
                                   miopenProblem_t problem,
                                   miopenFindOptions_t options,
                                   miopenSolution_t* solutions, size_t* count,
                                   size_t capacity);
/* Passes over tensors whose ids are not those of x, w and y. */
miopenStatus_t miopenRunSolution(miopenHandle_t handle,
                                 miopenSolution_t solution, size_t count,
                                 const miopenTensorArgument_t* tensors,
                                 void* workspace, size_t workspace_size);
miopenStatus_t miopenDestroySolution(miopenSolution_t solution);
miopenStatus_t miopenGetSolutionWorkspaceSize(miopenSolution_t solution,
                                              size_t* bytes);
miopenStatus_t miopenGetSolutionTime(miopenSolution_t solution,
                                     float* milliseconds);
miopenStatus_t miopenGetSolutionSolverId(miopenSolution_t solution,
                                         uint64_t* solver_id);
miopenStatus_t miopenGetSolverIdConvAlgorithm(uint64_t solver_id,
                                              miopenConvAlgorithm_t* algorithm);

/* Later releases of Kiln load these bytes too. Kiln does not load MIOpen's. */
miopenStatus_t miopenGetSolutionSize(miopenSolution_t solution, size_t* bytes);
miopenStatus_t miopenSaveSolution(miopenSolution_t solution, char* data);
miopenStatus_t miopenLoadSolution(miopenSolution_t* solution, const char* data,
                                  size_t bytes);

/* ---- Fusion plans ----
 *
 * A convolution, then up to two biases, then perhaps an activation. One bias
 * may have an element for each channel, and one y's whole shape and layout.
 * Compiling anything else gives miopenStatusUnsupportedOp. A plan owns its
 * operations.
 */

miopenStatus_t miopenCreateFusionPlan(miopenFusionPlanDescriptor_t* plan,
                                      miopenFusionDirection_t direction,
                                      miopenTensorDescriptor_t x_desc);
miopenStatus_t miopenDestroyFusionPlan(miopenFusionPlanDescriptor_t plan);
miopenStatus_t miopenCreateOpConvForward(miopenFusionPlanDescriptor_t plan,
                                         miopenFusionOpDescriptor_t* op,
                                         miopenConvolutionDescriptor_t conv,
                                         miopenTensorDescriptor_t w_desc);
miopenStatus_t miopenCreateOpBiasForward(miopenFusionPlanDescriptor_t plan,
                                         miopenFusionOpDescriptor_t* op,
                                         miopenTensorDescriptor_t bias_desc);
miopenStatus_t miopenCreateOpActivationForward(
    miopenFusionPlanDescriptor_t plan, miopenFusionOpDescriptor_t* op,
    miopenActivationMode_t mode);
miopenStatus_t miopenFusionPlanGetOp(miopenFusionPlanDescriptor_t plan,
                                     int index, miopenFusionOpDescriptor_t* op);
miopenStatus_t miopenCompileFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t plan);
miopenStatus_t miopenFusionPlanGetWorkSpaceSize(
    miopenHandle_t handle, miopenFusionPlanDescriptor_t plan, size_t* bytes,
    miopenConvFwdAlgorithm_t algorithm);
miopenStatus_t miopenFusionPlanConvolutionGetAlgo(
    miopenFusionPlanDescriptor_t plan, int capacity, int* count,
    miopenConvFwdAlgorithm_t* algorithms);
miopenStatus_t miopenFusionPlanConvolutionSetAlgo(
    miopenFusionPlanDescriptor_t plan, miopenConvFwdAlgorithm_t algorithm);

/* The convolution's alpha scales its sums, and its beta must be 0 or null. The
 * other alphas must be 1 or null, and the other betas are ignored. */
miopenStatus_t miopenCreateOperatorArgs(miopenOperatorArgs_t* args);
miopenStatus_t miopenDestroyOperatorArgs(miopenOperatorArgs_t args);
miopenStatus_t miopenSetOpArgsConvForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t op,
                                          const void* alpha, const void* beta,
                                          const void* w);
miopenStatus_t miopenSetOpArgsBiasForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t op,
                                          const void* alpha, const void* beta,
                                          const void* bias);
miopenStatus_t miopenSetOpArgsActivForward(miopenOperatorArgs_t args,
                                           miopenFusionOpDescriptor_t op,
                                           const void* alpha, const void* beta,
                                           double a, double b, double g);

/* The second may be faster, with the workspace of FusionPlanGetWorkSpaceSize.
 */
miopenStatus_t miopenExecuteFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t plan,
                                       miopenTensorDescriptor_t x_desc,
                                       const void* x,
                                       miopenTensorDescriptor_t y_desc, void* y,
                                       miopenOperatorArgs_t args);
miopenStatus_t miopenExecuteFusionPlan_v2(
    miopenHandle_t handle, miopenFusionPlanDescriptor_t plan,
    miopenTensorDescriptor_t x_desc, const void* x,
    miopenTensorDescriptor_t y_desc, void* y, miopenOperatorArgs_t args,
    void* workspace, size_t workspace_size);

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif /* KILN_MIOPEN_MIOPEN_H_ */
