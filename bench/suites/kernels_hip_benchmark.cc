// Times every GPU convolution kernel by name, with HIP events, on a 3x3 layer
// that fills the device. A reduction's time includes that of the GEMM before
// it. Then it times each of the other operations.

#include <cstdint>
#include <iostream>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/device_run.h"
#include "bench/reference/kernel_problem.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/verify.h"
#include "bench/suites/network_operations.h"
#include "bench/suites/rates.h"
#include "benchmark/benchmark.h"
#include "kernels/gpu/kernels.h"
#include "kiln/kiln.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"

namespace kiln::bench {
namespace {

absl::Status Time(benchmark::State& state,
                  const absl::StatusOr<reference::DeviceRun>& run) {
  if (!run.ok()) return run.status();
  if (const auto warm = run->Time(1); !warm.ok()) return warm.status();
  while (state.KeepRunning()) {
    constexpr int64_t kRuns = 4;  // Back to back, which hides their launches.
    const absl::StatusOr<double> milliseconds = run->Time(kRuns);
    if (!milliseconds.ok()) return milliseconds.status();
    state.SetIterationTime(*milliseconds / 1e3);
  }
  return absl::OkStatus();
}

absl::Status Measure(benchmark::State& state, client::Backend& device,
                     const reference::OperationSpec& spec) {
  const auto data = reference::OperationData::Create(spec, {});
  if (!data.ok()) return data.status();
  SetRates(state, 0, static_cast<double>(data->Traffic()));
  return Time(state, reference::DeviceRun::Create(device, *data));
}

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
  const Problem& problem = plan->problem();
  SetRates(state, reference::FlopCount(convolution, problem),
           static_cast<double>(problem.x().bytes() + problem.w().bytes() +
                               problem.y().bytes()));
  return Time(state, reference::DeviceRun::Create(device, *plan, *operands));
}

// `subject` points to a kernel, or holds an operation.
void Register(const std::string& name, client::Backend& device,
              const auto& subject) {
  const auto measure = [&device, subject](benchmark::State& state) {
    const absl::Status status = Measure(state, device, *subject);
    if (!status.ok()) state.SkipWithError(status.ToString());
  };
  benchmark::RegisterBenchmark(name, measure)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void RegisterAll(client::Backend& device) {
  for (const gpu::Kernel& kernel : gpu::kKernels) {
    if (kernel.IsConvolution()) Register(kernel.name, device, &kernel);
  }
  for (const DataType type :
       {DataType::kFp32, DataType::kFp16, DataType::kBf16}) {
    for (const Packed layout :
         {Packed::kChannelsFirst, Packed::kChannelsLast}) {
      for (const NetworkOperation& each :
           EachOperation({32, 256, 56, 56}, type, layout)) {
        Register(each.name, device, std::optional(each.spec));
      }
    }
  }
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
  kiln::bench::RegisterAll(**device);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
