#ifndef KILN_CPU_CONTEXT_H_
#define KILN_CPU_CONTEXT_H_

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/thread_pool.h"

namespace kiln {
namespace internal {
class Access;
class Workers;
}  // namespace internal

// Runs plans and operations on the CPU. It owns threads, and up to 24 MiB of
// scratch for each, so make one and keep it. The number of threads never
// changes a result's bits.
class CpuContext {
 public:
  // `threads` counts the caller's, so with 1 none is started. 0 means one for
  // each CPU that the calling thread may run on.
  static absl::StatusOr<CpuContext> Create(int threads = 0);

  // Starts no thread. `pool` must outlive the context.
  static absl::StatusOr<CpuContext> Create(ThreadPool& pool);

  CpuContext(CpuContext&&) noexcept;
  CpuContext& operator=(CpuContext&&) noexcept;
  ~CpuContext();

  int threads() const;

  // Returns when the output is complete, having allocated nothing. After an
  // error the output is untouched. Calls from several threads take turns.
  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace = {});

  // The same for an operation. Its bits do not depend on the processor either.
  absl::Status Run(const Operation& operation);

  // Packs or transforms weights once, for many runs of a forward or
  // backward-data plan. `buffer` needs PreparedWeightsSize bytes, aligned to 4
  // and best to 64. The result points into it, and `w` is no longer needed.
  absl::StatusOr<PreparedWeights> PrepareWeights(const Plan& plan,
                                                 const void* w, void* buffer,
                                                 size_t size);
  static absl::StatusOr<size_t> PreparedWeightsSize(const Plan& plan);

 private:
  friend class internal::Access;
  explicit CpuContext(std::unique_ptr<internal::Workers> workers);

  std::unique_ptr<internal::Workers> workers_;
};

}  // namespace kiln

#endif  // KILN_CPU_CONTEXT_H_
