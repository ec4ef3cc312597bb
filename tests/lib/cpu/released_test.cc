// Configurations that users stored with earlier releases still load and run.

#include <string>
#include <string_view>
#include <tuple>

#include "absl/strings/str_format.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"
#include "tests/lib/cpu/first_form_table.h"
#include "tests/support/machines.h"
#include "tests/support/problem_lists.h"

namespace kiln::test {
namespace {

void ExpectRuns(const Convolution& convolution, const Plan& plan) {
  const auto operands = reference::Operands::Create(plan).value();
  MachineFor(plan.target()).Run(plan, operands);
  EXPECT_EQ(
      reference::Verify(convolution, operands, {.max_flops = 1e6}).failure, "")
      << plan.config();
}

TEST(ReleasedTest, TunedRecordsServeTheirTargetAndThoseThatExtendIt) {
  const internal::Catalog catalog = {internal::Solvers(),
                                     tables::first_form_table::GetTable()};
  const auto convolutions = ReadList("tests/lib/cpu/avx2.first-form.db.txt");
  ASSERT_EQ(convolutions.size(), 29);
  for (const Convolution& convolution : convolutions) {
    const Problem problem = Problem::Create(convolution).value();
    const auto choose = [&](std::string_view target) {
      return Dispatch(catalog, problem, Target::Parse(target).value(), {})
          .value();
    };
    const internal::Choice choice = choose("avx2");
    EXPECT_EQ(choice.source, internal::Source::kTuned);
    EXPECT_EQ(choose("avx_vnni").config, choice.config);
    EXPECT_EQ(choose("avx512").source, internal::Source::kModel);
    ExpectRuns(convolution,
               internal::Access::MakePlan(
                   problem, Target::Parse("avx2").value(), choice));
  }
}

TEST(ReleasedTest, EveryTileRunsAtTheLimitsOfTheFirstForm) {
  for (const auto& [name, rows, columns] : {std::tuple("portable", 6, 8),
                                            {"avx2", 6, 16},
                                            {"avx2", 4, 24},
                                            {"avx512", 6, 64},
                                            {"avx512", 8, 48}}) {
    for (const DataType type :
         {DataType::kFp32, DataType::kBf16, DataType::kInt8}) {
      const Convolution c = {.type = type,
                             .in_channels = 40,
                             .out_channels = 40,
                             .groups = 8,
                             .input = {9, 11},
                             .filter = {3},
                             .pad = {1}};
      for (const std::string_view rest :
           {"block_rows=384,block_columns=384,block_depth=768,split=64,across_"
            "groups=0,across_rows=0",
            "block_rows=1,block_columns=64,block_depth=1,split=2,across_groups="
            "1,across_rows=0",
            "block_rows=3072,block_columns=64,block_depth=9,split=1,across_"
            "groups=0,across_rows=1"}) {
        const std::string config =
            absl::StrFormat("tile_rows=%d,tile_columns=%d,%s", rows, columns,
                            std::string(rest));
        const Plan plan =
            Plan::Create(c, Target::Parse(name).value(),
                         {.solver = "cpu_igemm", .config = config})
                .value();
        EXPECT_EQ(
            plan.config(),
            config + ",across_k=0,fold_phases=0,skip_padding=0,dot_product=0");
        ExpectRuns(c, plan);
      }
    }
  }
}

}  // namespace
}  // namespace kiln::test
