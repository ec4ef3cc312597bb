#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "device.h"
#include "sandbox.h"

miopenStatus_t CreateInSandbox(miopenHandle_t* handle) {
  const int for_printing = SYS_write;
  EnterSandbox(&for_printing, 1);
  return miopenCreate(handle);
}

void* Upload(const void* data, size_t bytes) {
  void* copy = malloc(bytes);
  if (copy == NULL) exit(1);
  return memcpy(copy, data, bytes);
}

void Download(void* to, const void* from, size_t bytes) {
  memcpy(to, from, bytes);
}
