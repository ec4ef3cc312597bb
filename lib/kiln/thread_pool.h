#ifndef KILN_THREAD_POOL_H_
#define KILN_THREAD_POOL_H_

#include "absl/functional/function_ref.h"

namespace kiln {

// Implement this to lend a CpuContext your own threads.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  // How many calls can run at once, the calling thread's included. Asked once.
  virtual int Size() const = 0;

  // Calls `job(i)` once for each i in [0, count), and returns when all have.
  // `count` is at most Size(). The calls never wait for each other, so they may
  // run on any threads and in any order, one after another too.
  virtual void Run(int count, absl::FunctionRef<void(int)> job) = 0;
};

}  // namespace kiln

#endif  // KILN_THREAD_POOL_H_
