#include "tables/generator.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cpu/instruction_sets.h"
#include "tables/file_name.h"
#include "tables/key.h"
#include "tables/key_parser.h"
#include "tables/packer.h"
#include "tables/record.h"
#include "tables/table.h"
#include "tables/text_file.h"
#include "tests/support/status.h"

namespace kiln::tables {
namespace {

using test::Fails;

constexpr std::string_view kKey =
    "2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF";

// KEY in `text` stands for kKey.
absl::StatusOr<std::string> Add(Generator& generator, std::string_view text,
                                std::string_view path = "gfx942.db.txt") {
  return generator.Add(
      path, SplitLines(absl::StrReplaceAll(text, {{"KEY", kKey}})).value());
}

TEST(GeneratorTest, AMalformedRecordGivesFileLineAndCause) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"KEY", "expected KEY=SOLVER:VALUE"},
      {"2x3x8=A:1", "a perf-db key has 24 fields, but '2x3x8' has 3"},
      {"1KEY=A:1", "spatial rank is 12"},
      {"KEYF=A:1", "direction 'FF'"},
      {"KEY=Solver", "the entry 'Solver' is not SOLVER:VALUE"},
      {"KEY=ConvBinWinogradRxSf3x2:", "ConvBinWinogradRxSf3x2: n_groups is ''"},
      {"KEY=ConvBinWinogradRxSf3x2:12x",
       "ConvBinWinogradRxSf3x2: n_groups is '12x'"},
      {"KEY=ConvBinWinogradRxSf2x3:0",
       "ConvBinWinogradRxSf2x3: n_groups is '0'"},
      {"KEY=ConvHipImplicitGemmGroupFwdXdlops:7",
       "ConvHipImplicitGemmGroupFwdXdlops: expected"},
      {R"(KEY=KilnTuned:a"b)", R"(KilnTuned: 'a\"b' is not a solver)"},
      {"KEY=KilnTuned:a,b=c", "KilnTuned: b is 'c'"},
      {"2x3x-5x-5x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xB=Solver",
       "the entry 'Solver' is not SOLVER:VALUE"},
      {"2x3x-x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xB=",
       "input size is '-'"},
      {"2x3x8x8x1x3x3x1x4x4294967297x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF=",
       "batch is '4294967297'"},
      {"2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCDHWxFP32xF=",
       "'NCDHW' is not a 2-D layout"},
      {"2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP33xF=",
       "'FP33' is not a data type"},
  };
  for (const auto& [line, cause] : cases) {
    Generator generator;
    EXPECT_TRUE(Fails(Add(generator, absl::StrCat("KEY=A:1\n\n", line)),
                      absl::StrCat("gfx942.db.txt:3: ", cause)));
  }
}

TEST(GeneratorTest, CountsWhatItLeavesOut) {
  Generator generator;
  EXPECT_EQ(
      Add(generator,
          "KEY=Old<2-3>:1,2;ConvHipImplicitGemmGroupFwdXdlops:DeviceNew<1>\n"
          "KEY=ConvBinWinogradRxSf3x2:1\n"
          "2x3x8x8x1x3x3x1x4x2x0x0x0x1x1x0x1x1x0x0x1xnchwxFP32xFxTF32=Old<2-3>:"
          "\n"
          "2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP8FP8FP16xF=A:1\n")
          .value(),
      "gfx942.db.txt: left out records of other types or layouts: 1, records "
      "with a "
      "repeated key: 1, unknown DeviceNew: 1, unknown Old<2-3>: 2");
}

TEST(GeneratorTest, TheFirstEntryLineAndFileWinSolverBySolver) {
  Generator merged;
  EXPECT_TRUE(Add(merged,
                  "KEY=ConvBinWinogradRxSf2x3:11;ConvBinWinogradRxSf2x3:12\n"
                  "KEY=ConvBinWinogradRxSf3x2:13")
                  .ok());
  EXPECT_TRUE(Add(merged,
                  "KEY=ConvBinWinogradRxSf3x2:14;ConvBinWinogradRxSf2x3:15",
                  "gfx942130.db.txt")
                  .ok());
  Generator plain;
  EXPECT_EQ(
      Add(plain, "KEY=ConvBinWinogradRxSf2x3:11;ConvBinWinogradRxSf3x2:14")
          .value(),
      "");
  EXPECT_EQ(merged.Header("name"), plain.Header("name"));
  const PackedTable packed = Pack(merged.records());
  const Record record =
      packed.View()
          .Find(ArchitectureCode("gfx942"), ParsePerfDbKey(kKey).value())
          .value_or(Record());
  EXPECT_EQ(record.winograd_f2x3_groups, 11);
  EXPECT_EQ(record.winograd_f3x2_groups, 14);
}

TEST(GeneratorTest, CountsAndLeavesOutImpossibleProblems) {
  for (const std::string_view numbers : {
           "2x32x-5x-5x1x7x7x1x16x2x0x0x0x1x1x0x1x1x0x0x1xNCHW",  // Size.
           "2x3x8x8x1x3x3x1x4x0x0x0x0x1x1x0x1x1x0x0x1xNCHW",      // Batch.
           "2x3x8x8x1x3x3x1x4x1x0x0x0x0x1x0x1x1x0x0x1xNCHW",      // Stride.
           "3x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x1x0x1xNCDHW",     // Stride.
           "2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x0xNCHW",      // No group.
           "2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x2xNCHW",      // 3 / 2.
       }) {
    Generator generator;
    EXPECT_EQ(Add(generator, absl::StrCat(numbers,
                                          "xFP32xB=ConvBinWinogradRxSf3x2:1\n"
                                          "KEY=ConvBinWinogradRxSf3x2:2"))
                  .value(),
              "gfx942.db.txt: left out records of impossible problems: 1");
    EXPECT_EQ(generator.records().size(), 1) << numbers;
  }
}

