// Compiles only if lib/hip/api.h agrees with HIP's own headers.

#include "lib/hip/api.h"

#ifdef __HIP_PLATFORM_AMD__

#include <hip/hip_runtime_api.h>

#include <cstddef>

namespace kiln::hip {
namespace {

// HIP's name for one of Kiln's types.
template <typename T>
struct Theirs {
  using Type = T;
};
template <>
struct Theirs<Error> {
  using Type = hipError_t;
};
template <>
struct Theirs<Attribute> {
  using Type = hipDeviceAttribute_t;
};
template <>
struct Theirs<CopyKind> {
  using Type = hipMemcpyKind;
};
template <>
struct Theirs<CaptureStatus> {
  using Type = hipStreamCaptureStatus;
};
template <>
struct Theirs<CaptureStatus*> {
  using Type = hipStreamCaptureStatus*;
};
template <>
struct Theirs<DeviceProperties*> {
  using Type = hipDeviceProp_tR0600*;
};

// Picks the overload of `theirs` that has the signature of `ours`.
template <typename Result, typename... Parameters>
constexpr bool Agree(
    Result (*)(Parameters...),
    typename Theirs<Result>::Type (*)(typename Theirs<Parameters>::Type...)) {
  return sizeof(Result) == sizeof(typename Theirs<Result>::Type) &&
         ((sizeof(Parameters) == sizeof(typename Theirs<Parameters>::Type)) &&
          ...);
}

static_assert(Agree(GetErrorName, hipGetErrorName));
static_assert(Agree(GetDeviceCount, hipGetDeviceCount));
static_assert(Agree(GetDevice, hipGetDevice));
static_assert(Agree(SetDevice, hipSetDevice));
static_assert(Agree(GetDeviceProperties, hipGetDevicePropertiesR0600));
static_assert(Agree(DeviceGetAttribute, hipDeviceGetAttribute));
static_assert(Agree(ModuleLoadData, hipModuleLoadData));
static_assert(Agree(ModuleUnload, hipModuleUnload));
static_assert(Agree(ModuleGetFunction, hipModuleGetFunction));
static_assert(Agree(ModuleLaunchKernel, hipModuleLaunchKernel));
static_assert(Agree(Malloc, hipMalloc));
static_assert(Agree(Free, hipFree));
static_assert(Agree(StreamIsCapturing, hipStreamIsCapturing));
static_assert(Agree(Memcpy, hipMemcpy));
static_assert(Agree(StreamCreate, hipStreamCreate));
static_assert(Agree(StreamDestroy, hipStreamDestroy));
static_assert(Agree(EventCreate, hipEventCreate));
static_assert(Agree(EventDestroy, hipEventDestroy));
static_assert(Agree(EventRecord, hipEventRecord));
static_assert(Agree(EventSynchronize, hipEventSynchronize));
static_assert(Agree(EventElapsedTime, hipEventElapsedTime));

template <typename T>
constexpr bool Is(T ours, typename Theirs<T>::Type theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(Is(Error::kSuccess, hipSuccess));
static_assert(Is(Error::kInvalidValue, hipErrorInvalidValue));
static_assert(Is(Error::kOutOfMemory, hipErrorOutOfMemory));
static_assert(Is(Error::kNoDevice, hipErrorNoDevice));
static_assert(Is(Error::kInvalidDevice, hipErrorInvalidDevice));
static_assert(Is(Error::kNoBinaryForGpu, hipErrorNoBinaryForGpu));
static_assert(Is(Error::kNotFound, hipErrorNotFound));
static_assert(Is(Error::kLaunchFailure, hipErrorLaunchFailure));
static_assert(Is(Attribute::kMultiprocessorCount,
                 hipDeviceAttributeMultiprocessorCount));
static_assert(Is(CaptureStatus::kNone, hipStreamCaptureStatusNone));
static_assert(Is(CaptureStatus::kActive, hipStreamCaptureStatusActive));
static_assert(Is(CopyKind::kHostToDevice, hipMemcpyHostToDevice));
static_assert(Is(CopyKind::kDeviceToHost, hipMemcpyDeviceToHost));

static_assert(sizeof(DeviceProperties) == sizeof(hipDeviceProp_tR0600));
static_assert(alignof(DeviceProperties) == alignof(hipDeviceProp_tR0600));
static_assert(offsetof(DeviceProperties, architecture) ==
              offsetof(hipDeviceProp_tR0600, gcnArchName));
static_assert(sizeof(DeviceProperties::architecture) ==
              sizeof(hipDeviceProp_tR0600::gcnArchName));

// These are casts to pointers, which the compiler folds only when pressed.
#define KILN_NUMBER_OF(marker) \
  (__builtin_constant_p(0) ? reinterpret_cast<uintptr_t>(marker) : 0)
static_assert(kLaunchBuffer == KILN_NUMBER_OF(HIP_LAUNCH_PARAM_BUFFER_POINTER));
static_assert(kLaunchBufferSize ==
              KILN_NUMBER_OF(HIP_LAUNCH_PARAM_BUFFER_SIZE));
static_assert(kStreamPerThread == KILN_NUMBER_OF(hipStreamPerThread));
static_assert(kLaunchEnd == KILN_NUMBER_OF(HIP_LAUNCH_PARAM_END));

}  // namespace
}  // namespace kiln::hip

#endif  // __HIP_PLATFORM_AMD__
