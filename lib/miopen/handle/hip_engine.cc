#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/kiln.h"
#include "lib/cpu/workers.h"
#include "lib/hip/device.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/engine.h"
#include "lib/ops/pointwise.h"

namespace kiln::c_api {
namespace {

using internal::HipDevice;

// All handles of a device share its kernels, which stay loaded for good:
// callers destroy handles while kernels still run, or graphs still hold them.
absl::StatusOr<const HipDevice*> CurrentDevice() {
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

class HipEngine final : public Engine {
 public:
  explicit HipEngine(const HipDevice& device) : device_(device) {}

  Target target() const override { return device_.target(); }
  absl::Status CheckTarget(const Target& target) const override {
    return device_.CheckTarget(target);
  }

  int threads() const override { return 1; }
  absl::Status SetThreads(int threads) override {
    return CheckBetween("threads", threads, 0, internal::Workers::kMaxCount);
  }

  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace, Stream stream) override {
    return device_.Run(plan, buffers, workspace, stream);
  }
  absl::Status Run(const internal::Pointwise& pass, Stream stream) override {
    return device_.Run(pass, stream);
  }
  absl::Status Run(const internal::ChannelSum& pass, Stream stream) override {
    return device_.Run(pass, stream);
  }

  absl::StatusOr<float> Time(Stream stream,
                             absl::FunctionRef<absl::Status()> work) override {
    return device_.Time(stream, work);
  }

 private:
  const HipDevice& device_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open() {
  const absl::StatusOr<const HipDevice*> device = CurrentDevice();
  if (!device.ok()) return device.status();
  return std::make_unique<HipEngine>(**device);
}

}  // namespace kiln::c_api
