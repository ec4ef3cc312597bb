// The Winograd solvers: their plans, and their kernels on the simulator.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/reference/elements.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/table_key.h"
#include "tables/builtin.h"
#include "tables/record.h"
#include "tables/table.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

using internal::Access;
using test::Random;

constexpr const char* kSolvers[] = {"gpu_winograd_f2x3", "gpu_winograd_f3x2",
                                    "gpu_winograd_rounded"};

Target Gpu(std::string_view name) { return Target::Parse(name).value(); }

Policy Forcing(std::string solver, std::string config = "") {
  return {.winograd = Winograd::kRoundedTransforms,
          .solver = std::move(solver),
          .config = std::move(config)};
}

Convolution Layer(DataType type, int64_t filter) {
  return {.type = type,
          .batch = 8,
          .in_channels = 256,
          .out_channels = 256,
          .input = {56, 56},
          .filter = {filter},
          .pad = {filter / 2}};
}

struct Entry {
  Convolution convolution;
  Plan plan;
  int32_t n_groups;
};

// Each Winograd entry of the shipped perf-db, planned under MIOpen's name.
std::vector<Entry> Entries() {
  std::vector<Entry> entries;
  for (const Convolution& c : test::ReadList("tables/gfx115128.db.txt")) {
    const tables::Record record =
        tables::BuiltinTable()
            .Find(tables::ArchitectureCode("gfx1151"),
                  internal::TableKeyOf(Problem::Create(c).value()))
            .value_or(tables::Record());
    for (const auto& [name, n_groups] :
         {std::pair("ConvBinWinogradRxSf2x3", record.winograd_f2x3_groups),
          std::pair("ConvBinWinogradRxSf3x2", record.winograd_f3x2_groups)}) {
      if (n_groups == 0) continue;
      entries.push_back(
          {c, Plan::Create(c, Gpu("gfx1151"), {.solver = name}).value(),
           n_groups});
    }
  }
  return entries;
}

TEST(GpuWinogradTest, EachEntryOfThePerfDbGivesItsNGroups) {
  const std::vector<Entry> entries = Entries();
  EXPECT_EQ(entries.size(), 4128);
  for (const auto& [convolution, plan, n_groups] : entries) {
    ASSERT_EQ(Access::ChoiceOf(plan).source, internal::Source::kImported);
    ASSERT_EQ(plan.config(),
              absl::StrCat("n_groups=", n_groups, ",split=1,large=0"));
  }
}

// MIOpen took 0.1222 ms with 64 workgroups for these 64 items on 120 CUs. Its
// best was 0.1222 ms too, and its default of 120 took 0.1459 ms.
TEST(GpuWinogradTest, TheDefaultIsTheSmallestWithTheFewestRounds) {
  Convolution layer = {.direction = Direction::kBackwardData,
                       .batch = 128,
                       .in_channels = 32,
                       .out_channels = 128,
                       .input = {7, 7},
                       .filter = {5},
                       .pad = {2}};
  const auto config = [&](std::string_view target) {
    // MIOpen's has the small items, and no split.
    const Problem problem = Problem::Create(layer).value();
    for (const internal::Choice& choice :
         internal::ListCandidates(internal::BuiltinCatalog(), problem,
                                  Gpu(target), Forcing(kSolvers[0]))) {
      if (choice.config[1] == 1 && choice.config[2] == 0) {
        return absl::StrCat("n_groups=", choice.config[0]);
      }
    }
    return std::string();
  };
  EXPECT_EQ(config("gfx90a@120"), "n_groups=64");
  EXPECT_EQ(config("gfx90a@63"), "n_groups=32");
  EXPECT_EQ(config("gfx90a@30"), "n_groups=22");
  layer.groups = 4;
  layer.in_channels *= 4;
  EXPECT_EQ(config("gfx90a@128"), "n_groups=32");
}

TEST(GpuWinogradTest, DispatchTakesItOnlyWhereItWins) {
  const auto solver = [](const Convolution& layer, std::string_view target,
                         Winograd allowed = Winograd::kRoundedTransforms) {
    return Plan::Create(layer, Gpu(target), {.winograd = allowed})
        .value()
        .solver();
  };
  using enum DataType;
  EXPECT_EQ(solver(Layer(kFp32, 3), "gfx1100"), kSolvers[0]);
  EXPECT_EQ(solver(Layer(kFp32, 3), "gfx1100", Winograd::kNone),
            "gpu_igemm_repacked");
  EXPECT_EQ(solver(Layer(kFp16, 3), "gfx1100"), kSolvers[2]);
  EXPECT_EQ(solver(Layer(kFp16, 3), "gfx1100", Winograd::kFp32Transforms),
            "gpu_igemm_repacked");
  for (const Convolution& layer : test::ReadList("tables/gfx115128.db.txt")) {
    const bool is_pointwise = std::ranges::max(layer.filter) == 1;
    const auto takes_winograd = [&](const char* target, Winograd allowed) {
      return solver(layer, target, allowed).starts_with("gpu_winograd");
    };
    SCOPED_TRACE(test::ToString(layer));
    if (is_pointwise) {
      ASSERT_FALSE(takes_winograd("gfx1151", Winograd::kRoundedTransforms));
      ASSERT_FALSE(takes_winograd("gfx942", Winograd::kRoundedTransforms));
    } else if (layer.type == kFp16) {
      // With few channels on one side, MIOpen's rounded Winograd is measured to
      // win on gfx942 too.
      const bool is_narrow =
          std::min(layer.in_channels, layer.out_channels) <= 32;
      ASSERT_FALSE(
          takes_winograd("gfx942", is_narrow ? Winograd::kFp32Transforms
                                             : Winograd::kRoundedTransforms));
    }
  }
}

