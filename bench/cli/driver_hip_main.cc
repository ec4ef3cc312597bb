// The driver on HIP's current device.

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/backend.h"
#include "bench/cli/driver.h"
#include "bench/problems/flags.h"
#include "bench/reference/device_run.h"
#include "bench/reference/operands.h"
#include "kiln/kiln.h"
#include "lib/hip/device.h"

namespace kiln::bench {
namespace {

class HipBackend final : public Backend {
 public:
  absl::StatusOr<std::optional<Target>> OwnTarget() override {
    if (absl::Status status = Open(); !status.ok()) return status;
    return device_->target();
  }

  absl::Status CheckTarget(const Target& target) override {
    const absl::Status status = Open();
    return status.ok() ? device_->CheckTarget(target) : status;
  }

  absl::Status CheckPlan(const Plan& plan) override {
    const absl::Status status = device_->CheckRuns(plan);
    return status.ok() ? Backend::CheckPlan(plan) : status;
  }

  absl::StatusOr<Outcome> Execute(const Plan& plan,
                                  const reference::Operands& operands,
                                  const Flags& flags) override {
    const auto run = reference::DeviceRun::Create(*device_, plan, operands);
    if (!run.ok()) return run.status();
    absl::StatusOr<double> milliseconds = run->Time(1);
    if (milliseconds.ok() && flags.iter > 1) {
      milliseconds = run->Time(flags.iter - 1);
    }
    if (!milliseconds.ok()) return milliseconds.status();
    if (absl::Status status = run->CopyBack(); !status.ok()) return status;
    return Outcome{*milliseconds};
  }

 private:
  absl::Status Open() {
    if (device_ != nullptr) return absl::OkStatus();
    auto opened = internal::HipDevice::Open(std::nullopt);
    if (!opened.ok()) return opened.status();
    device_ = *std::move(opened);
    return absl::OkStatus();
  }

  std::unique_ptr<internal::HipDevice> device_;
};

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::HipBackend backend;
  return kiln::bench::DriverMain(backend, argc, argv);
}
