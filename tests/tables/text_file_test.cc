#include "tables/text_file.h"

#include <fstream>
#include <ios>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/support/status.h"

namespace kiln::tables {
namespace {

using std::string_view_literals::operator""sv;
using test::Fails;

std::string Numbered(std::string_view bytes) {
  const std::vector<Line> lines = SplitLines(bytes).value();
  std::string text;
  for (const Line& line : lines) {
    absl::StrAppend(&text, line.number, ":", line.text, "|");
  }
  return text;
}

TEST(TextFileTest, ReadsEveryEncodingAndLineEndAlike) {
  for (const std::string_view bytes :
       {"a b\n\nc\n"sv, "a b\r\n\r\nc\r\n"sv, "a b\r\rc"sv, "a\302\240b\n\nc"sv,
        "\xef\xbb\xbf a b \t\n# note\nc"sv,
        "\xff\xfe"
        "a\0 \0b\0\n\0\n\0c\0"sv,
        "\xfe\xff\0a\0 \0b\0\n\0\n\0c"sv}) {
    EXPECT_EQ(Numbered(bytes), "1:a b|3:c|") << Quote(bytes);
  }
}

TEST(TextFileTest, JoinsContinuedLines) {
  EXPECT_EQ(Numbered("x\na\\\r\n  b\\\nc\nd\\"), "1:x|2:a b c|5:d|");
}

TEST(TextFileTest, SaysWhatABinaryFileIs) {
  EXPECT_TRUE(Fails(SplitLines("BZh91AY&SY"), "bzcat"));
  EXPECT_TRUE(Fails(SplitLines("SQLite format 3\0"sv), "SQLite"));
  EXPECT_TRUE(Fails(SplitLines("a\0b"sv), "null byte"));
}

TEST(TextFileTest, RefusesADatabasesLinePastTheLimit) {
  const std::string longest(1 << 20, 'a');
  EXPECT_TRUE(SplitLines("x\n" + longest).ok());
  EXPECT_TRUE(
      Fails(SplitLines("x\na" + longest), "line 2 is longer than 1 MiB"));
  EXPECT_TRUE(
      Fails(SplitLines("x\\\n" + longest), "line 1 is longer than 1 MiB"));
}

TEST(TextFileTest, RemovesWhatATerminalOrAWebPageHides) {
  EXPECT_EQ(Numbered("\x1b[1;31ma\x1b(B\x1b[m \xe2\x80\x8b"
                     "b\x1b[K\nc\x1b["),
            "1:a b|2:c|");
}

// A file is read 64 KiB at a time.
TEST(TextFileTest, AChunkMayEndInsideACharacterOrALineBreak) {
  const std::string path = testing::TempDir() + "chunks";
  const auto last_line = [&](const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    const Line line = ReadLines(path).value().back();
    return absl::StrCat(line.number, ":", line.text);
  };
  EXPECT_EQ(last_line(std::string(65535, 'a') + "\r\nb"), "2:b");

  // U+1F525 is the pair D83D DD25. A lone D83D follows it, and then U+00E9.
  std::string utf16 = "\xfe\xff";
  while (utf16.size() < 65534) utf16 += "\0 "sv;
  utf16 += "\xd8\x3d\xdd\x25\xd8\x3d\0\xe9"sv;
  EXPECT_EQ(last_line(utf16), "1:\U0001F525?\u00e9");
}

TEST(TextFileTest, QuoteKeepsCharactersWhole) {
  const std::string start(79, 'a');
  EXPECT_EQ(Quote("\u00e9\t"), "'\u00e9\\t'");
  EXPECT_EQ(Quote(start + "\u00e9"), "'" + start + "...'");
}

TEST(TextFileTest, NamesAFileThatCannotBeRead) {
  EXPECT_TRUE(Fails(ReadLines("absent.txt"), "absent.txt: No such file",
                    absl::StatusCode::kNotFound));
  EXPECT_TRUE(
      Fails(ReadLines("."), ".: Is a directory", absl::StatusCode::kNotFound));
}

}  // namespace
}  // namespace kiln::tables
