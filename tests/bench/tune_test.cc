// The tuner, on a back end that runs real kernels but makes up their times.

#include <sys/resource.h>

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "bench/cli/cpu_harness.h"
#include "bench/cli/driver.h"
#include "bench/cli/harness.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/dispatch/dispatch.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::bench {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

constexpr std::string_view kLayer = "conv -n 1 -c 8 -H 9 -W 9 -k 8 -F 1\n";
constexpr std::string_view kOtherLayer = "conv -n 2 -c 8 -H 9 -W 9 -k 8 -F 2\n";
constexpr std::string_view kKey =
    "2x8x9x9x1x3x3x1x8x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF";

class ScriptedHarness final : public Harness {
 public:
  absl::StatusOr<std::optional<Target>> OwnTarget() override {
    return Target::Parse("portable").value();
  }
  absl::Status CheckTarget(const Target& target) override {
    return cpu_.CheckTarget(target);
  }

  absl::StatusOr<Outcome> Execute(const Plan& plan,
                                  const reference::Operands& operands,
                                  const Flags& flags) override {
    const std::string name = absl::StrCat(plan.solver(), ",", plan.config());
    ++runs;
    absl::StatusOr<Outcome> outcome = cpu_.Execute(plan, operands, flags);
    if (absl::StrContains(name, wrong)) {
      operands.bytes(operands.output())[3] ^= std::byte{0x40};
    }
    outcome.value().milliseconds = absl::StrContains(name, fast) ? 1 : 2;
    return outcome;
  }
  absl::StatusOr<Outcome> Execute(const reference::OperationData& data,
                                  const Target& target,
                                  const Flags& flags) override {
    return cpu_.Execute(data, target, flags);
  }

  // Parts of the names of plans.
  std::string fast = "points_h=4";
  std::string wrong = "none";
  int runs = 0;

 private:
  CpuHarness cpu_;
};

class TuneTest : public testing::Test {
 protected:
  TuneTest() { std::filesystem::remove(output_); }

  int Tune(std::string_view problems, const std::string& flags = "") {
    const std::string input = testing::TempDir() + "problems";
    std::ofstream(input) << problems;
    const std::vector<std::string> arguments =
        absl::StrSplit(absl::StrCat("tune ", input, " --threads 1 --output ",
                                    output_, " ", flags),
                       ' ', absl::SkipEmpty());
    std::ostringstream out;
    const int status = RunDriver(harness_, arguments, out, out);
    printed_ = out.str();
    return status;
  }

