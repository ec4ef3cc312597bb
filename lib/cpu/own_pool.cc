#include "lib/cpu/own_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "kernels/check.h"
#include "lib/core/fork.h"
#include "lib/cpu/waiting.h"

namespace kiln::internal {
namespace {

// In place of the number of unclaimed calls, tells the helpers to end.
constexpr uint32_t kStop = std::numeric_limits<uint32_t>::max();

// Helpers sleep on one futex, and each answers to one of its 32 bits. A run
// with three calls to offer wakes only helpers 0 to 2. If it woke any three,
// then so would each further run that started before those had got a core.
uint32_t BitOfHelper(int helper) { return 1U << std::min(helper, 31); }
uint32_t BitsOfFirstHelpers(int count) {
  return 2 * BitOfHelper(count - 1) - 1;
}

// A signal for the process goes to any thread that does not block it, so a
// helper could take one that the program means to get with sigwait. A new
// thread inherits its creator's mask, which leaves it no unprotected moment.
//
// Faults are left as they are. They go to the thread that caused them, and if
// it blocks them, the kernel ends the process without calling its handler.
class ScopedBlockedSignals {
 public:
  ScopedBlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
      sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
  }
  ScopedBlockedSignals(const ScopedBlockedSignals&) = delete;
  ScopedBlockedSignals& operator=(const ScopedBlockedSignals&) = delete;
  ~ScopedBlockedSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_;
};

}  // namespace

OwnPool::OwnPool(int size)
    : helpers_(size - 1),
      generation_(ProcessGeneration()),
      estimate_(std::min(size, AvailableCpus())) {}

OwnPool::~OwnPool() {
  // The child of a fork has none of the helpers. Their ids may by now be those
  // of its own new threads.
  if (generation_ != ProcessGeneration() || started_ == 0) return;
  unclaimed_ = kStop;
  Wake(unclaimed_, kAllSleepers);
  for (int i = 0; i < started_; ++i) pthread_join(threads_[i], nullptr);
}

absl::Status OwnPool::Start() {
  if (helpers_ == 0) return absl::OkStatus();
  threads_.reset(new (std::nothrow) pthread_t[helpers_]);
  if (threads_ == nullptr) return absl::ResourceExhaustedError("out of memory");
  const auto serve = [](void* argument) -> void* {
    auto* const pool = static_cast<OwnPool*>(argument);
    pool->Serve(pool->numbered_++);
    return nullptr;
  };
  int error = 0;
  {
    const ScopedBlockedSignals blocked;
    for (; started_ < helpers_; ++started_) {
      error = pthread_create(&threads_[started_], nullptr, serve, this);
      if (error != 0) break;
    }
  }
  if (error == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("could start only ", started_, " of ", helpers_,
                   " threads (errno ", error, ")"));
}

// Calls are claimed, not assigned, so the caller never waits for a helper that
// is still waking up or has no core: it takes that call itself.
void OwnPool::Run(int count, absl::FunctionRef<void(int)> job) {
  KILN_DCHECK(generation_ == ProcessGeneration());
  const int offered = count - 1;
  job_ = &job;
  ++run_number_;
  present_.store(0, std::memory_order_relaxed);
  unfinished_.store(offered, std::memory_order_relaxed);
  unclaimed_ = offered;
  // A helper leaves this count before it looks at `unclaimed_` for the last
  // time. So either it sees the calls, or it can be woken here.
  const int spinning = std::min<int>(awake_, offered);
  if (spinning < offered) {
    Wake(unclaimed_, offered - spinning, BitsOfFirstHelpers(offered));
  }

  job(0);
  while (const int index = Claim()) Call(index);
  AwaitHelpers();
  estimate_.Record(/*absent=*/spinning - present_);
}

// Threads that share a core cost tens of microseconds each, to wake and to
// switch between. That ruins a short run, but a long one hardly notices. So a
// run gets a thread for each millisecond of work, even beyond the estimate, and
// an estimate that is too low cannot hold a long run back.
int OwnPool::ThreadsFor(int64_t nanoseconds) const {
  constexpr int64_t kNanosecondsPerThread = 1'000'000;
  return static_cast<int>(std::clamp<int64_t>(
      nanoseconds / kNanosecondsPerThread, estimate_.cores(), helpers_ + 1));
}

size_t OwnPool::StackBytes() {
  pthread_attr_t defaults;
  size_t bytes = 0;
  if (pthread_attr_init(&defaults) != 0) return bytes;
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return bytes;
}

void OwnPool::Serve(int helper) {
  uint64_t latest_run = 0;
  while (unclaimed_ != kStop) {
    SleepIfEqual(unclaimed_, 0, BitOfHelper(helper));
    ++awake_;
    while (const int index = SpinForCall()) {
      if (std::exchange(latest_run, run_number_) != run_number_) ++present_;
      Call(index);
    }
    --awake_;
  }
}

// Claims a call, or gives 0 if it has won none by the time that it should
// sleep. So helpers that the runs do not need fall asleep, even while runs keep
// coming. Every few microseconds it offers its core to other threads, since one
// of them may be in the middle of a task.
int OwnPool::SpinForCall() {
  constexpr int kSpinsBeforeYield = 256;
  int index = 0;
  const auto claims_or_stops = [&] {
    index = Claim();
    return index != 0 || unclaimed_ == kStop;
  };
  for (int spins = 0; spins < kSpinsBeforeSleep; spins += kSpinsBeforeYield) {
    if (SpinUntil(claims_or_stops, kSpinsBeforeYield)) break;
    sched_yield();
  }
  return index;
}

// Gives the index of a call that is now this thread's to make, or 0 if none is
// left.
int OwnPool::Claim() {
  for (uint32_t index = unclaimed_; index != 0 && index != kStop;) {
    if (unclaimed_.compare_exchange_weak(index, index - 1)) {
      return static_cast<int>(index);
    }
  }
  return 0;
}

// The claim keeps Run from returning, so `job_` is this call's.
void OwnPool::Call(int index) {
  (*job_)(index);
  if (--unfinished_ == 0 && caller_sleeps_) Wake(unfinished_, 1);
}

void OwnPool::AwaitHelpers() {
  if (SpinUntil([&] { return unfinished_ == 0; })) return;
  caller_sleeps_ = true;
  for (uint32_t left = unfinished_; left != 0; left = unfinished_) {
    SleepIfEqual(unfinished_, left);
  }
  caller_sleeps_ = false;
}

int AvailableCpus() {
  // std::thread::hardware_concurrency and sysconf read /sys. The kernel refuses
  // a mask smaller than its own, which has at most 8,192 bits.
  std::array<cpu_set_t, 8192 / CPU_SETSIZE> mask = {};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace kiln::internal
