// The back end of //:miopen_hip and libkiln_hip.a.

#include <memory>

#include "absl/status/statusor.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"
#include "lib/miopen/handle/handle.h"

namespace kiln::c_api {

absl::StatusOr<std::unique_ptr<client::Backend>> OpenBackend() {
  return client::OpenSharedHipBackend();
}

}  // namespace kiln::c_api
