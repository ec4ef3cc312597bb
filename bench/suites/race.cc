#include "bench/suites/race.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "bench/cli/progress.h"

namespace kiln::bench {
namespace {

void TimeRound(Contender& contender, double milliseconds) {
  // The other side's threads spin for a while after their last call.
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  const Stopwatch round;
  for (int runs = 0; runs < 2 || round.milliseconds() < milliseconds; ++runs) {
    const Stopwatch run;
    contender.timed();
    contender.best_ms = std::min(contender.best_ms, run.milliseconds());
  }
}

}  // namespace

void Race(std::vector<Contender>& contenders, double round_milliseconds) {
  constexpr int kRounds = 3;
  for (int round = 0; round < kRounds; ++round) {
    for (Contender& contender : contenders) {
      TimeRound(contender, round_milliseconds);
    }
    std::ranges::sort(contenders.begin() + 1, contenders.end(), {},
                      &Contender::best_ms);
    while (contenders.back().best_ms > 2 * contenders[1].best_ms) {
      contenders.pop_back();
    }
  }
}

}  // namespace kiln::bench
