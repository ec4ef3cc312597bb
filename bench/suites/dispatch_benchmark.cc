// The cost of choosing. Each benchmark cycles through all the problems of the
// shipped gfx1151 perf-db in a shuffled order, so that neither the cache nor
// the branch predictor learns a single one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/problem_file.h"
#include "bench/suites/allocation_count.h"
#include "benchmark/benchmark.h"
#include "kiln/kiln.h"
#include "lib/dispatch/table_key.h"
#include "tables/builtin.h"
#include "tables/key.h"
#include "tables/table.h"

namespace kiln::bench {
namespace {

// `operation` returns whether it gave what was expected.
template <typename Input, typename Operation>
void Register(const char* name, const std::vector<Input>& inputs,
              Operation operation) {
  benchmark::RegisterBenchmark(name, [=](benchmark::State& state) {
    size_t next = 0;
    bool ok = true;
    const int64_t before = AllocationCount();
    for ([[maybe_unused]] auto iteration : state) {
      ok &= operation(inputs[next]);
      if (++next == inputs.size()) next = 0;
    }
    const int64_t allocations = AllocationCount() - before;
    state.counters["allocations"] = static_cast<double>(allocations);
    if (!ok) state.SkipWithError("an input gave an unexpected result");
  });
}

int Main() {
  const auto lines = ReadProblemFile("tables/gfx115128.db.txt");
  if (!lines.ok()) {
    std::cerr << "error: " << lines.status().message()
              << "; use ./bazelw run\n";
    return 2;
  }
  std::vector<Convolution> convolutions;
  for (const FileProblem& line : *lines) {
    convolutions.push_back(line.Parse().value().convolutions[0]);
  }
  std::ranges::shuffle(convolutions, std::mt19937(1));
  std::vector<Problem> problems;
  std::vector<tables::Key> keys;
  for (const Convolution& convolution : convolutions) {
    problems.push_back(Problem::Create(convolution).value());
    keys.push_back(internal::TableKeyOf(problems.back()));
  }

  const tables::Table table = tables::BuiltinTable();
  Register("lookup/hit", keys, [&](const tables::Key& key) {
    return table.Find(tables::ArchitectureCode("gfx1151"), key).has_value();
  });
  Register("lookup/miss", keys, [&](const tables::Key& key) {
    return !table.Find(tables::ArchitectureCode("gfx900"), key).has_value();
  });
  Register("validate", convolutions, [](const Convolution& convolution) {
    return Problem::Create(convolution).ok();
  });
  Register("dispatch", problems, [](const Problem& problem) {
    return Plan::Create(problem, Target::Cpu()).ok();
  });
  Register("whole_plan", convolutions, [](const Convolution& convolution) {
    return Plan::Create(convolution, Target::Cpu()).ok();
  });
  Register("dispatch/gfx1151", problems,
           [target = Target::Parse("gfx1151").value()](const Problem& problem) {
             return Plan::Create(problem, target).ok();
           });
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  return kiln::bench::Main();
}
