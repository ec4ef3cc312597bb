// The driver as a user meets it: arguments in, lines and an exit status out.

#include "bench/cli/driver.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "bench/cli/cpu_harness.h"
#include "bench/cli/describe_plan.h"
#include "bench/cli/driver_output.h"
#include "bench/problems/operation_command.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/verify.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/convolution.h"

namespace kiln::bench {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

struct Outcome {
  std::vector<std::string> lines() const {
    return absl::StrSplit(out, '\n', absl::SkipEmpty());
  }

  int status;
  std::string out;
  std::string log;
};

Outcome Drive(std::string_view command) {
  const std::vector<std::string> arguments =
      absl::StrSplit(command, ' ', absl::SkipEmpty());
  std::ostringstream out;
  std::ostringstream log;
  CpuHarness harness;
  const int status = RunDriver(harness, arguments, out, log);
  return {status, out.str(), log.str()};
}

std::string WriteFile(std::string_view content) {
  const std::string path = testing::TempDir() + "input";
  std::ofstream(path) << content;
  return path;
}

TEST(DriverTest, RunsMiopenDriversOtherCommands) {
  EXPECT_THAT(
      Drive("poolfp16 -M 0 --input 2x3x9x9,243x1x27x3 -y 3 -x 2 -p 1 -q 0 -v 2 "
            "-u 1 -m max -F 0 -t 1")
          .lines(),
      ElementsAre(
          StartsWith("MIOpenDriver poolfp16"), testing::_,
          MatchesRegex("GPU Kernel Time Forward Pooling Elapsed: [0-9.]+ ms"),
          testing::_, StartsWith("stats: Pool, 1692,"),
          "Forward Pooling Verifies on CPU and GPU",
          StartsWith("GPU Kernel Time Backward Pooling"), testing::_,
          testing::_, "Backward Pooling Verifies on CPU and GPU"));
  const std::pair<std::string_view, std::string_view> runs[] = {
      {"pool -W 1x2x5x6x7,NDHWC -Z 2 -m avg_in -z same -F 1",
       "Forward Pooling"},
      {"bnorm -n 4 -m 1 -s 1 -r 1 -L NHWC -i 3 -B 0.5", "Forward Batch Norm"},
      {"bnormfp16fp32 -n 4 -D 2 -I 0 --forw 2 -b 0 -r 1", "Forward Batch Norm"},
      {"bnormbfp16 -n 4 -m 1 --forw 0 -b 1 -s 1", "Backwards Prop Batch Norm"},
      {"softmax -n 4 -a 2 -m 0 -A 2", "Backward Softmax"},
      {"activfp16 -n 4 -m 12 -F 2 --gpubuffer_check 2", "Backward Activation"},
  };
  for (const auto& [command, check] : runs) {
    const Outcome outcome = Drive(command);
    EXPECT_EQ(outcome.status, 0) << command << outcome.log;
    EXPECT_THAT(outcome.out,
                HasSubstr(absl::StrCat(check, " Verifies on CPU and GPU")));
  }
  EXPECT_THAT(Drive("pool --help").out, HasSubstr("--pool_stride_{d,h,w}"));
}

reference::OperationSpec FirstPass(std::string_view command) {
  const std::vector<std::string> arguments = absl::StrSplit(command, ' ');
  return ParseOperationCommand(arguments).value().passes.at(0);
}

TEST(DriverTest, APoolingsPadModeSetsTheSizeOfYAndKeepsThePadding) {
  const std::string pool = "pool -W 1x3x32x31 -y 3 -x 2 -v 2 -u 1 -p 1 -z ";
  const reference::OperationSpec same = FirstPass(pool + "same");
  EXPECT_THAT(same.outputs.at("y").lengths, ElementsAre(1, 3, 16, 31));
  EXPECT_THAT(same.pooling.pad, ElementsAre(1, 0));
  EXPECT_THAT(FirstPass(pool + "valid").outputs.at("y").lengths,
              ElementsAre(1, 3, 15, 30));
}

TEST(DriverTest, ABatchNormsNameGivesTheTypeOfItsScale) {
  EXPECT_EQ(FirstPass("bnormfp16").inputs.at("scale").type, DataType::kFp32);
  EXPECT_EQ(FirstPass("bnormbfp16fp32").inputs.at("scale").type,
            DataType::kBf16);
}

TEST(DriverTest, NamesWhatIsWrongWithAnotherCommand) {
  const std::pair<std::string_view, std::string_view> faults[] = {
      {"pool -m min", "--mode is 'min'"},
      {"pool -W 3x4", "--input is '3x4'"},
      {"pool -W 1x1x4x4,CHWN", "one of NCHW, NHWC"},
      {"pool -y 0", "window is 0"},
      {"pool -M 1", "uint8, which cannot count 1024"},
      {"bnorm -n -1", "negative"},
      {"bnorm -f 3 -x 1 -y 1 -z 1", "--activ_mode is '3', but Kiln lacks"},
      {"bnorm -F 3", "--forw is '3'"},
      {"softmax -n 1000000000", "GiB of memory"},
      {"softmax -A x", "--alpha is 'x'"},
      {"activ -m 16", "--mode is 16"},
      {"activ -k 3", "no flag '-k'"},
      {"convint8 --in_zero_point 128", "x_zero_point is 128"},
      {"convint8 --out_type int4", "--out_type is 'int4'"},
  };
  for (const auto& [command, cause] : faults) {
    const Outcome outcome = Drive(command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.log, HasSubstr(cause));
  }
}

TEST(DriverTest, QuantizesInt8) {
  EXPECT_THAT(Drive("convint8 -n 2 -F 1 -b 1 --in_type uint8 --in_zero_point 9 "
                    "--out_type int8")
                  .out,
              HasSubstr("Verifies OK"));
  EXPECT_THAT(Drive("CBAInferint8 -n 2 -F 4 -m 14 --out_type fp16").out,
              HasSubstr("Verifies on CPU"));
}

TEST(DriverTest, FusesABiasAndAnActivation) {
  const Outcome fused = Drive("CBAInferfp16 -n 2 -J 4 -m 2 -A 0.5 -B=2 -t 1");
  EXPECT_EQ(fused.status, 0);
  EXPECT_THAT(
      fused.lines(),
      ElementsAre(testing::_, testing::_,
                  "Running fusion: Convolution+Bias+Activation",
                  MatchesRegex("GPU Fused Kernel Min Time Elapsed: [0-9.]+ ms"),
                  "Forward Activation Verifies on CPU and GPU"));
  EXPECT_THAT(Drive("CAInfer -n 2").out,
              HasSubstr("fusion: Convolution+Activation"));

  const Outcome biased = Drive("conv -n 2 -b 1 -O NHWC");
  EXPECT_EQ(biased.status, 0);
  EXPECT_THAT(biased.lines().back(),
              HasSubstr("Backward Convolution Bias Verifies OK"));
  EXPECT_THAT(
      Drive("replay " +
            WriteFile("MIOpenDriver CBAInfer -F 6 -n 1\nCBAInfer -F 0\n"))
          .out,
      HasSubstr("1 passed, 0 failed, 1 skipped"));
}

TEST(DriverTest, PrintsMiopenDriversLinesInItsOrder) {
  const Outcome outcome =
      Drive("conv -n 2 -c 4 -H 9 -W 8 --out_channels=6 -x 2 -u 2 -t 1");
  EXPECT_EQ(outcome.status, 0);
  const std::string header =
      "stats: name, n, c, ho, wo, y, x, k, flopCnt, bytesRead, bytesWritten, "
      "GFLOPs, GB/s, timeMs";
  const auto solution = [](const std::string& direction) {
    return "MIOpen " + direction +
           " Conv. Algorithm: 5, Solution: 1001/cpu_igemm";
  };
  const auto time = [](const std::string& direction) {
    return MatchesRegex("GPU Kernel Time " + direction +
                        R"( Conv\. Elapsed: [0-9]+\.[0-9]{6} ms \(average\))");
  };
  const auto stats = [](const std::string& name, const std::string& bytes) {
    return MatchesRegex("stats: " + name +
                        "-conv3x2u2, 2, 4, 4, 7, 3, 2, 6, 16128, " + bytes +
                        R"(, [0-9]+, [0-9]+, [0-9]+\.[0-9]{6})");
  };
  const auto verifies = [](const std::string& check) {
    return MatchesRegex(
        check + R"( Verifies OK on CPU reference \([0-9.e-]+ < [0-9.e-]+\))");
  };
  EXPECT_THAT(
      outcome.lines(),
      ElementsAre("MIOpenDriver conv -n 2 -c 4 -H 9 -W 8 --out_channels=6 -x 2 "
                  "-u 2 -t 1",
                  "PRNG seed: 12345678", solution("Forward"), time("Forward"),
                  header, stats("fwd", "2880, 1344"),
                  verifies("Forward Convolution"), solution("Backward Data"),
                  time("Backward Data"), header, stats("bwdd", "1920, 2304"),
                  solution("Backward Weights"), time("Backward Weights"),
                  header, stats("bwdw", "3648, 576"),
                  verifies("Backward Convolution Data"),
                  verifies("Backward Convolution Weights")));
}

TEST(DriverTest, FlagsGiveTheShapesThatMiopenDriversDo) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "y          fp32 100x32x30x30"},
      {"--in_d 9 -@ 2", "y          fp32 100x32x30x30,"},
      {"-_ 3 -! 9 -@ 2 -# 2 -$ 1 -^ 3", "y          fp32 100x32x4x30x30"},
      {"-_ 1 -x 5", "y          fp32 100x32x28,"},
      {"-m trans -c 4 -k 6 -g 2 -u 2 -Y 1", "w          fp32 4x3x3x3"},
      {"-m trans -u 2 -Y 1", "y          fp32 100x32x66x34"},
      {"-H 224 -u 2 -z same", "y          fp32 100x32x111x32"},
      {"-p 4 -z valid", "y          fp32 100x32x30x30"},
      {"-p 1 --pad_end_h 3", "y          fp32 100x32x34x30"},
      {"-p -1 -q 1 --crop_end_w 3", "y          fp32 100x32x28x29"},
      {"-I nhwc", "x          fp32 100x3x32x32, strides 3072,1,96,3"},
      {"-O CHWN", "strides 1,90000,3000,100"},
      {"-n 7 -n 8 -s 1 -M 0 -C dir -& 3 -G 1 -N 1 -r 2 -P 0 -Z 0",
       "fp32 8x3x32x32"},
      {"--target avx512 --config block_rows=7", "source     forced"},
  };
  for (const auto& [flags, line] : cases) {
    const Outcome outcome = Drive(absl::StrCat("explain conv -F 1 ", flags));
    EXPECT_EQ(outcome.status, 0) << outcome.log;
    EXPECT_THAT(outcome.out, HasSubstr(line)) << flags;
  }
}

