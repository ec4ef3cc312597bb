// Usage: compare_operations [fp32|fp16|bf16] [PART OF A NAME]
//
// Times Kiln and oneDNN on the poolings, batch normalisations and softmaxes of
// real networks, on two threads. docs/performance.md gives the method.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/verify.h"
#include "bench/suites/network_operations.h"
#include "bench/suites/onednn_operations.h"
#include "bench/suites/race.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"

namespace kiln::bench {
namespace {

constexpr int kThreads = 2;

// Prints a line, and returns how many times as fast Kiln is. That is 0 if
// oneDNN fell back to its scalar loops, which would only flatter Kiln.
absl::StatusOr<double> Compare(CpuContext& context,
                               const NetworkOperation& layer) {
  auto data = reference::OperationData::Create(layer.spec, {});
  if (!data.ok()) return data.status();
  const absl::StatusOr<OneDnnOperation> onednn = PrepareOneDnn(*data, kThreads);
  if (!onednn.ok()) return onednn.status();
  const Operation operation = data->operation();
  absl::Status status;
  std::vector<Contender> contenders = {
      {"Kiln", [&] { status.Update(context.Run(operation)); }},
      {"oneDNN", onednn->run}};
  Race(contenders, /*round_milliseconds=*/20);

  // A fast wrong answer must not count.
  data->Reset();
  contenders[0].run();
  const reference::Verdict verdict = reference::Verify(*data);
  if (!verdict.ok()) status.Update(absl::InternalError(verdict.failure));
  if (!status.ok()) return status;
  const double ratio = contenders[1].best_ms / contenders[0].best_ms;
  std::cout << absl::StrFormat("%-50s %8.1f %8.1f %6.2f  %s\n", layer.name,
                               1e3 * contenders[0].best_ms,
                               1e3 * contenders[1].best_ms, ratio,
                               onednn->implementation)
            << std::flush;
  const bool is_fallback = onednn->implementation.starts_with("ref") ||
                           onednn->implementation.starts_with("simple");
  return is_fallback ? 0 : ratio;
}

int Main(DataType type, std::string_view filter) {
  CpuContext context = CpuContext::Create(kThreads).value();
  std::cout << absl::StrFormat("%-50s %8s %8s %6s\n", "Measured microseconds",
                               "Kiln", "oneDNN", "ratio");
  std::map<std::string, std::vector<double>> ratios;
  bool failed = false;
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    for (const NetworkOperation& layer : NetworkOperations(type, layout)) {
      if (!absl::StrContains(layer.name, filter)) continue;
      const absl::StatusOr<double> ratio = Compare(context, layer);
      if (!ratio.ok()) {
        std::cerr << layer.name << ": " << ratio.status().message() << "\n";
        failed |= !absl::IsUnimplemented(ratio.status());
        continue;
      }
      if (*ratio == 0) continue;
      ratios[layer.group].push_back(*ratio);
      ratios[layer.group +
             (layout == Packed::kChannelsFirst ? ", nchw" : ", nhwc")]
          .push_back(*ratio);
    }
  }
  std::cout << "\nWithout oneDNN's scalar loops:\nGeometric means    layers  "
               "ratio  worst\n";
  for (const auto& [group, all] : ratios) {
    double sum = 0;
    for (const double ratio : all) sum += std::log(ratio);
    std::cout << absl::StrFormat(
        "%-18s %6d %6.2f %6.2f\n", group, all.size(),
        std::exp(sum / static_cast<double>(all.size())), std::ranges::min(all));
  }
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  using kiln::internal::kTypes;
  const std::string_view name = argc > 1 ? argv[1] : "fp32";
  const auto* const type = std::ranges::find_if(kTypes, [&](const auto& info) {
    return kiln::internal::IsFloat(info.type) && info.name == name;
  });
  if (type == std::end(kTypes) || argc > 3) {
    std::cerr
        << "usage: compare_operations [fp32|fp16|bf16] [PART OF A NAME]\n";
    return 2;
  }
  return kiln::bench::Main(type->type, argc > 2 ? argv[2] : "");
}
