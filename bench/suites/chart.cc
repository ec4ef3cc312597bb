#include "bench/suites/chart.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace kiln::bench {

std::string DrawChart(std::span<const ChartRow> rows) {
  constexpr int kLeft = 110;
  constexpr int kPlotWidth = 540;
  constexpr int kRowHeight = 28;
  // The axis is logarithmic, from and to powers of two.
  int low = -1;
  int high = 2;
  for (const ChartRow& row : rows) {
    for (const double ratio : row.ratios) {
      low = std::min(low, static_cast<int>(std::floor(std::log2(ratio))));
      high = std::max(high, static_cast<int>(std::ceil(std::log2(ratio))));
    }
  }
  const auto x_of = [&](double ratio) {
    return kLeft + kPlotWidth * (std::log2(ratio) - low) / (high - low);
  };
  const auto bottom = kRowHeight * (std::ssize(rows) + 1);
  std::string svg = absl::StrFormat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='740' height='%d' "
      "font-family='sans-serif' font-size='13'>\n"
      "<rect width='100%%' height='100%%' fill='white'/>\n"
      "<text x='%d' y='18'>Kiln's speed over oneDNN's, measured. Dots are "
      "layers; bars are geometric means.</text>\n",
      bottom + kRowHeight, kLeft);
  for (int power = low; power <= high; ++power) {
    const double ratio = std::ldexp(1, power);
    absl::StrAppendFormat(&svg,
                          "<path d='M%.0f %dV%d' stroke='%s'/><text x='%.0f' "
                          "y='%d' text-anchor='middle'>%gx</text>\n",
                          x_of(ratio), kRowHeight, bottom,
                          power == 0 ? "black" : "#ddd", x_of(ratio),
                          bottom + 18, ratio);
  }
  int y = kRowHeight / 2;
  for (const ChartRow& row : rows) {
    y += kRowHeight;
    absl::StrAppendFormat(
        &svg, "<text x='8' y='%d'>%s</text><text x='%d' y='%d'>%.2fx</text>\n",
        y + 4, absl::StrReplaceAll(row.name, {{"&", "&amp;"}, {"<", "&lt;"}}),
        kLeft + kPlotWidth + 24, y + 4, row.mean);
    for (const double ratio : row.ratios) {
      absl::StrAppendFormat(
          &svg,
          "<circle cx='%.1f' cy='%d' r='4' fill='#2a6fb0' opacity='0.55'/>\n",
          x_of(ratio), y);
    }
    absl::StrAppendFormat(
        &svg, "<path d='M%.1f %dv20' stroke='#c8500a' stroke-width='3'/>\n",
        x_of(row.mean), y - 10);
  }
  return svg + "</svg>\n";
}

}  // namespace kiln::bench