// Users have stored configurations that name only this field.
TEST(GpuWinogradTest, NGroupsAloneMeansSmallItemsAndNoSplit) {
  const Plan plan = Plan::Create(Layer(DataType::kFp32, 3), Gpu("gfx1100"),
                                 Forcing(kSolvers[0], "n_groups=48"))
                        .value();
  EXPECT_EQ(plan.config(), "n_groups=48,split=0,large=0");
  EXPECT_EQ(plan.workspace_size(), 0);
}

TEST(GpuWinogradTest, AWeightGradientIsSplitToFillTheGpu) {
  Convolution layer = Layer(DataType::kFp32, 3);
  layer.direction = Direction::kBackwardWeights;
  layer.batch = 64;
  layer.in_channels = layer.out_channels = 64;
  const Plan plan = Plan::Create(layer, Gpu("gfx942")).value();
  EXPECT_EQ(plan.solver(), kSolvers[1]);
  EXPECT_GT(Access::ChoiceOf(plan).config[1], 16);
}

TEST(GpuWinogradTest, ASplitSumPassesOnChosenWorkgroups) {
  Convolution layer = Layer(DataType::kFp32, 3);
  layer.in_channels = 24;
  EXPECT_TRUE(test::PassesOnChosenWorkgroups(
      layer, Plan::Create(layer, Gpu("gfx1100"),
                          Forcing(kSolvers[0], "split=2,large=1"))
                 .value()));
}

TEST(GpuWinogradTest, LimitsNameThemselves) {
  const auto plan = [](const Convolution& layer, const Policy& policy) {
    return Plan::Create(layer, Gpu("gfx1201"), policy);
  };
  Convolution layer = Layer(DataType::kFp16, 3);
  EXPECT_TRUE(plan(layer, Forcing(kSolvers[0], "n_groups=512")).ok());
  EXPECT_TRUE(test::Fails(plan(layer, Forcing(kSolvers[0], "n_groups=513")),
                          "n_groups is 513"));
  EXPECT_TRUE(test::Fails(plan(layer, {.solver = kSolvers[2]}), "the policy"));
  layer.in_channels = 7;
  EXPECT_TRUE(test::Fails(plan(layer, Forcing(kSolvers[2])),
                          "an even count of channels"));
  layer.type = DataType::kFp32;
  EXPECT_TRUE(test::Fails(plan(layer, Forcing(kSolvers[2])),
                          "no kernel for this type"));
  layer.type = DataType::kInt8;
  EXPECT_TRUE(test::Fails(plan(layer, Forcing(kSolvers[1])),
                          "no kernel for this type"));
}

TEST(GpuWinogradTest, KnownFaultsPassOnChosenWorkgroups) {
  const std::vector<Target> targets = test::FamilyTargets();
  size_t turn = 0;
  for (Convolution layer : test::ReadList("tests/data/known-faults.txt")) {
    const bool is_notable = layer.in_channels == layer.out_channels &&
                            layer.batch <= 2 && layer.in_channels != 768 &&
                            layer.in_channels > 1;
    if (!is_notable) continue;
    for (const char* solver : kSolvers) {
      // Each instance gets its turn: types, and channels side by side or not.
      ++turn;
      layer.type = static_cast<DataType>(
          solver == kSolvers[2] ? 1 + turn / 3 % 2 : turn / 3 % 3);
      layer.x_layout = layer.w_layout = layer.y_layout =
          static_cast<Packed>(turn / 6 % 2);
      EXPECT_TRUE(test::PassesOnChosenWorkgroups(
          layer, Plan::Create(layer, targets[turn / 2 % targets.size()],
                              Forcing(solver))
                     .value()));
    }
  }
  EXPECT_EQ(turn, 27);
}

