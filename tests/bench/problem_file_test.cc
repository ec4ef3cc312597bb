#include "bench/problems/problem_file.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> Read(std::string_view text) {
  std::vector<std::string> found;
  for (const FileProblem& problem :
       FindProblems(tables::SplitLines(text).value())) {
    found.push_back(
        problem.text.ok()
            ? *problem.text
            : absl::StrCat("error: ", problem.text.status().message()));
  }
  return found;
}

TEST(ProblemFileTest, FindsCommandsAfterAnyDriversName) {
  EXPECT_THAT(Read("conv -n 1  # note\n"
                   "$ ./bin/MIOpenDriver.exe\tconvfp16 '-#' 2 -m conv\n"
                   "./bazelw run //bench:driver -- convint8 \\\n -n 3\n"
                   "MIOpenDriver pool -m conv\n"),
              ElementsAre("conv -n 1", "convfp16 -# 2 -m conv", "convint8 -n 3",
                          HasSubstr("error: expected a convolution command")));
}

TEST(ProblemFileTest, PassesOverTheRestOfALog) {
  EXPECT_THAT(
      Read("2026-01-02 epoch 1\n"
           "MIOpen(HIP): MIOpenDriver Info2 [Find] conv\n"
           "MIOpen(HIP): Command [Pooling] ./bin/MIOpenDriver pool -n 1\n"
           "77 MIOpen(HIP) 1.5: Command [LogCmdConvolution] ./bin/MIOpenDriver "
           "conv -n 5\n"),
      ElementsAre("conv -n 5"));
}

TEST(ProblemFileTest, RecoversXFromABackwardPerfDbKey) {
  EXPECT_THAT(
      Read(
          "2x64x112x112x1x7x7x1x3x43x3x3x0x2x2x0x1x1x0x0x1xNCHWxFP16xB=A:1, 2"),
      ElementsAre("convfp16 -n 43 -c 3 -H 224 -W 224 -k 64 -y 7 -x 7 -p 3 -q 3 "
                  "-u 2 -v 2 "
                  "-l 1 -j 1 -g 1 -F 2"));
}

TEST(ProblemFileTest, ReadsFindDbKeys) {
  EXPECT_THAT(Read("64-14-7-3x1-32-28-7-5-1x0-2x1-1x1-0-NHWC-NCHW-CHWN-BF16-W_"
                   "g4=A:0.1,0,B\n"
                   "8-4-6-9-2x1x3-16-2-6-7-1-0x0x0-2x1x1-1x1x1-0-NCDHW-FP32-F_"
                   "cxTF32=A:1\n"
                   "1-10-10-3x3-1-5-5-1-0x0-2x2-1x1-0-NCHW-FP32-F=A:1\n"
                   "1-10-10-3x3-1-4-4-1-0x0-0x2-1x1-0-NCHW-FP32-F=A:1\n"
                   "1-10-10-3x3-1-4-4-1-0x0-2x2-1x1-0-NCHW-FP16-F_ciFP8=A:1\n"
                   "1-10-10=A:1\n"),
              ElementsAre("convbfp16 -n 5 -c 32 -H 28 -W 7 -k 64 -y 3 -x 1 -p "
                          "1 -q 0 -u 2 -v 1 -l 1 -j 1 "
                          "-g 4 -F 4 --in_layout CHWN --out_layout NHWC",
                          "conv -n 1 -c 8 -H 6 -W 9 -k 16 -y 1 -x 3 -p 0 -q 0 "
                          "-u 1 -v 1 -l 1 -j 1 -g 1 -F 1 "
                          "--spatial_dim 3 --in_d 4 --fil_d 2 --pad_d 0 "
                          "--conv_stride_d 2 --dilation_d 1",
                          HasSubstr("a side of 5, but x's side of 10 gives 4"),
                          HasSubstr("stride is 0"),
                          HasSubstr("Kiln lacks the cast 'ciFP8'"),
                          HasSubstr("17 or 19 fields")));
}

TEST(ProblemFileTest, AFlagWithNoValueDoesNotTakeAnOverride) {
  const std::vector<std::string> overrides = {"-i=1"};
  EXPECT_EQ(FindProblems(tables::SplitLines("conv -C").value())[0]
                .Parse(overrides)
                .status()
                .message(),
            "-C needs a value");
}

}  // namespace
}  // namespace kiln::bench
