#include "bench/tuner/tuned_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tables/key.h"
#include "tables/key_parser.h"
#include "tables/perf_db.h"
#include "tables/text_file.h"

namespace kiln::bench {
namespace {

constexpr std::string_view kEntry = "KilnTuned:";

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

absl::Status Failed(std::string_view verb, const std::string& path) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot ", verb, " ", path, ": ", std::strerror(errno)));
}

// A link stays a link: it is the file behind it that is replaced.
std::filesystem::path Resolved(const std::string& path) {
  std::error_code error;
  return std::filesystem::weakly_canonical(
      std::filesystem::absolute(path, error), error);
}

struct Contents {
  struct Record {
    tables::Line line;
    bool is_tuned;
  };

  std::string bytes;
  std::map<tables::Key, Record> records;  // The first for each key.
};

absl::StatusOr<Contents> Read(const std::string& path) {
  Contents contents;
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return contents;
  if (!std::filesystem::is_regular_file(path, error)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is not a regular file"));
  }
  const absl::StatusOr<std::vector<tables::Line>> lines =
      tables::ReadLines(path);
  if (!lines.ok()) return lines.status();
  std::ifstream file(path, std::ios::binary);
  contents.bytes.assign(std::istreambuf_iterator<char>(file), {});
  if (!file) return Failed("read", path);
  if (absl::StrContains(contents.bytes, '\0')) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is UTF-16; the tuner adds only to UTF-8"));
  }
  for (const tables::Line& line : *lines) {
    const absl::StatusOr<tables::ParsedRecord> record =
        tables::ParseRecord(line.text);
    if (absl::IsUnimplemented(record.status()) ||
        absl::IsOutOfRange(record.status())) {
      continue;
    }
    if (!record.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, ":", line.number, ": ", record.status().message()));
    }
    contents.records.emplace(record->key,
                             Contents::Record{line, record->tuned.has_value()});
  }
  return contents;
}

// The end of the physical line that starts at `begin`, before its line break.
size_t LineEnd(const std::string& bytes, size_t begin) {
  return std::min(bytes.find_first_of("\r\n", begin), bytes.size());
}
size_t NextLine(const std::string& bytes, size_t begin) {
  const size_t end = LineEnd(bytes, begin);
  return std::min(end + (bytes.compare(end, 2, "\r\n") == 0 ? 2 : 1),
                  bytes.size());
}

// Puts `value` first in a record, in place of any KilnTuned entry that it has,
// and keeps its other entries. A record that was continued over several
// physical lines with backslashes becomes one line.
void ReplaceEntry(const tables::Line& line, std::string_view value,
                  std::string& bytes) {
  const size_t equals = line.text.find('=');
  std::vector<std::string> entries = {absl::StrCat(kEntry, value)};
  for (const std::string_view entry :
       absl::StrSplit(std::string_view(line.text).substr(equals + 1), ';',
                      absl::SkipWhitespace())) {
    if (!absl::StripAsciiWhitespace(entry).starts_with(kEntry)) {
      entries.emplace_back(entry);
    }
  }
  size_t begin = 0;
  for (int64_t i = 1; i < line.number; ++i) begin = NextLine(bytes, begin);
  size_t last = begin;
  while (absl::StripAsciiWhitespace(
             std::string_view(bytes).substr(last, LineEnd(bytes, last) - last))
             .ends_with('\\')) {
    last = NextLine(bytes, last);
  }
  bytes.replace(begin, LineEnd(bytes, last) - begin,
                absl::StrCat(line.text.substr(0, equals + 1),
                             absl::StrJoin(entries, ";")));
}

// Writes and syncs a new file, with the permissions of `model` if that exists.
absl::Status WriteAll(const std::string& path, const std::string& model,
                      std::string_view bytes) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  if (file.number() < 0) return Failed("create", path);
  if (struct stat old = {}; stat(model.c_str(), &old) == 0) {
    fchmod(file.number(), old.st_mode);
  }
  while (!bytes.empty()) {
    const ssize_t written = write(file.number(), bytes.data(), bytes.size());
    if (written < 0) return Failed("write", path);
    bytes.remove_prefix(written);
  }
  return fsync(file.number()) == 0 ? absl::OkStatus() : Failed("write", path);
}

}  // namespace

absl::StatusOr<std::set<tables::Key>> ReadTunedKeys(const std::string& path) {
  const std::string folder = Resolved(path).parent_path();
  if (access(folder.c_str(), W_OK) != 0) return Failed("write to", folder);
  const absl::StatusOr<Contents> contents = Read(path);
  if (!contents.ok()) return contents.status();
  std::set<tables::Key> keys;
  for (const auto& [key, record] : contents->records) {
    if (record.is_tuned) keys.insert(key);
  }
  return keys;
}

absl::Status WriteTuned(const std::string& path, const tables::Key& key,
                        std::string_view value) {
  const std::filesystem::path file = Resolved(path);
  const Descriptor folder(file.parent_path(), O_RDONLY | O_DIRECTORY);
  if (folder.number() < 0) return Failed("open", file.parent_path());
  // A failure is ignored: some file systems have no locks, and a tuner that
  // runs alone needs none.
  flock(folder.number(), LOCK_EX);

  absl::StatusOr<Contents> contents = Read(path);
  if (!contents.ok()) return contents.status();
  std::string& bytes = contents->bytes;
  if (const auto old = contents->records.find(key);
      old != contents->records.end()) {
    ReplaceEntry(old->second.line, value, bytes);
  } else {
    if (!bytes.empty() && !bytes.ends_with('\n')) bytes += '\n';
    absl::StrAppend(&bytes, tables::FormatPerfDbKey(key), "=", kEntry, value,
                    "\n");
  }
  const std::string partial = file.string() + ".partial";
  absl::Status status = WriteAll(partial, file, bytes);
  if (status.ok() && std::rename(partial.c_str(), file.c_str()) != 0) {
    status = Failed("replace", path);
  }
  if (!status.ok()) std::remove(partial.c_str());
  return status;
}

}  // namespace kiln::bench