TEST(GpuWinogradTest, RoundedTransformsHoldTheDocumentedRange) {
  const Convolution layer = {.type = DataType::kFp16,
                             .in_channels = 2,
                             .out_channels = 1,
                             .input = {4, 4},
                             .filter = {3}};
  const Plan plan =
      Plan::Create(layer, Gpu("gfx1100"), Forcing(kSolvers[2])).value();
  for (const auto [x, w] :
       {std::pair(16376.0, 0x1p-10), std::pair(0x1p-10, 7276.0)}) {
    const auto operands = reference::Operands::Create(plan).value();
    for (const auto [role, value] :
         {std::pair(reference::kX, x), std::pair(reference::kW, w)}) {
      for (size_t i = 0; i < operands.tensor(role).size(); ++i) {
        reference::WriteElement(layer.type, value, operands.bytes(role).data(),
                                i);
      }
    }
    test::SimulatedOutput(plan, operands);
    EXPECT_EQ(reference::Verify(layer, operands).failure, "");
  }
}

class GpuWinogradRandomTest : public testing::TestWithParam<int> {
 protected:
  struct Case {
    Convolution convolution;
    Plan plan;
  };

  Case Draw(bool is_unusual = false) {
    while (true) {
      Convolution c = test::CheapConvolution(random_, 8);
      if (is_unusual) c = test::Unusual(random_, c);
      const int64_t solver = random_.Between(0, 2);
      std::string config = absl::StrCat("n_groups=", random_.Between(1, 5));
      absl::StrAppend(&config, ",split=", random_.OneOf({1, 1, 2, 3}));
      if (solver < 2 && random_.OneIn(3)) config += ",large=1";
      const Policy policy = Forcing(kSolvers[solver], config);
      const auto plan = Plan::Create(c, test::RandomFamily(random_), policy);
      if (plan.ok()) return {c, *plan};
    }
  }

  Random random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(GpuWinogradRandomTest, PlansOfThePerfDbPassOnChosenWorkgroups) {
  const std::vector<Entry> entries = Entries();
  for (int i = 0; i < 50; ++i) {
    const Entry& entry = entries[random_.Between(1, std::ssize(entries)) - 1];
    if (i >= 6 && !test::RunsLong()) break;
    ASSERT_TRUE(test::PassesOnChosenWorkgroups(entry.convolution, entry.plan));
  }
}

TEST_P(GpuWinogradRandomTest, SmallIntegersAreExact) {
  for (int i = 0; i < 55; ++i) {
    const auto [convolution, plan] = Draw(/*is_unusual=*/i >= 30);
    ASSERT_TRUE(test::SimulatesCorrectly(convolution, plan));
  }
}

TEST_P(GpuWinogradRandomTest, TheOutputStageIsFused) {
  for (int i = 0; i < 16; ++i) {
    const auto [convolution, plan] = Draw();
    reference::OperandOptions options;
    if (convolution.direction == Direction::kForward) {
      options.fusion =
          test::RandomFusion(random_, convolution,
                             static_cast<Activation>(random_.Between(0, 10)));
    }
    ASSERT_TRUE(test::SimulatesCorrectly(convolution, plan, options));
  }
}

TEST_P(GpuWinogradRandomTest, NGroupsChangesNoBit) {
  for (int i = 0; i < 4; ++i) {
    const auto [convolution, plan] = Draw();
    const std::string config = plan.config();
    const Plan other =
        Plan::Create(convolution, plan.target(),
                     Forcing(std::string(plan.solver()),
                             "n_groups=7" + config.substr(config.find(','))))
            .value();
    const auto operands = reference::Operands::Create(plan).value();
    ASSERT_TRUE(test::SimulatedOutput(plan, operands) ==
                test::SimulatedOutput(other, operands));
  }
}

TEST_P(GpuWinogradRandomTest, ANanSpreadsNoFurtherThanATile) {
  for (int i = 0; i < 6; ++i) {
    const int64_t taps = random_.Between(1, 5);
    const Convolution row = {.type = DataType::kFp16,
                             .in_channels = 2,
                             .out_channels = 1,
                             .input = {24},
                             .filter = {taps}};
    const int64_t tile = i % 3 == 1 ? 3 : 2;
    const Plan plan =
        Plan::Create(row, test::RandomFamily(random_), Forcing(kSolvers[i % 3]))
            .value();
    const auto operands = reference::Operands::Create(plan).value();
    const int64_t place = random_.Between(0, 23);
    reference::WriteElement(row.type, NAN, operands.bytes(reference::kX).data(),
                            place);
    const std::vector<std::byte> y = test::SimulatedOutput(plan, operands);
    for (int64_t q = 0; q <= 24 - taps; ++q) {
      const int64_t first = q / tile * tile;
      const bool is_nan =
          std::isnan(reference::ReadElement(row.type, y.data(), q));
      if (q <= place && place < q + taps) EXPECT_TRUE(is_nan);
      if (place < first || place >= first + tile + taps - 1) {
        EXPECT_FALSE(is_nan);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GpuWinogradRandomTest, testing::Range(0, 4));

}  // namespace
}  // namespace kiln
