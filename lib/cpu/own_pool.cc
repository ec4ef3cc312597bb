#include "lib/cpu/own_pool.h"

#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <memory>
#include <new>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kiln/thread_pool.h"
#include "lib/cpu/platform.h"

namespace kiln::internal {
namespace {

// Returns the first value of `word` that is not `old`. The layers of a network
// follow each other closely, so it spins for about 100 us before it sleeps.
int AwaitChange(const std::atomic<int>& word, int old) {
  constexpr int kSpins = 4096;
  for (int spins = 0;; ++spins) {
    const int value = word.load();
    if (value != old) return value;
    if (spins < kSpins) {
      PauseWhileSpinning();
    } else {
      word.wait(old);
    }
  }
}

// Built on pthreads because std::thread throws, and frees memory in the new
// thread, where glibc may read /sys to size its arenas.
class OwnPool final : public ThreadPool {
 public:
  ~OwnPool() override {
    unclaimed_ = kStop;
    unclaimed_.notify_all();
    for (int i = 0; i < started_; ++i) pthread_join(threads_[i], nullptr);
  }

  absl::Status Start(int count) {
    if (count == 0) return absl::OkStatus();
    threads_.reset(new (std::nothrow) pthread_t[count]);
    if (threads_ == nullptr) {
      return absl::ResourceExhaustedError("out of memory");
    }
    for (; started_ < count; ++started_) {
      const int error =
          pthread_create(&threads_[started_], nullptr, Serve, this);
      if (error != 0) {
        return absl::ResourceExhaustedError(
            absl::StrCat("could start only ", started_, " of ", count,
                         " threads (errno ", error, ")"));
      }
    }
    return absl::OkStatus();
  }

  int Size() const override { return started_ + 1; }

  // Calls are claimed, not assigned, so the caller never waits for a thread
  // that is still waking up: it takes that call itself.
  void Run(int count, absl::FunctionRef<void(int)> job) override {
    job_ = &job;
    unfinished_ = count - 1;
    unclaimed_ = count - 1;
    unclaimed_.notify_all();
    job(0);
    RunUnclaimed();
    for (int left = unfinished_; left != 0;) {
      left = AwaitChange(unfinished_, left);
    }
  }

 private:
  static constexpr int kStop = -1;

  static void* Serve(void* argument) {
    auto* const pool = static_cast<OwnPool*>(argument);
    while (AwaitChange(pool->unclaimed_, 0) != kStop) pool->RunUnclaimed();
    return nullptr;
  }

  void RunUnclaimed() {
    for (int index = unclaimed_; index > 0;) {
      if (!unclaimed_.compare_exchange_weak(index, index - 1)) continue;
      // The claim keeps Run from returning, so `job_` is this call's.
      (*job_)(index);
      if (--unfinished_ == 0) unfinished_.notify_one();
      index = unclaimed_;
    }
  }

  std::unique_ptr<pthread_t[]> threads_;
  int started_ = 0;
  const absl::FunctionRef<void(int)>* job_ = nullptr;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ThreadPool>> StartOwnPool(int size) {
  std::unique_ptr<OwnPool> pool(new (std::nothrow) OwnPool);
  if (pool == nullptr) return absl::ResourceExhaustedError("out of memory");
  absl::Status started = pool->Start(size - 1);
  if (!started.ok()) return started;
  return std::unique_ptr<ThreadPool>(std::move(pool));
}

int AvailableCpus() {
  // std::thread::hardware_concurrency and sysconf read /sys. The kernel refuses
  // a mask smaller than its own, which has at most 8,192 bits.
  std::array<cpu_set_t, 8192 / CPU_SETSIZE> mask = {};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace kiln::internal
