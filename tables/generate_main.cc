// Usage: generate NAME OUTPUT PERF_DB...
//
// The build tool behind `perf_db_table`. See generator.h. A folder stands for
// the files under it, and a file that is not named as a perf-db is passed over.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tables/file_name.h"
#include "tables/generator.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

namespace fs = std::filesystem;

// Appends `path`, or if it is a folder, the files under it by name.
absl::Status AppendFiles(const std::string& path,
                         std::vector<std::string>& files) {
  std::error_code error;
  if (!fs::is_directory(path, error) && !error) {
    files.push_back(path);
    return absl::OkStatus();
  }
  const auto first = std::ssize(files);
  for (fs::recursive_directory_iterator entry(path, error), end;
       !error && entry != end; entry.increment(error)) {
    // A broken link matters only if it is named as a perf-db, and is then read.
    std::error_code ignored;
    if (!entry->is_directory(ignored)) files.push_back(entry->path().string());
  }
  if (error) {
    return absl::NotFoundError(absl::StrCat(path, ": ", error.message()));
  }
  std::sort(files.begin() + first, files.end());
  return absl::OkStatus();
}

absl::Status Generate(const std::string& name, const std::string& output,
                      std::span<char*> arguments) {
  std::vector<std::string> paths;
  for (const char* argument : arguments) {
    absl::Status listed = AppendFiles(argument, paths);
    if (!listed.ok()) return listed;
  }
  // As in MIOpen, a user's perf-db wins over a system one.
  std::ranges::stable_partition(paths, IsUserPerfDb);
  Generator generator;
  for (const std::string& path : paths) {
    if (const std::optional<std::string_view> why = ReasonToPassOver(path)) {
      std::cerr << path << ": passed over, since " << *why << "\n";
      continue;
    }
    const absl::StatusOr<std::vector<Line>> lines = ReadLines(path);
    if (!lines.ok()) return lines.status();
    const absl::StatusOr<std::string> report = generator.Add(path, *lines);
    if (!report.ok()) return report.status();
    if (!report->empty()) std::cerr << *report << "\n";
  }
  std::ofstream file(output);
  file << generator.Header(name);
  file.close();
  return file ? absl::OkStatus()
              : absl::DataLossError("cannot write " + output);
}

}  // namespace
}  // namespace kiln::tables

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: generate NAME OUTPUT PERF_DB...\n";
    return 2;
  }
  const absl::Status status =
      kiln::tables::Generate(argv[1], argv[2], {argv + 3, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
