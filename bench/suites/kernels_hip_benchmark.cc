// Times every GPU convolution kernel by name, with HIP events, on a 3x3 layer
// that fills the device. A reduction's time includes that of the GEMM before
// it.

#include <cstdint>
#include <iostream>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/device_run.h"
#include "bench/reference/kernel_problem.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/suites/rates.h"
#include "benchmark/benchmark.h"
#include "kernels/gpu/kernels.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"

namespace kiln::bench {
namespace {

absl::Status Measure(benchmark::State& state, client::Backend& device,
                     const gpu::Kernel& kernel) {
  // 8 of the largest tiles for each CU.
  Convolution convolution = {
      .batch = device.target().compute_units(),
      .in_channels = 256,
      .out_channels = 256,
      .groups = kernel.kind == gpu::Kernel::Kind::kDirect ? 256 : 1,
      .input = {32, 32},
      .filter = {3, 3},
      .pad = {1}};
  const absl::StatusOr<Plan> plan = reference::PlanForKernel(
      kernel, device.target(),
      kernel.kind == gpu::Kernel::Kind::kReduce ? 4 : 1, convolution);
  if (!plan.ok()) return plan.status();
  if (absl::Status runs = device.CheckRuns(*plan); !runs.ok()) return runs;
  const auto operands = reference::Operands::Create(*plan);
  if (!operands.ok()) return operands.status();
  const auto run = reference::DeviceRun::Create(device, *plan, *operands);
  if (!run.ok()) return run.status();
  if (const auto warm = run->Time(1); !warm.ok()) return warm.status();

  while (state.KeepRunning()) {
    constexpr int64_t kRuns = 4;  // Back to back, which hides their launches.
    const absl::StatusOr<double> milliseconds = run->Time(kRuns);
    if (!milliseconds.ok()) return milliseconds.status();
    state.SetIterationTime(*milliseconds / 1e3);
  }
  const Problem& problem = plan->problem();
  SetRates(state, reference::FlopCount(convolution, problem),
           static_cast<double>(problem.x().bytes() + problem.w().bytes() +
                               problem.y().bytes()));
  return absl::OkStatus();
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const auto device = kiln::client::OpenHipBackend();
  if (!device.ok()) {
    std::cerr << "error: " << device.status().message() << "\n";
    return 2;
  }
  for (const kiln::gpu::Kernel& kernel : kiln::gpu::kKernels) {
    if (!kernel.IsConvolution()) continue;
    benchmark::RegisterBenchmark(kernel.name,
                                 [&](benchmark::State& state) {
                                   const absl::Status status =
                                       kiln::bench::Measure(state, **device,
                                                            kernel);
                                   if (!status.ok()) {
                                     state.SkipWithError(status.ToString());
                                   }
                                 })
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
