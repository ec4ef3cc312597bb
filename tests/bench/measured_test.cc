// The comparison of Kiln's modelled times with a find-db's measured ones.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "bench/measured/comparison.h"
#include "bench/measured/find_db.h"
#include "bench/measured/report.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"

namespace kiln::bench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr std::string_view kKey =
    "64-56-56-3x3-128-56-56-8-1x1-1x1-1x1-0-NCHW-FP16-F";

absl::StatusOr<Measurement> Parse(std::string_view entries,
                                  std::string_view key = kKey) {
  return ParseFindDbRecord(absl::StrCat(key, "=", entries));
}

TEST(FindDbTest, TakesTheFastestEntryOfEitherForm) {
  for (const std::string_view entries :
       {"Slow:0.5,0,miopenConvolutionFwdAlgoGEMM;"
        "Fast:0.25,64,miopenConvolutionFwdAlgoDirect;"
        "Untimed:-1,0,miopenConvolutionFwdAlgoWinograd",
        "miopenConvolutionFwdAlgoGEMM:Slow,0.5,0,x,not used;"
        "miopenConvolutionFwdAlgoDirect:Fast,2.5e-1,64,x,<unused>;"}) {
    const Measurement fastest = Parse(entries).value();
    EXPECT_EQ(fastest.solver, "Fast");
    EXPECT_EQ(fastest.milliseconds, 0.25);
    EXPECT_THAT(fastest.command, HasSubstr("convfp16"));
  }
}

TEST(FindDbTest, RefusesWhatHasNoTime) {
  EXPECT_TRUE(absl::IsNotFound(
      Parse("Untimed:0,0,miopenConvolutionFwdAlgoGEMM").status()));
  // A line that was cut off, a word for a time, and a perf-db's entry.
  for (const std::string_view entries :
       {"Fast:0.2", "Fast:nan,0,miopenConvolutionFwdAlgoGEMM",
        "ConvAsm1x1U:1,16,1,64,2,1,1,2"}) {
    EXPECT_THAT(Parse(entries).status().message(), HasSubstr(entries));
  }
}

TEST(FindDbTest, TheNameGivesTheGpu) {
  EXPECT_EQ(TargetOfFindDb("db/gfx942130.HIP.fdb.txt").value(), "gfx942@304");
  EXPECT_EQ(TargetOfFindDb("gfx90a6e.HIP.3_5_2.ufdb.txt").value(),
            "gfx90a@110");
  EXPECT_EQ(TargetOfFindDb("gfx1030_36.HIP.fdb.txt").value(), "gfx1030@72");
  EXPECT_EQ(TargetOfFindDb("gfx950.fdb.txt").value(), "gfx950");
  for (const char* name : {"-", "avx2.fdb.txt", "gfx906_60.HIP.fdb.txt"}) {
    EXPECT_THAT(TargetOfFindDb(name).status().message(), HasSubstr("--target"));
  }
}

Comparison CompareOnGfx942(std::string_view key) {
  const std::vector<std::string> flags = {"--target", "gfx942"};
  return Compare(Parse("Any:0.5,0,miopenConvolutionFwdAlgoGEMM", key).value(),
                 flags)
      .value();
}

TEST(ComparisonTest, HasThePlansCostAndTheProblemsWork) {
  const Plan plan = Plan::Create({.type = DataType::kFp16,
                                  .batch = 8,
                                  .in_channels = 64,
                                  .out_channels = 128,
                                  .input = {56, 56},
                                  .filter = {3},
                                  .pad = {1}},
                                 Target::Parse("gfx942").value())
                        .value();
  const Comparison comparison = CompareOnGfx942(kKey);
  EXPECT_DOUBLE_EQ(
      comparison.ratio(),
      static_cast<double>(internal::Access::ChoiceOf(plan).cost) / 500'000);
  EXPECT_EQ(comparison.flops, 2.0 * 8 * 56 * 56 * 128 * 64 * 9);
  EXPECT_EQ(comparison.bytes, 2 * (8 * 56 * 56 * (64 + 128) + 128 * 64 * 9));
  EXPECT_EQ(comparison.problem_class, "fp16 3x3");
  EXPECT_EQ(comparison.pass, "channels-first forward");
  EXPECT_FALSE(comparison.is_tiny);
  EXPECT_TRUE(
      CompareOnGfx942("8-7-7-1x1-8-7-7-1-0x0-1x1-1x1-0-NCHW-FP32-F").is_tiny);
}

// dy is 13x13 and dx only 7x7.
TEST(ComparisonTest, CreditsNoWorkOnThePaddingOfDx) {
  EXPECT_EQ(
      CompareOnGfx942("8-13-13-1x1-4-7-7-1-3x3-1x1-1x1-0-NCHW-FP32-B").flops,
      2 * 8 * 4 * 7 * 7);
}

Comparison WithRatio(const std::string& problem_class, double ratio,
                     bool is_tiny = false) {
  return {.measured = {absl::StrCat("command ", ratio), "Theirs", 1},
          .solver = "ours",
          .modelled_ms = ratio,
          .problem_class = problem_class,
          .pass = "forward",
          .is_tiny = is_tiny};
}

TEST(ReportTest, PutsTheWorstFirstAndLeavesOutTinyProblems) {
  const std::vector<Comparison> comparisons = {
      WithRatio("even", 0.25), WithRatio("even", 4),
      WithRatio("even", 100, /*is_tiny=*/true), WithRatio("lost", 2),
      WithRatio("close", 1.1)};
  const std::vector<RatioSummary> classes =
      SummariseBy(comparisons, &Comparison::problem_class);
  ASSERT_EQ(classes.size(), 3);
  EXPECT_EQ(classes[0].name, "lost");
  EXPECT_EQ(classes[1].lost_share, 0);
  EXPECT_EQ(classes[2].problems, 2);
  EXPECT_DOUBLE_EQ(classes[2].geometric_mean, 1);
  EXPECT_EQ(classes[2].ninetieth_percentile, 4);
  EXPECT_EQ(classes[2].lost_share, 0.5);

  const std::string report = Report(comparisons);
  EXPECT_THAT(report, ContainsRegex("all +4 +1.22 +4.00 +50.0%"));
  EXPECT_LT(report.find("command 4"), report.find("command 2"));
  EXPECT_THAT(report, testing::Not(HasSubstr("command 100")));
}

}  // namespace
}  // namespace kiln::bench
