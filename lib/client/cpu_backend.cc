#include "lib/client/cpu_backend.h"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/check.h"
#include "kiln/buffers.h"
#include "kiln/cpu_context.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "kiln/thread_pool.h"
#include "lib/client/backend.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/prepared_weights.h"

namespace kiln::client {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(CpuContext context, const Target& target)
      : context_(std::move(context)), target_(target) {}

  Target target() const override { return target_; }

  absl::Status CheckTarget(const Target& target) const override {
    return internal::CheckCpuRuns(target);
  }
  absl::Status CheckRuns(const Plan& plan) const override {
    return CheckTarget(plan.target());
  }

  int threads() const override { return context_.threads(); }
  absl::Status SetThreads(int threads) override {
    return SetContext(CpuContext::Create(threads));
  }
  absl::Status SetThreads(ThreadPool& pool) override {
    return SetContext(CpuContext::Create(pool));
  }

  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace, Stream /*stream*/) override {
    return context_.Run(plan, buffers, workspace);
  }

  absl::StatusOr<size_t> PreparedWeightsSize(const Plan& plan) const override {
    return CpuContext::PreparedWeightsSize(plan);
  }
  absl::StatusOr<PreparedWeights> PrepareWeights(const Plan& plan,
                                                 const void* w, void* buffer,
                                                 size_t size,
                                                 Stream /*stream*/) override {
    return context_.PrepareWeights(plan, w, buffer, size);
  }

  absl::Status Run(const Operation& operation, const Workspace& /*workspace*/,
                   Stream /*stream*/) override {
    return context_.Run(operation);
  }

  absl::StatusOr<float> Time(Stream /*stream*/,
                             absl::FunctionRef<absl::Status()> work) override {
    const auto start = std::chrono::steady_clock::now();
    if (absl::Status status = work(); !status.ok()) return status;
    return std::chrono::duration<float, std::milli>(
               std::chrono::steady_clock::now() - start)
        .count();
  }

 private:
  absl::Status SetContext(absl::StatusOr<CpuContext> context) {
    if (!context.ok()) return context.status();
    context_ = *std::move(context);
    return absl::OkStatus();
  }

  CpuContext context_;
  const Target target_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(CpuContext context,
                                        const Target& target) {
  KILN_DCHECK(context.threads() > 0);
  KILN_DCHECK(internal::CheckCpuRuns(target).ok());
  return std::make_unique<CpuBackend>(std::move(context), target);
}

uint64_t PackingOf(const Plan& plan) { return internal::PackingOf(plan); }

}  // namespace kiln::client
