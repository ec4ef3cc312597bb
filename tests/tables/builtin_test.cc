// The compiled tables against the text that they came from.

#include "tables/builtin.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/problem_file.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/dispatch/table_key.h"
#include "tables/ck_instance.h"
#include "tables/ck_parser.h"
#include "tables/key.h"
#include "tables/perf_db.h"
#include "tables/table.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

struct Tally {
  size_t records = 0;
  std::map<std::string, int> winograd_entries;
  std::map<CkFamily, int> families;
};

// The number after "solver:" in a line, found without the parser.
int WinogradGroups(const std::string& line, const std::string& name,
                   Tally& tally) {
  const size_t place = line.find("ConvBinWinogradRxS" + name + ":");
  if (place == std::string::npos) return 0;
  ++tally.winograd_entries[name];
  return std::stoi(line.substr(line.find(':', place) + 1));
}

// Looks each record up as the dispatcher would: from the problem that it
// describes.
void ExpectEveryRecord(const std::string& path, Tally& tally) {
  const Table table = BuiltinTable();
  const uint64_t architecture =
      ArchitectureCode(ArchitectureOfFile(path).value());
  const std::vector<Line> lines = ReadLines(path).value();
  const std::vector<bench::FileProblem> problems =
      bench::ReadProblemFile(path).value();
  ASSERT_EQ(problems.size(), lines.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i].text;
    SCOPED_TRACE(line);
    const Problem problem =
        Problem::Create(problems[i].Parse().value().convolutions.at(0)).value();
    const Record* record =
        table.Find(architecture, internal::TableKeyOf(problem));
    ASSERT_NE(record, nullptr);
    const ParsedRecord parsed = ParseRecord(line).value();
    ASSERT_EQ(record->key, parsed.key);
    ASSERT_EQ(record->winograd_f2x3_groups,
              WinogradGroups(line, "f2x3", tally));
    ASSERT_EQ(record->winograd_f3x2_groups,
              WinogradGroups(line, "f3x2", tally));
    const CkEntry ck = parsed.ck.value_or(CkEntry{.instance = {}, .split = 0});
    ASSERT_EQ(table.ck_instance(*record), ck.instance);
    ASSERT_EQ(record->ck_split, ck.split);
    ASSERT_EQ(table.tuned(*record), parsed.tuned.value_or(""));
    ++tally.families[ck.instance.family];
    ++tally.records;
  }
}

TEST(BuiltinTest, HasEveryRecordOfTheGfx1151File) {
  Tally tally;
  ExpectEveryRecord("tables/gfx115128.db.txt", tally);
  EXPECT_EQ(tally.records, 4381);
  EXPECT_EQ(tally.winograd_entries,
            (std::map<std::string, int>{{"f2x3", 415}, {"f3x2", 3713}}));
  using enum CkFamily;
  EXPECT_EQ(tally.families,
            (std::map<CkFamily, int>{{kNone, 4381 - 1039},
                                     {kForwardXdl, 212},
                                     {kForwardXdlV3, 32},
                                     {kForwardXdlV3MergedGroups, 3},
                                     {kForwardWmmaV3, 186},
                                     {kForwardWmma, 50},
                                     {kForwardWmmaV3LargeTensor, 3},
                                     {kBackwardDataWmma, 167},
                                     {kBackwardDataWmmaV3, 70},
                                     {kBackwardWeightsWmmaV3, 38},
                                     {kBackwardWeightsTwoStageWmmaV3, 139},
                                     {kBackwardWeightsExplicit, 139}}));
}

TEST(BuiltinTest, HasTheGfx1030Record) {
  Tally tally;
  ExpectEveryRecord("tables/gfx1030_20.HIP.3_3_0_.udb.txt", tally);
  EXPECT_EQ(tally.records, 1);
}

TEST(BuiltinTest, FindsNothingForANearbyKey) {
  const Table table = BuiltinTable();
  for (const Record& record : table.records) {
    ASSERT_EQ(table.Find(ArchitectureCode("gfx900"), record.key), nullptr);
    Key key = record.key;
    key.bias += 2;
    ASSERT_EQ(table.Find(record.architecture, key), nullptr);
  }
}

}  // namespace
}  // namespace kiln::tables
