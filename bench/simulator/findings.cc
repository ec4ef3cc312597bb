#include "bench/simulator/findings.h"

#include <array>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace kiln::simulator {
namespace {

std::string DescribeAccesses(std::string_view verb,
                             const std::array<int64_t, 17>& counts) {
  int64_t total = 0;
  std::string widths;
  for (int64_t width = std::ssize(counts) - 1; width > 0; --width) {
    if (counts[width] == 0) continue;
    total += width * counts[width];
    absl::StrAppend(&widths, widths.empty() ? ": " : ", ", counts[width], " x ",
                    width);
  }
  return absl::StrCat("Simulated: ", total, " bytes ", verb, widths, "\n");
}

}  // namespace

std::string Describe(const Counters& counters) {
  std::string text;
  for (const auto& [kernel, count] : counters.launches) {
    absl::StrAppend(&text, "Simulated: ", count, " x ", kernel, "\n");
  }
  return absl::StrCat(
      text, "Simulated: ", counters.workgroups, " workgroups, ",
      counters.matrix_instructions, " matrix instructions\n",
      DescribeAccesses("loaded", counters.loads),
      DescribeAccesses("stored", counters.stores),
      absl::StrFormat(
          "Simulated: %d of %d sampled LDS clocks are bank conflicts\n",
          counters.lds_conflict_clocks, counters.lds_clocks));
}

}  // namespace kiln::simulator
