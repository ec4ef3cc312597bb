// The dispatcher's rules, on solvers whose costs are whatever a test says.

#include "lib/dispatch/dispatch.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/solver.h"
#include "tables/table.h"
#include "tests/lib/dispatch/made_up_table.h"
#include "tests/support/status.h"

namespace kiln::internal {
namespace {

using test::Fails;

constexpr std::string_view kFields[] = {"cost", "bytes"};
constexpr Limit kLimits[] = {
    {"cost", "made up", [](const Request&, const Config& config) {
       return Reading{config[0], 50, 1000};
     }}};

// Offers `cost` + 20 with no workspace and `cost` with 32 bytes, after one
// configuration that its limit refuses. Imports `n_groups` as a cost.
class FakeSolver final : public Solver {
 public:
  constexpr FakeSolver(std::string_view name, int id, int32_t cost,
                       Winograd winograd = Winograd::kNone)
      : Solver({name, id, Backend::kGpu, Algorithm::kDirect, winograd, kFields,
                kLimits}),
        cost_(cost) {}

  void ForEachConfig(
      const Request& /*request*/,
      absl::FunctionRef<void(const Config&)> visit) const override {
    visit({1, 0});
    visit({cost_ + 20, 0});
    visit({cost_, 32});
  }
  std::optional<Config> Import(const Request& /*request*/,
                               const tables::Table& /*table*/,
                               const tables::Record& record) const override {
    if (traits().name != "fast" || record.winograd_f2x3_groups == 0) {
      return std::nullopt;
    }
    return Config{record.winograd_f2x3_groups, 0};
  }
  int64_t Workspace(const Request& /*request*/,
                    const Config& config) const override {
    return config[1];
  }
  int64_t Cost(const Request& /*request*/,
               const Config& config) const override {
    return config[0];
  }
  double RoundUpShare(const Request& /*request*/,
                      const Config& /*config*/) const override {
    return 0;
  }

