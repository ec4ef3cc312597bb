#ifndef KILN_LIB_CPU_FAIR_MUTEX_H_
#define KILN_LIB_CPU_FAIR_MUTEX_H_

#include <atomic>
#include <cstdint>

#include "lib/cpu/waiting.h"

namespace kiln::internal {

// A mutex that threads get in the order in which they ask for it. With
// std::mutex, a thread that unlocks and locks again at once nearly always beats
// one that has to wake up first.
//
// Each thread draws a ticket, and waits until that ticket is served. If 7 is
// being served and the next ticket is 10, then 8 and 9 are waiting. When the
// holder of 7 comes back for more, it draws 10.
class FairMutex {
 public:
  void lock() {
    const uint32_t ticket = next_++;
    for (uint32_t serving = serving_; serving != ticket; serving = serving_) {
      const bool is_next = serving + 1 == ticket;
      if (is_next && SpinUntil([&] { return serving_ == ticket; })) return;
      SleepIfEqual(serving_, serving, BitOf(ticket));
    }
  }

  bool try_lock() {
    uint32_t ticket = serving_;
    return next_.compare_exchange_strong(ticket, ticket + 1);
  }

  void unlock() {
    const uint32_t ticket = ++serving_;
    if (next_ != ticket) Wake(serving_, kAllSleepers, BitOf(ticket));
  }

 private:
  // With up to 32 sleepers, an unlock wakes only the one whose turn it is.
  static uint32_t BitOf(uint32_t ticket) { return 1U << ticket % 32; }

  std::atomic<uint32_t> next_ = 0;
  std::atomic<uint32_t> serving_ = 0;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_FAIR_MUTEX_H_
