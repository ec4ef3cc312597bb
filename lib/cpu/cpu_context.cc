#include "kiln/cpu_context.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "kiln/thread_pool.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/own_pool.h"
#include "lib/cpu/workers.h"

namespace kiln {

using internal::Workers;

absl::StatusOr<CpuContext> CpuContext::Create(int threads) {
  if (threads == 0) {
    threads = std::min(internal::AvailableCpus(), Workers::kMaxCount);
  }
  auto workers = Workers::Create(threads, nullptr);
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
  if (workers_ == nullptr) {
    return absl::FailedPreconditionError("the context has been moved from");
  }
  const Target& target = plan.target();
  if (absl::Status runs = internal::CheckCpuRuns(target); !runs.ok()) {
    return runs;
  }
  return internal::RunOnCpu(internal::KernelsFor(target), plan, buffers,
                            workspace, *workers_);
}

}  // namespace kiln