 private:
  int32_t cost_;
};

constexpr FakeSolver kSlow("slow", 1, 500);
constexpr FakeSolver kFast("fast", 2, 100);
constexpr FakeSolver kTwin("twin", 3, 100);
constexpr FakeSolver kExact("exact", 4, 90, Winograd::kFp32Transforms);
constexpr FakeSolver kRounded("rounded", 5, 80, Winograd::kRoundedTransforms);
constexpr int64_t kNoRecord = 99;

absl::StatusOr<std::string> Choose(
    int64_t batch, const Policy& policy = {},
    std::vector<const Solver*> solvers = {&kSlow, &kFast},
    std::string_view target = "gfx1100") {
  const Problem problem = Problem::Create({.batch = batch,
                                           .in_channels = 1,
                                           .out_channels = 1,
                                           .input = {1, 1},
                                           .filter = {1}})
                              .value();
  const absl::StatusOr<Choice> choice =
      Dispatch({solvers, tables::made_up_table::GetTable()}, problem,
               Target::Parse(target).value(), policy);
  if (!choice.ok()) return choice.status();
  return absl::StrCat(choice->solver->traits().name, " ", Name(choice->source),
                      " ", FormatConfig(*choice->solver, choice->config));
}

constexpr std::string_view kByModel = "fast model cost=100,bytes=32";

TEST(DispatchTest, TheCheapestOfferWinsAndTiesGoByListOrder) {
  EXPECT_EQ(Choose(kNoRecord).value(), kByModel);
  EXPECT_EQ(Choose(kNoRecord, {}, {&kFast, &kTwin}).value(), kByModel);
  EXPECT_EQ(Choose(kNoRecord, {}, {&kTwin, &kFast}).value(),
            "twin model cost=100,bytes=32");
}

TEST(DispatchTest, AnImportedRecordMustBeWithinTenPercentUnlessForced) {
  EXPECT_EQ(Choose(2).value(), "fast imported cost=110,bytes=0");
  EXPECT_EQ(Choose(3).value(), kByModel);
  EXPECT_EQ(Choose(3, {.solver = "fast"}).value(),
            "fast imported cost=111,bytes=0");
}

TEST(DispatchTest, AnImportedRecordDoesNotChooseTheSolver) {
  EXPECT_EQ(Choose(2, {}, {&kFast, &kTwin}).value(),
            "twin model cost=100,bytes=32");
}

TEST(DispatchTest, ATunedRecordBeatsEveryModelledCost) {
  EXPECT_EQ(Choose(5, {}, {&kFast, &kSlow}).value(),
            "slow tuned cost=900,bytes=32");
  EXPECT_EQ(Choose(5, {.solver = "fast"}).value(),
            "fast imported cost=60,bytes=0");
}

TEST(DispatchTest, ATableIsNeverTrusted) {
  EXPECT_EQ(Choose(4, {.solver = "fast"}).value(), kByModel);
  EXPECT_EQ(Choose(6).value(), kByModel);
  EXPECT_EQ(Choose(7).value(), "slow tuned cost=500,bytes=64");
  EXPECT_EQ(Choose(7, {.workspace_limit = 63}).value(), kByModel);
  EXPECT_EQ(Choose(8).value(), kByModel);
  EXPECT_EQ(Choose(9).value(), kByModel);
}

TEST(DispatchTest, ATableServesItsArchitectureAtAnyCuCount) {
  EXPECT_EQ(Choose(2, {}, {&kFast}, "gfx1100@48").value(),
            "fast imported cost=110,bytes=0");
  EXPECT_EQ(Choose(2, {}, {&kFast}, "gfx1201").value(), kByModel);
}

TEST(DispatchTest, BatchInvarianceUsesOneSamplesRecord) {
  for (const int64_t batch : {1, 2, 5, 99}) {
    EXPECT_EQ(Choose(batch, {.batch_invariant = true}).value(),
              "fast imported cost=105,bytes=0");
  }
}

TEST(DispatchTest, PolicyLimitsWorkspaceAndWinograd) {
  EXPECT_EQ(Choose(kNoRecord, {.workspace_limit = 31}).value(),
            "fast model cost=120,bytes=0");
  EXPECT_EQ(Choose(kNoRecord, {.workspace_limit = SIZE_MAX}).value(), kByModel);
  const std::vector<const Solver*> all = {&kFast, &kExact, &kRounded};
  EXPECT_EQ(Choose(kNoRecord, {.winograd = Winograd::kNone}, all).value(),
            kByModel);
  EXPECT_EQ(Choose(kNoRecord, {}, all).value(), "exact model cost=90,bytes=32");
  EXPECT_EQ(Choose(kNoRecord, {.winograd = Winograd::kRoundedTransforms}, all)
                .value(),
            "rounded model cost=80,bytes=32");
  EXPECT_TRUE(
      Fails(Choose(kNoRecord, {.solver = "rounded"}, all), "does not allow"));
}

TEST(DispatchTest, PolicyForcesASolverOrFields) {
  EXPECT_EQ(Choose(kNoRecord, {.solver = "1"}).value(),
            "slow model cost=500,bytes=32");
  EXPECT_EQ(Choose(5, {.solver = "slow", .config = " bytes = 8"}).value(),
            "slow forced cost=500,bytes=8");
}

TEST(DispatchTest, AnErrorGivesEachBoundValueAndReason) {
  EXPECT_TRUE(
      Fails(Choose(kNoRecord, {.config = "cost=1001"}),
            "slow refuses: cost is 1001, above the bound 1000 (made up); "
            "fast refuses: cost is 1001"));
  EXPECT_TRUE(
      Fails(Choose(kNoRecord, {.config = "cost=49"}), "below the bound 50"));
  EXPECT_TRUE(Fails(Choose(kNoRecord, {.config = "cost=12x"}),
                    "config has 'cost=12x'"));
  EXPECT_TRUE(
      Fails(Choose(kNoRecord, {.solver = "x"}), "gfx1100 has only slow, fast"));
  EXPECT_TRUE(Fails(Choose(kNoRecord, {}, {&kFast}, "avx2"),
                    "no solver for the target avx2",
                    absl::StatusCode::kUnimplemented));
}

}  // namespace
}  // namespace kiln::internal
