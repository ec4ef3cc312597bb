#include "tables/gemm_parser.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tables/record.h"
#include "tests/support/status.h"

namespace kiln::tables {
namespace {

using test::Fails;

// "ROWSxCOLUMNS+SLICES", and then "/WORKGROUPS" if that is not 0.
std::string Text(const absl::StatusOr<GemmEntry>& entry) {
  if (!entry.ok()) return entry.status().ToString();
  std::string text =
      absl::StrCat(entry->rows, "x", entry->columns, "+", entry->slices);
  if (entry->workgroups_per_cu != 0) {
    absl::StrAppend(&text, "/", entry->workgroups_per_cu);
  }
  return text;
}

absl::StatusOr<GemmEntry> ParseCk(std::string_view value) {
  return ParseGemmEntry("ConvHipImplicitGemmGroupFwdXdlops",
                        absl::StrCat("Device", value));
}

// Each number is its own place in the list, so that no two can be confused.
TEST(GemmParserTest, FindsTheTileOfEachFamily) {
  const std::string to_14 =
      "<1, 2, 3, 4, Default, 6, 7, 8, 9, 10, 11, 12, 13, 14";
  const std::string pipeline =
      ", BlkGemmPipelineScheduler: Interwave, BlkGemmPipelineVersion: v2";
  const std::string transposes =
      ", TransposeTransferInScalarPerVectorAligned: 1, "
      "TransposeTransferOutScalarPerVectorAligned: 1";
  const std::string data =
      "<1, 2, 3, 4, 5, 6, Default, 8, 9, 10, 11, 12, 13, 14, 15";
  const std::string by_pixels[] = {
      "FwdMultipleABD_Xdl_CShuffle" + to_14 + ">",
      "FwdMultipleABD_Xdl_CShuffle_WmmaPorted" + to_14 + ", 15>",
      "FwdMultipleABD_Xdl_CShuffle_V3" + to_14 + pipeline + ">",
      "FwdMultipleABD_Xdl_CShuffle_V3_DirectLoad" + to_14 + pipeline + ">",
      "FwdMultipleABD_Xdl_CShuffle_V3_WmmaPorted_DirectLoad_MergedGroups" +
          to_14 + pipeline + ", 17>",
      "FwdMultipleD_Xdl_CShuffle_Large_Tensor" + to_14 + ">",
      "FwdMultipleABD_Wmma_CShuffle_V3" + to_14 + pipeline + ", 17>",
      std::string("FwdMultipleD_Wmma_CShuffle<1, 2, 3, 4, Default, 6, 7, "
                  "8, 9, 10> AEnableLds: 11, BEnableLds: 12"),
      std::string("FwdMultipleD_Wmma_CShuffle_V3_Large_Tensor<1, 2, 3, "
                  "Default, 5, 6, 7, 8, 9, 10, 11, 12, 13>"),
      std::string("FwdDlMultipleD_NHWC_KYXC_NHWK<1, 2, 3, 4, Default>"),
      "BwdDataMultipleD_Xdl_CShuffle_v1" + data + ">",
      "BwdDataMultipleD_Xdl_CShuffle_v1" + data + transposes + ">",
      "BwdDataMultipleD_Xdl_CShuffleV3_DirectLoad" + data + ">",
      "BwdDataMultipleD_Wmma_CShuffleV3" + data + ">",
      std::string("BwdDataMultipleD_Wmma_CShuffle<1, 2, 3, 4, OddC, 6, 7, 8>"),
  };
  for (const std::string& value : by_pixels) {
    EXPECT_EQ(Text(ParseCk("GroupedConv" + value)), "2x3+1") << value;
  }
  for (const char* value : {
           "Conv2dFwdXdl_Input_N_Hi_Wi_C_Weight_K_Y_X_C_Output_N_Ho_Wo_K<1, 2, "
           "3, 4, Default, 6>",
           "Conv2dFwdXdl_C_Shuffle_Input_N_Hi_Wi_C_Weight_K_Y_X_C_Output_N_Ho_"
           "Wo_K<1, 2, 3, 4, Default, 6>",
           "Conv2dBwdDataXdl_Input_N_Hi_Wi_C_Weight_K_Y_X_C_Output_N_Ho_Wo_K"
           "<1, 2, 3, 4, 5>",
           "ConvNdBwdDataNwcKxcNwk_Xdl<1, 2, 3, 4, 5> Filter1x1Stride1Pad0",
           "ConvNdBwdDataNwcKxcNwk_Dl<1, 2, 3, 4, 5>",
       }) {
    EXPECT_EQ(Text(ParseCk(value)), "2x3+1") << value;
  }
  // In backward weights, M counts filters, which are Kiln's columns.
  const std::string by_filters[] = {
      "_Xdl_CShuffle" + to_14 + ", 15>",
      "_Xdl_CShuffleV3" + to_14 + ", 15>",
      "TwoStage_Xdl_CShuffle" + to_14 + ", 15" + pipeline + ", 18>",
      "MultipleD_Xdl_CShuffle" + to_14 + ", 15>",
      "GnwcGkxcGnwk_Xdl_CShuffle" + to_14 + ">",
      std::string("_Xdl_WaveletModel_CShuffleV3<256l+256m, 2, 3, 4, Default>"),
      "_Wmma_CShuffleV3" + to_14 + ", 15, 16, 17>",
      "TwoStage_Wmma_CShuffleV3" + to_14 + ", 15" + pipeline + ", 18>",
      std::string("_Dl<1, 2, 3, 4, Default, 6>"),
      "_Explicit_Xdl<DeviceBatchedGemmXdlUniversal<MNKPadding, CRR> "
      "BlkSize: 1, BlkTile: 2x3x4, WaveTile: 5x6" +
          pipeline + ">",
  };
  for (const std::string& value : by_filters) {
    EXPECT_EQ(Text(ParseCk("GroupedConvBwdWeight" + value + "+8")), "3x2+8")
        << value;
  }
}

TEST(GemmParserTest, TheSplitChoosesBetweenTwoExplicitGemms) {
  const std::string value =
      "GroupedConvBwdWeight_Explicit_Xdl<A<Default, CRR> BlkTile: 2x3x4, "
      "WaveMap: 1x1 | direct:B<Default, CRR> BlkTile: 5x6x7, WaveMap: 1x1>";
  EXPECT_EQ(Text(ParseCk(value + "+2")), "3x2+2");
  EXPECT_EQ(Text(ParseCk(value + "+1")), "6x5+1");
}

auto ParseData(std::string_view fields) {
  return ParseCk(
      absl::StrCat("GroupedConvBwdDataMultipleD_Wmma_CShuffle", fields));
}

TEST(GemmParserTest, ReadsTheSplit) {
  EXPECT_EQ(Text(ParseData("<1, 2, 3, 4, OddC, 6, 7, 8>+64")), "2x3+64");
  EXPECT_EQ(Text(ParseData("<1, 2, 3, 4, OddC, 6, 7, 8>+-1")), "2x3+0");
  EXPECT_EQ(Text(ParseData("<1, 65536, 3, 4, OddC, 6, 7, 8>+65536")),
            "65535x3+65535");
}

TEST(GemmParserTest, TellsMalformedFromUnknown) {
  const std::pair<const char*, const char*> malformed[] = {
      {"<1, 2, 3, 4, OddC, 6, 7>", "expected at least 8 fields"},
      {"<1, 2, 3, 4, OddC, 6, 7, 8", "a closing '>'"},
      {"<1, 2, 3, 4, OddC, 6, 7, 8, >", "expected a field"},
      {"<1, x, 3, 4, OddC, 6, 7, 8>", "field 2 is 'x'"},
      {"<1, 2, 0, 4, OddC, 6, 7, 8>", "field 3 is '0'"},
      {"<1, 2, 3, 4, , 6, 7, 8>", "expected a word"},
      {"<1, 2, 3, 4, OddC, 6, 7, 8>+0", "split-K is '0'"},
      {"<1, 2, 3, 4, OddC, 6, 7, 8>+", "split-K is ''"},
      {"<1, 2, 3, 4, OddC, 6, 7, 8>>", "+N or the end"},
      {"", "Family<...>"},
      {"V9<1", "a closing '>'"},
  };
  for (const auto& [fields, cause] : malformed) {
    EXPECT_TRUE(Fails(ParseData(fields), cause)) << fields;
  }
  EXPECT_TRUE(Fails(ParseCk("GroupedConvBwdWeight_Explicit_Xdl<A<B> C: 1>"),
                    "expected a BlkTile"));
  EXPECT_TRUE(Fails(ParseData("V9<1>"), "CShuffleV9",
                    absl::StatusCode::kUnimplemented));
}

// An entry with a tile of 128 x 64, and `split` as its 18th field.
auto ParseAssembly(std::string_view direction, std::string_view split,
                   std::string_view end = ",146") {
  return ParseGemmEntry(
      absl::StrCat("ConvAsmImplicitGemmGTCDynamic", direction, "XdlopsNHWC"),
      absl::StrCat("dir,nhwc,fp16,4,5,128,64,8,9,10,11,12,13,14,15,16,17,",
                   split, ",19,20,1,8,2,1,1,4,1,64,1,8,2,1,1,4,1,64", end));
}

TEST(GemmParserTest, ReadsAssemblyEntries) {
  EXPECT_EQ(Text(ParseAssembly("Fwd", "0")), "128x64+1");
  EXPECT_EQ(Text(ParseAssembly("Fwd", "3", ",146[3]")), "128x64+8");
  EXPECT_EQ(Text(ParseAssembly("Bwd", "1")), "128x64+2");
  EXPECT_EQ(Text(ParseAssembly("Bwd", "99")), "128x64+65535");
  EXPECT_EQ(Text(ParseAssembly("Wrw", "0")), "64x128+1");
  EXPECT_EQ(Text(ParseAssembly("Wrw", "3")), "64x128+0/3");
}

TEST(GemmParserTest, RefusesMalformedAssemblyEntries) {
  EXPECT_TRUE(Fails(ParseAssembly("Fwd", "0", ""), "at least 37 fields"));
  EXPECT_TRUE(Fails(ParseAssembly("Fwd", "-1"), "field 18 is '-1'"));
  EXPECT_TRUE(Fails(ParseAssembly("Fwd", "1", ",146[1"), "[N] or the end"));
  EXPECT_TRUE(Fails(ParseAssembly("Fwd", "1", ",146[]"), "[N] or the end"));
}

}  // namespace
}  // namespace kiln::tables
