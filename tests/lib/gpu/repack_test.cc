// The solvers that repack and fold, and prepared weights, on the simulator.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/reference/elements.h"
#include "bench/reference/operands.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/runtime.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/gpu/kernels.h"
#include "kiln/hip_context.h"
#include "kiln/kiln.h"
#include "lib/gpu/gpu_solver.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

using test::Fails;
using test::Random;
using testing::ElementsAre;
using Kind = gpu::Kernel::Kind;

constexpr const char* kRepacked = "gpu_igemm_repacked";
constexpr const char* kFolded = "gpu_igemm_folded";

Target Gpu(std::string_view name) { return Target::Parse(name).value(); }

std::vector<Kind> LaunchesOf(const Plan& plan) {
  std::vector<Kind> kinds;
  internal::ForEachLaunch(plan, {}, [&](const internal::Launch& launch) {
    kinds.push_back(launch.kernel->kind);
    return absl::OkStatus();
  }).IgnoreError();
  return kinds;
}

// With one group and no dilation, as a fold needs.
Convolution FoldableConvolution(Random& random) {
  Convolution c = test::CheapConvolution(random, 12);
  if (c.direction == Direction::kBackwardWeights) {
    c.direction = Direction::kBackwardData;
  }
  c.in_channels /= c.groups;
  c.out_channels /= c.groups;
  c.groups = 1;
  c.dilation = {1};
  c.x_layout = static_cast<Packed>(random.Between(0, 1));
  c.w_layout = static_cast<Packed>(random.Between(0, 1));
  c.y_layout = static_cast<Packed>(random.Between(0, 1));
  // Without its dilation, it may be left with no outputs.
  const absl::StatusOr<Problem> problem = Problem::Create(c);
  return problem.ok() && problem->y().size() > 0 ? c
                                                 : FoldableConvolution(random);
}

absl::StatusOr<Plan> RandomRepacked(Random& random, const Convolution& c) {
  const int64_t copies = random.Between(1, 3);
  const Target target = test::RandomFamily(random);
  const std::string tile =
      test::RandomGpuConfig(random, c, /*with_large=*/true);
  return Plan::Create(
      c, target,
      {.workspace_limit = SIZE_MAX,
       .solver = kRepacked,
       .config = absl::StrFormat("%s,repack_a=%d,repack_b=%d", tile, copies % 2,
                                 copies / 2)});
}

absl::StatusOr<Plan> RandomFolded(Random& random, const Convolution& c) {
  const Target target = test::RandomFamily(random);
  std::string config = absl::StrCat("repack_a=", random.Between(0, 1));
  for (const char* axis : {"d", "h", "w"}) {
    absl::StrAppend(&config, ",fold_", axis, "=", random.OneOf({1, 1, 2, 3}));
  }
  return Plan::Create(c, target, {.solver = kFolded, .config = config});
}

class RepackRandomTest : public testing::TestWithParam<int> {
 protected:
  // A third are unusual, and a third of the others have an epilogue.
  template <typename Draw, typename PlanIt>
  void CheckSome(int count, Draw draw, PlanIt plan_it) {
    for (int i = 0; count > 0; ++i) {
      Convolution c = draw();
      if (i % 3 == 0) c = test::Unusual(random_, c);
      const absl::StatusOr<Plan> plan = plan_it(random_, c);
      if (!plan.ok()) continue;
      --count;
      reference::OperandOptions options = {.small_integers = true};
      if (i % 9 % 4 == 1 && c.type != DataType::kInt8) {
        options = {.fusion = test::RandomFusion(random_, c, Activation::kRelu)};
      }
      ASSERT_TRUE(test::SimulatesCorrectly(c, *plan, options));
    }
  }