TEST(DriverTest, EmptyTensorsRunAndAreExplained) {
  for (const char* command :
       {"conv -n 0 -t 1", "conv -n 2 -c 0 -b 1 -O NHWC", "conv -n 2 -H 0 -p 2",
        "explain conv -k 0", "explain conv -n 0 --target gfx942"}) {
    const Outcome outcome = Drive(command);
    EXPECT_EQ(outcome.status, 0) << command << outcome.out << outcome.log;
  }
}

TEST(DriverTest, BadArgumentsGiveOneLineAndStatusTwo) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"conv -c 4088 -k 4096 -g 16",
       "in_channels is 4088, which does not divide into 16 groups"},
      {"conv -u 0", "stride height is 0"},
      {"conv --crop_end_h -1", "--crop_end is -1"},
      {"conv -n 0 -b 1", "an empty dy has no bias gradient"},
      {"conv -n 4294967296 -c 4294967296", "sizes overflow"},
      {"conv -n 99999999999999999999", "64 bits"},
      {"conv -n 1000000 -c 1000 -H 1000 -W 1000", "GiB of memory"},
      {"conv -n 12x", "-n is '12x'"},
      {"conv -n", "-n needs a value"},
      {"conv -n4", "no flag '-n4'"},
      {"conv --in_x 4", "no flag '--in_x'"},
      {"conv stray", "found 'stray'"},
      {"gemm -n 1", "found 'gemm'"},
      {"conv -m deconv", "--mode is 'deconv'"},
      {"conv -F 8", "--forw is '8'"},
      {"conv -i 0", "--iter is '0'"},
      {"conv -~ 3", "--gpubuffer_check is '3'"},
      {"conv -I NDHWC", "--in_layout is 'NDHWC'"},
      {"conv -S Naive", "solver is 'Naive'"},
      {"conv --target gfx942", "the target is gfx942"},
      {"conv --config split=0", "split is 0"},
      {"conv -Z 1", "--tensor_vect is '1', but Kiln lacks"},
      {"convint8 -b 1", "int8 takes no bias"},
      {"CBAInfer", "--fusion_mode is 0, which fuses batch normalisation"},
      {"CBAInfer -F 4 -m 16", "--activMode is 16"},
      {"CBAInfer -F 4 -A 1x", "--alpha is '1x'"},
      {"conv -Z 1 -L 4", "--tensor_vect"},
      {"conv --wei_cast_type fp8", "--wei_cast_type"},
      {"convfp8", "convfp8 needs 8-bit floats"},
      {"convint8 -F 2", "int8 is forward only"},
      {"plan", "expected one FILE"},
      {"plan absent.txt", "absent.txt: No such file"},
      {"replay bench/speed.txt -S Naive", "solver is 'Naive'"},
      {"replay bench/speed.txt -m bogus", "--mode is 'bogus'"},
      {"plan bench/speed.txt --config foo=1",
       "cpu_igemm takes field=number for tile_rows"},
      {"explain", "expected conv"},
  };
  for (const auto& [command, cause] : cases) {
    const Outcome outcome = Drive(command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_EQ(outcome.out, "") << command;
    EXPECT_THAT(outcome.log, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.log, '\n'), 1) << outcome.log;
  }
}

