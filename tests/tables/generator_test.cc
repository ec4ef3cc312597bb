#include "tables/generator.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/cpu/instruction_sets.h"
#include "tables/perf_db.h"
#include "tables/table.h"
#include "tables/text_file.h"
#include "tests/support/status.h"

namespace kiln::tables {
namespace {

using test::Fails;

// KEY in `text` stands for a valid key.
absl::StatusOr<std::string> Add(Generator& generator, std::string_view text,
                                std::string_view path = "gfx942.db.txt") {
  return generator.Add(
      path,
      SplitLines(
          absl::StrReplaceAll(
              text,
              {{"KEY",
                "2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF"}}))
          .value());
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
      {"2x3x8x8x1x3x3x1x4x1x0x0x0x0x1x0x1x1x0x0x1xNCHWxFP32xF=", "stride is 0"},
      {"3x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x1x0x1xNCDHWxFP32xF=",
       "stride is 0"},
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
  EXPECT_THAT(plain.Header("name"), testing::HasSubstr("},11,14,"));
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
