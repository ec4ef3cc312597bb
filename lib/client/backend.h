// What runs plans and operations, for code that serves both the CPU and a GPU.
// cpu_backend.h and hip_backend.h each make one. The simulator needs none of
// its own, since it stands in for the HIP runtime below the HIP back end.

#ifndef KILN_LIB_CLIENT_BACKEND_H_
#define KILN_LIB_CLIENT_BACKEND_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "kiln/thread_pool.h"

// hipStream_t is a pointer to this.
struct ihipStream_t;  // NOLINT(readability-identifier-naming)

namespace kiln::client {

// Several threads may run at once, but not while the threads are set.
class Backend {
 public:
  // A GPU only enqueues its work, on this stream. A CPU ignores the stream, and
  // has finished when Run returns.
  using Stream = ihipStream_t*;

  virtual ~Backend() = default;

  // What to plan for, unless the user has asked for another target.
  virtual Target target() const = 0;

  // These give the error that Run would give for any plan of a target, or for
  // one plan, whatever the buffers.
  virtual absl::Status CheckTarget(const Target& target) const = 0;
  virtual absl::Status CheckRuns(const Plan& plan) const = 0;

  // As CpuContext::Create counts them. A GPU checks the count, and stays at 1.
  virtual int threads() const = 0;
  virtual absl::Status SetThreads(int threads) = 0;
  // `pool` must last until the threads are set again. A GPU never uses it.
  virtual absl::Status SetThreads(ThreadPool& pool) = 0;

  // As CpuContext::Run and HipContext::Run.
  virtual absl::Status Run(const Plan& plan, const Buffers& buffers,
                           const Workspace& workspace, Stream stream) = 0;
  virtual absl::Status Run(const Operation& operation,
                           const Workspace& workspace, Stream stream) = 0;

  // For a client whose operations come with no workspace. Call it once, on the
  // back end's device. A GPU then lends them its own where it safely can.
  virtual absl::Status ReserveWorkspaces() { return absl::OkStatus(); }

  // As the contexts' functions of these names.
  virtual absl::StatusOr<size_t> PreparedWeightsSize(
      const Plan& plan) const = 0;
  virtual absl::StatusOr<PreparedWeights> PrepareWeights(const Plan& plan,
                                                         const void* w,
                                                         void* buffer,
                                                         size_t size,
                                                         Stream stream) = 0;

  // Calls `work`, waits for the runs that it starts on `stream`, and returns
  // their milliseconds.
  virtual absl::StatusOr<float> Time(
      Stream stream, absl::FunctionRef<absl::Status()> work) = 0;
};

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_BACKEND_H_
