#include "bench/problems/problem_file.h"

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flop_count.h"
#include "bench/problems/problem_finder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"
#include "tables/key_parser.h"
#include "tables/text_file.h"
#include "tables/text_source.h"
#include "tests/support/status.h"

namespace kiln::bench {
namespace {

using std::string_view_literals::operator""sv;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::string_view kTag =
    "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver ";
constexpr std::string_view kCommand =
    "convfp16 -n 8 -c 64 -H 56 -W 56 -k 32 -y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 "
    "-j 1 -m conv -g 16 -F 1 -t 1";

// LOGGED in `text` stands for kCommand as MIOpen logs it.
ProblemReader ReaderOf(std::string_view text) {
  return {"file", tables::TextSource(absl::StrReplaceAll(
                      text, {{"LOGGED", absl::StrCat(kTag, kCommand)}}))};
}

// Each problem's text or error, and then the file's error if it has one.
std::vector<std::string> Read(std::string_view text) {
  ProblemReader reader = ReaderOf(text);
  std::vector<std::string> found;
  while (const std::optional<FileProblem> problem = reader.Next()) {
    found.push_back(
        problem->text.ok()
            ? *problem->text
            : absl::StrCat("error: ", problem->text.status().message()));
  }
  if (!reader.status().ok()) found.emplace_back(reader.status().message());
  return found;
}

Command FirstCommand(std::string_view text,
                     const std::vector<std::string>& overrides = {}) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): `value` checks.
  return ReaderOf(text).Next().value().Parse(overrides).value();
}

std::string NotesOn(std::string_view text) {
  ProblemReader reader = ReaderOf(text);
  while (reader.Next().has_value()) continue;
  return reader.Notes();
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
           "make conv -j 8\n"
           "-- conv not found\n"
           "MIOpen(HIP): MIOpenDriver Info2 [Find] conv\n"
           "MIOpen(HIP): Command [Pooling] ./bin/MIOpenDriver pool -n 1\n"
           "conv layers: 53\n"
           "77 LOGGED\n"),
      ElementsAre(kCommand));
}

TEST(ProblemFileTest, FindsALoggedCommandWhateverSurroundsIt) {
  for (const std::string_view text :
       {"#12 3.456 LOGGED\n"sv, "Step #3: LOGGED\n"sv, "##[debug]LOGGED\n"sv,
        "Step #0 - \"it's a test\": LOGGED\r\n"sv, "job # 7 | LOGGED\n"sv,
        " 45%|####  | 9/20\rLOGGED\n"sv, "no line breakLOGGED\n"sv,
        "C:\\work\\\nLOGGED\n"sv, "\x1b[1;31mLOGGED\x1b(B\x1b[m\n"sv,
        "#033[31m\nLOGGED#033[0m\n"sv, "a\0b\n\0\0LOGGED\0\n\0"sv,
        "\xff\xc0 LOGGED took 5 ms\n"sv, "7,LOGGED,0.5\n"sv, "LOGGED"sv,
        R"({"log":"LOGGED\n","stream":"stderr"})"sv}) {
    EXPECT_THAT(Read(text), ElementsAre(kCommand)) << tables::Quote(text);
  }
  EXPECT_THAT(Read("LOGGEDLOGGED #3 LOGGED\n"),
              ElementsAre(kCommand, kCommand, kCommand));
}

TEST(ProblemFileTest, FindsCommandsAnywhereInAVeryLongLine) {
  constexpr size_t kPart = tables::LineReader::kMaxLineBytes;
  // At the end of a part, and at the places where the finder cuts the parts.
  for (const size_t distance : {1, 30, 100, 16400, 16450, 24600, 24650}) {
    const std::string noise(kPart - distance, '.');
    EXPECT_THAT(Read(absl::StrCat(noise, "LOGGED ", noise, "\nconv -n 1\n")),
                ElementsAre(kCommand, "conv -n 1"))
        << distance;
  }
}

TEST(ProblemFileTest, ALogCutAnywhereGivesTheRightProblemOrAnError) {
  const std::string line = absl::StrCat(kTag, kCommand);
  for (size_t size = line.find(" ["); size <= line.find(" -t 1"); ++size) {
    const std::string cut = line.substr(0, size);
    EXPECT_THAT(Read("LOGGED\n" + cut),
                ElementsAre(kCommand, HasSubstr("is cut off")))
        << cut;
  }
  // Another process's line may cut it too.
  const std::string half = line.substr(0, line.find("6 -W"));
  for (const std::string& text : {half + "\nLOGGED\n", half + "LOGGED\n"}) {
    EXPECT_THAT(Read(text),
                ElementsAre(HasSubstr("cut off after '-c 64 -H 5'"), kCommand));
  }
  EXPECT_THAT(Read("LOGGED\nMIOpenDriver conv -n 8 -c 6"),
              ElementsAre(kCommand, HasSubstr("ends with no line break")));
  EXPECT_THAT(Read("MIOpenDriver conv -n 8 -c 6"),
              ElementsAre("conv -n 8 -c 6"));
}