TEST(DriverTest, HelpListsCommandsAndFlags) {
  const Outcome outcome = Drive("conv --help");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("replay FILE"),
                                 HasSubstr("-! -H -W --in_{d,h,w}")));
  EXPECT_EQ(Drive("").status, 2);
}

TEST(DriverTest, OtherTypesAndOptionsRun) {
  EXPECT_THAT(Drive("convint8 -n 1").out,
              AllOf(HasSubstr("Verifies OK"),
                    EndsWith("Int8 Backward Convolution is not supported\n")));
  EXPECT_THAT(Drive("convbfp16 -n 1 -F 1 -S 0 -t 1 -w 1 -V 0").out,
              AllOf(HasSubstr("Forward Conv solutions available: "),
                    HasSubstr("name: cpu_igemm"),
                    HasSubstr("Wall-clock Time Forward Conv."),
                    Not(HasSubstr("Verifies"))));
}

TEST(DriverTest, ExplainGivesARefusalsReason) {
  const Outcome outcome = Drive(
      "explain --target avx2 conv -F 1 --config block_rows=999,across_rows=0");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(
      outcome.out,
      HasSubstr("refused: block_rows is 999, above the bound 384 (a patch"));
}

TEST(DriverTest, SaysWhenItSampledAndWhereItFailed) {
  EXPECT_EQ(VerdictLines(Direction::kBackwardData, {"here", 2, 1, 0, 10, 99}),
            "Backward Convolution Data: compared a sample of 10 of 99 "
            "elements, edges included\n"
            "Backward Convolution Data: here\nBackward Convolution Data "
            "FAILED: 2 > 1\n");
}

