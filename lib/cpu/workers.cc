#include "lib/cpu/workers.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/cpu/scratch.h"
#include "kiln/thread_pool.h"
#include "lib/cpu/own_pool.h"
#include "lib/cpu/platform.h"

namespace kiln::internal {
namespace {

// Winograd walks 36 matrices at once, which overruns the TLB with small pages.
// It is only advice, and commits nothing.
void AskForHugePages(std::span<cpu::Word> words) {
  madvise(words.data(), words.size_bytes(), MADV_HUGEPAGE);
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
  if (workers != nullptr) {
    workers->workers_.reset(new (std::nothrow) Worker[count]);
  }
  if (workers == nullptr || workers->workers_ == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("out of memory for the scratch of ", count, " threads"));
  }
  for (int i = 0; i < count; ++i) {
    AskForHugePages(workers->workers_[i].scratch.words);
  }
  workers->pool_ = lent;
  if (lent == nullptr) {
    absl::StatusOr<std::unique_ptr<ThreadPool>> pool = StartOwnPool(count);
    if (!pool.ok()) return pool.status();
    workers->own_pool_ = *std::move(pool);
    workers->pool_ = workers->own_pool_.get();
  }
  return workers;
}

Workers::Workers(int count) : count_(count) {}
Workers::~Workers() = default;

void Workers::ForEach(int64_t tasks, Task task) {
  const std::scoped_lock lock(turn_);
  const auto active = static_cast<int>(std::min<int64_t>(count_, tasks));
  for (int i = 0; i < active; ++i) {
    workers_[i].next.store(i == 0 ? 0 : workers_[i - 1].end,
                           std::memory_order_relaxed);
    workers_[i].end =
        static_cast<int64_t>(__int128_t{tasks} * (i + 1) / active);
  }
  const auto work = [&](int index) {
    const ScopedDefaultFloatMode mode;
    for (int i = 0; i < active; ++i) {
      Worker& owner = workers_[(index + i) % active];
      for (int64_t number = owner.next++; number < owner.end;
           number = owner.next++) {
        task(number, workers_[index].scratch);
      }
    }
  };
  if (active > 1) {
    pool_->Run(active, work);
  } else {
    work(0);
  }
}

}  // namespace kiln::internal
