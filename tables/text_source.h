// Turns a file's bytes into UTF-8, a chunk at a time.

#ifndef KILN_TABLES_TEXT_SOURCE_H_
#define KILN_TABLES_TEXT_SOURCE_H_

#include <bit>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace kiln::tables {

class TextSource {
 public:
  // `path` is "-" for standard input. Errors do not name the file.
  static absl::StatusOr<TextSource> Open(const std::string& path);

  // The source for a file that holds `bytes`.
  explicit TextSource(std::string_view bytes) : unread_(bytes) {}

  // The next chunk, which is empty only at the end. A file that starts with
  // UTF-16's byte-order mark is converted. A packed file or a SQLite database
  // is refused, with advice.
  absl::StatusOr<std::string> Read();

  // False for a pipe or a device, which may pause or never end.
  bool has_known_size() const { return has_known_size_; }

 private:
  absl::Status ReadBytes();
  absl::Status ReadHeader();
  std::string ConvertUtf16();

  // Null once the file has ended.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_ = {nullptr, nullptr};
  std::optional<std::endian> utf16_;  // Empty for a file in UTF-8.
  std::string unread_;
  bool has_read_header_ = false;
  bool has_known_size_ = true;
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_TEXT_SOURCE_H_