  Random random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(RepackRandomTest, RepackedPlansMatchTheReference) {
  CheckSome(
      50, [&] { return test::CheapConvolution(random_, 24); }, RandomRepacked);
}

TEST_P(RepackRandomTest, FoldedPlansMatchTheReference) {
  CheckSome(50, [&] { return FoldableConvolution(random_); }, RandomFolded);
}

TEST_P(RepackRandomTest, PreparedWeightsGiveTheSameBitsWithNoCopyOfThem) {
  for (int left = 12; left > 0;) {
    const Convolution c = FoldableConvolution(random_);
    const absl::StatusOr<Plan> plan =
        left % 2 == 0 ? RandomRepacked(random_, c) : RandomFolded(random_, c);
    if (!plan.ok()) continue;
    --left;
    SCOPED_TRACE(test::ToString(c) + " " + plan->config());
    const auto operands = reference::Operands::Create(*plan).value();
    const std::vector<std::byte> raw = test::SimulatedOutput(*plan, operands);

    operands.PoisonOutputAndWorkspace();
    simulator::Simulator machine;
    MapOperands(machine, operands);
    std::vector<std::byte> buffer(
        HipContext::PreparedWeightsSize(*plan).value());
    machine.Map(
        {"the prepared weights", buffer, simulator::Region::Use::kWorkspace});
    const simulator::Runtime runtime(machine,
                                     {simulator::Device::Like(plan->target())});
    const HipContext context = HipContext::Create().value();
    const std::span<std::byte> w = operands.bytes(reference::kW);
    const PreparedWeights prepared =
        context.PrepareWeights(*plan, w.data(), buffer.data(), buffer.size())
            .value();
    EXPECT_EQ(buffer.empty(), plan->config().ends_with("repack_b=0"));
    if (!buffer.empty()) std::ranges::fill(w, std::byte{0xff});
    ASSERT_EQ(context.Run(*plan, operands.BuffersWith(prepared),
                          operands.workspace()),
              absl::OkStatus());
    ASSERT_FALSE(machine.fault().has_value());
    EXPECT_TRUE(std::ranges::equal(raw, operands.bytes(operands.output())));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RepackRandomTest, testing::Range(0, 4));

Convolution Layer3x3(Direction direction, int64_t batch, int64_t channels,
                     const Dims& input) {
  return {.direction = direction,
          .type = DataType::kFp16,
          .batch = batch,
          .in_channels = channels,
          .out_channels = channels,
          .input = input,
          .filter = {3},
          .pad = {1}};
}

TEST(RepackTest, PreparingAndRunningNameWhatIsWrong) {
  const Plan plan = Plan::Create(Layer3x3(Direction::kForward, 1, 16, {8, 8}),
                                 Gpu("gfx942"), {.solver = kRepacked})
                        .value();
  const auto operands = reference::Operands::Create(plan).value();
  simulator::Simulator machine;
  const simulator::Runtime runtime(machine,
                                   {simulator::Device::Like(plan.target())});
  const HipContext context = HipContext::Create().value();
  const size_t size = HipContext::PreparedWeightsSize(plan).value();
  EXPECT_EQ(size, plan.problem().w().bytes());
  std::vector<std::byte> buffer(size);
  std::byte* const w = operands.bytes(reference::kW).data();
  EXPECT_TRUE(Fails(context.PrepareWeights(plan, w, buffer.data(), size - 1),
                    "but the plan needs"));
  EXPECT_TRUE(Fails(context.PrepareWeights(plan, w, nullptr, size), "is null"));
  EXPECT_TRUE(Fails(context.PrepareWeights(plan, w, w, size), "overlap w"));
  for (const size_t wrong : {size_t{0}, size - 16}) {
    EXPECT_TRUE(
        Fails(context.Run(plan, operands.BuffersWith({buffer.data(), wrong}),
                          operands.workspace()),
              "not prepared for this plan"));
  }
  const Plan gradient =
      Plan::Create(Layer3x3(Direction::kBackwardWeights, 1, 16, {8, 8}),
                   plan.target())
          .value();
  EXPECT_TRUE(Fails(HipContext::PreparedWeightsSize(gradient),
                    "only for forward and backward data",
                    absl::StatusCode::kUnimplemented));
  EXPECT_EQ(machine.counters().workgroups, 0);
}

// The example of lib/gpu/repack/repacking.h.
TEST(RepackTest, ALargeImageIsCopiedASlabAtATime) {
  const Plan plan =
      Plan::Create(Layer3x3(Direction::kForward, 1, 128, {1000, 1000}),
                   Gpu("gfx950"))
          .value();
  EXPECT_THAT(LaunchesOf(plan),
              ElementsAre(Kind::kRepack, Kind::kRepack, Kind::kIgemm,
                          Kind::kRepack, Kind::kIgemm));
  EXPECT_NEAR(static_cast<double>(plan.workspace_size()),
              502.0 * 1000 * 128 * 2 + 128 * 128 * 9 * 2, 256);
}

// The first and the last tile of each slab read its halo.
TEST(RepackTest, SlabsAlongEachAxisMatchTheReference) {
  using enum Direction;
  Convolution strided = Layer3x3(kBackwardData, 1, 16, {5801, 5803});
  strided.stride = {2};
  Convolution wide_weights = Layer3x3(kForward, 1, 64, {2, 2});
  wide_weights.out_channels = 200'000;
  Convolution gradient = Layer3x3(kBackwardWeights, 9, 4001, {8, 256});
  gradient.out_channels = 8;
  gradient.filter = {1, 2};
  const std::vector<Target> targets = test::FamilyTargets();
  size_t turn = 0;
  const auto check = [&](const Convolution& c, const char* solver,
                         const char* fold) {
    const Plan plan =
        Plan::Create(c, targets[turn++ % targets.size()],
                     {.solver = solver,
                      .config = absl::StrCat("tile_rows=64,tile_columns=16,"
                                             "split=1,repack_a=1,",
                                             fold)})
            .value();
    EXPECT_GE(std::ranges::count(LaunchesOf(plan), Kind::kRepack), 3)
        << test::ToString(c);
    EXPECT_TRUE(test::PassesOnChosenWorkgroups(c, plan));
  };
  for (const Convolution& c : {Layer3x3(kForward, 301, 20, {128, 128}),
                               Layer3x3(kForward, 2, 16, {190, 201, 203}),
                               Layer3x3(kBackwardData, 1, 16, {1, 8'000'001}),
                               strided, wide_weights, gradient}) {
    check(c, kRepacked, "repack_b=1");
  }
  strided.in_channels = 3;
  check(strided, kFolded, "fold_w=2");
}

TEST(RepackTest, TheModelRepacksWhereItPaysAndThePolicyAllows) {
  Convolution layer = Layer3x3(Direction::kForward, 32, 512, {56, 56});
  const auto plan = [&](const Policy& policy = {}) {
    return Plan::Create(layer, Gpu("gfx950"), policy).value();
  };
  EXPECT_EQ(plan().solver(), kRepacked);
  EXPECT_THAT(plan().config(), testing::StartsWith("tile_rows=256"));
  EXPECT_EQ(plan({.workspace_limit = 0}).solver(), "gpu_igemm");
  EXPECT_THAT(plan({.batch_invariant = true}).config(),
              testing::Not(testing::HasSubstr("repack_a=1")));
  layer.x_layout = layer.w_layout = Packed::kChannelsLast;
  EXPECT_EQ(plan().solver(), "gpu_igemm");
  // A small layer cannot pay for another launch.
  layer = Layer3x3(Direction::kForward, 1, 16, {14, 14});
  EXPECT_EQ(plan().solver(), "gpu_igemm");
}

Convolution StemGradient(int64_t batch, int64_t side) {
  return {.direction = Direction::kBackwardData,
          .batch = batch,
          .in_channels = 3,
          .out_channels = 64,
          .input = {side, side},
          .filter = {7},
          .stride = {2},
          .pad = {3}};
}

TEST(FoldTest, AStemsGradientFoldsUnlessThePolicyContainsNans) {
  const Convolution stem = StemGradient(64, 224);
  EXPECT_EQ(Plan::Create(stem, Gpu("gfx942"))->solver(), kFolded);
  EXPECT_NE(Plan::Create(stem, Gpu("gfx942"), {.winograd = Winograd::kNone})
                ->solver(),
            kFolded);
}

// Unfolded, each phase stores single elements, a stride apart.
TEST(FoldTest, AFoldThatFillsAChunkStoresWholeChunks) {
  const Plan plan = Plan::Create(StemGradient(1, 16), Gpu("gfx942"),
                                 {.solver = kFolded, .config = "fold_w=2"})
                        .value();
  simulator::Simulator machine;
  ASSERT_EQ(Simulate(machine, plan, reference::Operands::Create(plan).value()),
            absl::OkStatus());
  EXPECT_EQ(machine.counters().stores[4], 0);
}

// With 7 taps and a stride of 2, a fold has 4 taps, and so 8 outputs read a dy.
TEST(FoldTest, ANanReachesOnlyTheFoldsThatReadIt) {
  const Plan plan =
      Plan::Create(StemGradient(1, 32), Gpu("gfx1100"),
                   {.solver = kFolded, .config = "fold_h=1,fold_w=1"})
          .value();
  const auto operands = reference::Operands::Create(plan).value();
  reference::WriteElement(DataType::kFp32, NAN,
                          operands.bytes(reference::kY).data(), 8 * 16 + 8);
  const std::vector<std::byte> dx = test::SimulatedOutput(plan, operands);
  int nans = 0;
  for (int i = 0; i < 3 * 32 * 32; ++i) {
    nans += std::isnan(reference::ReadElement(DataType::kFp32, dx.data(), i));
  }
  EXPECT_EQ(nans, 3 * 8 * 8);
}

}  // namespace
}  // namespace kiln
