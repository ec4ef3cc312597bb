#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "device.h"
#include "sandbox.h"

/* Your program gets these from <hip/hip_runtime_api.h>. */
/* NOLINTBEGIN(readability-identifier-naming) */
enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2 };
int hipMalloc(void** data, size_t bytes);
int hipMemcpy(void* to, const void* from, size_t bytes, int kind);
/* NOLINTEND(readability-identifier-naming) */

static void CheckHip(int error) {
  if (error == 0) return;
  fprintf(stderr, "HIP error %d\n", error);
  exit(1);
}

/* HIP's runtime opens files as it starts, and at its first copy. From then on
 * it works through the descriptors that it has. */
miopenStatus_t CreateInSandbox(miopenHandle_t* handle) {
  const miopenStatus_t status = miopenCreate(handle);
  if (status != miopenStatusSuccess) return status;
  float word = 0;
  Download(&word, Upload(&word, sizeof(word)), sizeof(word));
  const int more[] = {SYS_read,           SYS_write,         SYS_ioctl,
                      SYS_mbind,          SYS_get_mempolicy, SYS_getpid,
                      SYS_clock_nanosleep};
  EnterSandbox(more, sizeof(more) / sizeof(more[0]));
  return status;
}

void* Upload(const void* data, size_t bytes) {
  void* copy = NULL;
  CheckHip(hipMalloc(&copy, bytes));
  CheckHip(hipMemcpy(copy, data, bytes, hipMemcpyHostToDevice));
  return copy;
}

void Download(void* to, const void* from, size_t bytes) {
  CheckHip(hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost));
}
