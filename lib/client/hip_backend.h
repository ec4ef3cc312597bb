// Both functions give a back end for the calling thread's current HIP device,
// or the errors of HipContext::Create.

#ifndef KILN_LIB_CLIENT_HIP_BACKEND_H_
#define KILN_LIB_CLIENT_HIP_BACKEND_H_

#include <memory>

#include "absl/status/statusor.h"
#include "lib/client/backend.h"

namespace kiln::client {

// Loads the kernels, and unloads them when the back end is destroyed. By then
// its runs must have finished, as for a HipContext.
absl::StatusOr<std::unique_ptr<Backend>> OpenHipBackend();

// All of these on one device share its kernels, which stay loaded until the
// process ends. So one may be destroyed while its kernels still run, or while a
// graph still holds them, as frameworks do with their handles.
absl::StatusOr<std::unique_ptr<Backend>> OpenSharedHipBackend();

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_HIP_BACKEND_H_
