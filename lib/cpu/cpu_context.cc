#include "kiln/cpu_context.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "kiln/thread_pool.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/prepared_weights.h"
#include "lib/cpu/workers.h"
#include "lib/ops/on_cpu.h"

namespace kiln {

using internal::Workers;

namespace {

absl::Status CheckRuns(const Workers* workers, const Target& target) {
  if (workers == nullptr) {
    return absl::FailedPreconditionError("the context has been moved from");
  }
  return internal::CheckCpuRuns(target);
}

}  // namespace

absl::StatusOr<CpuContext> CpuContext::Create(int threads) {
  auto workers = threads == 0 ? Workers::CreateDefault()
                              : Workers::Create(threads, nullptr);
  if (!workers.ok()) return workers.status();
  return CpuContext(*std::move(workers));
}

absl::StatusOr<CpuContext> CpuContext::Create(ThreadPool& pool) {
  auto workers = Workers::Create(pool.Size(), &pool);
  if (!workers.ok()) return workers.status();
  return CpuContext(*std::move(workers));
}

CpuContext::CpuContext(std::unique_ptr<Workers> workers)
    : workers_(std::move(workers)) {}
CpuContext::CpuContext(CpuContext&&) noexcept = default;
CpuContext& CpuContext::operator=(CpuContext&&) noexcept = default;
CpuContext::~CpuContext() = default;

int CpuContext::threads() const {
  return workers_ == nullptr ? 0 : workers_->count();
}

absl::Status CpuContext::Run(const Plan& plan, const Buffers& buffers,
                             const Workspace& workspace) {
  if (absl::Status runs = CheckRuns(workers_.get(), plan.target());
      !runs.ok()) {
    return runs;
  }
  return internal::RunOnCpu(internal::KernelsFor(plan.target()), plan, buffers,
                            workspace, *workers_);
}

absl::Status CpuContext::Run(const Operation& operation) {
  const Target target = Target::Cpu();
  absl::Status status = CheckRuns(workers_.get(), target);
  if (status.ok()) RunOnCpu(internal::KernelsFor(target), operation, *workers_);
  return status;
}

absl::StatusOr<PreparedWeights> CpuContext::PrepareWeights(const Plan& plan,
                                                           const void* w,
                                                           void* buffer,
                                                           size_t size) {
  absl::Status status = CheckRuns(workers_.get(), plan.target());
  if (!status.ok()) return status;
  status = internal::PrepareOnCpu(internal::KernelsFor(plan.target()), plan, w,
                                  buffer, size, *workers_);
  if (!status.ok()) return status;
  return PreparedWeights{buffer, size};
}

absl::StatusOr<size_t> CpuContext::PreparedWeightsSize(const Plan& plan) {
  return internal::PreparedSize(plan);
}

}  // namespace kiln
