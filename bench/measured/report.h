// Sums up the comparisons of a find-db.

#ifndef KILN_BENCH_MEASURED_REPORT_H_
#define KILN_BENCH_MEASURED_REPORT_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bench/measured/comparison.h"

namespace kiln::bench {

// Kiln loses a problem if its ratio is above this.
inline constexpr double kLosingRatio = 1.1;

// The ratios of some problems.
struct RatioSummary {
  std::string name;
  int64_t problems = 0;
  double geometric_mean = 0;
  double ninetieth_percentile = 0;
  double lost_share = 0;
};

// A summary for each value of `group`, the worst mean first. Tiny problems are
// left out.
std::vector<RatioSummary> SummariseBy(std::span<const Comparison> comparisons,
                                      std::string Comparison::* group);

// The summaries, the worst problems, and the highest rates on each side.
std::string Report(std::span<const Comparison> comparisons);

}  // namespace kiln::bench

#endif  // KILN_BENCH_MEASURED_REPORT_H_
