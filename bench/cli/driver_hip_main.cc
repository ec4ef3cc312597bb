// The driver on HIP's current device.

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/driver.h"
#include "bench/cli/harness.h"
#include "bench/problems/flags.h"
#include "bench/reference/device_run.h"
#include "bench/reference/operands.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"

namespace kiln::bench {
namespace {

// Copies the operands to the device, and the result back.
class HipHarness final : public Harness {
 public:
  absl::StatusOr<std::optional<Target>> OwnTarget() override {
    if (absl::Status status = Open(); !status.ok()) return status;
    return backend_->target();
  }

  absl::Status CheckTarget(const Target& target) override {
    const absl::Status status = Open();
    return status.ok() ? backend_->CheckTarget(target) : status;
  }

  absl::Status CheckPlan(const Plan& plan) override {
    const absl::Status status = backend_->CheckRuns(plan);
    return status.ok() ? Harness::CheckPlan(plan) : status;
  }

  absl::StatusOr<Outcome> Execute(const Plan& plan,
                                  const reference::Operands& operands,
                                  const Flags& flags) override {
    return Time(reference::DeviceRun::Create(*backend_, plan, operands), flags);
  }

  absl::StatusOr<Outcome> Execute(const reference::OperationData& data,
                                  const Target& /*target*/,
                                  const Flags& flags) override {
    return Time(reference::DeviceRun::Create(*backend_, data), flags);
  }

 private:
  static absl::StatusOr<Outcome> Time(
      const absl::StatusOr<reference::DeviceRun>& run, const Flags& flags) {
    if (!run.ok()) return run.status();
    const absl::StatusOr<double> milliseconds =
        TimeIterations(flags, [&](int64_t count) { return run->Time(count); });
    if (!milliseconds.ok()) return milliseconds.status();
    if (absl::Status status = run->CopyBack(); !status.ok()) return status;
    return Outcome{*milliseconds};
  }

  // Waits until the device is needed, since `plan` and `explain` work without
  // one.
  absl::Status Open() {
    if (backend_ != nullptr) return absl::OkStatus();
    auto opened = client::OpenHipBackend();
    if (!opened.ok()) return opened.status();
    backend_ = *std::move(opened);
    return absl::OkStatus();
  }

  std::unique_ptr<client::Backend> backend_;
};

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::HipHarness harness;
  return kiln::bench::DriverMain(harness, argc, argv);
}
