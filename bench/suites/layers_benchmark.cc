// Usage: layers FILE [the driver's flags] [--benchmark_...]
//
// Each problem of FILE as a benchmark, named for its comment, line and
// direction.

#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flop_count.h"
#include "bench/problems/problem_file.h"
#include "bench/suites/layer.h"
#include "bench/suites/rates.h"
#include "benchmark/benchmark.h"
#include "kiln/kiln.h"

namespace kiln::bench {
namespace {

absl::Status RunLayer(benchmark::State& state, const Command& command,
                      const Convolution& convolution) {
  absl::StatusOr<Layer> layer = Layer::Create(command, convolution);
  if (!layer.ok()) return layer.status();
  absl::Status status = layer->Run();  // Commits the scratch's pages.
  for ([[maybe_unused]] auto iteration : state) status.Update(layer->Run());
  const Problem& problem = layer->plan.problem();
  SetRates(state, UsefulFlops(convolution, problem),
           static_cast<double>(problem.x().bytes() + problem.w().bytes() +
                               problem.y().bytes()));
  return status;
}

absl::Status RegisterLayers(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return absl::InvalidArgumentError("expected a FILE");
  const auto lines = ReadProblemFile(arguments[0]);
  if (!lines.ok()) return lines.status();
  for (const FileProblem& line : *lines) {
    const absl::StatusOr<Command> command =
        line.Parse(std::span(arguments).subspan(1));
    if (!command.ok()) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s:%d: %s", arguments[0], line.line, command.status().message()));
    }
    for (const Convolution& convolution : command->convolutions) {
      benchmark::RegisterBenchmark(
          absl::StrFormat(
              "%s/line_%d/%c", line.comment.empty() ? "layer" : line.comment,
              line.line, "FBW"[static_cast<int>(convolution.direction)]),
          [=](benchmark::State& state) {
            const absl::Status status = RunLayer(state, *command, convolution);
            if (!status.ok()) {
              state.SkipWithError(std::string(status.message()));
            }
          })
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::ReturnToUsersDirectory();
  benchmark::Initialize(&argc, argv);
  const absl::Status status =
      kiln::bench::RegisterLayers({argv + 1, argv + argc});
  if (!status.ok()) {
    std::cerr << "error: " << status.message() << "\n";
    return 2;
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
