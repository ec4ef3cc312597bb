#ifndef KILN_LIB_CPU_WORKERS_H_
#define KILN_LIB_CPU_WORKERS_H_

#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/cpu/scratch.h"
#include "kiln/thread_pool.h"

namespace kiln::internal {

// The threads of a CpuContext, each with its scratch.
class Workers {
 public:
  static constexpr int kMaxCount = 1024;

  using Task = absl::FunctionRef<void(int64_t, cpu::Scratch&)>;

  // Starts its own threads if `lent` is null.
  static absl::StatusOr<std::unique_ptr<Workers>> Create(int count,
                                                         ThreadPool* lent);
  ~Workers();

  int count() const { return count_; }

  // Calls `task` for each number below `tasks`, in the default floating-point
  // mode, and waits for all. Calls from several threads take turns.
  //
  // Each worker starts on its own range of numbers, so that neighbours, which
  // share cache lines, stay on one core. It then helps with the others' ranges.
  void ForEach(int64_t tasks, Task task);

 private:
  struct Worker;

  explicit Workers(int count);

  const int count_;
  std::unique_ptr<Worker[]> workers_;
  std::unique_ptr<ThreadPool> own_pool_;
  ThreadPool* pool_ = nullptr;
  std::mutex turn_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_WORKERS_H_