TEST(DriverTest, ReadsAndDumpsTensorsAndExitsOneOnAWrongResult) {
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(testing::TempDir());
  // In fp32 this sum overflows on its way, and in the fp64 reference it does
  // not.
  const auto write = [](const char* path, const std::vector<float>& values) {
    std::ofstream(path).write(reinterpret_cast<const char*>(values.data()), 12);
  };
  write("x", {3e38F, 3e38F, -3e38F});
  write("w", {1, 1, 1});
  const std::string command =
      "conv -n 1 -c 3 -k 1 -H 1 -W 1 -y 1 -x 1 -F 1 -d x -e w -o 1";
  const Outcome outcome = Drive(command);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("Forward Convolution FAILED"));
  EXPECT_EQ(std::filesystem::file_size("dump_fwd_out_gpu.bin"), 4);
  EXPECT_THAT(Drive(command + " -c 4").log,
              HasSubstr("x has 12 bytes, but its tensor has 16"));
  std::filesystem::current_path(home);
}

TEST(DriverTest, PlanPrintsJsonAndGoesOnAfterABadLine) {
  const Outcome outcome =
      Drive("plan --target avx2 " +
            WriteFile("conv -g \"\x01\nconv -n 1 -F 3 --target avx512\n"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(
      outcome.lines(),
      ElementsAre(
          StartsWith(
              R"({"line": 1, "command": "conv -g \"\u0001", "error": "-g is)"),
          AllOf(
              HasSubstr(
                  R"("direction": "forward", "target": "avx2", "solver": "cpu_igemm", )"
                  R"("config": {"tile_rows": )"),
              HasSubstr(R"(}, "source": "model", "workspace": 0, )")),
          HasSubstr("backward data")));
  EXPECT_EQ(outcome.log, "0 tuned, 0 imported, 2 model, 0 forced, 1 failed\n");
}

TEST(DriverTest, FilesAsPeopleSaveThemPlanAsTheCleanOnesDo) {
  // All but the line's number and text.
  const auto planned = [](std::string_view content) {
    const Outcome outcome = Drive("plan " + WriteFile(content));
    EXPECT_EQ(outcome.status, 0) << content << outcome.out << outcome.log;
    return outcome.out.substr(
        std::min(outcome.out.find("\"direction"), outcome.out.size()));
  };
  const std::string command =
      "conv -n 2 -c 8 -H 9 -W 9 -k 8 -F 1 -I NHWC -f NHWC -O NHWC";
  const std::string key = "2x8x9x9x1x3x3x1x8x2x0x0x0x1x1x0x1x1x0x0x1x";
  std::string utf16 = "\xff\xfe";
  for (const char c : command + "\r\n") utf16 += {c, '\0'};
  const std::string expected = planned(command + "\n");
  for (const std::string& content :
       {command, command + " \t\r\n\r\n", "\xef\xbb\xbf" + command, utf16,
        "# Mine\n\n" + command + "  # first\n",
        absl::StrReplaceAll(command, {{"NHWC", "nhwc"}}),
        absl::StrReplaceAll(command, {{" -F", " \\\r\n  -F"}}),
        "[rank 0] 12:00:01 MIOpen(HIP): Command [LogCmdConvolution] "
        "./bin/MIOpenDriver " +
            command,
        key + "NHWCxFP32xF=A:1", key + "nhwcxFP32xFxTF32=A:1"}) {
    EXPECT_EQ(planned(content), expected) << content;
  }
}

TEST(DriverTest, PlansFilesAsUsersHaveThem) {
  const auto plan = [](std::string_view name, std::string_view target,
                       int status = 0) {
    const Outcome outcome = Drive(absl::StrCat("plan tests/data/users-files/",
                                               name, " --target=", target));
    EXPECT_EQ(outcome.status, status) << name << outcome.out << outcome.log;
    return outcome.lines();
  };
  const auto layer = HasSubstr("conv -n 8 -c 64 -H 56 -W 56 -k 64 -y 3");
  const auto key = HasSubstr("-n 1 -c 64 -H 40 -W 40 -k 96 -y 3 -x 3 -p 1");
  for (const std::string_view target : {"avx2", "gfx942", "gfx1030"}) {
    SCOPED_TRACE(target);
    EXPECT_THAT(plan("build_prefixes.log", target),
                ElementsAre(layer, layer, layer));
    EXPECT_THAT(plan("immediate_mode.log", target), SizeIs(4));
    EXPECT_THAT(plan("grouped_transposed.log", target),
                ElementsAre(AllOf(HasSubstr("-k 32 -y 1"), HasSubstr("note")),
                            AllOf(HasSubstr("-k 64 -y 3"), HasSubstr("note"))));
    const auto listed = HasSubstr(R"("conv -n 1 -c 8 -k 8")");
    EXPECT_THAT(plan("quoted.txt", target),
                ElementsAre(HasSubstr(R"(--out_channels 8 --forw 1")"), listed,
                            listed, listed));
    EXPECT_THAT(plan("same_padding.fdb.txt", target),
                ElementsAre(HasSubstr("--pad_end_h 1 --pad_end_w 1")));
    EXPECT_THAT(plan("gfx906_56.cd.pdb.txt", target), ElementsAre(key));
    EXPECT_THAT(plan("gfx942130.HIP.3_5_2_example.ufdb.txt", target),
                ElementsAre(key));
    EXPECT_THAT(plan("gfx1030_36.db.txt", target, 1),
                ElementsAre(key, HasSubstr("is -5; it must be at least 1")));
  }
  EXPECT_THAT(
      plan("immediate_mode.log", "gfx942"),
      ElementsAre(HasSubstr("gpu_direct"), HasSubstr("-S 88 is ignored"),
                  HasSubstr("gpu_igemm"), HasSubstr("gpu_igemm")));
  EXPECT_THAT(Drive("replay tests/data/users-files/grouped_transposed.log").out,
              AllOf(HasSubstr(".log:2: note: MIOpen logs -k for one group"),
                    HasSubstr("[2/2] conv -n 1 -c 64 -H 7 -W 7 -k 64"),
                    EndsWith("\n2 passed, 0 failed, 0 skipped\n")));
}

TEST(DriverTest, NoLoggedSolverNumberFailsItsLine) {
  std::string log;
  for (int number = 0; number < 256; ++number) {
    absl::StrAppend(&log,
                    "MIOpen(HIP): Command [LogCmdConvolution] MIOpenDriver "
                    "convint8 -n 1 -c 4 -H 8 -W 8 -k 4 -F 1 -t 1 -S ",
                    number, "\n");
  }
  for (const std::string_view target : {"portable", "gfx942", "gfx1100"}) {
    const Outcome outcome =
        Drive(absl::StrCat("plan ", WriteFile(log), " --target=", target));
    EXPECT_EQ(outcome.status, 0) << outcome.log;
    EXPECT_THAT(outcome.lines(), SizeIs(256));
  }
}

TEST(DriverTest, PlanKeepsUtf8AndWritesNothingElse) {
  EXPECT_THAT(
      Drive("plan " + WriteFile("conv -n \u516b\nconv -n \xe9\n"
                                "conv -n 1 -F 1 -S \U0001F525\n"))
          .lines(),
      ElementsAre(HasSubstr("\"conv -n \u516b\", \"error\": \"-n is '\u516b'"),
                  HasSubstr(R"("conv -n \ufffd", "error": "-n is '\ufffd')"),
                  HasSubstr("solver is '\U0001F525'")));
  // A cut character, a surrogate, and a character with more bytes than it
  // needs.
  EXPECT_EQ(JsonString("\xe5\x85"), R"("\ufffd\ufffd")");
  EXPECT_EQ(JsonString("\xed\xa0\x80"), R"("\ufffd\ufffd\ufffd")");
  EXPECT_EQ(JsonString("\xc0\x80"), R"("\ufffd\ufffd")");
}

TEST(DriverTest, PlansEveryShippedProblem) {
  for (const auto& [path, plans] : {std::pair("tables/gfx115128.db.txt", 4381),
                                    {"bench/speed.txt", 64},
                                    {"tests/data/known-faults.txt", 24},
                                    {"tests/data/reports.txt", 35}}) {
    for (const char* target : {"cpu", "portable", "avx512"}) {
      const Outcome outcome =
          Drive(absl::StrCat("plan ", path, " --target=", target));
      EXPECT_EQ(outcome.status, 0) << path;
      EXPECT_EQ(outcome.lines().size(), plans) << path;
    }
  }
}

TEST(DriverTest, ReplayOverridesEachLineAlwaysVerifiesAndCounts) {
  const Outcome outcome =
      Drive("replay -n 1 -V 0 --gpubuffer_check=2 " +
            WriteFile("conv -n 99999999 -F 1 -V 0\nconv -u 0\nconvfp8\nconv -H "
                      "9999999 -W 9999999\nconvfp16 -F 4\n"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("Forward Convolution Verifies OK"),
                    HasSubstr("input:2: FAILED: stride height is 0"),
                    HasSubstr("input:4: skipped: the problem needs"),
                    EndsWith("\n2 passed, 1 failed, 2 skipped\n")));
}

}  // namespace
}  // namespace kiln::bench