TEST(ProblemFileTest, KnowsWhereTheLoggersOtherFormsEnd) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"LogCmdFusion",
       "CBAInfer -F 4 -n 1 -c 8 -H 9 -W 9 -k 8 -y 3 -x 3 -p 0 -q 0 -u 1 -v 1 "
       "-l 1 -j 1 -g 1"},
      {"LogCmdFindConvolution",
       "conv -n 1 -c 8 --in_d 4 -H 9 -W 9 -k 8 --fil_d 1 -y 3 -x 3 --pad_d 0 "
       "-p 0 -q 0 --conv_stride_d 1 -u 1 -v 1 --dilation_d 1 -l 1 -j 1 "
       "--spatial_dim 3 --in_layout NDHWC -m conv -g 1 -F 2 -t 1"},
  };
  for (const auto& [tag, command] : cases) {
    const std::string line = absl::StrCat("MIOpen(HIP): Command [", tag,
                                          "] MIOpenDriver.exe ", command);
    EXPECT_THAT(Read(line + "\n"), ElementsAre(command));
    EXPECT_THAT(Read(line.substr(0, line.find(" -g")) + "\n"),
                ElementsAre(HasSubstr("is cut off")));
  }
}

TEST(ProblemFileTest, LosesNoCommandWithoutAMessage) {
  EXPECT_THAT(Read("#4 MIOpenDriver convfp64 -n 1\nLOGGED\nconvf16 -n 1\n"
                   "MIOpenDriver conv n 1\n"),
              ElementsAre(HasSubstr("'convfp64' is not a convolution command"),
                          kCommand, HasSubstr("'convf16' is not"), "conv n 1"));
  EXPECT_THAT(Read("conv -n 1 # in C:\\\nconv -n 2; conv -y 1 && conv -n 3\n"),
              ElementsAre("conv -n 1", "conv -n 2", "conv -y 1", "conv -n 3"));
  EXPECT_THAT(Read("#12 3.4 conv -F 1\n"), ElementsAre("conv -F 1"));
  EXPECT_EQ(NotesOn("MIOpenDriver pool -n 1\n# LOGGED\nLOGGED\n"
                    "MIOpenDriver bnorm -n 1\n"),
            "note: file: logged commands in comments, passed over: 1, the "
            "first on line 2\n"
            "note: file: commands of operations other than convolution: 2, the "
            "first on line 1\n");
  EXPECT_THAT(NotesOn("# conv -n 1\nLOGGED\n"), IsEmpty());
}

TEST(ProblemFileTest, ReadsQuotedCommandsAndLists) {
  for (const std::string_view text : {
           R"("./bin/MIOpenDriver conv -n 8 -# 2")",
           R"('conv -n 8 -# 2',)",
           "```sh\n`conv -n 8 -# 2`\n```",
           R"(sh -c "MIOpenDriver conv -n 8 '-#' 2 > out")",
           R"(it's MIOpenDriver conv -n 8 '-#' 2 2>&1 | tee out)",
           R"({"command": "MIOpenDriver conv -n 8 -# 2", "ms": 0.4})",
           R"(list.txt:conv -n 8 -# 2)",
           R"(['/opt/rocm/bin/MIOpenDriver', 'conv', '-n', '8', '-#', '2'])",
           R"(["conv","-n",8,"-#",2])",
           R"(run(("MIOpenDriver", "conv", "-n 8", "-# 2"), check=True))",
           R"("[\"MIOpenDriver\", \"conv\", \"-n\", \"8\", \"-#\", \"2\"]")",
           "[\n \"MIOpenDriver\",\n \"conv\",\n \"-n\",\n 8,\n \"-#\",\n 2\n]",
       }) {
    EXPECT_THAT(Read(text), ElementsAre("conv -n 8 -# 2")) << text;
  }
  EXPECT_THAT(Read(R"(["conv -n 1", "conv -y 2"])"),
              ElementsAre("conv -n 1", "conv -y 2"));
  EXPECT_THAT(Read("['conv', '--config', 'a=1,b=2']"),
              ElementsAre("conv --config a=1,b=2"));
  EXPECT_THAT(Read("['conv', '-n', '1',\n\"conv -n 1\n"),
              ElementsAre(HasSubstr("no closing bracket")));
  EXPECT_THAT(Read("\"conv -n 1\n'MIOpenDriver conv -n 1"),
              ElementsAre(HasSubstr("no closing quote"),
                          HasSubstr("no closing quote")));
}

