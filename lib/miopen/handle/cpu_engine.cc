#include <chrono>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/engine.h"
#include "lib/ops/cpu_pointwise.h"
#include "lib/ops/pointwise.h"

namespace kiln::c_api {
namespace {

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(CpuContext context) : context_(std::move(context)) {}

  Target target() const override { return Target::Cpu(); }
  absl::Status CheckTarget(const Target& target) const override {
    return internal::CheckCpuRuns(target);
  }

  int threads() const override { return context_.threads(); }
  absl::Status SetThreads(int threads) override {
    absl::StatusOr<CpuContext> context = CpuContext::Create(threads);
    if (!context.ok()) return context.status();
    context_ = *std::move(context);
    return absl::OkStatus();
  }

  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace, Stream /*stream*/) override {
    return context_.Run(plan, buffers, workspace);
  }
  absl::Status Run(const internal::Pointwise& pass,
                   Stream /*stream*/) override {
    return RunPass(pass);
  }
  absl::Status Run(const internal::ChannelSum& pass,
                   Stream /*stream*/) override {
    return RunPass(pass);
  }

  absl::StatusOr<float> Time(Stream /*stream*/,
                             absl::FunctionRef<absl::Status()> work) override {
    const auto start = std::chrono::steady_clock::now();
    KILN_RETURN_IF_ERROR(work());
    return std::chrono::duration<float, std::milli>(
               std::chrono::steady_clock::now() - start)
        .count();
  }

 private:
  template <typename Pass>
  absl::Status RunPass(const Pass& pass) {
    RunOnCpu(internal::KernelsFor(target()), pass,
             internal::Access::WorkersOf(context_));
    return absl::OkStatus();
  }

  CpuContext context_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open() {
  absl::StatusOr<CpuContext> context = CpuContext::Create();
  if (!context.ok()) return context.status();
  return std::make_unique<CpuEngine>(*std::move(context));
}

}  // namespace kiln::c_api
