// What lets an object work in the child of a fork.
//
// A child has a copy of its parent's memory, but of the threads only the one
// that forked. So it must not wait for any other thread, nor for a lock that
// another thread held at that moment.

#ifndef KILN_LIB_CORE_FORK_H_
#define KILN_LIB_CORE_FORK_H_

#include <sched.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace kiln::internal {

// A positive number that is constant within a process, and greater than any
// that its ancestors got: 1 in a program, 2 in its child, 3 in a grandchild. An
// object that remembers it can tell that it has been inherited.
//
// It makes no system call, as getpid would.
uint32_t ProcessGeneration();

// A `Mutex` that is free in a child, whoever held it at the fork. The first
// thread of each process to come looks at the mutex while the others wait. No
// thread of that process can be holding it yet, so if it is held, its holder
// was lost in a fork, and a new mutex takes its place.
template <typename Mutex>
class ForkSafe {
 public:
  // If another thread held the mutex at a fork, what it guards may be half
  // changed. The child's first Lock then calls `repair`, before any thread gets
  // the mutex.
  template <typename Repair>
  std::unique_lock<Mutex> Lock(Repair repair) {
    const uint32_t ready = 2 * ProcessGeneration();
    const uint32_t repairing = ready + 1;
    for (uint32_t seen = state_; seen != ready; seen = state_) {
      if (seen == repairing) {
        sched_yield();
      } else if (state_.compare_exchange_strong(seen, repairing)) {
        if (mutex_.try_lock()) {
          mutex_.unlock();
        } else {
          // In this order, a fork in between leaves the next child to repair.
          repair();
          std::atomic_signal_fence(std::memory_order_seq_cst);
          std::construct_at(&mutex_);
        }
        state_ = ready;
      }
    }
    return std::unique_lock(mutex_);
  }

  // For data that can be used however far a change had got.
  std::unique_lock<Mutex> Lock() {
    return Lock([] {});
  }

 private:
  // Twice the generation of the last process that used the mutex, plus 1 while
  // one of its threads is looking at the mutex.
  std::atomic<uint32_t> state_ = 0;
  Mutex mutex_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_FORK_H_