TEST(ProblemFileTest, CorrectsTheLoggersCountOfATransposedLayersChannels) {
  const std::string transposed =
      absl::StrReplaceAll(kCommand, {{"-m conv", "-m trans"}});
  const std::string logged = absl::StrCat(kTag, transposed, "\n");
  const Command corrected = FirstCommand(logged);
  EXPECT_EQ(corrected.convolutions.at(0).out_channels, 32 * 16);
  EXPECT_THAT(corrected.note, HasSubstr("-k 32 with -g 16 means -k 512"));
  EXPECT_THAT(NotesOn(logged), HasSubstr("was corrected: 1"));

  // Without the logger's tag, someone may have corrected it already.
  const Command copied = FirstCommand(transposed);
  EXPECT_EQ(copied.convolutions.at(0).out_channels, 32);
  EXPECT_THAT(copied.note, StartsWith("-k is read as written"));

  for (const std::string& text :
       {std::string("LOGGED"), std::string("conv -c 16 -k 32 -g 16 -m trans"),
        absl::StrReplaceAll(logged, {{"-g 16", "-g 1"}})}) {
    const Command command = FirstCommand(text);
    EXPECT_EQ(command.convolutions.at(0).out_channels, 32) << text;
    EXPECT_EQ(command.note, "") << text;
  }
}

TEST(ProblemFileTest, KeepsALoggedSolverOnlyWhereItServes) {
  const auto solver = [](std::string_view text,
                         const std::vector<std::string>& overrides) {
    return FirstCommand(text, overrides).settings.policy.solver;
  };
  EXPECT_EQ(solver("LOGGED -S 85", {"--target=gfx942"}), "85");
  EXPECT_EQ(solver("LOGGED -S 85", {"--target=avx2"}), "");
  EXPECT_EQ(solver("LOGGED -S 999", {"--target=gfx942"}), "");
  EXPECT_EQ(solver("LOGGED -S 53", {"--target=gfx942", "--winograd=none"}), "");
  EXPECT_EQ(solver(absl::StrCat(kCommand, " -M 0 -S 85"), {}), "");
  EXPECT_THAT(FirstCommand("LOGGED -S 85").note, HasSubstr("-S 85 is ignored"));
  // These are the user's own choices.
  EXPECT_EQ(solver("LOGGED -S 85", {"-S", "86"}), "86");
  EXPECT_EQ(solver("LOGGED -S Naive", {}), "Naive");
  EXPECT_EQ(solver("conv -n 1 -S 85", {}), "85");
}

TEST(ProblemFileTest, GivesAProblemBeforeAPipeHasEnded) {
  int ends[2] = {};
  ASSERT_EQ(pipe(ends), 0);
  const std::string line = absl::StrCat(kTag, kCommand, "\n");
  ASSERT_EQ(write(ends[1], line.data(), line.size()), line.size());
  ProblemReader reader =
      ProblemReader::Open(absl::StrCat("/dev/fd/", ends[0])).value();
  EXPECT_EQ(reader.CountAhead(), std::nullopt);
  EXPECT_TRUE(reader.Next().has_value());
  close(ends[1]);
  EXPECT_FALSE(reader.Next().has_value());
  close(ends[0]);
}

TEST(ProblemFileTest, HoldsBackOnlySoManyProblemsBehindAStray) {
  ProblemFinder finder;
  finder.Add({1, "a title"});
  int taken = 0;
  const std::string line = "conv -n 1 # " + std::string(4000, '.');
  for (int number = 2; number <= 3001; ++number) {
    finder.Add({number, line});
    while (finder.Take().has_value()) ++taken;
  }
  EXPECT_GT(taken, 0);
  finder.Finish();
  while (finder.Take().has_value()) ++taken;
  EXPECT_EQ(taken, 3001);
}

TEST(ProblemFileTest, ListsTenThousandStraysAndCountsTheRest) {
  std::string text;
  for (int i = 0; i < 10005; ++i) text += "stray\n";
  const std::vector<std::string> found = Read(text);
  EXPECT_EQ(found.size(), 10001);
  EXPECT_THAT(found.back(), HasSubstr("from this line on, 5 more"));
}

