// The dispatcher's rules, on solvers whose costs are whatever a test says.

#include "lib/dispatch/dispatch.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/miopen_solvers.h"
#include "lib/dispatch/solver.h"
#include "tables/record.h"
#include "tests/lib/dispatch/made_up_table.h"
#include "tests/support/status.h"

namespace kiln::internal {
namespace {

using test::Fails;

constexpr std::string_view kFields[] = {"cost", "bytes"};
constexpr Limit kCostLimit = {"cost", "made up"};
constexpr Limit kEvenBytes = {"even_bytes", "it takes only an even size"};
constexpr const Limit* kLimits[] = {&kCostLimit, &kEvenBytes};

// What the dispatcher has asked of the solvers below.
struct Calls {
  int analyses = 0;
  int searches = 0;
} calls;

// A configuration's fields are its cost and its workspace. The search offers
// `cost` + 20 with no workspace and `cost` with 32 bytes, after one
// configuration that a limit refuses.
class FakeAnalysis final : public Analysis {
 public:
  FakeAnalysis(int32_t cost, bool imports) : cost_(cost), imports_(imports) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (verdict.Within(kCostLimit, config[0], 50, 1000) &&
        verdict.Holds(kEvenBytes, config[1] % 2 == 0)) {
      verdict.cost = config[0];
      verdict.workspace = config[1];
    }
    return verdict;
  }

  void Search(Candidates& candidates) const override {
    ++calls.searches;
    for (const Config& config :
         {Config{1, 0}, Config{cost_ + 20, 0}, Config{cost_, 32}}) {
      if (config[0] <= candidates.bound()) {
        candidates.Add(config, Judge(config));
      }
    }
  }

  // Takes `n_groups` as a cost.
  void ForEachImport(const tables::Record& record,
                     ConfigVisitor visit) const override {
    if (imports_ && record.winograd_f2x3_groups != 0) {
      visit({record.winograd_f2x3_groups, 0});
    }
  }

 private:
  int32_t cost_;
  bool imports_;
};

class FakeSolver final : public Solver {
 public:
  constexpr FakeSolver(std::string_view name, int id, int32_t cost,
                       Winograd winograd = Winograd::kNone,
                       int32_t least_cost = 0)
      : Solver({name, id, Backend::kGpu, Algorithm::kDirect, winograd, kFields,
                kLimits}),
        cost_(cost),
        least_cost_(least_cost) {}

  Verdict Screen(const Request& /*request*/) const override {
    return {.cost = least_cost_};
  }
  void Analyse(const Request& /*request*/, AnalysisUser use) const override {
    ++calls.analyses;
    use(FakeAnalysis(cost_, traits().name == "fast"));
  }
  double RoundUpShare(const Request& /*request*/,
                      const Config& /*config*/) const override {
    return 0;
  }

 private:
  int32_t cost_;
  int32_t least_cost_;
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

TEST(DispatchTest, ALowerBoundSkipsASolverOnlyIfItCannotWin) {
  constexpr FakeSolver kHopeless("hopeless", 6, 500, Winograd::kNone, 101);
  calls = {};
  EXPECT_EQ(Choose(kNoRecord, {}, {&kHopeless, &kFast}).value(), kByModel);
  EXPECT_EQ(calls.analyses, 1);

  // It is asked after the other, but still wins the tie.
  constexpr FakeSolver kTight("tight", 7, 100, Winograd::kNone, 100);
  EXPECT_EQ(Choose(kNoRecord, {}, {&kTight, &kFast}).value(),
            "tight model cost=100,bytes=32");
}

TEST(DispatchTest, AnImportedRecordCanWinWhereTheSearchWasCutShort) {
  EXPECT_EQ(Choose(5, {}, {&kExact, &kFast}).value(),
            "fast imported cost=60,bytes=0");
}

TEST(DispatchTest, ValuesForEveryFieldSkipTheSearch) {
  calls = {};
  EXPECT_EQ(Choose(kNoRecord, {.config = "bytes=2,cost=70"}).value(),
            "slow forced cost=70,bytes=2");
  EXPECT_EQ(Choose(10, {}, {&kFast, &kSlow}).value(),
            "slow tuned cost=700,bytes=4");
  EXPECT_EQ(calls.analyses, 3);
  EXPECT_EQ(calls.searches, 0);
}

TEST(DispatchTest, MiopensNumbersSelectWhatItsNamesDo) {
  const auto chosen = [](std::string_view solver) {
    const absl::StatusOr<Plan> plan =
        Plan::Create({.type = DataType::kFp16,
                      .batch = 2,
                      .in_channels = 8,
                      .out_channels = 8,
                      .input = {8, 8},
                      .filter = {3, 3}},
                     Target::Parse("gfx942").value(),
                     {.winograd = Winograd::kRoundedTransforms,
                      .solver = std::string(solver)});
    return plan.ok() ? std::string(plan->solver()) : "none";
  };
  EXPECT_EQ(chosen("37"), "gpu_winograd_f3x2");
  EXPECT_EQ(chosen("84"), "gpu_winograd_f2x3");
  EXPECT_EQ(chosen("85"), "gpu_direct");
  EXPECT_EQ(chosen("107"), "gpu_igemm");
  EXPECT_EQ(chosen("139"), "gpu_winograd_rounded");
  EXPECT_EQ(chosen("34"), "none");  // MIOpen's FFT.

  std::string names;
  for (int number = 1; number < 1000; ++number) {
    const std::string_view name = MiopenSolverName(number);
    if (name.empty()) continue;
    EXPECT_NE(chosen(name), "none") << name;
    EXPECT_EQ(chosen(absl::StrCat(number)), chosen(name)) << name;
    absl::StrAppend(&names, " ", name);
  }
  // A new alias needs its numbers.
  for (const Solver* solver : BuiltinCatalog().solvers) {
    for (const std::string_view alias : solver->traits().aliases) {
      EXPECT_NE(names.find(alias.substr(0, alias.find('*'))), std::string::npos)
          << alias;
    }
  }
}

TEST(DispatchTest, AYesOrNoLimitRefusesInWords) {
  EXPECT_EQ(Choose(kNoRecord, {.solver = "fast", .config = "bytes=3"})
                .status()
                .message(),
            "fast refuses: it takes only an even size");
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
