#ifndef KILN_BENCH_CLI_PROGRESS_H_
#define KILN_BENCH_CLI_PROGRESS_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <ostream>
#include <string>
#include <thread>

namespace kiln::bench {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_)
        .count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// While it lives, prints the latest activity every few seconds. It has a thread
// of its own, since a single run can take minutes. Short work prints nothing.
class Progress {
 public:
  explicit Progress(std::ostream& out);

  void Set(std::string activity);

 private:
  std::mutex mutex_;
  std::string activity_;
  std::condition_variable_any stop_;
  std::jthread printer_;
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_PROGRESS_H_