TEST(ProblemFileTest, AFileWithNoProblemGivesOneError) {
  EXPECT_THAT(Read("# nothing\n"),
              ElementsAre("file: there is no convolution in this file"));
  EXPECT_THAT(Read("\177ELF\0\0\nmore\n"sv),
              ElementsAre(StartsWith("file: this is not text")));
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
                   "1-10-10-3x3-1-6-6-1-0x0-2x2-1x1-0-NCHW-FP32-F=A:1\n"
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
                          HasSubstr("a side of 6, but x's side of 10 gives 4"),
                          HasSubstr("stride is 0"),
                          HasSubstr("Kiln lacks the cast 'ciFP8'"),
                          HasSubstr("17 or 19 fields")));
}

TEST(ProblemFileTest, InfersSamePaddingFromAKeysOutput) {
  const std::pair<std::string_view, Dims> cases[] = {
      {"1-10-11-3x3-1-5-6-1-0x0-2x2-1x1-0-NCHW-FP32-F", {1, 2}},
      {"1-5-5-3x3-1-10-11-1-0x0-2x2-1x1-0-NCHW-FP32-B", {1, 0}},
      {"1-10-10-4x4-1-10-10-1-1x2-1x1-1x1-0-NCHW-FP32-W", {2, 1}},
      {"1-8-4-4-3x1x1-1-4-4-4-1-0x0x0-2x1x1-2x1x1-0-NCDHW-FP32-F", {3, 0, 0}},
  };
  for (const auto& [key, pad_end] : cases) {
    EXPECT_EQ(FirstCommand(key).convolutions.at(0).pad_end, pad_end) << key;
  }
  // This much padding at the beginning gives a sixth window.
  EXPECT_THAT(
      Read("1-10-10-1x1-1-5-5-1-1x1-2x2-1x1-0-NCHW-FP32-F"),
      ElementsAre(HasSubstr("a side of 5, but x's side of 10 gives 6")));
}

TEST(ProblemFileTest, AnOldPerfDbsKeyEqualsTheNewOne) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"64-14-7-3x1-32-28-7-5-1x0-2x1-1x1-0-NCHW-FP16-W_g4",
       "2x64x14x7x1x3x1x1x32x5x1x0x0x2x1x0x1x1x0x0x4xNCHWxFP16xW"},
      {"8-4-6-9-2x1x3-16-2-6-7-1-0x0x0-2x1x1-1x1x1-0-NCDHW-FP32-F",
       "3x8x6x9x4x1x3x2x16x1x0x0x0x1x1x2x1x1x1x0x1xNCDHWxFP32xF"},
  };
  for (const auto& [dashed, key] : cases) {
    EXPECT_EQ(tables::FormatPerfDbKey(tables::ParsePerfDbKey(dashed).value()),
              key);
  }
}

TEST(ProblemFileTest, TellsAnImpossibleKeyFromAMalformedOne) {
  const auto status = [](std::string_view key) {
    return tables::ParsePerfDbKey(key).status();
  };
  for (const std::string_view key :
       {"2x32x-5x-5x1x7x7x1x16x2x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xB",
        "32--5--5-7x7-16-1-1-2-0x0-1x1-1x1-0-NCHW-FP32-B",
        "16-1-1-7x7-32--5--5-2-0x0-1x1-1x1-0-NCHW-FP32-F"}) {
    EXPECT_TRUE(test::Fails(status(key), "is -5; it must be at least 1",
                            absl::StatusCode::kOutOfRange));
  }
  EXPECT_TRUE(test::Fails(
      status("2x32x-5x-5x1x7x7x1x16x2x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xQ"),
      "direction 'Q'"));
}

TEST(ProblemFileTest, AFlagWithNoValueDoesNotTakeAnOverride) {
  const std::vector<std::string> overrides = {"-i=1"};
  const FileProblem problem = {.text = "conv -C"};
  EXPECT_EQ(problem.Parse(overrides).status().message(), "-C needs a value");
}

TEST(FlopCountTest, ATransposedLayerHasTheWorkOfTheOneThatItMirrors) {
  for (const std::string_view text :
       {"conv -n 2 -c 6 -k 4 -g 2 -H 11 -W 11 -u 2 -v 2",
        "conv -n 2 -c 4 -k 6 -g 2 -H 5 -W 5 -u 2 -v 2 -m trans"}) {
    const Convolution layer = FirstCommand(text).convolutions.at(0);
    EXPECT_EQ(UsefulFlops(layer, Problem::Create(layer).value()),
              2 * 2 * (4 * 3 * 3 * 3) * (5 * 5));
  }
}

}  // namespace
}  // namespace kiln::bench
