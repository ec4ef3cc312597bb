#include "lib/cpu/prepared_weights.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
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

std::vector<char> PreparedBytes(const Plan& plan, const Operands& operands) {
  std::vector<char> bytes(CpuContext::PreparedWeightsSize(plan).value());
  EXPECT_EQ(internal::PrepareOnCpu(internal::KernelsFor(plan.target()), plan,
                                   operands.bytes(reference::kW).data(),
                                   bytes.data(), bytes.size(), WorkersOf(1)),
            absl::OkStatus());
  return bytes;
}

// Each seed plans one filter for many images, paddings, strides and
// configurations. A packing that left out something that matters would be
// shared by two plans whose bytes differ.
TEST(PreparedWeightsTest, PlansWithOnePackingPrepareTheSameBytes) {
  int shared = 0;
  for (uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    Convolution c = RandomConvolution(random);
    if (c.direction == Direction::kBackwardWeights) continue;
    c.x_layout = c.y_layout = Packed::kChannelsLast;
    c.output_pad = {0};
    const auto first = Plan::Create(c, Target::Cpu());
    if (!first.ok()) continue;
    const Operands operands = Operands::Create(*first).value();
    std::map<uint64_t, std::vector<char>> seen;
    for (int i = 0; i < 24; ++i) {
      for (int64_t& size : c.input) size = random.Between(1, 24);
      if (random.OneIn(4)) c.pad = {random.Between(0, 3)};
      if (random.OneIn(6)) c.stride = {random.Between(1, 3)};
      if (random.OneIn(6)) c.dilation = {random.Between(1, 3)};
      const auto problem = Problem::Create(c);
      if (!problem.ok()) continue;
      std::string config;
      if (i % 3 == 1) config = RandomConfig(random, *problem, Target::Cpu());
      if (i % 3 == 2 && c.type != DataType::kInt8) {
        config = RandomWinogradConfig(random, *problem, Target::Cpu());
      }
      const Policy policy = {.workspace_limit = SIZE_MAX, .config = config};
      const Plan plan = Plan::Create(*problem, Target::Cpu(), policy).value();
      const std::vector<char> bytes = PreparedBytes(plan, operands);
      const auto [entry, is_new] =
          seen.emplace(internal::PackingOf(plan), bytes);
      shared += is_new ? 0 : 1;
      ASSERT_TRUE(entry->second == bytes)
          << "seed " << seed << ": " << ToString(c) << " " << config;
    }
  }
  EXPECT_GT(shared, 500);
}

TEST(PreparedWeightsTest, ServeAnotherImageSize) {
  for (const char* solver : {"cpu_igemm", "cpu_winograd"}) {
    Convolution c = {.in_channels = 32,
                     .out_channels = 32,
                     .input = {24, 24},
                     .filter = {3},
                     .pad = {1}};
    const Plan first =
        Plan::Create(c, Target::Cpu(), {.solver = solver}).value();
    c.input = {48, 72};
    const Plan second =
        Plan::Create(c, Target::Cpu(),
                     {.solver = solver, .config = first.config()})
            .value();
    const Operands operands = Operands::Create(second).value();
    NativeMachine().Run(second, operands);
    const std::string expected = OutputBytes(operands);

    const std::vector<char> bytes = PreparedBytes(first, operands);
    operands.PoisonOutputAndWorkspace();
    ASSERT_EQ(CpuContext::Create(1)->Run(
                  second, operands.BuffersWith({bytes.data(), bytes.size()}),
                  operands.workspace()),
              absl::OkStatus());
    EXPECT_TRUE(OutputBytes(operands) == expected);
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
