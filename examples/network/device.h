/* All that differs between on_cpu.c and on_hip.c. Each exits on an error. */

#ifndef KILN_EXAMPLES_NETWORK_DEVICE_H_
#define KILN_EXAMPLES_NETWORK_DEVICE_H_

#include <miopen/miopen.h>
#include <stddef.h>

/* Creates a handle and enters the sandbox, as early as the device allows. */
miopenStatus_t CreateInSandbox(miopenHandle_t* handle);

/* Returns a copy in the device's memory. */
void* Upload(const void* data, size_t bytes);
void Download(void* to, const void* from, size_t bytes);

#endif /* KILN_EXAMPLES_NETWORK_DEVICE_H_ */
