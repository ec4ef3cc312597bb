// The back end of the wheel's CPU library, which runs on PyTorch's threads.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/cpu_backend.h"
#include "lib/pytorch/binding.h"

namespace kiln::pytorch {

// All that Kiln takes from PyTorch's stable C ABI, which has had these since
// 2.10. Declaring them here lets the wheel build without PyTorch. They fail
// only for a grain below 0, or if `work` throws.
using RangeFunction = void (*)(int64_t begin, int64_t end, void* context);
// NOLINTBEGIN(misc-use-internal-linkage): PyTorch defines them.
int32_t GetThreadCount(uint32_t* count) asm("torch_get_num_threads");
int32_t ParallelFor(int64_t begin, int64_t end, int64_t grain,
                    RangeFunction work,
                    void* context) asm("torch_parallel_for");
// NOLINTEND(misc-use-internal-linkage)

namespace {

class TorchThreads final : public ThreadPool {
 public:
  int Size() const override {
    constexpr uint32_t kMostForAContext = 1024;
    uint32_t count = 1;
    GetThreadCount(&count);
    return static_cast<int>(std::min(count, kMostForAContext));
  }

  void Run(int count, absl::FunctionRef<void(int)> job) override {
    const RangeFunction run_range = [](int64_t begin, int64_t end,
                                       void* context) {
      for (int64_t i = begin; i < end; ++i) {
        (*static_cast<decltype(job)*>(context))(static_cast<int>(i));
      }
    };
    ParallelFor(0, count, /*grain=*/1, run_range, &job);
  }
};

}  // namespace

// OpenMP gives each calling thread a team of its own. So each gets its own
// context too, and Python's threads never wait for one another.
absl::StatusOr<std::shared_ptr<client::Backend>> CurrentBackend() {
  thread_local TorchThreads threads;
  thread_local std::shared_ptr<client::Backend> backend;
  if (backend == nullptr || backend->threads() != threads.Size()) {
    absl::StatusOr<CpuContext> context = CpuContext::Create(threads);
    if (!context.ok()) return context.status();
    backend = client::MakeCpuBackend(*std::move(context));
  }
  return backend;
}

}  // namespace kiln::pytorch
