#include "lib/client/hip_backend.h"

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kiln/buffers.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "kiln/thread_pool.h"
#include "lib/client/backend.h"
#include "lib/cpu/workers.h"
#include "lib/hip/device.h"
#include "lib/hip/stream_workspaces.h"

namespace kiln::client {
namespace {

using internal::HipDevice;

// Opens each device once. They are kept in a linked list, which unlike a
// container needs no code at start-up or at exit.
absl::StatusOr<const HipDevice*> SharedCurrentDevice() {
  struct Opened {
    std::unique_ptr<HipDevice> device;
    const Opened* next;
  };
  static constinit std::mutex mutex;
  static constinit const Opened* all = nullptr;

  const absl::StatusOr<int> number = HipDevice::Find(std::nullopt);
  if (!number.ok()) return number.status();
  const std::scoped_lock lock(mutex);
  for (const Opened* opened = all; opened != nullptr; opened = opened->next) {
    if (opened->device->number() == *number) return opened->device.get();
  }
  absl::StatusOr<std::unique_ptr<HipDevice>> device = HipDevice::Open(*number);
  if (!device.ok()) return device.status();
  all = new Opened{*std::move(device), all};
  return all->device.get();
}

class HipBackend final : public Backend {
 public:
  explicit HipBackend(const HipDevice& shared) : device_(shared) {}
  explicit HipBackend(std::unique_ptr<HipDevice> owned)
      : owned_(std::move(owned)), device_(*owned_) {}

  Target target() const override { return device_.target(); }

  absl::Status CheckTarget(const Target& target) const override {
    return device_.CheckTarget(target);
  }
  absl::Status CheckRuns(const Plan& plan) const override {
    return device_.CheckRuns(plan);
  }

  int threads() const override { return 1; }
  absl::Status SetThreads(int threads) override {
    constexpr int kMax = internal::Workers::kMaxCount;
    if (threads >= 0 && threads <= kMax) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("threads is ", threads, "; it must be from 0 to ", kMax));
  }
  absl::Status SetThreads(ThreadPool& /*pool*/) override {
    return absl::OkStatus();
  }

  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace, Stream stream) override {
    return device_.Run(plan, buffers, workspace, stream);
  }

  absl::StatusOr<size_t> PreparedWeightsSize(const Plan& plan) const override {
    return HipDevice::PreparedWeightsSize(plan);
  }
  absl::StatusOr<PreparedWeights> PrepareWeights(const Plan& plan,
                                                 const void* w, void* buffer,
                                                 size_t size,
                                                 Stream stream) override {
    return device_.PrepareWeights(plan, w, buffer, size, stream);
  }

  absl::Status Run(const Operation& operation, const Workspace& workspace,
                   Stream stream) override {
    if (workspaces_ == nullptr) {
      return device_.Run(operation, workspace, stream);
    }
    return workspaces_->Lend(stream, [&](const Workspace& lent) {
      return device_.Run(operation, lent, stream);
    });
  }

  absl::Status ReserveWorkspaces() override {
    auto created = internal::StreamWorkspaces::Create();
    if (!created.ok()) return created.status();
    workspaces_ = *std::move(created);
    return absl::OkStatus();
  }

  absl::StatusOr<float> Time(Stream stream,
                             absl::FunctionRef<absl::Status()> work) override {
    return device_.Time(stream, work);
  }

 private:
  const std::unique_ptr<HipDevice> owned_;  // Null if the device is shared.
  const HipDevice& device_;
  std::unique_ptr<internal::StreamWorkspaces> workspaces_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenHipBackend() {
  absl::StatusOr<std::unique_ptr<HipDevice>> device =
      HipDevice::Open(std::nullopt);
  if (!device.ok()) return device.status();
  return std::make_unique<HipBackend>(*std::move(device));
}

absl::StatusOr<std::unique_ptr<Backend>> OpenSharedHipBackend() {
  const absl::StatusOr<const HipDevice*> device = SharedCurrentDevice();
  if (!device.ok()) return device.status();
  return std::make_unique<HipBackend>(**device);
}

}  // namespace kiln::client
