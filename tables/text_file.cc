#include "tables/text_file.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tables/text_source.h"

namespace kiln::tables {
namespace {

// The most that ReadLines holds, which is far more than any of MIOpen's
// databases. It is also how long a pipe or a device may go without a line
// break.
constexpr size_t kMaxBytes = size_t{1} << 30;

// Removes a terminal's escape sequences, such as ESC [ 1 ; 3 1 m for bold red
// and ESC ( B for the usual character set. Each has a '[' or a '(', then any
// digits and punctuation, and then a letter.
void RemoveEscapeSequences(std::string& text) {
  size_t kept = text.find('\x1b');
  if (kept == std::string::npos) return;
  for (size_t i = kept; i < text.size(); ++i) {
    if (text[i] != '\x1b') {
      text[kept++] = text[i];
    } else if (text[i + 1] == '[' || text[i + 1] == '(') {
      i += 2;
      while (i < text.size() && text[i] >= '0' && text[i] <= '?') ++i;
    }
  }
  text.resize(kept);
}

void RemoveInvisibleCharacters(std::string& text) {
  RemoveEscapeSequences(text);
  // Concatenated files have a byte-order mark at the start of any line, and
  // text from a web page has no-break and zero-width spaces.
  absl::StrReplaceAll(
      {{"\xef\xbb\xbf", ""}, {"\xc2\xa0", " "}, {"\xe2\x80\x8b", ""}}, &text);
}

absl::StatusOr<std::vector<Line>> ReadAll(TextSource source) {
  LineReader reader(std::move(source));
  std::vector<Line> lines;
  size_t bytes = 0;
  while (std::optional<Line> line = reader.Next()) {
    if (reader.has_seen_null_byte()) break;
    if (line->end == LineEnd::kSizeLimit ||
        line->text.size() > LineReader::kMaxLineBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", line->number, " is longer than 1 MiB"));
    }
    bytes += sizeof(Line) + line->text.size();
    if (bytes > kMaxBytes) {
      return absl::InvalidArgumentError("the file is larger than 1 GiB");
    }
    if (!line->text.starts_with('#')) lines.push_back(*std::move(line));
  }
  if (reader.has_seen_null_byte()) {
    return absl::InvalidArgumentError("this is not text: it holds a null byte");
  }
  if (!reader.status().ok()) return reader.status();
  return lines;
}

}  // namespace

LineReader::LineReader(TextSource source) : source_(std::move(source)) {}

bool LineReader::Refill() {
  if (line_bytes_ > kMaxBytes && !has_known_size()) {
    status_ = absl::InvalidArgumentError(absl::StrCat(
        "this is not text: line ", number_, " has not ended after 1 GiB"));
  }
  if (!status_.ok()) return false;
  absl::StatusOr<std::string> chunk = source_.Read();
  status_ = chunk.status();
  chunk_ = std::move(chunk).value_or("");
  place_ = 0;
  return !chunk_.empty();
}

std::optional<Line> LineReader::NextPhysicalLine() {
  Line line = {number_, "", LineEnd::kEndOfFile};
  while (place_ < chunk_.size() || Refill()) {
    if (std::exchange(follows_carriage_return_, false) &&
        chunk_[place_] == '\n') {
      ++place_;
      continue;
    }
    // Plain text is taken a run at a time, up to a line break or a null byte.
    const std::string_view rest = std::string_view(chunk_).substr(place_);
    const auto run = static_cast<size_t>(
        std::ranges::find_if(
            rest, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }) -
        rest.begin());
    const size_t taken = std::min(run, kMaxLineBytes - line.text.size());
    line.text.append(rest, 0, taken);
    place_ += taken;
    line_bytes_ += taken;
    if (taken < run) {
      line.end = LineEnd::kSizeLimit;
      return line;
    }
    if (run == rest.size()) continue;
    if (rest[run] == '\0') {
      const size_t nulls =
          std::min(rest.find_first_not_of('\0', run), rest.size()) - run;
      place_ += nulls;
      line_bytes_ += nulls;
      has_seen_null_byte_ = true;
      continue;
    }
    follows_carriage_return_ = rest[run] == '\r';
    ++place_;
    ++number_;
    line_bytes_ = 0;
    line.end = LineEnd::kLineBreak;
    return line;
  }
  if (!status_.ok() || line.text.empty()) return std::nullopt;
  return line;
}

std::optional<Line> LineReader::Next() {
  while (true) {
    // The later parts of a long line are neither comments nor indented.
    const bool starts_line = line_bytes_ == 0;
    std::optional<Line> line = NextPhysicalLine();
    if (!line.has_value()) return std::exchange(continued_, std::nullopt);
    std::string& text = line->text;
    RemoveInvisibleCharacters(text);
    if (starts_line) absl::StripLeadingAsciiWhitespace(&text);
    const bool ends_line = line->end != LineEnd::kSizeLimit;
    if (ends_line) absl::StripTrailingAsciiWhitespace(&text);
    if (starts_line && text.starts_with('#')) return line;

    // As in a shell, a backslash at the end of a comment continues nothing.
    const bool continues =
        ends_line && text.ends_with('\\') && !absl::StrContains(text, " #");
    if (continues) text.pop_back();
    if (continued_.has_value()) {
      absl::StrAppend(&continued_->text, " ", text);
      text = std::move(continued_->text);
      line->number = continued_->number;
      continued_.reset();
    }
    if (continues && text.size() > kMaxLineBytes) {
      line->end = LineEnd::kSizeLimit;
      return line;
    }
    if (continues) {
      continued_ = std::move(line);
    } else if (!text.empty() || !starts_line) {
      return line;
    }
  }
}

absl::StatusOr<std::vector<Line>> SplitLines(std::string_view bytes) {
  return ReadAll(TextSource(bytes));
}

absl::StatusOr<std::vector<Line>> ReadLines(const std::string& path) {
  absl::StatusOr<TextSource> source = TextSource::Open(path);
  absl::StatusOr<std::vector<Line>> lines =
      source.ok() ? ReadAll(*std::move(source)) : source.status();
  if (lines.ok()) return lines;
  return absl::Status(lines.status().code(),
                      absl::StrCat(path, ": ", lines.status().message()));
}

std::string Quote(std::string_view text) {
  constexpr size_t kMaxShown = 80;
  size_t shown = std::min(text.size(), kMaxShown);
  // A character's later bytes have the form 10xxxxxx, and it has at most three.
  while (shown < text.size() && shown > kMaxShown - 3 &&
         (text[shown] & 0xc0) == 0x80) {
    --shown;
  }
  return absl::StrCat("'", absl::Utf8SafeCHexEscape(text.substr(0, shown)),
                      shown < text.size() ? "...'" : "'");
}

}  // namespace kiln::tables
