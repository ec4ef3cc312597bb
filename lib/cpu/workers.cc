#include "lib/cpu/workers.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/cpu/scratch.h"
#include "kiln/thread_pool.h"
#include "lib/core/fork.h"
#include "lib/cpu/own_pool.h"
#include "lib/cpu/platform.h"

namespace kiln::internal {
namespace {

// Winograd walks 36 matrices at once, which overruns the TLB with small pages.
// It is only advice, and commits nothing.
void AskForHugePages(std::span<cpu::Word> words) {
  madvise(words.data(), words.size_bytes(), MADV_HUGEPAGE);
}

// Whether the process's limits, such as `ulimit -v` and `ulimit -d`, leave room
// for this much more memory. It touches no page and keeps nothing.
bool CanReserve(size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return false;
  munmap(memory, bytes);
  return true;
}

}  // namespace

struct Workers::Worker {
  // What is left of its own range of tasks. Other workers take from it too.
  std::atomic<int64_t> next;
  int64_t end;
  // Left uninitialised, so a page is committed only when a problem reaches it.
  cpu::Scratch scratch;
};

absl::StatusOr<std::unique_ptr<Workers>> Workers::Create(int count,
                                                         ThreadPool* lent) {
  if (count < 1 || count > kMaxCount) {
    return absl::InvalidArgumentError(absl::StrCat(
        "threads is ", count, "; it must be from 1 to ", kMaxCount));
  }
  std::unique_ptr<Workers> workers(new (std::nothrow) Workers(count));
  if (workers == nullptr) return absl::ResourceExhaustedError("out of memory");
  if (absl::Status status = workers->Start(lent); !status.ok()) return status;
  return workers;
}

// To take all that there is would only make the program's next allocation or
// thread fail. So the workers take at most half of the memory that is left, and
// if threads run out, they give back half of those that they got.
//
// With stacks of 8 MiB, a worker needs 24 MiB. On 64 CPUs with 1,900 MiB of
// addresses left, there is no room for twice 64 of them, but there is for twice
// 32. So there are 32 workers, and the program keeps over 1,100 MiB.
absl::StatusOr<std::unique_ptr<Workers>> Workers::CreateDefault() {
  int count = std::min(AvailableCpus(), kMaxCount);
  const size_t bytes_each = sizeof(Worker) + OwnPool::StackBytes();
  while (count > 1 && !CanReserve(2 * bytes_each * count)) count /= 2;
  while (count > 1) {
    std::unique_ptr<Workers> workers(new (std::nothrow) Workers(count));
    if (workers == nullptr) break;
    if (workers->Start(nullptr).ok()) return workers;
    const OwnPool* const pool = workers->own_pool_.get();
    count = (pool != nullptr ? pool->Size() : count) / 2;
  }
  return Create(1, nullptr);
}

Workers::Workers(int count) : count_(count), generation_(ProcessGeneration()) {}
Workers::~Workers() = default;

absl::Status Workers::Start(ThreadPool* lent) {
  each_.reset(new (std::nothrow) Worker[count_]);
  if (each_ == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("out of memory for the scratch of ", count_, " threads"));
  }
  for (int i = 0; i < count_; ++i) {
    AskForHugePages(each_[i].scratch.words);
  }
  if (lent != nullptr) {
    pool_ = lent;
    return absl::OkStatus();
  }
  own_pool_.reset(new (std::nothrow) OwnPool(count_));
  if (own_pool_ == nullptr) {
    return absl::ResourceExhaustedError("out of memory");
  }
  pool_ = own_pool_.get();
  return own_pool_->Start();
}

// A child starts no threads in place of the lost ones, because a run must not
// allocate, and the child may have locked itself into a sandbox by then.
int Workers::count() const {
  return generation_ == ProcessGeneration() ? count_ : 1;
}

int Workers::ThreadsFor(int64_t nanoseconds) const {
  const int threads = count();
  if (threads == 1 || own_pool_ == nullptr) return threads;
  return own_pool_->ThreadsFor(nanoseconds);
}

// A run that a fork has cut short leaves nothing to repair. ForEach sets the
// ranges afresh, and scratch carries nothing from one run to the next.
Workers::Turn::Turn(Workers& workers, int64_t nanoseconds)
    : workers_(workers),
      lock_(workers.turns_.Lock()),
      threads_(workers.ThreadsFor(nanoseconds)) {}

cpu::Scratch& Workers::Turn::first_scratch() const {
  return workers_.each_[0].scratch;
}

void Workers::Turn::ForEach(int64_t tasks, Task task) const {
  Worker* const each = workers_.each_.get();
  const auto active = static_cast<int>(std::min<int64_t>(threads_, tasks));
  for (int i = 0; i < active; ++i) {
    each[i].next.store(i == 0 ? 0 : each[i - 1].end, std::memory_order_relaxed);
    each[i].end = static_cast<int64_t>(__int128_t{tasks} * (i + 1) / active);
  }
  const auto work = [&](int index) {
    const ScopedDefaultFloatMode mode;
    for (int i = 0; i < active; ++i) {
      Worker& owner = each[(index + i) % active];
      for (int64_t number = owner.next++; number < owner.end;
           number = owner.next++) {
        task(number, each[index].scratch);
      }
    }
  };
  if (active > 1) {
    workers_.pool_->Run(active, work);
  } else {
    work(0);
  }
}

}  // namespace kiln::internal
