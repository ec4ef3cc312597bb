// Reads the lines of a text file as editors, shells and logs save it. The
// generator and the driver use this; the library does not.

#ifndef KILN_TABLES_TEXT_FILE_H_
#define KILN_TABLES_TEXT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tables/text_source.h"

namespace kiln::tables {

enum class LineEnd : uint8_t {
  kLineBreak,
  kEndOfFile,  // With no line break, so the file may have been cut off here.
  kSizeLimit,  // The line is too long to hold, and the next Line goes on.
};

struct Line {
  int64_t number = 0;  // From 1. For a continued line, where it starts.
  std::string text;
  LineEnd end = LineEnd::kLineBreak;
};

// Hands out the lines that hold something, one at a time, in bounded memory.
//
// It takes any line ends, and removes surrounding white space, null bytes and a
// terminal's colour codes. It joins a line that ends in a backslash to the
// next. A line that starts with '#' is handed out too, but is never joined to
// another. A line of more than kMaxLineBytes comes in several parts.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{1} << 20;

  explicit LineReader(TextSource source);

  // Gives nothing at the end of the file, or after an error.
  std::optional<Line> Next();

  const absl::Status& status() const { return status_; }
  bool has_seen_null_byte() const { return has_seen_null_byte_; }
  bool has_known_size() const { return source_.has_known_size(); }

 private:
  bool Refill();
  std::optional<Line> NextPhysicalLine();

  TextSource source_;
  absl::Status status_;
  std::string chunk_;
  size_t place_ = 0;  // Of the first unread byte of `chunk_`.
  int64_t number_ = 1;
  size_t line_bytes_ = 0;  // Read so far of the physical line `number_`.
  bool follows_carriage_return_ = false;
  bool has_seen_null_byte_ = false;
  std::optional<Line> continued_;  // It ended in a backslash.
};

// All the lines of a database, without those that start with '#'. This is
// stricter than LineReader: it refuses a null byte, a line of more than 1 MiB,
// and more than 1 GiB in all.
absl::StatusOr<std::vector<Line>> SplitLines(std::string_view bytes);

// SplitLines on a file, or on standard input for "-". Errors name the file.
absl::StatusOr<std::vector<Line>> ReadLines(const std::string& path);

// `text` in single quotes for an error message: escaped, and cut if long.
std::string Quote(std::string_view text);

}  // namespace kiln::tables

#endif  // KILN_TABLES_TEXT_FILE_H_
