// Runs every solver and operation under a seccomp filter that kills the process
// on any system call but a few for memory and threads. Each child installs it
// before its first call of the library, and this process makes none.

#include "examples/network/sandbox.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "bench/reference/operands.h"
#include "bench/reference/operations/verify.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "lib/dispatch/solver.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"
#include "tests/support/random_operation.h"

namespace kiln {
namespace {

// Exits with 0 if `work` gives true, inside the sandbox.
template <typename Work>
[[noreturn]] void ExitFromSandbox(Work work) {
  EnterSandbox(nullptr, 0);
  _exit(work() ? 0 : 1);
}

// A dense and a depthwise layer, in each direction and type.
std::vector<Convolution> Layers() {
  std::vector<Convolution> layers;
  for (const int64_t groups : {1, 8}) {
    for (int kind = 0; kind < 10; ++kind) {
      layers.push_back({.direction = static_cast<Direction>(kind % 3),
                        .type = static_cast<DataType>(kind / 3),
                        .batch = 4,
                        .in_channels = 8,
                        .out_channels = 8,
                        .groups = groups,
                        .input = {20, 20},
                        .filter = {3},
                        .pad = {1}});
    }
  }
  return layers;
}

// Whether the solver serves some layer, and gets all that it serves right.
bool RunsSolver(const internal::Solver::Traits& solver) {
  const bool is_gpu = solver.backend == internal::Backend::kGpu;
  // More threads than glibc has arenas for before it counts the CPUs.
  CpuContext context = CpuContext::Create(20).value();
  int served = 0;
  for (const Convolution& layer : Layers()) {
    const auto plan =
        Plan::Create(layer, Target::Parse(is_gpu ? "gfx1151" : "cpu").value(),
                     {.winograd = Winograd::kRoundedTransforms,
                      .solver = std::string(solver.name)});
    if (!plan.ok()) continue;
    ++served;
    const auto operands = reference::Operands::Create(*plan).value();
    simulator::Simulator machine;
    const absl::Status status =
        is_gpu ? Simulate(machine, *plan, operands)
               : context.Run(*plan, operands.buffers(), operands.workspace());
    if (!status.ok() || !reference::Verify(layer, operands).ok()) return false;
  }
  return served > 0;
}

bool UsesTheCApi() {
  const auto handle = test::MakeHandle();
  const Fusion tanh = {.activation = Activation::kTanh, .a = 1, .b = 1};
  const test::Client c(Layers()[0],
                       {.fusion = {{.parameters = tanh, .has_bias = true}}});
  const float one = 1;
  const float zero = 0;
  kilnSetLogCallback(
      handle.get(), [](void*, const char*, const char*) {}, nullptr);
  const std::string saved = test::Saved(FindSolution(handle.get(), c).get());
  miopenSolution_t solution = nullptr;
  return kilnSetThreadCount(handle.get(), 4) == 0 &&
         miopenLoadSolution(&solution, saved.data(), saved.size()) == 0 &&
         RunSolution(handle.get(), solution, c, test::WorkspaceOf(1 << 20)) ==
             0 &&
         miopenConvolutionForwardBias(handle.get(), &one, c.bias_desc, c.bias,
                                      &zero, c.y_desc, c.y) == 0 &&
         miopenActivationForward(handle.get(), test::MakeActivation(tanh).get(),
                                 &one, c.y_desc, c.y, &zero, c.y_desc,
                                 c.y) == 0 &&
         c.Failure().empty() &&
         Immediate(handle.get(), c, 0, {}) == miopenStatusBadParm;
}

TEST(SandboxDeathTest, TheFilterKillsOnAFileCallInAnyThread) {
  const auto looks = [] { return access("/", F_OK) == 0; };
  EXPECT_EXIT(ExitFromSandbox(looks), testing::KilledBySignal(SIGSYS), "");
  EXPECT_EXIT(ExitFromSandbox([&] {
                std::thread(looks).join();
                return true;
              }),
              testing::KilledBySignal(SIGSYS), "");
}

TEST(SandboxDeathTest, EverySolverRunsInside) {
  const auto all = [] {
    return std::ranges::all_of(internal::Solvers(), [](const auto* solver) {
      return RunsSolver(solver->traits());
    });
  };
  EXPECT_EXIT(ExitFromSandbox(all), testing::ExitedWithCode(0), "");
}

TEST(SandboxDeathTest, EveryOperationRunsInside) {
  const auto all = [] {
    CpuContext context = CpuContext::Create(4).value();
    for (int i = 0; i < reference::kOperationKindCount; ++i) {
      test::Random random(i);
      const auto data =
          reference::OperationData::Create(
              test::RandomOperation(random, test::NthKind(i), 100'000), {})
              .value();
      if (!context.Run(data.operation()).ok() || !Verify(data).ok()) {
        return false;
      }
    }
    return true;
  };
  EXPECT_EXIT(ExitFromSandbox(all), testing::ExitedWithCode(0), "");
}

TEST(SandboxDeathTest, TheCApiRunsInside) {
  EXPECT_EXIT(ExitFromSandbox(UsesTheCApi), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace kiln
