#include "lib/miopen/handle/handle.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/plan_text.h"
#include "lib/client/planner.h"
#include "lib/client/solutions.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "miopen/miopen.h"

namespace api = kiln::c_api;
namespace client = kiln::client;

absl::StatusOr<client::Ranking> miopenHandle::Rank(const api::Layer& layer,
                                                   uint64_t workspace_limit) {
  return planner.Rank(
      layer.ToKey(), [&] { return layer.ToProblem(); }, workspace_limit);
}

absl::StatusOr<kiln::Plan> miopenHandle::Choose(
    const api::Layer& layer, const client::PlanQuery& query) {
  absl::StatusOr<kiln::Plan> plan =
      planner.Choose(layer.ToKey(), [&] { return layer.ToProblem(); }, query);
  if (!plan.ok() && query.id.has_value() && absl::IsNotFound(plan.status())) {
    plan =
        api::BadParameter("solution_id is ", *query.id,
                          ", which GetSolution does not list for this problem");
  }
  return plan;
}

absl::Status miopenHandle::Convolve(const api::Layer& layer,
                                    const kiln::Plan& plan,
                                    const kiln::Buffers& buffers,
                                    const kiln::Workspace& workspace,
                                    const kiln::Fusion& fusion) {
  Log(layer, plan, fusion);
  if (layer.fp16_alt_impl >= 0) {
    return Run(client::WithFp16AsBf16(plan, layer.fp16_alt_impl == 1),
               buffers.With(fusion), workspace);
  }
  return Run(plan, buffers.With(fusion), workspace);
}

absl::Status miopenHandle::Convolve(const api::Layer& layer,
                                    const client::PlanQuery& query,
                                    const kiln::Buffers& buffers,
                                    const kiln::Workspace& workspace,
                                    const kiln::Fusion& fusion) {
  const absl::StatusOr<kiln::Plan> plan = Choose(layer, query);
  if (!plan.ok()) return plan.status();
  return Convolve(layer, *plan, buffers, workspace, fusion);
}

void miopenHandle::Log(const api::Layer& layer, const kiln::Plan& plan,
                       const kiln::Fusion& fusion) const {
  if (log == nullptr) return;
  // The layer has a plan, so ToConvolution cannot fail.
  log(log_context,
      client::CommandText(*layer.ToConvolution(), plan.problem(), fusion)
          .c_str(),
      client::PlanText(plan).c_str());
}

miopenStatus_t miopenGetVersion(size_t* major, size_t* minor, size_t* patch) {
  if (major != nullptr) *major = MIOPEN_VERSION_MAJOR;
  if (minor != nullptr) *minor = MIOPEN_VERSION_MINOR;
  if (patch != nullptr) *patch = MIOPEN_VERSION_PATCH;
  return miopenStatusSuccess;
}

namespace {

miopenStatus_t Create(const api::Call& call, miopenHandle_t* handle,
                      miopenAcceleratorQueue_t stream, int threads) {
  return call.Do([&] {
    absl::StatusOr<std::unique_ptr<client::Backend>> backend =
        api::OpenBackend(threads);
    if (!backend.ok()) return backend.status();
    *handle = new miopenHandle(*std::move(backend));
    (*handle)->stream = stream;
    return absl::OkStatus();
  });
}

}  // namespace

miopenStatus_t miopenCreate(miopenHandle_t* handle) {
  return Create(KILN_CALL(handle), handle, nullptr, /*threads=*/0);
}

miopenStatus_t miopenCreateWithStream(miopenHandle_t* handle,
                                      miopenAcceleratorQueue_t stream) {
  return Create(KILN_CALL(handle), handle, stream, /*threads=*/0);
}

miopenStatus_t kilnCreateWithThreadCount(miopenHandle_t* handle, int threads) {
  return Create(KILN_CALL(handle), handle, nullptr, threads);
}

miopenStatus_t miopenDestroy(miopenHandle_t handle) {
  delete handle;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetStream(miopenHandle_t handle,
                               miopenAcceleratorQueue_t stream) {
  return KILN_CALL(handle).Do([&] { handle->stream = stream; });
}

miopenStatus_t miopenGetStream(miopenHandle_t handle,
                               miopenAcceleratorQueue_t* stream) {
  return KILN_CALL(handle, stream).Do([&] { *stream = handle->stream; });
}

miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable) {
  return KILN_CALL(handle).Do([&] { handle->profiles = enable; });
}

miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float* milliseconds) {
  return KILN_CALL(handle, milliseconds).Do([&] {
    *milliseconds = handle->kernel_milliseconds;
  });
}

miopenStatus_t miopenSetAllocator(miopenHandle_t handle,
                                  miopenAllocatorFunction /*allocate*/,
                                  miopenDeallocatorFunction /*deallocate*/,
                                  void* /*context*/) {
  return KILN_CALL(handle).Do([] {});
}

miopenStatus_t miopenSetTuningPolicy(miopenHandle_t handle,
                                     miopenTuningPolicy_t policy) {
  return KILN_CALL(handle).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween(
        "policy", policy, miopenTuningPolicyNone, miopenTuningPolicyDbClean));
    handle->tuning_policy = policy;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetTuningPolicy(miopenHandle_t handle,
                                     miopenTuningPolicy_t* policy) {
  return KILN_CALL(handle, policy).Do([&] { *policy = handle->tuning_policy; });
}
