#include "tables/text_file.h"

#include <filesystem>
#include <fstream>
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

TEST(TextFileTest, RefusesALineOrAFilePastItsLimit) {
  const std::string longest(1 << 20, 'a');
  EXPECT_TRUE(SplitLines("x\n" + longest).ok());
  EXPECT_TRUE(
      Fails(SplitLines("x\na" + longest), "line 2 is longer than 1 MiB"));
  EXPECT_TRUE(
      Fails(SplitLines("x\\\n" + longest), "line 1 is longer than 1 MiB"));

  const std::string path = testing::TempDir() + "sparse";
  std::ofstream(path).close();
  std::filesystem::resize_file(path, (1 << 30) + 1);
  EXPECT_TRUE(Fails(ReadLines(path), "larger than 1 GiB"));
  std::filesystem::remove(path);
}

TEST(TextFileTest, NamesAFileThatCannotBeRead) {
  EXPECT_TRUE(Fails(ReadLines("absent.txt"), "absent.txt: No such file",
                    absl::StatusCode::kNotFound));
  EXPECT_TRUE(
      Fails(ReadLines("."), ".: Is a directory", absl::StatusCode::kNotFound));
}

}  // namespace
}  // namespace kiln::tables
