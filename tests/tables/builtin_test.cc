// The compiled tables against the text that they came from.

#include "tables/builtin.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/problem_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/dispatch/table_key.h"
#include "tables/file_name.h"
#include "tables/key.h"
#include "tables/perf_db.h"
#include "tables/record.h"
#include "tables/table.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

using testing::ElementsAre;

struct Tally {
  size_t records = 0;
  std::map<std::string, int> winograd_entries;
  std::array<int, kGemmKindCount> gemm_entries = {};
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
    const ParsedRecord parsed = ParseRecord(line).value();
    ASSERT_EQ(internal::TableKeyOf(problem), parsed.key);
    const std::optional<Record> record = table.Find(architecture, parsed.key);
    if (!record.has_value()) FAIL() << "the table lacks the record";
    ASSERT_EQ(record->winograd_f2x3_groups,
              WinogradGroups(line, "f2x3", tally));
    ASSERT_EQ(record->winograd_f3x2_groups,
              WinogradGroups(line, "f3x2", tally));
    for (size_t kind = 0; kind < kGemmKindCount; ++kind) {
      ASSERT_EQ(record->gemm[kind], parsed.gemm[kind].value_or(GemmEntry()));
      tally.gemm_entries[kind] += record->gemm[kind].empty() ? 0 : 1;
    }
    ASSERT_EQ(table.Tuned(*record), parsed.tuned.value_or(""));
    ++tally.records;
  }
}

TEST(BuiltinTest, HasEveryRecordOfTheGfx1151File) {
  Tally tally;
  ExpectEveryRecord("tables/gfx115128.db.txt", tally);
  EXPECT_EQ(tally.records, 4381);
  EXPECT_EQ(tally.winograd_entries,
            (std::map<std::string, int>{{"f2x3", 415}, {"f3x2", 3713}}));
  EXPECT_THAT(tally.gemm_entries, ElementsAre(1039, 0, 0));
}

TEST(BuiltinTest, HasEveryRecordOfTheGfx942File) {
  Tally tally;
  ExpectEveryRecord("tables/gfx942130.HIP.3_5_2_9d056e8e328.udb.txt", tally);
  EXPECT_EQ(tally.records, 926);
  EXPECT_THAT(tally.gemm_entries, ElementsAre(926, 0, 338));
}

TEST(BuiltinTest, HasEveryRecordOfTheGfx950File) {
  Tally tally;
  ExpectEveryRecord("tables/gfx950100.HIP.3_5_2_9d056e8e328.udb.txt", tally);
  EXPECT_EQ(tally.records, 927);
  EXPECT_THAT(tally.gemm_entries, ElementsAre(927, 0, 338));
}

TEST(BuiltinTest, HasTheGfx1030Record) {
  Tally tally;
  ExpectEveryRecord("tables/gfx1030_20.HIP.3_3_0_.udb.txt", tally);
  EXPECT_EQ(tally.records, 1);
}

TEST(BuiltinTest, FindsNothingForANearbyKey) {
  const Table table = BuiltinTable();
  const std::vector<Line> lines = ReadLines("tables/gfx115128.db.txt").value();
  for (const Line& line : lines) {
    const Key key = ParseRecord(line.text).value().key;
    ASSERT_FALSE(table.Find(ArchitectureCode("gfx900"), key).has_value());
    // One of these fields is in a row, and the other in its form.
    for (const auto field : {&Key::batch, &Key::bias}) {
      Key nearby = key;
      nearby.*field += 1'000'003;
      ASSERT_FALSE(table.Find(ArchitectureCode("gfx1151"), nearby).has_value());
    }
  }
}

}  // namespace
}  // namespace kiln::tables
