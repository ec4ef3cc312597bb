// Reads the lines of a text file as editors and shells save it. The generator
// and the driver use this; the library does not.

#ifndef KILN_TABLES_TEXT_FILE_H_
#define KILN_TABLES_TEXT_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kiln::tables {

struct Line {
  int64_t number = 0;  // From 1. For a continued line, where it starts.
  std::string text;
};

// Returns the lines that hold something, without surrounding white space.
//
// Takes UTF-8 or UTF-16 with any line ends, drops lines that start with '#',
// and joins a line that ends in a backslash to the next. Refuses binary data,
// saying what it is where that is known, and a line of more than 1 MiB.
absl::StatusOr<std::vector<Line>> SplitLines(std::string_view bytes);

// SplitLines on a file, or on standard input for "-". Errors name the file.
absl::StatusOr<std::vector<Line>> ReadLines(const std::string& path);

// `text` in single quotes for an error message: escaped, and cut if long.
std::string Quote(std::string_view text);

}  // namespace kiln::tables

#endif  // KILN_TABLES_TEXT_FILE_H_