TEST(GeneratorTest, ARecordWithNoUsableEntryTakesNoRoom) {
  Generator generator;
  EXPECT_TRUE(Add(generator, "KEY=ConvOclDirectFwd:8,8").ok());
  EXPECT_EQ(generator.Header("name"), Generator().Header("name"));
  const PackedTable packed = Pack(generator.records());
  EXPECT_FALSE(packed.View().Find(ArchitectureCode("gfx942"), {}).has_value());
}

// As in AMD's files, the sizes vary freely, and many problems share their
// entries.
TEST(GeneratorTest, ARecordTakesAtMost64Bytes) {
  constexpr int32_t kCount = 5000;
  const auto key_of = [](int32_t i) {
    Key key = ParsePerfDbKey(kKey).value();
    key.batch = 1 + i % 100;
    key.input[0] = 8 + i / 100;
    key.filter[0] = 1 + i % 7;
    return key;
  };
  std::string text;
  for (int32_t i = 0; i < kCount; ++i) {
    absl::StrAppend(&text, FormatPerfDbKey(key_of(i)),
                    "=ConvBinWinogradRxSf3x2:", 1 + i / 2, "\n");
  }
  Generator generator;
  EXPECT_EQ(Add(generator, text).value(), "");
  const PackedTable packed = Pack(generator.records());
  EXPECT_LE(packed.slots.size() + packed.rows.size() + packed.forms.size() +
                packed.records.size() + packed.text.size(),
            64 * kCount);
  for (int32_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(packed.View()
                  .Find(ArchitectureCode("gfx942"), key_of(i))
                  .value_or(Record())
                  .winograd_f3x2_groups,
              1 + i / 2);
  }
}

TEST(GeneratorTest, TellsPerfDbsFromTheirNeighboursByName) {
  for (const char* name :
       {"gfx942130.db.txt", "a.fdb/gfx942130.HIP.3_5_2_abc.udb.txt",
        "gfx906_56.cd.pdb.txt", "gfx906_56.HIP.2_0_0.cd.updb.txt",
        "gfx942130.udb (1).txt", "avx2.txt", "misnamed.db.txt"}) {
    EXPECT_EQ(ReasonToPassOver(name).value_or("read"), "read") << name;
  }
  const std::pair<const char*, const char*> others[] = {
      {"gfx942130.HIP.fdb.txt", "find-db"},
      {"gfx803_36.OpenCL.fdb.txt", "find-db"},
      {"db/gfx942130.HIP.3_5_2_abc.ufdb.txt", "find-db"},
      {"gfx942130.HIP.fdb.txt.bz2", "find-db"},
      {"batchnorm_gfx942130.HIP.3_5_2_abc.udb.txt", "not for convolutions"},
      {"gfx90a68.db", "SQLite"},
      {"gfx90a68_1.1.0.udb", "SQLite"},
      {"gfx942130.db.txt.bz2", "compressed"},
      {"._gfx942130.db.txt", "hidden"},
      {"gfx942130.HIP.3_5_2_abc.udb.txt.time", "not named"},
      {"gfx942130.HIP.3_5_2_abc.udb.txt.lock", "not named"},
      {"gfx942130.ukdb", "not named"},
      {"gfx942_metadata.tn.model", "not named"},
      {"LICENSE.txt", "not named"},
  };
  for (const auto& [name, reason] : others) {
    EXPECT_THAT(std::string(ReasonToPassOver(name).value_or("read")),
                testing::HasSubstr(reason))
        << name;
  }
}

TEST(GeneratorTest, MatchesTheInstructionSetWithTheLongestName) {
  for (const cpu::InstructionSet& set : cpu::kInstructionSets) {
    for (const char* rest : {".db.txt", "mine.db.txt", "-x.udb.txt"}) {
      EXPECT_EQ(ArchitectureOfFile(std::string(set.name) + rest).value(),
                set.name);
    }
  }
  EXPECT_FALSE(ArchitectureOfFile("avx.db.txt").ok());
}

TEST(GeneratorTest, LongNamesHaveCodesOfTheirOwn) {
  // These share their last eight characters, or their first eight.
  EXPECT_NE(ArchitectureCode("avx512_vnni"), ArchitectureCode("sve512_vnni"));
  EXPECT_NE(ArchitectureCode("avx512_vnni"), ArchitectureCode("512_vnni"));
  EXPECT_NE(ArchitectureCode("avx512_vnni"), ArchitectureCode("avx512_vbmi"));
}

TEST(GeneratorTest, TakesTheArchitectureFromTheFileName) {
  EXPECT_EQ(ArchitectureOfFile("a/gfx115128.db.txt").value(), "gfx1151");
  EXPECT_EQ(ArchitectureOfFile("gfx1030_20.HIP.3_3_0_.udb.txt").value(),
            "gfx1030");
  EXPECT_EQ(ArchitectureOfFile("gfx90a6e.db.txt").value(), "gfx90a");
  EXPECT_EQ(ArchitectureOfFile("avx512.db.txt").value(), "avx512");
  EXPECT_TRUE(Fails(ArchitectureOfFile("gfx942/mine.db.txt"),
                    "must start with its architecture"));
}

}  // namespace
}  // namespace kiln::tables
