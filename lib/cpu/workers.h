#ifndef KILN_LIB_CPU_WORKERS_H_
#define KILN_LIB_CPU_WORKERS_H_

#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/cpu/scratch.h"
#include "kiln/thread_pool.h"
#include "lib/core/fork.h"
#include "lib/cpu/fair_mutex.h"

namespace kiln::internal {

class OwnPool;

// The threads of a CpuContext, each with its scratch.
class Workers {
 public:
  static constexpr int kMaxCount = 1024;

  // One caller's use of the workers, for a whole run. Other callers wait until
  // it is destroyed, and then get their turns in the order in which they came.
  class Turn {
   public:
    using Task = absl::FunctionRef<void(int64_t, cpu::Scratch&)>;

    // Waits for the turn. `nanoseconds` is a rough guess at how long the work
    // would take one thread. Short work gets no more threads than have a core.
    Turn(Workers& workers, int64_t nanoseconds);

    // How many workers this turn has, the caller included.
    int threads() const { return threads_; }

    // Calls `task` for each number below `tasks`, in the default floating-point
    // mode, and waits for all.
    //
    // Each worker starts on its own range of numbers, so that neighbours, which
    // share cache lines, stay on one core. It then helps with the others'
    // ranges.
    void ForEach(int64_t tasks, Task task) const;

    // That of the first worker. Tasks can pass data to those of a later ForEach
    // in a part of it that none of them uses as its own.
    cpu::Scratch& first_scratch() const;

   private:
    Workers& workers_;
    const std::unique_lock<FairMutex> lock_;
    const int threads_;
  };

  // Makes exactly `count`. Starts its own threads if `lent` is null.
  static absl::StatusOr<std::unique_ptr<Workers>> Create(int count,
                                                         ThreadPool* lent);

  // Makes one for each CPU, or fewer if the process is short of memory or
  // threads. It fails only if it cannot make even one.
  static absl::StatusOr<std::unique_ptr<Workers>> CreateDefault();

  ~Workers();

  // In the child of a fork this is 1, since the other threads are not there.
  int count() const;

 private:
  struct Worker;

  explicit Workers(int count);

  absl::Status Start(ThreadPool* lent);
  int ThreadsFor(int64_t nanoseconds) const;

  const int count_;
  const uint32_t generation_;
  std::unique_ptr<Worker[]> each_;
  std::unique_ptr<OwnPool> own_pool_;
  ThreadPool* pool_ = nullptr;
  ForkSafe<FairMutex> turns_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_WORKERS_H_
