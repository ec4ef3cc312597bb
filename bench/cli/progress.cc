#include "bench/cli/progress.h"

#include <chrono>
#include <mutex>
#include <ostream>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"

namespace kiln::bench {

Progress::Progress(std::ostream& out)
    : printer_([this, &out](const std::stop_token& token) {
        const Stopwatch stopwatch;
        std::unique_lock lock(mutex_);
        while (!stop_.wait_for(lock, token, std::chrono::seconds(3),
                               [&] { return token.stop_requested(); })) {
          out << absl::StrFormat("... %s (%.0f s)\n", activity_,
                                 stopwatch.milliseconds() / 1000)
              << std::flush;
        }
      }) {}

void Progress::Set(std::string activity) {
  const std::scoped_lock lock(mutex_);
  activity_ = std::move(activity);
}

}  // namespace kiln::bench
