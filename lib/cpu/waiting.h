// How a thread waits for another: it spins for a moment, and then sleeps on a
// futex. Unlike std::atomic's wait, a futex can wake just some of its sleepers.

#ifndef KILN_LIB_CPU_WAITING_H_
#define KILN_LIB_CPU_WAITING_H_

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <limits>

#include "lib/cpu/platform.h"

namespace kiln::internal {

// The layers of a network follow each other closely, so a thread spins for
// about 100 us before it sleeps.
inline constexpr int kSpinsBeforeSleep = 4096;

// Returns whether `done()` became true within that many spins.
template <typename Done>
bool SpinUntil(Done done, int spins = kSpinsBeforeSleep) {
  for (; spins > 0; --spins) {
    if (done()) return true;
    PauseWhileSpinning();
  }
  return false;
}

// Sleeps until a Wake whose `bits` share one with these, unless `word` no
// longer holds `value`. It may also return for no reason.
inline void SleepIfEqual(const std::atomic<uint32_t>& word, uint32_t value,
                         uint32_t bits = FUTEX_BITSET_MATCH_ANY) {
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, value, nullptr, nullptr,
          bits);
}

inline constexpr int kAllSleepers = std::numeric_limits<int>::max();

// Wakes up to `sleepers` of the threads that sleep on `word`.
inline void Wake(const std::atomic<uint32_t>& word, int sleepers,
                 uint32_t bits = FUTEX_BITSET_MATCH_ANY) {
  syscall(SYS_futex, &word, FUTEX_WAKE_BITSET_PRIVATE, sleepers, nullptr,
          nullptr, bits);
}

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_WAITING_H_
