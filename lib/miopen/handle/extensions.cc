#include "kiln/extensions.h"

#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/kiln.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

namespace {

namespace api = kiln::c_api;

// Keeps the old policy if the edited one is wrong.
template <typename Edit>
absl::Status EditPolicy(miopenHandle& handle, Edit edit) {
  kiln::Policy policy = handle.planner.policy();
  edit(policy);
  return handle.planner.SetPolicy(std::move(policy));
}

}  // namespace

const char* kilnGetVersion() { return kiln::kVersion; }

miopenStatus_t kilnSetThreadCount(miopenHandle_t handle, int threads) {
  return KILN_CALL(handle).Do(
      [&] { return handle->backend->SetThreads(threads); });
}

miopenStatus_t kilnGetThreadCount(miopenHandle_t handle, int* threads) {
  return KILN_CALL(handle, threads).Do([&] {
    *threads = handle->backend->threads();
  });
}

miopenStatus_t kilnSetWorkspaceLimit(miopenHandle_t handle, size_t bytes) {
  return KILN_CALL(handle).Do([&] {
    return EditPolicy(
        *handle, [&](kiln::Policy& policy) { policy.workspace_limit = bytes; });
  });
}

miopenStatus_t kilnSetWinograd(miopenHandle_t handle, kilnWinograd_t winograd) {
  return KILN_CALL(handle).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween(
        "winograd", winograd, kilnWinogradNone, kilnWinogradRoundedTransforms));
    return EditPolicy(*handle, [&](kiln::Policy& policy) {
      policy.winograd = static_cast<kiln::Winograd>(winograd);
    });
  });
}

miopenStatus_t kilnSetBatchInvariant(miopenHandle_t handle, bool invariant) {
  return KILN_CALL(handle).Do([&] {
    return EditPolicy(*handle, [&](kiln::Policy& policy) {
      policy.batch_invariant = invariant;
    });
  });
}

miopenStatus_t kilnSetSolver(miopenHandle_t handle, const char* solver,
                             const char* config) {
  return KILN_CALL(handle).Do([&] {
    return EditPolicy(*handle, [&](kiln::Policy& policy) {
      policy.solver = solver != nullptr ? solver : "";
      policy.config = config != nullptr ? config : "";
    });
  });
}

miopenStatus_t kilnSetTarget(miopenHandle_t handle, const char* target) {
  return KILN_CALL(handle, target).Do([&] {
    const absl::StatusOr<kiln::Target> parsed = kiln::Target::Parse(target);
    if (!parsed.ok()) return parsed.status();
    const absl::Status runs = handle->backend->CheckTarget(*parsed);
    if (!runs.ok()) return absl::InvalidArgumentError(runs.message());
    handle->planner.SetTarget(*parsed);
    return absl::OkStatus();
  });
}

miopenStatus_t kilnSetLogCallback(miopenHandle_t handle,
                                  kilnLogCallback_t callback, void* context) {
  return KILN_CALL(handle).Do([&] {
    handle->log = callback;
    handle->log_context = context;
  });
}