  std::string Output() const {
    std::ifstream file(output_);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // No file can then grow past `bytes`.
  static void LimitFiles(rlim_t bytes) {
    rlimit limit = {};
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes;
    setrlimit(RLIMIT_FSIZE, &limit);
  }

  const std::string output_ = testing::TempDir() + "portable.udb.txt";
  ScriptedHarness harness_;
  std::string printed_;
};

TEST_F(TuneTest, RecordsTheFastestAndResumes) {
  ASSERT_EQ(Tune(kLayer), 0) << printed_;
  const std::string first = Output();
  EXPECT_THAT(first,
              MatchesRegex(absl::StrCat(
                  kKey, "=KilnTuned:cpu_winograd,.*points_h=4,points_w=4\n")));

  harness_.runs = 0;
  harness_.fast = "cpu_igemm";
  EXPECT_EQ(Tune(kLayer), 0);
  EXPECT_EQ(harness_.runs, 0);
  EXPECT_EQ(Tune(absl::StrCat(kLayer, kOtherLayer)), 0);
  EXPECT_THAT(printed_, HasSubstr("1 tuned, 1 already in"));
  EXPECT_THAT(Output(), StartsWith(first));
  EXPECT_THAT(Output(), HasSubstr("xB=KilnTuned:cpu_igemm,"));

  EXPECT_EQ(Tune(kLayer, "--retune 1"), 0);
  EXPECT_THAT(Output(),
              StartsWith(absl::StrCat(kKey, "=KilnTuned:cpu_igemm,")));
}

TEST_F(TuneTest, KeepsCommentsOtherRecordsAndOtherEntries) {
  const std::string others =
      "# "
      "Mine.\r\n2x8x9x9x1x3x3x1x8x7x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF=Other:"
      "1\r\n";
  std::ofstream(output_) << others << kKey << "=Another:2";
  ASSERT_EQ(Tune(kLayer), 0) << printed_;
  EXPECT_THAT(Output(), MatchesRegex(absl::StrCat(
                            others, kKey, "=KilnTuned:[^;]*;Another:2")));
}

TEST_F(TuneTest, AWrongResultCannotWin) {
  harness_.wrong = harness_.fast;
  EXPECT_EQ(Tune(kLayer), 1);
  EXPECT_THAT(printed_, HasSubstr("FAILED: cpu_winograd"));
  EXPECT_THAT(Output(), HasSubstr("KilnTuned:"));
  EXPECT_THAT(Output(), testing::Not(HasSubstr(harness_.wrong)));

  harness_.wrong = "cpu_";
  const std::string before = Output();
  EXPECT_EQ(Tune(kOtherLayer), 1);
  EXPECT_THAT(printed_, HasSubstr("no configuration verifies"));
  EXPECT_EQ(Output(), before);
}

TEST_F(TuneTest, ABadLineDoesNotStopTheRest) {
  EXPECT_EQ(Tune(absl::StrCat("conv -c 7 -g 2\n", kLayer)), 1);
  EXPECT_THAT(printed_, HasSubstr("1 tuned, 0 already in"));
}

TEST_F(TuneTest, ALoggedSolverDoesNotLimitTheSearch) {
  ASSERT_EQ(Tune("MIOpen(HIP): Command [LogCmdConvolution] MIOpenDriver conv "
                 "-n 1 -c 8 -H 9 -W 9 -k 8 -F 1 -S 1001\n"),
            0)
      << printed_;
  EXPECT_THAT(Output(), HasSubstr("KilnTuned:cpu_winograd"));
}

TEST_F(TuneTest, KeepsARecordOfAnImpossibleProblem) {
  const std::string record =
      "2x32x-5x-5x1x7x7x1x16x2x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xB=Other:1\n";
  std::ofstream(output_) << record;
  ASSERT_EQ(Tune(kLayer), 0) << printed_;
  EXPECT_THAT(Output(), StartsWith(absl::StrCat(record, kKey)));
}

TEST_F(TuneTest, AProblemThatNoKeyDescribesIsSkipped) {
  EXPECT_EQ(Tune("conv -n 1 -c 0 -F 1\nconv -n 1 -p -1 -F 1\n"), 0);
  EXPECT_THAT(printed_, HasSubstr("0 failed, 2 skipped"));
  EXPECT_EQ(Output(), "");
}

TEST_F(TuneTest, AnUnsuitableOutputIsRefusedAndLeftAlone) {
  std::ofstream(output_) << "A letter.\n";
  EXPECT_EQ(Tune(kLayer), 2);
  EXPECT_THAT(printed_, HasSubstr("portable.udb.txt:1:"));
  EXPECT_EQ(Output(), "A letter.\n");
  EXPECT_EQ(Tune(kLayer, "--output " + testing::TempDir() + "gfx942.udb.txt"),
            2);
  EXPECT_THAT(printed_, HasSubstr("is named for gfx942"));
  EXPECT_EQ(Tune(kLayer,
                 "--output " + testing::TempDir() + "absent/portable.udb.txt"),
            2);
  EXPECT_THAT(printed_, HasSubstr("cannot write to"));
  EXPECT_EQ(harness_.runs, 0);
}

TEST_F(TuneTest, AFullDiskOrADeathInMidWriteLeavesTheOldFileWhole) {
  ASSERT_EQ(Tune(kLayer), 0);
  const std::string before = Output();
  const auto tune_in_little_room = [&](void (*on_overflow)(int)) {
    std::signal(SIGXFSZ, on_overflow);
    LimitFiles(before.size() / 2);
    const int status = Tune(kOtherLayer);
    std::_Exit(absl::StrContains(printed_, "cannot write") ? status : 9);
  };
  EXPECT_EXIT(tune_in_little_room(SIG_IGN), testing::ExitedWithCode(2), "");
  EXPECT_EQ(Output(), before);
  EXPECT_FALSE(std::filesystem::exists(output_ + ".partial"));
  EXPECT_EXIT(tune_in_little_room([](int) { std::raise(SIGKILL); }),
              testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(Output(), before);
  EXPECT_EQ(Tune(kOtherLayer), 0);
  EXPECT_THAT(Output(), StartsWith(before));
}

TEST(CandidatesTest, EverySolverWithAnOfferHasSome) {
  const internal::Catalog catalog = internal::BuiltinCatalog();
  const Policy policy = {.winograd = Winograd::kRoundedTransforms};
  std::vector<Target> targets = test::CpuTargets();
  targets.push_back(Target::Parse("gfx1151").value());
  targets.push_back(Target::Parse("gfx942@1").value());
  for (const Target& target : targets) {
    const std::string_view name = target.architecture();
    for (int seed = 0; seed < 200; ++seed) {
      test::Random random(seed);
      const Problem problem =
          Problem::Create(test::RandomConvolution(random)).value();
      std::set<const internal::Solver*> offering;
      for (const auto& offer : ListOffers(catalog, problem, target, policy)) {
        if (!offer.refusal.has_value()) offering.insert(offer.choice.solver);
      }
      std::set<const internal::Solver*> listed;
      for (const auto& choice :
           ListCandidates(catalog, problem, target, policy)) {
        listed.insert(choice.solver);
      }
      ASSERT_FALSE(listed.empty());
      ASSERT_EQ(listed, offering) << name << " " << seed;
    }
  }
}

}  // namespace
}  // namespace kiln::bench
