#ifndef KILN_LIB_CPU_OWN_POOL_H_
#define KILN_LIB_CPU_OWN_POOL_H_

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kiln/thread_pool.h"
#include "lib/cpu/core_estimate.h"

namespace kiln::internal {

// The caller's thread, and *helpers* that Kiln starts. It takes one Run at a
// time. In the child of a fork, it can only be destroyed.
//
// It is built on pthreads because std::thread throws, and frees memory in the
// new thread, where glibc may read /sys to size its arenas.
class OwnPool final : public ThreadPool {
 public:
  // `size` counts the caller's thread.
  explicit OwnPool(int size);
  ~OwnPool() override;

  // Starts the helpers. After an error, Size() tells how far it got.
  absl::Status Start();

  int Size() const override { return started_ + 1; }
  void Run(int count, absl::FunctionRef<void(int)> job) override;

  // How many threads are worth using for work that would take one thread about
  // this long. It must not be called during a Run.
  int ThreadsFor(int64_t nanoseconds) const;

  // The addresses that each helper reserves for its stack.
  static size_t StackBytes();

 private:
  void Serve(int helper);
  int SpinForCall();
  int Claim();
  void Call(int index);
  void AwaitHelpers();

  const int helpers_;
  const uint32_t generation_;
  std::unique_ptr<pthread_t[]> threads_;
  int started_ = 0;
  CoreEstimate estimate_;

  // Spinning helpers read what follows, so it has a cache line to itself.

  // The current Run. A helper may read these only while it holds a claim.
  alignas(64) const absl::FunctionRef<void(int)>* job_ = nullptr;
  uint64_t run_number_ = 0;
  // Its calls, other than the caller's call 0.
  std::atomic<uint32_t> unclaimed_ = 0;
  std::atomic<uint32_t> unfinished_ = 0;
  // The helpers that have claimed any of them.
  std::atomic<int> present_ = 0;
  std::atomic<bool> caller_sleeps_ = false;

  // The helpers that have taken a number, and those that are not asleep.
  std::atomic<int> numbered_ = 0;
  std::atomic<int> awake_ = 0;
};

// How many CPUs the calling thread may run on.
int AvailableCpus();

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_OWN_POOL_H_
