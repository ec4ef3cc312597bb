#include "bench/measured/report.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/measured/comparison.h"

namespace kiln::bench {
namespace {

constexpr size_t kWorstProblems = 10;

// The least of `values` that at least `share` of them do not exceed.
double Percentile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  const double rank = std::ceil(share * static_cast<double>(values.size()));
  return values[std::max<size_t>(static_cast<size_t>(rank), 1) - 1];
}

RatioSummary Summarise(std::string name, const std::vector<double>& ratios) {
  double logarithms = 0;
  double lost = 0;
  for (const double ratio : ratios) {
    logarithms += std::log(ratio);
    lost += ratio > kLosingRatio ? 1 : 0;
  }
  const auto count = static_cast<double>(ratios.size());
  return {.name = std::move(name),
          .problems = static_cast<int64_t>(ratios.size()),
          .geometric_mean = std::exp(logarithms / count),
          .ninetieth_percentile = Percentile(ratios, 0.9),
          .lost_share = lost / count};
}

std::string Table(std::string_view title,
                  const std::vector<RatioSummary>& summaries) {
  std::string text = absl::StrFormat("\n%-32s %8s %6s %6s %6s\n", title,
                                     "problems", "mean", "90th", "lost");
  for (const RatioSummary& row : summaries) {
    absl::StrAppendFormat(&text, "%-32s %8d %6.2f %6.2f %5.1f%%\n", row.name,
                          row.problems, row.geometric_mean,
                          row.ninetieth_percentile, 100 * row.lost_share);
  }
  return text;
}

std::string WorstProblems(std::vector<const Comparison*> problems) {
  std::ranges::stable_sort(problems, std::greater(), &Comparison::ratio);
  problems.resize(std::min(problems.size(), kWorstProblems));
  std::string text = "\nThe worst problems:\n";
  for (const Comparison* c : problems) {
    absl::StrAppendFormat(&text, "%6.2f  %s %.4f ms, %s %.4f ms\n        %s\n",
                          c->ratio(), c->solver, c->modelled_ms,
                          c->measured.solver, c->measured.milliseconds,
                          c->measured.command);
  }
  return text;
}

// What one side's times imply of the hardware. A model that is well above the
// measurements here flatters Kiln.
class Extremes {
 public:
  void Add(const Comparison& c, std::string_view solver, double milliseconds) {
    microseconds_.push_back(1e3 * milliseconds);
    terabytes_.push_back(c.bytes / milliseconds / 1e9);
    // These two do fewer multiplies than they are credited with.
    const std::string name = absl::AsciiStrToLower(solver);
    if (absl::StrContains(name, "wino") || absl::StrContains(name, "fft")) {
      return;
    }
    teraflops_.push_back(c.flops / milliseconds / 1e9);
  }

  std::string Row(std::string_view name) const {
    return absl::StrFormat(
        "%-32s %8.1f %8.1f %8.3f %8.3f %8.1f\n", name,
        Percentile(teraflops_, 0.99), Percentile(teraflops_, 1),
        Percentile(terabytes_, 0.99), Percentile(terabytes_, 1),
        Percentile(microseconds_, 0.01));
  }

  static std::string Heading() {
    return absl::StrFormat("\n%-32s %17s %17s %8s\n%-32s %8s %8s %8s %8s %8s\n",
                           "", "GEMM TFLOP/s", "TB/s", "time, us", "percentile",
                           "99th", "100th", "99th", "100th", "1st");
  }

 private:
  std::vector<double> teraflops_;
  std::vector<double> terabytes_;
  std::vector<double> microseconds_;
};

}  // namespace

std::vector<RatioSummary> SummariseBy(std::span<const Comparison> comparisons,
                                      std::string Comparison::* group) {
  std::map<std::string, std::vector<double>> ratios;
  for (const Comparison& c : comparisons) {
    if (!c.is_tiny) ratios[c.*group].push_back(c.ratio());
  }
  std::vector<RatioSummary> summaries;
  summaries.reserve(ratios.size());
  for (const auto& [name, values] : ratios) {
    summaries.push_back(Summarise(name, values));
  }
  std::ranges::stable_sort(summaries, std::greater(),
                           &RatioSummary::geometric_mean);
  return summaries;
}

std::string Report(std::span<const Comparison> comparisons) {
  std::vector<const Comparison*> counted;
  std::vector<double> ratios;
  Extremes kiln;
  Extremes miopen;
  for (const Comparison& c : comparisons) {
    kiln.Add(c, c.solver, c.modelled_ms);
    miopen.Add(c, c.measured.solver, c.measured.milliseconds);
    if (c.is_tiny) continue;
    counted.push_back(&c);
    ratios.push_back(c.ratio());
  }
  std::string text = absl::StrFormat(
      "Each ratio is Kiln's MODELLED time over MIOpen's MEASURED time. Means "
      "are geometric.\nA problem is lost above %.1f. Of %d problems, %d are "
      "tiny and have no ratio.\n",
      kLosingRatio, comparisons.size(), comparisons.size() - counted.size());
  if (!counted.empty()) {
    absl::StrAppend(
        &text,
        Table("class", SummariseBy(comparisons, &Comparison::problem_class)),
        Table("pass", SummariseBy(comparisons, &Comparison::pass)),
        Table("", {Summarise("all", ratios)}), WorstProblems(counted));
  }
  absl::StrAppend(&text, Extremes::Heading(), kiln.Row("Kiln, modelled"),
                  miopen.Row("MIOpen, measured"));
  return text;
}

}  // namespace kiln::bench
