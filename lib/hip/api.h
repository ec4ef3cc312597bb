// The part of HIP's binary interface that Kiln uses, for ROCm 6 and later.
//
// Kiln builds without ROCm's headers. These names bind to HIP's symbols without
// taking HIP's names, so a file may include both, as
// tests/lib/hip/api_check.cc does to compare them.

#ifndef KILN_LIB_HIP_API_H_
#define KILN_LIB_HIP_API_H_

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming): HIP's handles point to these.
struct ihipEvent_t;
struct ihipModule_t;
struct ihipModuleSymbol_t;
struct ihipStream_t;
// NOLINTEND(readability-identifier-naming)

namespace kiln::hip {

using Event = ihipEvent_t*;
using Function = ihipModuleSymbol_t*;
using Module = ihipModule_t*;
using Stream = ihipStream_t*;

// NOLINTBEGIN(performance-enum-size): the sizes are HIP's.
enum class [[nodiscard]] Error : uint32_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kNoBinaryForGpu = 209,
  kNotFound = 500,
  kLaunchFailure = 719,
};

enum class Attribute : uint32_t {
  // On RDNA it counts pairs of CUs.
  kMultiprocessorCount = 63,
};

enum class CopyKind : uint32_t { kHostToDevice = 1, kDeviceToHost = 2 };

enum class CaptureStatus : uint32_t { kNone = 0, kActive = 1 };
// NOLINTEND(performance-enum-size)

// hipDeviceProp_tR0600.
struct alignas(8) DeviceProperties {
  char before[1160];
  char architecture[256];  // With features, as in "gfx90a:sramecc+:xnack-".
  char after[56];
};

// The markers in the `extra` list of a launch.
inline constexpr uintptr_t kLaunchBuffer = 1;
inline constexpr uintptr_t kLaunchBufferSize = 2;
inline constexpr uintptr_t kLaunchEnd = 3;

// All that the library calls.

const char* GetErrorName(Error error) asm("hipGetErrorName");
Error GetDeviceCount(int* count) asm("hipGetDeviceCount");
Error GetDevice(int* device) asm("hipGetDevice");
Error SetDevice(int device) asm("hipSetDevice");
Error GetDeviceProperties(DeviceProperties* properties,
                          int device) asm("hipGetDevicePropertiesR0600");
Error DeviceGetAttribute(int* value, Attribute attribute,
                         int device) asm("hipDeviceGetAttribute");
Error ModuleLoadData(Module* module,
                     const void* image) asm("hipModuleLoadData");
Error ModuleUnload(Module module) asm("hipModuleUnload");
Error ModuleGetFunction(Function* function, Module module,
                        const char* name) asm("hipModuleGetFunction");
Error ModuleLaunchKernel(Function function, unsigned grid_x, unsigned grid_y,
                         unsigned grid_z, unsigned threads_x,
                         unsigned threads_y, unsigned threads_z,
                         unsigned dynamic_lds_bytes, Stream stream,
                         void** parameters,
                         void** extra) asm("hipModuleLaunchKernel");

// And these, for profiling.

Error EventCreate(Event* event) asm("hipEventCreate");
Error EventDestroy(Event event) asm("hipEventDestroy");
Error EventRecord(Event event, Stream stream) asm("hipEventRecord");
Error EventSynchronize(Event event) asm("hipEventSynchronize");
Error EventElapsedTime(float* milliseconds, Event start,
                       Event stop) asm("hipEventElapsedTime");

// And these, for the workspaces that a handle of the C API keeps.

Error Malloc(void** data, size_t bytes) asm("hipMalloc");
Error Free(void* data) asm("hipFree");
Error StreamIsCapturing(Stream stream,
                        CaptureStatus* status) asm("hipStreamIsCapturing");

// hipStreamPerThread, which is another stream in each thread.
inline constexpr uintptr_t kStreamPerThread = 2;

// The driver, the benchmarks and the device tests call these too.

Error Memcpy(void* to, const void* from, size_t bytes,
             CopyKind kind) asm("hipMemcpy");
Error StreamCreate(Stream* stream) asm("hipStreamCreate");
Error StreamDestroy(Stream stream) asm("hipStreamDestroy");

}  // namespace kiln::hip

#endif  // KILN_LIB_HIP_API_H_
