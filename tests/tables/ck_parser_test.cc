#include "tables/ck_parser.h"

#include <string>
#include <string_view>
#include <tuple>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tables/ck_instance.h"
#include "tests/support/status.h"

namespace kiln::tables {
namespace {

using enum CkFamily;
using test::Fails;

// The numbers that are set, in the order of CkInstance.
std::string Numbers(const CkInstance& instance) {
  std::string text;
  for (const auto& [name, member] : CkNumberFields()) {
    if (instance.*member == 0) continue;
    absl::StrAppend(&text, text.empty() ? "" : " ", name, "=",
                    instance.*member);
  }
  return text;
}

// Each number is its own position in the string, so that no two can be
// confused.
TEST(CkParserTest, PutsEveryFamilysFieldsInTheirPlaces) {
  const std::string pipeline =
      "BlkGemmPipelineScheduler: Interwave, BlkGemmPipelineVersion: v";
  const std::string forward =
      "<1, 2, 3, 4, Default, 6, 7, 8, 9, 10, 11, 12, 13, 14, ";
  const std::string forward_numbers =
      "threads=1 m=2 n=3 k=4 instruction_m=6 instruction_n=7 repeat_m=8 "
      "repeat_n=9 "
      "vector_a=10 vector_b=11 vector_out=12 shuffle_m=13 shuffle_n=14 ";
  const std::string weights =
      "<1, 2, 3, 4, Default, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, ";
  const std::string weights_numbers =
      "threads=1 m=2 n=3 k=4 repeat_m=7 repeat_n=8 vector_a=9 vector_b=11 "
      "vector_out=15 "
      "k1_a=6 lds_write_a=10 lds_write_b=12 ";
  const std::tuple<CkFamily, std::string, std::string> cases[] = {
      {kForwardXdl, "FwdMultipleABD_Xdl_CShuffle_WmmaPorted" + forward + "15>",
       forward_numbers + "merged_groups=15"},
      {kForwardXdlV3,
       "FwdMultipleABD_Xdl_CShuffle_V3_WmmaPorted" + forward + pipeline + "16>",
       forward_numbers + "pipeline_version=16"},
      {kForwardXdlV3MergedGroups,
       "FwdMultipleABD_Xdl_CShuffle_V3_WmmaPorted_MergedGroups" + forward +
           pipeline + "16, 17>",
       forward_numbers + "pipeline_version=16 merged_groups=17"},
      {kForwardWmmaV3,
       "FwdMultipleABD_Wmma_CShuffle_V3" + forward + pipeline + "16, 17>",
       forward_numbers + "pipeline_version=16 merged_groups=17"},
      {kForwardWmma,
       "FwdMultipleD_Wmma_CShuffle<1, 2, 3, 4, Default, 6, 7, 8, 9, 10> "
       "AEnableLds: 11, "
       "BEnableLds: 12, ABlockTransferSrcScalarPerVector: 13, "
       "BBlockTransferSrcScalarPerVector: 14",
       "threads=1 m=2 n=3 k=4 instruction_m=7 instruction_n=8 repeat_m=9 "
       "repeat_n=10 "
       "vector_a=13 vector_b=14 k1_a=6 a_in_lds=11 b_in_lds=12"},
      {kForwardWmmaV3LargeTensor,
       "FwdMultipleD_Wmma_CShuffle_V3_Large_Tensor<1, 2, 3, Default, 5, 6, 7, "
       "8, 9, 10, 11, 12, 13>",
       "threads=1 m=2 n=3 instruction_m=5 instruction_n=6 repeat_m=7 "
       "repeat_n=8 vector_a=9 "
       "vector_b=10 vector_out=11 shuffle_m=12 shuffle_n=13"},
      {kBackwardDataWmma,
       "BwdDataMultipleD_Wmma_CShuffle<1, 2, 3, 4, Default, 6, 7, 8>",
       "threads=1 m=2 n=3 k=4 vector_a=7 vector_b=8 k1_a=6"},
      {kBackwardDataWmmaV3,
       "BwdDataMultipleD_Wmma_CShuffleV3<1, 2, 3, 4, 5, 6, Default, 8, 9, 10, "
       "11, 12, 13, 14, 15>",
       "threads=1 m=2 n=3 k=4 instruction_m=8 instruction_n=9 repeat_m=10 "
       "repeat_n=11 "
       "vector_a=12 vector_b=13 k1_a=5 k1_b=6 shuffle_m=14 shuffle_n=15"},
      {kBackwardWeightsWmmaV3,
       "BwdWeight_Wmma_CShuffleV3" + weights + "16, 17>",
       weights_numbers +
           "transpose_in=16 transpose_out=17 shuffle_m=13 shuffle_n=14"},
      {kBackwardWeightsTwoStageWmmaV3,
       "BwdWeightTwoStage_Wmma_CShuffleV3" + weights + pipeline + "17, 18>",
       weights_numbers +
           "shuffle_m=13 shuffle_n=14 pipeline_version=17 merged_groups=18"},
      {kBackwardWeightsExplicit,
       "BwdWeight_Explicit_Xdl<DeviceBatchedGemmXdlUniversal<MNKPadding, CRR> "
       "BlkSize: 1, "
       "BlkTile: 2x3x4, WaveTile: 5x6, WaveMap: 7x8, VmemReadVec: 9x10, " +
           pipeline + "11, BlkGemmPipelinePrefetchStages: 12>",
       "threads=1 m=2 n=3 k=4 instruction_m=5 instruction_n=6 repeat_m=7 "
       "repeat_n=8 "
       "vector_a=9 vector_b=10 pipeline_version=11 prefetch_stages=12"},
  };
  for (const auto& [family, text, numbers] : cases) {
    const CkInstance instance =
        ParseCkEntry("DeviceGroupedConv" + text).value().instance;
    EXPECT_EQ(instance.family, family) << text;
    EXPECT_EQ(Numbers(instance), numbers) << text;
    EXPECT_EQ(instance.scheduler, instance.pipeline_version > 0
                                      ? CkScheduler::kInterwave
                                      : CkScheduler::kUnstated);
  }
}

auto Parse(std::string_view fields) {
  return ParseCkEntry(
      absl::StrCat("DeviceGroupedConvBwdDataMultipleD_Wmma_CShuffle", fields));
}

TEST(CkParserTest, ReadsTheSpecializationAndTheSplit) {
  EXPECT_EQ(Parse("<1, 2, 3, 4, OddC, 6, 7, 8>")->instance.specialization,
            CkSpecialization::kOddChannels);
  EXPECT_EQ(Parse("<1, 2, 3, 4, OddC, 6, 7, 8>")->split, 1);
  EXPECT_EQ(Parse("<1, 2, 3, 4, OddC, 6, 7, 8>+64")->split, 64);
  EXPECT_EQ(Parse("<1, 2, 3, 4, OddC, 6, 7, 8>+-1")->split, -1);
}

TEST(CkParserTest, TellsMalformedFromUnknown) {
  EXPECT_TRUE(Fails(Parse("<1, 2, 3, 4, OddC, 6, 7>"), "expected ', ' at '>'"));
  EXPECT_TRUE(Fails(Parse("<1, 2, 3, 4, OddC, 6, 7, 8, 9>"), "expected '>'"));
  EXPECT_TRUE(
      Fails(Parse("<1, x, 3, 4, OddC, 6, 7, 8>"), "expected the number m"));
  EXPECT_TRUE(Fails(Parse("<1, 2, 3, 4, Even, 6, 7, 8>"),
                    "'Even' is not a specialization"));
  EXPECT_TRUE(Fails(Parse("<1, 2, 3, 4, OddC, 6, 7, 8>+0"), "split-K is '0'"));
  EXPECT_TRUE(Fails(Parse("<1, 2, 3, 4, OddC, 6, 7, 8>>"), "+N or the end"));
  EXPECT_TRUE(Fails(Parse(""), "Family<...>"));
  EXPECT_TRUE(
      Fails(Parse("V9<1>"), "CShuffleV9", absl::StatusCode::kUnimplemented));
}

}  // namespace
}  // namespace kiln::tables
