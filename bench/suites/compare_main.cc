// Usage: compare FILE [--prepared] [--type=TYPE] [--chart=FILE.svg] [FLAGS]
//
// Times Kiln and oneDNN on each problem of FILE, and prints their ratio by
// layer and by class, which is the comment on the problem's line. FLAGS are the
// driver's; the default is two threads. With --prepared, Kiln has prepared
// weights and oneDNN its own layouts, with no reorders. --type replaces each
// problem's, and leaves out the directions that it lacks. Kiln's tables are not
// used. docs/performance.md gives the method.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flop_count.h"
#include "bench/problems/problem_file.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/suites/chart.h"
#include "bench/suites/layer.h"
#include "bench/suites/onednn.h"
#include "bench/suites/race.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"

namespace kiln::bench {
namespace {

struct Result {
  std::string group;
  double kiln_gflops;
  double onednn_gflops;
};

absl::StatusOr<Result> Compare(const FileProblem& line, const Command& command,
                               const Convolution& convolution, bool prepared) {
  absl::StatusOr<Layer> layer =
      Layer::Create(command, convolution, Tables::kIgnored);
  if (!layer.ok()) return layer.status();
  const reference::Operands& operands = layer->operands;

  absl::Status status;
  if (prepared && convolution.direction != Direction::kBackwardWeights) {
    status = layer->PrepareWeights();
  }
  std::vector<Contender> contenders = {
      {"Kiln", [&] { status.Update(layer->Run()); }}};
  absl::Status refusal;
  for (const auto& [name, reorder] :
       {std::pair("reorders all", Reorder::kEverything),
        {"reorders w", Reorder::kWeights},
        {"in place", Reorder::kNothing}}) {
    const absl::StatusOr<OneDnnRun> way =
        PrepareOneDnn(convolution, operands, reorder, layer->context.threads());
    refusal.Update(way.status());
    if (way.ok() && (!way->is_fallback || contenders.size() == 1)) {
      way->run();
      contenders.push_back(
          {name, way->run, prepared ? way->convolve : way->run});
    }
  }
  if (contenders.size() == 1) return refusal;
  Race(contenders);

  // A fast wrong answer must not count, from either side.
  for (const Contender& contender : {contenders[0], contenders[1]}) {
    operands.PoisonOutputAndWorkspace();
    contender.run();
    const reference::Verdict verdict =
        reference::Verify(convolution, operands, {.max_flops = 1e7});
    if (!verdict.ok()) {
      status.Update(absl::InternalError(
          absl::StrCat(contender.name, ": ", verdict.failure)));
    }
  }
  if (!status.ok()) return status;

  const double megaflops = UsefulFlops(convolution, operands.problem()) / 1e6;
  Result result = {line.comment, megaflops / contenders[0].best_ms,
                   megaflops / contenders[1].best_ms};
  std::cout << absl::StrFormat(
                   "%4d  %-12s %c %-5s %-18s %-18s %6.1f %6.1f %6.2f  %s\n",
                   line.line, line.comment,
                   "FBW"[static_cast<int>(convolution.direction)],
                   command.flags.in_layout,
                   absl::StrJoin(operands.problem().x().lengths(), "x"),
                   absl::StrJoin(operands.problem().w().lengths(), "x"),
                   result.kiln_gflops, result.onednn_gflops,
                   result.kiln_gflops / result.onednn_gflops,
                   contenders[1].name)
            << std::flush;
  return result;
}

ChartRow PrintSummary(const std::string& name,
                      const std::vector<Result>& results,
                      const std::vector<std::string>& groups) {
  double kiln = 0;
  double onednn = 0;
  std::vector<double> ratios;
  for (const Result& result : results) {
    if (std::ranges::count(groups, result.group) == 0) continue;
    kiln += std::log(result.kiln_gflops);
    onednn += std::log(result.onednn_gflops);
    ratios.push_back(result.kiln_gflops / result.onednn_gflops);
  }
  if (ratios.empty()) return {name, {}, 1};
  const auto count = static_cast<double>(ratios.size());
  const double mean = std::exp((kiln - onednn) / count);
  std::cout << absl::StrFormat("%-14s %6d %7.1f %7.1f %6.2f %6.2f\n", name,
                               ratios.size(), std::exp(kiln / count),
                               std::exp(onednn / count), mean,
                               std::ranges::min(ratios));
  return {name, ratios, mean};
}

std::vector<ChartRow> PrintSummaries(const std::vector<Result>& results) {
  std::cout
      << "\nGeometric means. Dense is 3x3, 1x1, strided and other-filter.\n"
         "class          layers    Kiln  oneDNN  ratio  worst\n";
  std::vector<std::string> groups;
  std::vector<ChartRow> rows;
  for (const Result& result : results) {
    if (std::ranges::count(groups, result.group) != 0) continue;
    groups.push_back(result.group);
    rows.push_back(PrintSummary(result.group, results, {result.group}));
  }
  PrintSummary("dense", results, {"3x3", "1x1", "strided", "other-filter"});
  rows.push_back(PrintSummary("all", results, groups));
  return rows;
}

// Removes a flag from the arguments. Its value is empty if it is not there.
std::string TakeValue(std::string_view prefix,
                      std::vector<std::string>& arguments) {
  std::string value;
  std::erase_if(arguments, [&](std::string_view argument) {
    if (!absl::ConsumePrefix(&argument, prefix)) return false;
    value = argument;
    return true;
  });
  return value;
}

int Main(std::vector<std::string> arguments) {
  if (arguments.empty() || arguments[0].starts_with("--")) {
    std::cerr << "usage: compare FILE [--prepared] [--type=TYPE] "
                 "[--chart=FILE.svg] [the "
                 "driver's flags]\n";
    return 2;
  }
  ReturnToUsersDirectory();
  const auto lines = ReadProblemFile(arguments[0]);
  if (!lines.ok()) {
    std::cerr << "error: " << lines.status().message() << "\n";
    return 2;
  }
  const std::string path = std::exchange(arguments[0], "--threads=2");
  const bool prepared = std::erase(arguments, "--prepared") > 0;
  const std::string chart = TakeValue("--chart=", arguments);
  const std::string type_name = TakeValue("--type=", arguments);
  const auto* const type =
      std::ranges::find_if(internal::kTypes, [&](const auto& info) {
        return info.is_operand && info.name == type_name;
      });
  if (!type_name.empty() && type == std::end(internal::kTypes)) {
    std::cerr << "error: --type is '" << type_name
              << "'; it must name an input's type, such as bf16\n";
    return 2;
  }

  std::cout
      << "Measured GFLOP/s.\nline  class          x                        w"
         "                    Kiln oneDNN  ratio  oneDNN's best\n";
  std::vector<Result> results;
  bool failed = false;
  for (const FileProblem& line : *lines) {
    const absl::StatusOr<Command> command = line.Parse(arguments);
    absl::Status status = command.status();
    for (size_t i = 0; status.ok() && i < command->convolutions.size(); ++i) {
      Convolution convolution = command->convolutions[i];
      if (!type_name.empty()) convolution.type = type->type;
      if (convolution.direction != Direction::kForward &&
          !internal::HasBackward(convolution.type)) {
        continue;
      }
      const auto result = Compare(line, *command, convolution, prepared);
      if (result.ok()) results.push_back(*result);
      status = result.status();
    }
    if (status.ok()) continue;
    std::cerr << path << ":" << line.line << ": " << status.message() << "\n";
    failed = true;
  }
  const std::vector<ChartRow> rows = PrintSummaries(results);
  if (!chart.empty() &&
      !(std::ofstream(chart) << DrawChart(rows) << std::flush)) {
    std::cerr << "error: cannot write " << chart << "\n";
    failed = true;
  }
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  return kiln::bench::Main({argv + 1, argv + argc});
}
