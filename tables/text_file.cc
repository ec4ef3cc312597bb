#include "tables/text_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace kiln::tables {
namespace {

// MIOpen's largest find-db is about 50 MB.
constexpr size_t kMaxFileBytes = size_t{1} << 30;
// A record has a few hundred bytes, but a log's other lines may hold a whole
// compiler command.
constexpr size_t kMaxLineBytes = size_t{1} << 20;

// All of the formats are ASCII outside comments, so other characters need only
// stay unreadable.
std::string NarrowUtf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const char low = bytes[big_endian ? i + 1 : i];
    const char high = bytes[big_endian ? i : i + 1];
    text.push_back(high == 0 ? low : '?');
  }
  return text;
}

absl::StatusOr<std::string> Decode(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3>
      kBinaryFormats = {{
          {"BZh", "bzip2 data; unpack it with bzcat"},
          {"\x1f\x8b", "gzip data; unpack it with zcat"},
          {"SQLite format 3", "a SQLite database; Kiln reads the text form"},
      }};
  for (const auto& [magic, advice] : kBinaryFormats) {
    if (bytes.starts_with(magic)) {
      return absl::InvalidArgumentError(absl::StrCat("this is ", advice));
    }
  }
  const bool big_endian = bytes.starts_with("\xfe\xff");
  std::string text = big_endian || bytes.starts_with("\xff\xfe")
                         ? NarrowUtf16(bytes.substr(2), big_endian)
                         : std::string(bytes);
  if (text.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("this is not text: it holds a null byte");
  }
  // Commands copied from a web page often have no-break spaces.
  return absl::StrReplaceAll(text, {{"\xc2\xa0", " "}});
}

// Removes the first line and its end from `text`, and returns the line.
std::string_view TakeLine(std::string_view& text) {
  const auto length = static_cast<size_t>(
      std::ranges::find_if(text,
                           [](char c) { return c == '\n' || c == '\r'; }) -
      text.begin());
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  absl::ConsumePrefix(&text, "\r");
  absl::ConsumePrefix(&text, "\n");
  return line;
}

absl::StatusOr<std::string> ReadAll(std::FILE* file) {
  absl::Status too_large =
      absl::InvalidArgumentError("the file is larger than 1 GiB");
  // A pipe has no size, and so is refused only when it has given that much.
  if (struct stat about = {}; fstat(fileno(file), &about) == 0 &&
                              std::cmp_greater(about.st_size, kMaxFileBytes)) {
    return too_large;
  }
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (std::feof(file) == 0) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
    if (std::ferror(file) != 0) {
      return absl::NotFoundError(std::strerror(errno));
    }
    if (bytes.size() > kMaxFileBytes) return too_large;
  }
  return bytes;
}

}  // namespace

absl::StatusOr<std::vector<Line>> SplitLines(std::string_view bytes) {
  const absl::StatusOr<std::string> decoded = Decode(bytes);
  if (!decoded.ok()) return decoded.status();

  std::vector<Line> lines;
  bool continued = false;
  std::string_view rest = *decoded;
  for (int64_t number = 1; !rest.empty(); ++number) {
    // Concatenated files have a byte-order mark at the start of any line.
    std::string_view text = absl::StripAsciiWhitespace(
        absl::StripPrefix(TakeLine(rest), "\xef\xbb\xbf"));
    if (text.starts_with('#')) continue;
    const bool joins =
        std::exchange(continued, absl::ConsumeSuffix(&text, "\\"));
    if (joins) {
      absl::StrAppend(&lines.back().text, " ", text);
    } else if (!text.empty() || continued) {
      lines.push_back({number, std::string(text)});
    }
    if (!lines.empty() && lines.back().text.size() > kMaxLineBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", lines.back().number, " is longer than 1 MiB"));
    }
  }
  return lines;
}

absl::StatusOr<std::vector<Line>> ReadLines(const std::string& path) {
  const auto named = [&](const absl::Status& status) {
    return absl::Status(status.code(),
                        absl::StrCat(path, ": ", status.message()));
  };
  const bool is_stdin = path == "-";
  std::FILE* file = is_stdin ? stdin : std::fopen(path.c_str(), "rb");
  if (file == nullptr) return named(absl::NotFoundError(std::strerror(errno)));
  const absl::StatusOr<std::string> bytes = ReadAll(file);
  if (!is_stdin) std::fclose(file);
  if (!bytes.ok()) return named(bytes.status());
  absl::StatusOr<std::vector<Line>> lines = SplitLines(*bytes);
  if (!lines.ok()) return named(lines.status());
  return lines;
}

std::string Quote(std::string_view text) {
  constexpr size_t kMaxShown = 80;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kMaxShown)),
                      text.size() > kMaxShown ? "...'" : "'");
}

}  // namespace kiln::tables
