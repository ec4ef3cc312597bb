#ifndef KILN_BENCH_SUITES_CHART_H_
#define KILN_BENCH_SUITES_CHART_H_

#include <span>
#include <string>
#include <vector>

namespace kiln::bench {

struct ChartRow {
  std::string name;
  std::vector<double> ratios;  // Kiln's speed over oneDNN's, for each layer.
  double mean;
};

// An SVG image with a dot for each layer and a bar for each row's mean.
std::string DrawChart(std::span<const ChartRow> rows);

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_CHART_H_
