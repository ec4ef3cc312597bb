// The HIP back end's host code, on the simulator's runtime.

#include "kiln/hip_context.h"

#include <bit>
#include <cstdint>
#include <deque>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/runtime.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kiln/kiln.h"
#include "lib/hip/api.h"
#include "lib/hip/code_objects.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

using simulator::Runtime;
using simulator::Simulator;
using test::Fails;

constexpr auto kPrecondition = absl::StatusCode::kFailedPrecondition;

// A layer with two launches, mapped into a simulator.
struct Layer {
  Layer(Simulator& machine, const Target& target)
      : plan(Plan::Create(convolution, target,
                          {.solver = target.is_gpu() ? "gpu_igemm" : "",
                           .config = "split=2"})
                 .value()),
        operands(reference::Operands::Create(plan).value()) {
    MapOperands(machine, operands);
  }

  absl::Status Run(const HipContext& context,
                   ihipStream_t* stream = nullptr) const {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.Move): one test does just that.
    return context.Run(plan, operands.buffers(), operands.workspace(), stream);
  }
  std::string Failure() const {
    return reference::Verify(convolution, operands).failure;
  }

  const Convolution convolution = {
      .in_channels = 5, .out_channels = 6, .input = {7, 7}, .filter = {3}};
  const Plan plan;
  const reference::Operands operands;
};

int CurrentDevice() {
  int device = -1;
  EXPECT_EQ(hip::GetDevice(&device), hip::Error::kSuccess);
  return device;
}

TEST(HipContextTest, NamesItsTarget) {
  const auto target = [](const simulator::Device& device) {
    Simulator machine;
    const Runtime runtime(machine, {device});
    return HipContext::Create().value().target();
  };
  EXPECT_EQ(target({"gfx90a:sramecc+:xnack-", 104}),
            *Target::Parse("gfx90a@104"));
  EXPECT_EQ(target({"gfx942:sramecc+:xnack+", 38}),
            *Target::Parse("gfx942@38"));
  // Pairs of CUs, and then single ones, as with GPU_ENABLE_WGP_MODE=0.
  EXPECT_EQ(target({"gfx1100", 42}), *Target::Parse("gfx1100@84"));
  EXPECT_EQ(target({"gfx1100", 84}), *Target::Parse("gfx1100@84"));
}

TEST(HipContextTest, SaysWhatTheBuildHasIfItLacksTheGpuOrTheType) {
  EXPECT_TRUE(Fails(HipContext::Create(), "no AMD GPU", kPrecondition));
  EXPECT_TRUE(
      Fails(HipContext::Create(), "kernels for gfx90a, gfx942", kPrecondition));

  Simulator machine;
  Runtime runtime(machine,
                  {{"gfx1201", 32}, {"gfx1101", 30}, {"gfx908:xnack-", 120}});
  std::erase_if(runtime.code_objects, [](const internal::CodeObject& code) {
    return !code.target.starts_with("gfx120") || code.type != DataType::kFp16;
  });
  const std::string built =
      "; this build has kernels for gfx1200, gfx1201 (--//:gpu_targets) in "
      "fp16 (--//:gpu_types)";
  EXPECT_TRUE(Fails(HipContext::Create(1), "device 1 is a gfx1101" + built,
                    kPrecondition));
  EXPECT_TRUE(
      Fails(HipContext::Create(2), "device 2 is a gfx908;", kPrecondition));
  EXPECT_TRUE(Fails(HipContext::Create(3), "device is 3, but"));
  EXPECT_TRUE(Fails(HipContext::Create(-1), "device is -1, but"));
  const HipContext context = HipContext::Create().value();
  EXPECT_TRUE(Fails(Layer(machine, context.target()).Run(context),
                    "the tensors are in fp32" + built, kPrecondition));
}

TEST(HipContextTest, EveryRadeonFallsBackOnItsGenericKernels) {
  for (const gpu::Architecture& architecture : gpu::kArchitectures) {
    if (gpu::IsCdna(architecture.family)) continue;
    SCOPED_TRACE(architecture.name);
    const Target target = Target::Parse(architecture.name).value();
    Simulator machine;
    Runtime runtime(machine, {simulator::Device::Like(target)});
    std::erase_if(runtime.code_objects, [](const internal::CodeObject& code) {
      return !code.target.ends_with("generic");
    });
    const HipContext context = HipContext::Create().value();
    EXPECT_EQ(context.target().architecture(), target.architecture());
    EXPECT_EQ(context.target().compute_units(), target.compute_units());
    const Layer layer(machine, context.target());
    ASSERT_EQ(layer.Run(context), absl::OkStatus());
    EXPECT_EQ(layer.Failure(), "");
  }
}

