#include "lib/miopen/handle/handle.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/miopen/convolution/planner.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/engine.h"
#include "lib/miopen/handle/log_text.h"
#include "miopen/miopen.h"

namespace api = kiln::c_api;

absl::Status api::CheckWorkspace(const Workspace& workspace) {
  if (workspace.data != nullptr || workspace.size == 0) return absl::OkStatus();
  return BadParameter("workspace is null, but workspace_size is ",
                      workspace.size);
}

absl::Status miopenHandle::Convolve(const api::Layer& layer,
                                    const kiln::Plan& plan,
                                    const kiln::Buffers& buffers,
                                    const kiln::Workspace& workspace) {
  KILN_RETURN_IF_ERROR(api::CheckWorkspace(workspace));
  Log(layer, plan, kiln::internal::Access::FusionOf(buffers));
  return Run(plan, buffers, workspace);
}

absl::Status miopenHandle::Convolve(const api::Layer& layer,
                                    const api::Wish& wish,
                                    const kiln::Buffers& buffers,
                                    const kiln::Workspace& workspace) {
  const absl::StatusOr<kiln::Plan> plan = planner.Choose(layer, wish);
  return plan.ok() ? Convolve(layer, *plan, buffers, workspace) : plan.status();
}

void miopenHandle::Log(const api::Layer& layer, const kiln::Plan& plan,
                       const kiln::Fusion& fusion) const {
  if (log == nullptr) return;
  // It has a plan, so it is valid.
  log(log_context,
      api::CommandText(*layer.ToConvolution(), plan.problem(), fusion).c_str(),
      api::PlanText(plan).c_str());
}

miopenStatus_t miopenGetVersion(size_t* major, size_t* minor, size_t* patch) {
  if (major != nullptr) *major = MIOPEN_VERSION_MAJOR;
  if (minor != nullptr) *minor = MIOPEN_VERSION_MINOR;
  if (patch != nullptr) *patch = MIOPEN_VERSION_PATCH;
  return miopenStatusSuccess;
}

namespace {

miopenStatus_t Create(const api::Call& call, miopenHandle_t* handle,
                      miopenAcceleratorQueue_t stream) {
  return call.Do([&] {
    absl::StatusOr<std::unique_ptr<api::Engine>> engine = api::Engine::Open();
    if (!engine.ok()) return engine.status();
    *handle = new miopenHandle(*std::move(engine));
    (*handle)->stream = stream;
    return absl::OkStatus();
  });
}

}  // namespace

miopenStatus_t miopenCreate(miopenHandle_t* handle) {
  return Create(KILN_CALL(handle), handle, nullptr);
}

miopenStatus_t miopenCreateWithStream(miopenHandle_t* handle,
                                      miopenAcceleratorQueue_t stream) {
  return Create(KILN_CALL(handle), handle, stream);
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
