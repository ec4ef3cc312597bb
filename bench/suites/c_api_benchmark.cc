// What the C API costs on the CPU: at start-up, and on each call.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#include <vector>

#include "bench/suites/allocation_count.h"
#include "benchmark/benchmark.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"

namespace kiln::bench {
namespace {

// From before the process exists until it has its result.
void FirstResult(benchmark::State& state) {
  char program[] = "bench/first_result";
  char* const arguments[] = {program, nullptr};
  while (state.KeepRunning()) {
    int ends[2];
    if (pipe(ends) != 0) return state.SkipWithError("there is no pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    timespec start = {};
    timespec stop = {};
    pid_t child = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    const bool started = posix_spawn(&child, program, &actions, nullptr,
                                     arguments, environ) == 0;
    close(ends[1]);
    const bool finished =
        started && read(ends[0], &stop, sizeof(stop)) == sizeof(stop);
    if (started) waitpid(child, nullptr, 0);
    close(ends[0]);
    posix_spawn_file_actions_destroy(&actions);
    if (!finished) {
      return state.SkipWithError("first_result failed; use ./bazelw run");
    }
    state.SetIterationTime(static_cast<double>(stop.tv_sec - start.tv_sec) +
                           static_cast<double>(stop.tv_nsec - start.tv_nsec) /
                               1e9);
  }
}

// `run` returns whether it succeeded.
template <typename Run>
void Repeat(benchmark::State& state, Run run) {
  bool ok = run();
  const int64_t before = AllocationCount();
  while (state.KeepRunning()) ok &= run();
  const int64_t allocations = AllocationCount() - before;
  state.counters["allocations"] = static_cast<double>(allocations);
  if (!ok) state.SkipWithError("a run failed");
}

// The next two run the same tiny convolution, so they differ by the C API.

constexpr int kSide = 4;

void ReadyPlan(benchmark::State& state) {
  std::vector<float> x(256), w(256), y(256);
  const Plan plan = Plan::Create({.in_channels = kSide,
                                  .out_channels = kSide,
                                  .input = {kSide, kSide},
                                  .filter = {1}},
                                 Target::Cpu())
                        .value();
  CpuContext context = CpuContext::Create(1).value();
  Repeat(state, [&] {
    return context.Run(plan, Buffers::Forward(x.data(), w.data(), y.data()))
        .ok();
  });
}

void ConvolutionForward(benchmark::State& state) {
  std::vector<float> x(256), w(256), y(256);
  miopenHandle_t handle = nullptr;
  miopenTensorDescriptor_t image = nullptr;
  miopenTensorDescriptor_t filter = nullptr;
  miopenConvolutionDescriptor_t conv = nullptr;
  // A failure here fails the runs too.
  miopenCreate(&handle);
  kilnSetThreadCount(handle, 1);
  miopenCreateTensorDescriptor(&image);
  miopenCreateTensorDescriptor(&filter);
  miopenCreateConvolutionDescriptor(&conv);
  miopenSet4dTensorDescriptor(image, miopenFloat, 1, kSide, kSide, kSide);
  miopenSet4dTensorDescriptor(filter, miopenFloat, kSide, kSide, 1, 1);
  const float one = 1;
  const float zero = 0;
  Repeat(state, [&] {
    return miopenConvolutionForward(
               handle, &one, image, x.data(), filter, w.data(), conv,
               miopenConvolutionFwdAlgoImplicitGEMM, &zero, image, y.data(),
               nullptr, 0) == miopenStatusSuccess;
  });
  miopenDestroyConvolutionDescriptor(conv);
  miopenDestroyTensorDescriptor(filter);
  miopenDestroyTensorDescriptor(image);
  miopenDestroy(handle);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RegisterBenchmark("first_result", kiln::bench::FirstResult)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
  benchmark::RegisterBenchmark("call/ready_plan", kiln::bench::ReadyPlan);
  benchmark::RegisterBenchmark("call/miopenConvolutionForward",
                               kiln::bench::ConvolutionForward);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
