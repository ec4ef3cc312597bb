#include "kiln/hip_context.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "lib/hip/device.h"

namespace kiln {
namespace {

using internal::HipDevice;

absl::Status MovedFrom() {
  return absl::FailedPreconditionError("the context has been moved from");
}

}  // namespace

absl::StatusOr<HipContext> HipContext::Create() {
  auto opened = HipDevice::Open(std::nullopt);
  if (!opened.ok()) return opened.status();
  return HipContext(*std::move(opened));
}

absl::StatusOr<HipContext> HipContext::Create(int device) {
  auto opened = HipDevice::Open(device);
  if (!opened.ok()) return opened.status();
  return HipContext(*std::move(opened));
}

HipContext::HipContext(std::unique_ptr<HipDevice> device)
    : target_(device->target()), device_(std::move(device)) {}
HipContext::HipContext(HipContext&&) noexcept = default;
HipContext& HipContext::operator=(HipContext&&) noexcept = default;
HipContext::~HipContext() = default;

absl::Status HipContext::Run(const Plan& plan, const Buffers& buffers,
                             const Workspace& workspace,
                             ihipStream_t* stream) const {
  if (device_ == nullptr) return MovedFrom();
  return device_->Run(plan, buffers, workspace, stream);
}

absl::Status HipContext::Run(const Operation& operation,
                             const Workspace& workspace,
                             ihipStream_t* stream) const {
  if (device_ == nullptr) return MovedFrom();
  return device_->Run(operation, workspace, stream);
}

absl::StatusOr<PreparedWeights> HipContext::PrepareWeights(
    const Plan& plan, const void* w, void* buffer, size_t size,
    ihipStream_t* stream) const {
  if (device_ == nullptr) return MovedFrom();
  return device_->PrepareWeights(plan, w, buffer, size, stream);
}

absl::StatusOr<size_t> HipContext::PreparedWeightsSize(const Plan& plan) {
  return HipDevice::PreparedWeightsSize(plan);
}

}  // namespace kiln
