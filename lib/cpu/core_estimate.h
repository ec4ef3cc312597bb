#ifndef KILN_LIB_CPU_CORE_ESTIMATE_H_
#define KILN_LIB_CPU_CORE_ESTIMATE_H_

#include <algorithm>

namespace kiln::internal {

// Estimates how many of a pool's threads have a core at the same time. The
// affinity mask gives only an upper bound, since other programs may be using
// the same cores.
//
// A helper that spins on a core of its own claims a call within a microsecond.
// So one that was spinning when a run started, and left a call for another
// thread to make, had no core. It was *absent*.
//
// Take 16 threads that get 2 cores, under a mask of 16. Of the 15 helpers, 14
// are absent. After three such runs in a row, the estimate is 16 - 14 = 2. In
// case cores have become free, it doubles after 512 runs with none absent. Then
// 2 of 3 helpers are absent, and three runs later it is 2 again.
class CoreEstimate {
 public:
  static constexpr int kRunsToShrink = 3;
  static constexpr int kRunsToGrow = 512;

  explicit CoreEstimate(int most) : most_(most), cores_(most) {}

  int cores() const { return cores_; }

  // Takes note of a run from which this many helpers were absent.
  void Record(int absent) {
    if (absent > 0) {
      if (++runs_with_absent_ == kRunsToShrink) Set(cores_ - absent);
    } else {
      runs_with_absent_ = 0;
      if (++runs_with_all_ == kRunsToGrow) Set(2 * cores_);
    }
  }

 private:
  // It keeps one helper, without which there would be nothing to learn from.
  void Set(int cores) {
    cores_ = std::min(std::max(cores, 2), most_);
    runs_with_absent_ = 0;
    runs_with_all_ = 0;
  }

  const int most_;
  int cores_;
  int runs_with_absent_ = 0;
  int runs_with_all_ = 0;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_CORE_ESTIMATE_H_
