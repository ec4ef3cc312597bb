// What a context's threads cost when they outnumber the cores, and how long a
// caller waits for its turn. The figures in the docs are for two cores.

#include <sched.h>
#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <thread>

#include "absl/strings/str_cat.h"
#include "bench/reference/operands.h"
#include "benchmark/benchmark.h"
#include "kiln/kiln.h"

namespace {

// Makes the affinity mask promise 64 CPUs, as it does on a large host whose
// cores are mostly taken.
bool overstates_cpus = false;

}  // namespace

// The linker's --wrap fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
decltype(sched_getaffinity) __real_sched_getaffinity;

int __wrap_sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t* mask) {
  const int result = __real_sched_getaffinity(pid, bytes, mask);
  for (int cpu = 0; overstates_cpus && cpu < 64; ++cpu) {
    CPU_SET_S(cpu, bytes, mask);
  }
  return result;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace kiln::bench {
namespace {

// A 3x3 layer on a square image, with its tensors.
class SquareLayer {
 public:
  SquareLayer(int64_t batch, int64_t channels, int64_t side)
      : plan_(Plan::Create({.batch = batch,
                            .in_channels = channels,
                            .out_channels = channels,
                            .input = {side, side},
                            .filter = {3},
                            .pad = {1}},
                           Target::Cpu())
                  .value()),
        operands_(reference::Operands::Create(plan_).value()) {}

  bool Run(CpuContext& context) const {
    return context.Run(plan_, operands_.buffers(), operands_.workspace()).ok();
  }

 private:
  const Plan plan_;
  const reference::Operands operands_;
};

struct Size {
  int64_t batch;
  int64_t channels;
  int64_t side;
};

// From about 10 us to about 10 ms.
constexpr Size kSizes[] = {
    {1, 16, 14}, {1, 32, 14}, {1, 64, 28}, {2, 64, 56}, {16, 64, 56}};

void BackToBack(benchmark::State& state, Size size, int threads,
                bool overstated) {
  const SquareLayer layer(size.batch, size.channels, size.side);
  overstates_cpus = overstated;
  CpuContext context = CpuContext::Create(threads).value();
  overstates_cpus = false;
  bool ok = layer.Run(context);
  while (state.KeepRunning()) ok &= layer.Run(context);
  if (!ok) state.SkipWithError("a run failed");
}

// Times a small run while another caller of the same context loops over a large
// one. The longest should take little more than one large run.
void BesideALongRun(benchmark::State& state) {
  const SquareLayer small(1, 16, 14);
  const SquareLayer large(16, 64, 56);
  CpuContext context = CpuContext::Create(2).value();
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) large.Run(context);
  });
  double longest = 0;
  while (state.KeepRunning()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const auto start = std::chrono::steady_clock::now();
    if (!small.Run(context)) return state.SkipWithError("a run failed");
    const std::chrono::duration<double> taken =
        std::chrono::steady_clock::now() - start;
    state.SetIterationTime(taken.count());
    longest = std::max(longest, taken.count());
  }
  state.counters["longest_ms"] = longest * 1000;
}

void Register(Size size, int threads, bool overstated) {
  benchmark::RegisterBenchmark(
      absl::StrCat("run/", size.batch, "x", size.channels, "x", size.side, "x",
                   size.side, "/threads:", threads,
                   overstated ? "/mask:64" : ""),
      BackToBack, size, threads, overstated)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const kiln::bench::Size& size : kiln::bench::kSizes) {
    for (const int threads : {1, 2, 16}) {
      kiln::bench::Register(size, threads, /*overstated=*/false);
    }
    kiln::bench::Register(size, 16, /*overstated=*/true);
  }
  benchmark::RegisterBenchmark("turn", kiln::bench::BesideALongRun)
      ->UseManualTime()
      ->Iterations(50)
      ->Unit(benchmark::kMicrosecond);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
