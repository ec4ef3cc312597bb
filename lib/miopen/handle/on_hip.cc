// The back end of //:miopen_hip and libkiln_hip.a.

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"
#include "lib/miopen/handle/handle.h"

namespace kiln::c_api {

absl::StatusOr<std::unique_ptr<client::Backend>> OpenBackend(int threads) {
  absl::StatusOr<std::unique_ptr<client::Backend>> backend =
      client::OpenSharedHipBackend();
  if (!backend.ok()) return backend;
  absl::Status status = (*backend)->SetThreads(threads);
  if (status.ok()) status = (*backend)->ReserveWorkspaces();
  if (!status.ok()) return status;
  return backend;
}

}  // namespace kiln::c_api
