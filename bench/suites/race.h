// Times rivals fairly on a noisy machine.

#ifndef KILN_BENCH_SUITES_RACE_H_
#define KILN_BENCH_SUITES_RACE_H_

#include <functional>
#include <limits>
#include <string_view>
#include <vector>

namespace kiln::bench {

struct Contender {
  std::string_view name;
  std::function<void()> run;
  std::function<void()> timed = run;  // All or part of it.
  double best_ms = std::numeric_limits<double>::infinity();
};

// The first contender is Kiln; the others are oneDNN's ways, of which the best
// ends up second. They take turns, so that a slow spell of the machine falls on
// all of them.
void Race(std::vector<Contender>& contenders, double round_milliseconds = 80);

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_RACE_H_
