#include "kiln/extensions.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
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

class LentPool final : public kiln::ThreadPool {
 public:
  LentPool(int threads, kilnParallelFor_t parallel_for, void* context)
      : threads_(threads), parallel_for_(parallel_for), context_(context) {}

  int Size() const override { return threads_; }

  void Run(int count, absl::FunctionRef<void(int)> job) override {
    const auto call = [](void* job_context, int i) {
      (*static_cast<decltype(job)*>(job_context))(i);
    };
    parallel_for_(context_, count, call, &job);
  }

 private:
  const int threads_;
  const kilnParallelFor_t parallel_for_;
  void* const context_;
};

}  // namespace

const char* kilnGetVersion() { return kiln::kVersion; }

miopenStatus_t kilnSetThreadCount(miopenHandle_t handle, int threads) {
  return KILN_CALL(handle).Do(
      [&] { return handle->backend->SetThreads(threads); });
}

miopenStatus_t kilnSetThreadPool(miopenHandle_t handle, int threads,
                                 kilnParallelFor_t parallel_for,
                                 void* context) {
  return KILN_CALL(handle).Do([&] {
    if (parallel_for == nullptr) {
      return api::BadParameter("parallel_for is null");
    }
    auto pool = std::make_unique<LentPool>(threads, parallel_for, context);
    KILN_RETURN_IF_ERROR(handle->backend->SetThreads(*pool));
    handle->lent_pool = std::move(pool);
    return absl::OkStatus();
  });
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
