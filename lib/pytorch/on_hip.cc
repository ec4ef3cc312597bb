// The back end of the wheel's ROCm library: the thread's current HIP device.

#include <memory>

#include "absl/status/statusor.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"
#include "lib/pytorch/binding.h"

namespace kiln::pytorch {

// The kernels stay loaded for ever, since a captured graph may hold them.
absl::StatusOr<std::shared_ptr<client::Backend>> CurrentBackend() {
  return client::OpenSharedHipBackend();
}

}  // namespace kiln::pytorch
