// The shared suites on the simulator, and what only HIP has.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "bench/reference/elements.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/runtime.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "lib/hip/api.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"

namespace kiln::test {
namespace {

// The C API keeps its devices for good, so one machine serves all the tests.
struct Machine {
  Machine() {
    expose_memory = [](std::span<std::byte> bytes) {
      Get().simulator.Map({.name = "memory",
                           .bytes = bytes,
                           .use = simulator::Region::Use::kUpdated,
                           .element_bytes = 1});
    };
  }

  static Machine& Get() {
    static auto* const kMachine = new Machine;
    return *kMachine;
  }

  simulator::Simulator simulator;
  simulator::Runtime runtime{simulator,
                             {{"gfx1100", 48},
                              {"gfx942:xnack-", 304},
                              {"gfx908", 120},
                              {"gfx90a", 110}}};
};

class Environment : public testing::Environment {
 public:
  void SetUp() override { Machine::Get(); }
  void TearDown() override {
    EXPECT_EQ(
        Machine::Get().simulator.fault().value_or(simulator::Fault()).text, "");
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): GoogleTest's way.
const auto* const kEnvironment =
    testing::AddGlobalTestEnvironment(new Environment);

TEST(OnSimulatorTest, AHandleKeepsItsDeviceAndUsesItsStream) {
  const simulator::Runtime& runtime = Machine::Get().runtime;
  ASSERT_EQ(hip::SetDevice(2), hip::Error::kSuccess);
  miopenHandle_t lacking = nullptr;
  EXPECT_TRUE(Refused(miopenCreate(&lacking), miopenStatusNotInitialized,
                      "device 2 is a gfx908"));
  ASSERT_EQ(hip::SetDevice(1), hip::Error::kSuccess);
  const auto handle = MakeHandle();
  const int64_t modules = runtime.loaded_modules;
  MakeHandle();
  EXPECT_EQ(runtime.loaded_modules, modules);
  ASSERT_EQ(hip::SetDevice(0), hip::Error::kSuccess);

  auto* const stream =
      std::bit_cast<miopenAcceleratorQueue_t>(uintptr_t{0x1000});
  ASSERT_SUCCESS(miopenSetStream(handle.get(), stream));
  const Client c(
      {.in_channels = 2, .out_channels = 2, .input = {4, 4}, .filter = {3}});
  ASSERT_SUCCESS(Convolve(handle.get(), c, 0));
  EXPECT_EQ(c.Failure(), "");
  EXPECT_EQ(runtime.last_stream, stream);

  const auto solution = FindSolution(handle.get(), c);
  EXPECT_TRUE(Refused(RunSolution(MakeHandle().get(), solution.get(), c, {}),
                      miopenStatusNotInitialized,
                      "the target is gfx942, but device 0 is a gfx1100"));
}

TEST(OnSimulatorTest,
     OnlyAFewStreamsThatAreNotCapturingGetTheHandlesWorkspace) {
  Machine& machine = Machine::Get();
  const auto handle = MakeHandle();
  const Client c(
      {.in_channels = 1, .out_channels = 2, .input = {40000}, .filter = {1}},
      {.fusion = {{.has_bias = true}}});
  std::fill_n(static_cast<float*>(c.y), 80000, 1.0F);
  const int64_t allocations = machine.runtime.allocations;
  // With a workspace, several workgroups share each channel.
  const auto shares_channels = [&](int number) {
    static std::array<char, 8> streams;
    const float one = 1;
    const float zero = 0;
    const int64_t before = machine.simulator.counters().workgroups;
    miopenSetStream(handle.get(),
                    reinterpret_cast<hip::Stream>(&streams[number]));
    EXPECT_EQ(miopenConvolutionBackwardBias(handle.get(), &one, c.y_desc, c.y,
                                            &zero, c.bias_desc, c.bias),
              miopenStatusSuccess);
    EXPECT_EQ(*static_cast<float*>(c.bias), 40000);
    return machine.simulator.counters().workgroups - before > 2;
  };
  for (int i = 0; i < 6; ++i) EXPECT_EQ(shares_channels(i), i < 4);
  machine.runtime.is_capturing = true;
  EXPECT_FALSE(shares_channels(0));
  machine.runtime.is_capturing = false;
  EXPECT_TRUE(shares_channels(0));
  EXPECT_EQ(machine.runtime.allocations, allocations);
}

TEST(OnSimulatorTest, Fp16AltImplDecidesWhetherGfx90aKeepsSmallGradients) {
  constexpr double kSubnormal = 0x1p-20;
  ASSERT_EQ(hip::SetDevice(3), hip::Error::kSuccess);
  const auto handle = MakeHandle();
  ASSERT_EQ(hip::SetDevice(0), hip::Error::kSuccess);
  const Client c({.direction = Direction::kBackwardData,
                  .type = DataType::kFp16,
                  .in_channels = 32,
                  .out_channels = 32,
                  .input = {4, 8},
                  .filter = {1}});
  for (int i = 0; i < 32 * 32; ++i) {
    reference::WriteElement(DataType::kFp16, 1, c.w, i);
    reference::WriteElement(DataType::kFp16, kSubnormal, c.y, i);
  }
  const auto take_output = [&] {
    const double output = reference::ReadElement(DataType::kFp16, c.x, 0);
    c.operands.PoisonOutputAndWorkspace();
    return output;
  };
  ASSERT_SUCCESS(kilnSetSolver(handle.get(), "gpu_igemm", "split=1"));
  for (const int attribute : {-1, 0, 1}) {
    SCOPED_TRACE(attribute);
    const double expected = attribute == 0 ? 0 : 32 * kSubnormal;
    ASSERT_SUCCESS(miopenSetConvolutionAttribute(
        c.conv, MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL, attribute));
    ASSERT_SUCCESS(Convolve(handle.get(), c, 0));
    EXPECT_EQ(take_output(), expected);

    // A saved solution remembers it.
    const std::string saved = Saved(FindSolution(handle.get(), c).get());
    miopenSolution_t loaded = nullptr;
    ASSERT_SUCCESS(miopenLoadSolution(&loaded, saved.data(), saved.size()));
    const Owned<miopenSolution> owned(loaded, miopenDestroySolution);
    ASSERT_SUCCESS(RunSolution(handle.get(), loaded, c, {}));
    EXPECT_EQ(take_output(), expected);
  }
}

}  // namespace
}  // namespace kiln::test