TEST(HipContextTest, NamesAnOldRuntimeAsALikelyCause) {
  EXPECT_TRUE(Fails(HipContext::Create(), "HIP new enough", kPrecondition));

  Simulator machine;
  Runtime runtime(machine, {{"gfx1100", 48}, {"gfx1103", 6}});
  runtime.loads_generic_targets = false;
  std::erase_if(runtime.code_objects, [](const internal::CodeObject& code) {
    return code.target == "gfx1103";
  });
  EXPECT_EQ(HipContext::Create(0).status(), absl::OkStatus());
  EXPECT_TRUE(Fails(HipContext::Create(1),
                    "need HIP 6.4 or later; use a newer HIP, or build with "
                    "--//:gpu_targets=gfx1103",
                    absl::StatusCode::kInternal));
}

TEST(HipContextTest, RefusesBeforeLaunchingAnything) {
  Simulator machine;
  const Runtime runtime(machine, {{"gfx942", 304}});
  HipContext context = HipContext::Create().value();
  EXPECT_TRUE(Fails(Layer(machine, *Target::Parse("avx2")).Run(context),
                    "the target is avx2, but device 0 is a gfx942",
                    kPrecondition));
  EXPECT_TRUE(Fails(Layer(machine, *Target::Parse("gfx950")).Run(context),
                    "the target is gfx950", kPrecondition));
  const Layer layer(machine, *Target::Parse("gfx942@4"));
  EXPECT_TRUE(Fails(context.Run(layer.plan, layer.operands.buffers()),
                    "the workspace has 0 bytes"));
  const HipContext moved = std::move(context);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is what is tested.
  EXPECT_TRUE(Fails(layer.Run(context), "moved from", kPrecondition));
  EXPECT_EQ(machine.counters().workgroups, 0);
}

TEST(HipContextTest, ARunOnlyLaunchesOnTheCallersStream) {
  Simulator machine;
  const Runtime runtime(machine, {{"gfx1151", 20}});
  const HipContext context = HipContext::Create().value();
  const Layer layer(machine, context.target());
  auto* const stream = std::bit_cast<ihipStream_t*>(uintptr_t{0x1000});
  const int64_t calls = runtime.calls;
  ASSERT_EQ(layer.Run(context, stream), absl::OkStatus());
  EXPECT_EQ(runtime.calls - calls, 3);  // hipGetDevice, and the launches.
  EXPECT_EQ(runtime.last_stream, stream);
  EXPECT_EQ(layer.Failure(), "");
}

TEST(HipContextTest, ServesSeveralDevicesFromSeveralThreads) {
  Simulator machine;
  const Runtime runtime(machine, {{"gfx1030", 40}, {"gfx942:xnack-", 304}});
  const HipContext contexts[] = {HipContext::Create(0).value(),
                                 HipContext::Create(1).value()};
  EXPECT_EQ(CurrentDevice(), 0);
  std::deque<Layer> layers;
  for (int i = 0; i < 8; ++i) {
    layers.emplace_back(machine, contexts[i % 2].target());
  }
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      ASSERT_EQ(hip::SetDevice(i / 4), hip::Error::kSuccess);
      EXPECT_EQ(layers[i].Run(contexts[i % 2]), absl::OkStatus());
      EXPECT_EQ(CurrentDevice(), i / 4);
      EXPECT_EQ(layers[i].Failure(), "");
    });
  }
}

TEST(HipContextTest, ReportsTheFailureOfEachCallAndLeavesNothingLoaded) {
  for (int64_t call = 1;; ++call) {
    Simulator machine;
    Runtime runtime(machine, {{"gfx1100", 48}, {"gfx1100", 48}});
    runtime.failing_call = call;
    absl::Status status;
    {
      const auto context = HipContext::Create(1);
      status = context.status();
      if (status.ok()) status = Layer(machine, context->target()).Run(*context);
      if (runtime.calls < call) runtime.failing_call = 0;
    }
    EXPECT_EQ(runtime.loaded_modules, 0);
    if (runtime.failing_call == 0) {
      EXPECT_EQ(status, absl::OkStatus());
      EXPECT_GT(call, 100);
      break;
    }
    ASSERT_TRUE(Fails(status, "failed with hipErrorOutOfMemory (2)",
                      absl::StatusCode::kResourceExhausted))
        << "call " << call;
  }
}

}  // namespace
}  // namespace kiln
