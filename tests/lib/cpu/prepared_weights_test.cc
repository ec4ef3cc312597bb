#include "lib/cpu/prepared_weights.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/workers.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

using reference::GuardedBuffer;
using reference::Operands;

void ExpectSameBits(const Machine& machine, const Plan& plan,
                    internal::Workers& workers) {
  const Operands operands = Operands::Create(plan).value();
  machine.Run(plan, operands);
  const std::string expected = OutputBytes(operands);

  const size_t size = CpuContext::PreparedWeightsSize(plan).value();
  const GuardedBuffer buffer =
      GuardedBuffer::Create(size, reference::Guard::kAfter).value();
  const auto raw = operands.bytes(reference::kW);
  ASSERT_EQ(internal::PrepareOnCpu(*machine.kernels, plan, raw.data(),
                                   buffer.data(), size, workers),
            absl::OkStatus());
  std::ranges::fill(raw, std::byte{0xff});
  operands.PoisonOutputAndWorkspace();
  ASSERT_EQ(internal::RunOnCpu(*machine.kernels, plan,
                               operands.BuffersWith({buffer.data(), size}),
                               operands.workspace(), workers),
            absl::OkStatus());
  ASSERT_TRUE(OutputBytes(operands) == expected);
}

TEST(PreparedWeightsTest, GiveTheBitsOfRawWeights) {
  internal::Workers& workers = WorkersOf(3);
  for (uint64_t seed = 0; seed < 900; ++seed) {
    Random random(seed);
    Convolution convolution = RandomConvolution(random);
    if (seed >= 600) convolution = Unusual(random, convolution);
    if (convolution.direction == Direction::kBackwardWeights) continue;
    const Machine& machine = Machines()[seed % Machines().size()];
    const Problem problem = Problem::Create(convolution).value();
    std::vector<std::string> configs = {
        "", RandomConfig(random, problem, machine.target)};
    if (convolution.type != DataType::kInt8) {
      configs.push_back(RandomWinogradConfig(random, problem, machine.target));
    }
    for (const std::string& config : configs) {
      SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", ToString(convolution), " ",
                                config));
      ExpectSameBits(
          machine,
          Plan::Create(problem, machine.target, {.config = config}).value(),
          workers);
      if (HasFailure()) return;
    }
  }
}

// Tasks cut the groups, and phase 0 has no taps while another has all nine.
TEST(PreparedWeightsTest, ServeAnyCutOfGroupsInEveryPhase) {
  const Convolution c = {.direction = Direction::kBackwardData,
                         .batch = 3,
                         .in_channels = 31,
                         .out_channels = 31,
                         .groups = 31,
                         .input = {128, 128},
                         .filter = {3},
                         .stride = {2},
                         .dilation = {2},
                         .pad = {1}};
  ExpectSameBits(NativeMachine(),
                 Plan::Create(c, Target::Cpu(),
                              {.config = "across_groups=1,block_columns=16"})
                     .value(),
                 WorkersOf(16));
}

TEST(PreparedWeightsTest, MistakesAreNamedAndWriteNothing) {
  Convolution c = {
      .in_channels = 8, .out_channels = 8, .input = {9, 9}, .filter = {3}};
  const Plan plan =
      Plan::Create(c, Target::Cpu(), {.solver = "cpu_igemm"}).value();
  const Operands operands = Operands::Create(plan).value();
  const void* const w = operands.bytes(reference::kW).data();
  const size_t size = CpuContext::PreparedWeightsSize(plan).value();
  std::vector<char> buffer(size + 1, 7);
  CpuContext context = CpuContext::Create(1).value();
  EXPECT_TRUE(Fails(context.PrepareWeights(plan, nullptr, buffer.data(), size),
                    "w is null"));
  EXPECT_TRUE(Fails(context.PrepareWeights(plan, w, buffer.data(), size - 1),
                    "but the plan needs"));
  EXPECT_TRUE(Fails(context.PrepareWeights(plan, w, &buffer[1], size),
                    "not aligned to its 4-byte"));
  EXPECT_TRUE(
      Fails(context.PrepareWeights(plan, &buffer[8], buffer.data(), size),
            "overlap w"));
  EXPECT_EQ(std::ranges::count(buffer, 7), size + 1);

  const PreparedWeights prepared =
      context.PrepareWeights(plan, w, buffer.data(), size).value();
  const std::string untouched = OutputBytes(operands);
  const Plan other =
      Plan::Create(c, Target::Cpu(), {.solver = "cpu_winograd"}).value();
  EXPECT_TRUE(Fails(context.Run(other, operands.BuffersWith(prepared)),
                    "not prepared for this plan"));
  EXPECT_TRUE(
      Fails(context.Run(plan, operands.BuffersWith({prepared.data, size - 4})),
            "but the plan needs"));
  EXPECT_TRUE(OutputBytes(operands) == untouched);

  EXPECT_TRUE(absl::IsUnimplemented(
      CpuContext::PreparedWeightsSize(
          Plan::Create(c, Target::Parse("gfx942").value()).value())
          .status()));
  c.direction = Direction::kBackwardWeights;
  EXPECT_TRUE(absl::IsUnimplemented(
      CpuContext::PreparedWeightsSize(Plan::Create(c, Target::Cpu()).value())
          .status()));
}

}  // namespace
}  // namespace kiln::test
